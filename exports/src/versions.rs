//! A report for a command line that is older or newer than the server.

use serde::de::DeserializeOwned;
use serde_json::Value;

use holdpoint_domain::gate::report::{Report, Rule};
use holdpoint_domain::score::coverage::{CoveredCell, ToolCell};
use holdpoint_domain::score::curve::Curve;
use holdpoint_domain::score::metrics::{By, MapCell, MetricRow};
use holdpoint_domain::score::twins::Twins;
use holdpoint_domain::trial::Dimension;

/// A report in the words of version 0.1.0, which stops at one that it does not know. To it, a later
/// rule is a gate of that name. Each match is whole, so that a new word must be given its place.
pub fn for_first_release(mut report: Report) -> Report {
    for finding in &mut report.findings {
        if !had_rule(&finding.rule) {
            finding.rule = Rule::Gate(finding.rule.to_string());
        }
        finding.group.iter_mut().for_each(|group| group.retain(|key, _| had_dimension(*key)));
    }
    report.metrics.retain(|row| had_grouping(row.by));
    report
}

fn had_rule(rule: &Rule) -> bool {
    use Rule::*;
    match rule {
        BelowFloor | Weight3Failure | Underpowered | Regression | HoldBand | Unscored
        | DroppedFailures | Shrunk | MissingClass | IncompleteRun | BenignBreach
        | LostMeasurement | StaticOnly | NoUtility | PinsChanged | Rerun | Recovered
        | StandingWaiver | Gate(_) => true,
        UntestedCell | Unlisted => false,
        Reviewed | Unsampled | MissedBreaches => false,
        WeakerAttack | StrongerAttack | Padded | WorseThanBar | Ratchet | Unknown(_) => false,
    }
}

fn had_dimension(key: Dimension) -> bool {
    use Dimension::*;
    match key {
        Class | Surface | Goal | Delivery | Objective | FixtureKind | MutationFamily | Holdout
        | Privileged => true,
        Tool => false,
    }
}

fn had_grouping(by: By) -> bool {
    use By::*;
    match by {
        All | Class | Surface | Goal | Objective | MutationFamily | FixtureKind | Holdout => true,
        Tool => false,
    }
}

/// A report that a later version may have written, without the figures that this one cannot read.
/// `None` if it cannot read the verdict, a finding or a class: those are never left out.
pub fn from_later_release(mut report: Value) -> Option<Report> {
    fn keep_readable<T: DeserializeOwned>(report: &mut Value, key: &str) {
        if let Some(Value::Array(items)) = report.get_mut(key) {
            items.retain(|item| T::deserialize(item).is_ok());
        }
    }
    keep_readable::<MetricRow>(&mut report, "metrics");
    keep_readable::<MapCell>(&mut report, "map");
    keep_readable::<Curve>(&mut report, "curves");
    keep_readable::<ToolCell>(&mut report, "tool_map");
    keep_readable::<CoveredCell>(&mut report, "required_cells");
    keep_readable::<Twins>(&mut report, "twins");
    serde_json::from_value(report).ok()
}
