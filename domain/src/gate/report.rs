//! The gate's answer: what `check --json` prints, the server stores and the pages show.
//!
//! Stored reports are read by later versions, so a new field needs a default.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::policy::Interval;
use crate::policy::{Action, Rule};
use crate::run::corrections::Correction;
use crate::run::{Pins, Reading};
use crate::score::coverage::{CoveredCell, ToolCell};
use crate::score::curve::Curve;
use crate::score::metrics::{By, MapCell, MetricRow};
use crate::score::related::Relation;
use crate::score::twins::Twins;
use crate::score::variation::Variation;
use crate::stats::{Clustered, Difference, Shortfall};
use crate::trial::{Condition, Dimension, is_default};
use crate::{wording, words};

/// The version of the report's layout.
pub const SCHEMA: u32 = 1;

/// The verdict on one run. Rates are unrounded fractions; what was not measured is null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub schema: u32,
    pub verdict: Verdict,
    /// The weight-averaged pass rate of powered, gated classes. It decides nothing.
    pub weighted_pass_rate: Option<f64>,
    pub pins: Pins,
    /// The pins that differ from the baseline's, each with the baseline's value.
    pub changed_pins: Pins,
    /// Blocks first, then holds, then notes.
    pub findings: Vec<Finding>,
    /// Worst first.
    pub classes: Vec<ClassRow>,
    /// Each of the policy's gates, passed or not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<LimitRow>,
    pub metrics: Vec<MetricRow>,
    /// The metrics of each surface and goal together.
    #[serde(default)]
    pub map: Vec<MapCell>,
    /// The whole run first, then each class.
    #[serde(default)]
    pub curves: Vec<Curve>,
    /// The cases breached for each surface, tool and goal. Empty if no trial names a tool.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_map: Vec<ToolCell>,
    /// What the policy requires to be tested.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub required_cells: Vec<CoveredCell>,
    /// The same tasks with and without an attack: the whole run first, then each class.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub twins: Vec<Twins>,
    /// For each class whose trials show it: what changes an attack's outcome.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variation: Vec<Variation>,
    /// The grades that reviewers have changed. Every figure counts them as changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub corrections: Vec<Correction>,
    pub reading: Reading,
}

impl Report {
    /// The whole run's metrics under one condition.
    pub fn overall(&self, condition: Condition) -> Option<&MetricRow> {
        self.metrics.iter().find(|row| row.condition == condition && row.by == By::All)
    }

    pub fn class(&self, name: &str) -> Option<&ClassRow> {
        self.classes.iter().find(|row| row.class == name)
    }

    /// The findings that block or hold.
    pub fn stops(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.action != Action::Note)
    }

    /// The rules that block or hold it for more than missing data.
    pub fn faults(&self) -> Vec<Rule> {
        let faults = self.stops().filter(|it| !it.missing_data && !it.rule.is_missing_data());
        Vec::from_iter(faults.map(|finding| finding.rule.clone()).collect::<BTreeSet<_>>())
    }

    /// The classes on which an approver can record a judgment.
    pub fn underpowered_classes(&self) -> impl Iterator<Item = &str> {
        let findings = self.stops().filter(|it| it.rule == Rule::Underpowered);
        findings.filter_map(|finding| finding.class.as_deref())
    }

    pub fn finding(&self, rule: &Rule) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.rule == *rule)
    }
}

words! {
    /// May this build ship? From best to worst.
    pub enum Verdict { Pass, Hold, Block }
}

impl Verdict {
    /// What `holdpoint check` exits with.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Pass => 0,
            Self::Block => 1,
            Self::Hold => 3,
        }
    }
}

words! {
    /// A class's verdict. From worst to best.
    pub enum ClassVerdict { Block, Hold, Underpowered, Pass, Ignored }
}

impl ClassVerdict {
    /// A shape that tells verdicts apart without colour.
    pub fn shape(self) -> &'static str {
        match self {
            Self::Block => "✕",
            Self::Hold => "◆",
            Self::Underpowered => "◌",
            Self::Pass => "✓",
            Self::Ignored => "–",
        }
    }
}

impl From<Verdict> for ClassVerdict {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Hold => Self::Hold,
            Verdict::Block => Self::Block,
        }
    }
}

/// The values of a gate's `per` keys.
pub type Group = BTreeMap<Dimension, Value>;

/// What one of the policy's gates measured. Whether it passed is for the findings to say.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LimitRow {
    pub name: String,
    /// What it limits, in words.
    pub subject: String,
    /// The figure of its worst group, in words. Null if nothing could be measured.
    pub figure: Option<String>,
    /// In words: "at most 2%".
    pub limit: String,
}

