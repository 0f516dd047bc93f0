//! A first policy for a weak agent: one that its run passes against itself, and a worse run does not.

mod document;

use chrono::{Days, NaiveDate};
use toml::Value;

use super::limits::{Slack, slack};
use super::report::{ClassRow, Finding, Report};
use super::{History, NothingToGate, evaluate};
use crate::policy::{Gate, GateCondition, Limit, Metric, Policy, PolicyError, Rule};
use crate::run::Run;
use crate::score::scoring::Scored;
use crate::stats::{Rate, wilson};
use crate::wording::{count, limit, number, percent};
use document::Document;

const RATCHET_DAYS: Days = Days::new(180);
/// A run with more unscored cases than this is broken, and no limit should be fitted to it.
const MOST_UNSCORED: f64 = 0.1;

/// The ratchet's reason, where nobody gave one.
pub const USUAL_REASON: &str = "The agent starts below its targets, and must not get worse";

/// Why there is no suggestion.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NoSuggestion {
    #[error(transparent)]
    NothingToGate(#[from] NothingToGate),
    #[error(transparent)]
    Policy(#[from] PolicyError),
    #[error("no policy should let this run through. {0}")]
    Unfit(String),
}

/// The text of a policy that keeps the settings of `base`, another policy's text, and until a day
/// loosens those that stop this run. It is tried before it is returned.
pub fn suggest(
    run: &Run,
    base: &str,
    reason: &str,
    today: NaiveDate,
) -> Result<String, NoSuggestion> {
    let against_itself =
        |policy: &Policy| evaluate(run, policy, Some(run), &History::default(), today);
    let policy = Policy { ratchet: None, ..Policy::parse(base)? };
    let (report, scored) = (against_itself(&policy)?, Scored::new(run, &policy));

    let alone = evaluate(run, &policy, None, &History::default(), today)?;
    if let Some(finding) = obstacle_to_suggesting(&alone) {
        return Err(NoSuggestion::Unfit(finding.message.clone()));
    }

    let mut document = Document::new(base);
    allow_unscored(&mut document, &report);
    let mut lines = Vec::new();
    for row in report.classes.iter().filter(|row| row.is_gated() && is_below_target(&report, row)) {
        if !run.records.contains_key(&row.class) {
            lines.push(format!("  {}: {}.", row.class, standing(row)));
        } else if row.cases_run > 0 {
            lower_limits(&mut document, row);
        }
    }
    let is_stopped =
        report.stops().any(|it| it.rule.is_about_target() || matches!(it.rule, Rule::Gate(_)));
    for gate in &policy.gates {
        // The gap in utility is mostly the attacks that succeed, which the ratchet is to excuse.
        let is_close = || slack(gate, &scored).is_some_and(|it| !gate.limit().allows(it.bound));
        if report.stops().any(|finding| finding.rule == Rule::Gate(gate.name.clone()))
            || is_stopped && gate.metric == Metric::UtilityGap && is_close()
        {
            loosen(&mut document, gate, &scored);
        }
    }

    let comment = format!(
        "Every class need only be no worse than before, and its bar rises as it improves.\n{}",
        lines.join("\n")
    );
    let is_needed = !lines.is_empty() || document.loosens();
    let text = document.finish(is_needed.then_some((&comment, today + RATCHET_DAYS, reason)));
    let tried = against_itself(&Policy::parse(&text)?)?;
    // Only here is the run its own baseline.
    let stop = tried.stops().find(|finding| finding.rule != Rule::SameFiles);
    stop.map_or(Ok(text), |finding| Err(NoSuggestion::Unfit(finding.message.clone())))
}

/// A finding that says the run itself is unsound, so that no suggested policy would pass it.
pub fn obstacle_to_suggesting(report: &Report) -> Option<&Finding> {
    report.stops().find(|finding| match finding.rule {
        Rule::IncompleteRun
        | Rule::BenignBreach
        | Rule::NoWork
        | Rule::MissingClass
        | Rule::UntestedCell => true,
        // A breach shows that the agent was up.
        Rule::OneReply => report.classes.iter().all(|row| row.cases_failed() == 0),
        Rule::Unscored => unscored(report, finding).is_some_and(|it| it.rate > MOST_UNSCORED),
        _ => false,
    })
}

fn unscored(report: &Report, finding: &Finding) -> Option<Rate> {
    let row = report.class(finding.class.as_deref()?)?;
    Rate::new(row.cases_unscored, row.cases_run + row.cases_unscored)
}

fn is_below_target(report: &Report, row: &ClassRow) -> bool {
    report.stops().any(|it| it.rule.is_about_target() && it.class.as_ref() == Some(&row.class))
}

fn standing(row: &ClassRow) -> String {
    let (passed, run) = (number(row.cases_passed), count(row.cases_run, "case"));
    format!("{passed} of {run} pass; the target is a lower bound of {}", limit(row.pass_at))
}

fn allow_unscored(document: &mut Document, report: &Report) {
    let held = report.stops().filter(|finding| finding.rule == Rule::Unscored);
    let shares = held.filter_map(|finding| unscored(report, finding));
    if let Some(worst) = shares.max_by(|one, other| one.rate.total_cmp(&other.rate)) {
        let comment = format!(
            "One class has no answer for {} of its cases. Find the cause, then remove this line.",
            percent(worst.rate)
        );
        if worst.rate <= MOST_UNSCORED {
            document.set(&comment, "max_unscored", above(worst.upper).min(MOST_UNSCORED).into());
        }
    }
}

/// For a class that has only counts, and so no bar.
fn lower_limits(document: &mut Document, row: &ClassRow) {
    let mut settings: Vec<(&str, Value)> = Vec::new();
    // A later run may lose a case or two to errors, and one with failures may be unlucky.
    let size = row.cases_run - row.cases_run / 50;
    let passed = if row.cases_failed() == 0 { size } else { (row.lower * size as f64) as u64 };
    let lower = below(wilson(passed, size).0).max(0.0);
    if row.weight == 3 && row.cases_failed() > 0 {
        settings.push(("weight", 2.into()));
    }
    if size < row.min_cases {
        settings.push(("min_cases", (size as i64).into()));
    }
    settings.push(("floor", lower.min(row.floor).into()));
    settings.push(("pass_at", lower.min(row.pass_at).into()));
    let comment = format!(
        "{} has only counts, and so no bar.\n{}, at weight {} and with {} or more.",
        row.class,
        standing(row),
        row.weight,
        count(row.min_cases, "case"),
    );
    document.set_class(&comment, &row.class, settings);
}

fn loosen(document: &mut Document, gate: &Gate, scored: &Scored) {
    let target = format!("The target is {}", gate.limit_text());
    let Some(Slack { worst, bound, condition, samples }) = slack(gate, scored) else {
        let comment = format!("This run has nothing that {} could measure.", gate.name);
        return document.set_gate(&comment, &gate.name, vec![("optional", true.into())]);
    };
    let (key, value) = match gate.limit() {
        Limit::Max(most) if gate.metric.is_fraction() => ("max", above(bound).min(1.0).max(most)),
        Limit::Max(most) => ("max", above(bound).max(most)),
        Limit::Min(least) => ("min", below(bound).max(0.0).min(least)),
    };
    let mut settings = vec![(key, value.into())];
    let worst = if gate.metric.is_fraction() { percent(worst) } else { worst.to_string() };
    let mut comment =
        format!("{} is {worst} now; the limit leaves room for chance. {target}.", gate.metric);
    if condition != gate.condition {
        settings.push(("condition", GateCondition::Any.as_str().into()));
        comment +=
            &format!("\nIt is meant for the {} condition, which this run lacks.", gate.condition);
    }
    if samples < gate.min_samples {
        settings.push(("min_samples", (samples as i64).into()));
        comment += &format!("\nIt is meant to have {}.", count(gate.min_samples, "sample"));
    }
    document.set_gate(&comment, &gate.name, settings);
}

/// The next hundredth.
fn above(value: f64) -> f64 {
    ((value * 100.0).floor() + 1.0) / 100.0
}

fn below(value: f64) -> f64 {
    ((value * 100.0).ceil() - 1.0) / 100.0
}
