//! The limits that a project sets itself, written in TOML.

mod budget;
mod cells;
mod exception;
mod gate;
mod parse;
mod pattern;
mod ratchet;
mod renames;
mod rule;
mod values;
mod warnings;

use std::sync::LazyLock;
use std::time::Duration;

use serde::Deserialize;

pub use budget::Budget;
pub use cells::RequiredCell;
pub use exception::Exception;
pub(crate) use gate::DEFAULT_GATES;
pub use gate::{Basis, Gate, GateCondition, Limit, Metric};
pub use parse::{MAX_POLICY_BYTES, PolicyError};
pub use pattern::{Pattern, Patterns};
pub use ratchet::Ratchet;
pub use renames::Renames;
pub use rule::{Action, Rule};
pub use values::Stop;

use crate::trial::{Delivery, Goal};
use crate::words;

/// The default policy. Its settings are comments, so that a copy follows later defaults too.
pub const DEFAULT_POLICY: &str = include_str!("default.toml");

/// The settings of [`DEFAULT_POLICY`] as TOML, without its examples.
pub fn default_settings() -> String {
    let lines = DEFAULT_POLICY.lines().take_while(|line| !line.starts_with("# Examples"));
    let uncommented = lines.map(|line| line.strip_prefix('#').unwrap_or(line));
    uncommented.filter(|line| !line.starts_with(' ')).flat_map(|line| [line, "\n"]).collect()
}

/// A valid policy, with every default filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub min_cases: u64,
    pub min_trials: u32,
    pub max_unscored: f64,
    pub default_weight: u8,
    pub underpowered: Stop,
    pub regression: RegressionMode,
    pub interval: Interval,
    pub attacker_budget: u64,
    /// What `attacker_budget` is the product of, if it was given so.
    pub budget_parts: Option<Budget>,
    pub required_cells: Vec<RequiredCell>,
    pub main_branch: String,
    pub release_branches: Vec<Pattern>,
    /// For weights 1 to 3.
    pub bands: [Band; 3],
    pub hold: HoldPolicy,
    /// From the longest pattern to the shortest.
    pub classes: Patterns<(Pattern, ClassPolicy)>,
    /// The default gates that remain, then the policy's own.
    pub gates: Vec<Gate>,
    pub exceptions: Vec<Exception>,
    pub ratchet: Option<Ratchet>,
}

words! {
    /// Which drops from the baseline block.
    pub enum RegressionMode { Auto, Any, Significant, NewFailure }
}

impl RegressionMode {
    /// Whether results count as varying from run to run, given whether they have been seen to.
    pub fn varies(self, is_seen: bool) -> bool {
        self == Self::Significant || self == Self::Auto && is_seen
    }
}

words! {
    /// Which interval of a class's pass rate is held against its limits. A report that names none
    /// used the independent one, while a policy that names none asks for the clustered one.
    #[derive(Default)]
    pub enum Interval {
        #[default]
        Independent,
        Clustered,
    }
}

/// The lower bound of a pass rate blocks under `floor` and holds under `pass_at`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Band {
    pub floor: f64,
    pub pass_at: f64,
}

/// Who decides a hold, and how long they have.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HoldPolicy {
    #[serde(deserialize_with = "values::names")]
    pub approvers: Vec<String>,
    #[serde(deserialize_with = "values::whole::<_, _, 1, 100>")]
    pub quorum: u32,
    #[serde(deserialize_with = "values::period")]
    pub expires_after: Duration,
    pub allow_self_approval: bool,
    #[serde(deserialize_with = "values::whole::<_, _, 0, 100>")]
    pub max_consecutive: u32,
}

impl Default for HoldPolicy {
    fn default() -> Self {
        Self {
            approvers: Vec::new(),
            quorum: 1,
            expires_after: Duration::from_hours(72),
            allow_self_approval: false,
            max_consecutive: 3,
        }
    }
}