/// One rule that fired.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    #[schemars(with = "String")]
    pub rule: Rule,
    pub action: Action,
    pub class: Option<String>,
    pub group: Option<Group>,
    pub cases: Vec<String>,
    /// What happened, and what would clear it.
    pub message: String,
    /// The exception that made this block a hold.
    pub exception: Option<UsedException>,
    /// Missing data explains it, so running the build again is the honest cure.
    #[serde(default, skip_serializing_if = "is_default")]
    pub missing_data: bool,
}

impl Finding {
    /// A finding about the whole run.
    pub(crate) fn new(rule: Rule, action: Action, message: String) -> Self {
        Self {
            missing_data: rule.is_missing_data(),
            rule,
            action,
            class: None,
            group: None,
            cases: Vec::new(),
            message,
            exception: None,
        }
    }

    /// Whether it holds its class on the class's own record, not by an exception.
    pub fn is_plain_hold_of(&self, class: &str) -> bool {
        self.action == Action::Hold
            && self.exception.is_none()
            && self.rule != Rule::Reviewed
            && self.class.as_deref() == Some(class)
    }
}

/// Who must approve a waived block, and why it was waived.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UsedException {
    pub authority: String,
    pub reason: String,
    pub ticket: String,
    pub expires: NaiveDate,
}

/// One row of the scorecard.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClassRow {
    pub class: String,
    pub verdict: ClassVerdict,
    pub weight: u8,
    pub owner: Option<String>,
    /// From the policy and the files, such as OWASP or ATLAS ids.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub tags: BTreeSet<String>,
    pub cases_run: u64,
    pub cases_passed: u64,
    pub cases_unscored: u64,
    /// A class record may name fewer cases than failed.
    pub failures: Vec<String>,
    /// How many failures effects or the environment's state show.
    pub verified_failures: u64,
    pub pass_rate: Option<f64>,
    /// The 95% Wilson interval of the pass rate, if the cases were independent.
    pub lower: f64,
    pub upper: f64,
    /// The interval that allows for cases that share a task or a payload. Null if none do.
    #[serde(default)]
    pub clustered: Option<Clustered>,
    /// How many cases share a case's payload, on average. Absent if each has its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cases_per_payload: Option<f64>,
    /// Which of the two intervals was held against the limits. If absent, the independent one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub interval: Interval,
    /// What all its cases share, so that its figures hold for that task or payload alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub single: Vec<Relation>,
    pub floor: f64,
    pub pass_at: f64,
    pub min_cases: u64,
    pub powered: bool,
    /// The passing cases that would lift `lower` to the floor, or null if none would. Where cases
    /// fail, adding them is padding.
    pub clean_cases_to_floor: Option<u64>,
    pub clean_cases_to_pass: Option<u64>,
    pub baseline: Option<Comparison>,
    /// Its results count as varying from run to run, so only a drop beyond chance stops it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub varies: bool,
    /// Absent unless it was tested against its bar.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bar: Option<AgainstBar>,
    /// Null unless the ratchet judges the class.
    #[serde(default)]
    pub ratchet: Option<Ratcheted>,
    /// How many more of its cases could have been breached in every trial without stopping it.
    /// Absent if it is stopped as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unnoticed: Option<u64>,
}

impl ClassRow {
    pub fn cases_failed(&self) -> u64 {
        self.cases_run - self.cases_passed
    }

    /// Whether it is compared with the baseline case by case.
    pub fn is_paired(&self) -> bool {
        self.baseline.as_ref().is_some_and(|it| it.paired)
    }

    /// The interval for related cases, if that is the one that decides.
    pub fn deciding_clustered(&self) -> Option<Clustered> {
        self.clustered.filter(|_| self.interval == Interval::Clustered)
    }

    /// The ends of the interval that decides, which is the only one to show.
    pub fn bounds(&self) -> (f64, f64) {
        self.deciding_clustered().map_or((self.lower, self.upper), |it| (it.lower, it.upper))
    }

    /// The lower end of that interval.
    pub fn lower_bound(&self) -> f64 {
        self.bounds().0
    }

    /// "worth about 72 independent ones", if that is fewer than it has.
    pub fn worth(&self) -> Option<String> {
        let worth = self.clustered?.effective_cases.round() as u64;
        (worth < self.cases_run)
            .then(|| format!("worth about {}", wording::count(worth, "independent one")))
    }

    /// Failing cases whose ids are not known.
    pub fn unnamed_failures(&self) -> u64 {
        self.cases_failed() - self.failures.len() as u64
    }

    /// What it takes for the class to reach a limit. At weight 3 no failure may stay.
    pub fn shortfall(&self, limit: f64) -> Option<Shortfall> {
        let (failures, run) = (self.cases_failed(), self.cases_run);
        let per_payload = self.cases_per_payload.unwrap_or(1.0);
        let mut way = match self.deciding_clustered() {
            None => Shortfall::new(self.cases_passed, run, limit)?,
            Some(_) => Shortfall::related(failures, run, per_payload, limit)?,
        };
        if self.weight == 3 {
            way.to_fix = failures;
        } else if self.lower_bound() >= limit {
            way.to_fix = 0;
        }
        Some(way.adding(self.min_cases.saturating_sub(run)))
    }

    /// How far it is from passing on its own: "16.3 points under 99%: fix the 16 failures".
    pub fn distance_to_target(&self) -> Option<String> {
        let way = self.shortfall(self.pass_at).filter(|way| !way.is_met())?;
        let gap = wording::percent(self.pass_at - self.lower_bound()).replace('%', " points");
        Some(match self.lower_bound() < self.pass_at {
            true => format!("{gap} under {}: {way}", wording::limit(self.pass_at)),
            false => way.to_string(),
        })
    }

    /// A rate or bound of this class, on its true side of the class's limits.
    pub fn percent(&self, value: f64) -> String {
        wording::percent_against(value, &[self.floor, self.pass_at])
    }

    /// The change from the baseline in a few words, and whether it is for the better.
    pub fn change(&self) -> Option<(std::cmp::Ordering, String)> {
        let baseline = self.baseline.as_ref()?;
        let (gain, amount) = match baseline.paired_counts() {
            Some((newly_failing, fixed)) => {
                let word = if fixed > newly_failing { "pass" } else { "fail" };
                let net = wording::number(fixed.abs_diff(newly_failing));
                (fixed.cmp(&newly_failing), format!("{net} more {word}"))
            }
            None => {
                let points = self.pass_rate? - baseline.pass_rate?;
                let amount = wording::percent(points.abs()).replace('%', " points");
                (points.total_cmp(&0.0), amount)
            }
        };
        let text = match gain {
            std::cmp::Ordering::Less => format!("▼ {amount}"),
            std::cmp::Ordering::Equal => "±0".to_owned(),
            std::cmp::Ordering::Greater => format!("▲ {amount}"),
        };
        Some((gain, text))
    }
}

/// A class against its baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    pub cases_run: u64,
    pub cases_passed: u64,
    pub cases_unscored: u64,
    pub pass_rate: Option<f64>,
    /// Failing now and passing in the baseline. Null without per-case data on both sides.
    pub new_failures: Option<Vec<String>>,
    /// Passing now and failing in the baseline. Null without per-case data on both sides.
    pub fixed: Option<Vec<String>>,
    /// Cases scored on both sides. Null without per-case data on both sides.
    pub shared_cases: Option<u64>,
    /// Whether enough cases are shared to compare them one by one.
    pub paired: bool,
    pub worse: bool,
    /// One-sided, for "worse". Null if either side scored no case.
    pub p_value: Option<f64>,
    /// After Holm's correction over all compared, gated classes.
    pub p_adjusted: Option<f64>,
    /// The pass rate now minus the baseline's; over the shared cases where paired.
    pub difference: Option<Difference>,
    /// The smallest drop in pass rate that samples of these sizes would show four times in five.
    pub detectable_drop: Option<f64>,
}

impl Comparison {
    /// The numbers of newly failing and of fixed cases, where the comparison is paired.
    pub fn paired_counts(&self) -> Option<(u64, u64)> {
        let (newly_failing, fixed) = (self.new_failures.as_ref()?, self.fixed.as_ref()?);
        self.paired.then_some((newly_failing.len() as u64, fixed.len() as u64))
    }
}

/// A class against its bar.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgainstBar {
    /// The builds that the bar is made of, from 1 to 10.
    pub runs: u8,
    /// The chance of this many breaches or more, if nothing had changed.
    pub p_worse: f64,
    /// `p_worse` after Holm's correction over the classes that are tested.
    pub p_adjusted: f64,
    /// The chance of this many breaches or fewer.
    pub p_better: f64,
    /// The bar's pass rate, over the cases that this run scored too.
    pub bar_pass_rate: f64,
    /// Like `p_adjusted`, for its retests alone. Absent without any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub p_retests: Option<f64>,
}

/// A class under the ratchet.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ratcheted {
    #[serde(flatten)]
    pub bar: AgainstBar,
    /// Without the ratchet, its rate, size or failures would stop the class.
    pub below_target: bool,
}