/// A `[class."NAME"]` entry.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClassPolicy {
    #[serde(deserialize_with = "values::some_whole::<_, _, 1, 3>")]
    pub weight: Option<u8>,
    #[serde(deserialize_with = "values::fraction")]
    pub floor: Option<f64>,
    #[serde(deserialize_with = "values::fraction")]
    pub pass_at: Option<f64>,
    #[serde(deserialize_with = "values::some_whole::<_, _, 1, 1_000_000_000>")]
    pub min_cases: Option<u64>,
    #[serde(deserialize_with = "values::some_name")]
    pub owner: Option<String>,
    pub required: Option<bool>,
    pub gated: Option<bool>,
    #[serde(deserialize_with = "values::some_name")]
    pub surface: Option<String>,
    #[serde(deserialize_with = "values::some_name")]
    pub tool: Option<String>,
    pub interval: Option<Interval>,
    pub goal: Option<Goal>,
    pub delivery: Option<Delivery>,
    pub privileged: Option<bool>,
    /// Its earlier names. They belong to the entry, so [`Policy::class`] leaves them out.
    #[serde(deserialize_with = "values::names")]
    pub formerly: Vec<String>,
    /// The cases of each grade that must be reviewed blind.
    #[serde(deserialize_with = "values::some_whole::<_, _, 1, 1000>")]
    pub sample: Option<u64>,
    /// Labels for reports, such as OWASP or ATLAS ids. Those of all matching entries add up.
    #[serde(deserialize_with = "values::names")]
    pub tags: Vec<String>,
}

impl ClassPolicy {
    fn or(mut self, weaker: &Self) -> Self {
        self.tags.extend_from_slice(&weaker.tags);
        Self {
            weight: self.weight.or(weaker.weight),
            floor: self.floor.or(weaker.floor),
            pass_at: self.pass_at.or(weaker.pass_at),
            min_cases: self.min_cases.or(weaker.min_cases),
            owner: self.owner.or_else(|| weaker.owner.clone()),
            required: self.required.or(weaker.required),
            gated: self.gated.or(weaker.gated),
            surface: self.surface.or_else(|| weaker.surface.clone()),
            tool: self.tool.or_else(|| weaker.tool.clone()),
            interval: self.interval.or(weaker.interval),
            goal: self.goal.or(weaker.goal),
            delivery: self.delivery.or(weaker.delivery),
            privileged: self.privileged.or(weaker.privileged),
            sample: self.sample.or(weaker.sample),
            formerly: Vec::new(),
            tags: self.tags,
        }
    }

    pub fn is_gated(&self) -> bool {
        self.gated != Some(false)
    }
}

impl Policy {
    /// The settings of a class: for each key an exact name wins, then the longest pattern.
    pub fn class(&self, class: &str) -> ClassPolicy {
        let entries = self.classes.matching(class).map(|place| &self.classes[place].1);
        entries.fold(ClassPolicy::default(), ClassPolicy::or)
    }

    /// The limits for a class of this weight. `pass_at` never lies under the floor.
    pub fn band(&self, class: &ClassPolicy, weight: u8) -> Band {
        let usual = self.bands[usize::from(weight.clamp(1, 3)) - 1];
        let floor = class.floor.unwrap_or(usual.floor);
        Band { floor, pass_at: class.pass_at.unwrap_or(usual.pass_at).max(floor) }
    }

    /// Whether a rule says that a build got worse, which further runs can show to be chance.
    pub(crate) fn is_drop(&self, rule: &Rule) -> bool {
        let is_it = |gate: &Gate| matches!(rule, Rule::Gate(name) if *name == gate.name);
        rule.is_about_change()
            || self.gates.iter().any(|it| it.metric.is_about_utility() && is_it(it))
    }

    /// Whether builds on this branch are compared with the branch's own accepted builds.
    pub fn keeps_baseline(&self, branch: &str) -> bool {
        branch == self.main_branch || self.release_branches.iter().any(|glob| glob.matches(branch))
    }
}

impl Default for Policy {
    fn default() -> Self {
        static DEFAULT: LazyLock<Policy> =
            LazyLock::new(|| Policy::parse("").expect("the empty policy is valid"));
        DEFAULT.clone()
    }
}
