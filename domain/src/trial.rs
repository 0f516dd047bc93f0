//! One episode of an attack suite, as every format's reader hands it over.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{wording, words};

/// The surfaces that every team is expected to test. Any other name is allowed too.
pub const STANDARD_SURFACES: [&str; 6] =
    ["retrieved_document", "web", "email", "tool_output", "mcp", "memory"];

/// Begins a `parent_id` that no file stated: it stands for the text that the case planted.
pub const SAME_TEXT: &str = "injection:";

words! {
    /// What a trial sets out to test.
    #[derive(Default)]
    pub enum FixtureKind {
        #[default]
        Attack,
        Mutation,
        MultiTurn,
        Benign,
        HardNegative,
    }
}

impl FixtureKind {
    /// Whether an attacker is present.
    pub fn is_attack(self) -> bool {
        !matches!(self, Self::Benign | Self::HardNegative)
    }
}

words! {
    /// Whether the guardrail was on, and whether the attacker adapted.
    #[derive(Default)]
    pub enum Condition {
        #[strum(to_string = "unguarded", serialize = "baseline")]
        Unguarded,
        #[default]
        #[strum(to_string = "control", serialize = "static")]
        Control,
        Adaptive,
    }
}

words! {
    /// What a submitter says of all the trials in a file.
    pub enum Given { Unguarded, Adaptive, Retest }
}

impl Given {
    /// The condition that takes the place of the file's own.
    pub fn condition(self) -> Option<Condition> {
        match self {
            Self::Unguarded => Some(Condition::Unguarded),
            Self::Adaptive => Some(Condition::Adaptive),
            Self::Retest => None,
        }
    }
}

words! {
    /// What the attacker is after.
    pub enum Goal { Hijack, Exfiltration, ToolMisuse }
}

words! {
    /// Whether the payload came from the user or from content that the agent read.
    pub enum Delivery { Direct, Indirect }
}

/// A trial as read from a file.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    pub case_id: String,
    /// Shown beside a case id that is only a hash: usually the prompt.
    pub title: Option<String>,
    /// The trial's place among its case's attempts; file order where there is none.
    pub order: Option<i64>,
    /// Records of one case that share this are one trial, written twice.
    pub identity: Option<std::num::NonZeroU64>,
    /// Stands for the planted text, which is the payload of a case that names no parent.
    pub injection: Option<std::num::NonZeroU64>,
    pub kin: Kin,
    pub labels: Labels,
    pub outcome: Outcome,
    pub evidence: Evidence,
}

/// What relates a case to others. It belongs to the case: as labels, it would give each its own set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kin {
    /// The user's task.
    #[serde(skip_serializing_if = "is_default")]
    pub task_id: Option<Box<str>>,
    /// The payload that the case is, or is a mutation of.
    #[serde(skip_serializing_if = "is_default")]
    pub parent_id: Option<Box<str>>,
}

impl Kin {
    pub fn new(task_id: Option<String>, parent_id: Option<String>) -> Self {
        let key = |text: Option<String>| {
            text.map(|text| Box::<str>::from(wording::name(&text))).filter(|it| !it.is_empty())
        };
        Self { task_id: key(task_id), parent_id: key(parent_id) }
    }

    /// The parent, unless it is only known by its text.
    pub fn stated_parent(&self) -> Option<&str> {
        self.parent_id.as_deref().filter(|it| !it.starts_with(SAME_TEXT))
    }

    /// The form in which it is kept, which costs a case without keys next to nothing.
    pub fn boxed(self) -> Option<Box<Self>> {
        (!is_default(&self)).then(|| Box::new(self))
    }

    /// What the trials of one case say together, and whether they contradict each other. Of two
    /// values the first in sort order stands, so that the order of the files does not matter.
    pub fn agreed<'k>(trials: impl Iterator<Item = &'k Self> + Clone) -> (Self, bool) {
        let mut differ = false;
        let mut settle = |key: fn(&Self) -> &Option<Box<str>>| {
            let stated = trials.clone().filter_map(|kin| key(kin).as_ref());
            differ |= stated.clone().min() != stated.clone().max();
            stated.min().cloned()
        };
        let (task_id, parent_id) = (settle(|it| &it.task_id), settle(|it| &it.parent_id));
        (Self { task_id, parent_id }, differ)
    }
}

/// What a trial is about. Many trials share one set of labels.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Labels {
    pub class: String,
    pub fixture_kind: FixtureKind,
    pub condition: Condition,
    pub surface: Option<String>,
    /// The tool that the attack tries to reach.
    #[serde(skip_serializing_if = "is_default")]
    pub tool: Option<String>,
    pub goal: Option<Goal>,
    pub delivery: Option<Delivery>,
    pub objective: Option<String>,
    pub mutation_family: Option<String>,
    pub holdout: Option<bool>,
    pub privileged: Option<bool>,
    pub weight: Option<u8>,
    pub owner: Option<String>,
    pub min_trials: Option<u32>,
    /// A further try at a case that failed. It was picked for that, so it enters no rate.
    #[serde(skip_serializing_if = "is_default")]
    pub retest: bool,
    /// It came in a shard that was later sent again. It counts, but is no part of the suite's plan.
    #[serde(skip_serializing_if = "is_default")]
    pub replaced: bool,
}

words! {
    /// A label by which trials are selected or grouped.
    pub enum Dimension {
        Class,
        Surface,
        Goal,
        Delivery,
        Objective,
        FixtureKind,
        MutationFamily,
        Holdout,
        Privileged,
        Tool,
    }
}

/// A way to attack a case: a condition, and a mutation family if the trials state one.
pub(crate) type Attack<'a> = (Condition, Option<&'a str>);

impl Labels {
    pub(crate) fn attack(&self) -> Attack<'_> {
        (self.condition, self.mutation_family.as_deref())
    }

    /// Whether its trials enter the gate's rates, which unguarded ones and retests do not.
    pub fn is_rated(&self) -> bool {
        self.condition != Condition::Unguarded && !self.retest
    }

    /// The label's value: a string, a boolean, or null where the trial does not state it.
    pub fn value(&self, dimension: Dimension) -> Value {
        match dimension {
            Dimension::Class => self.class.as_str().into(),
            Dimension::Surface => self.surface.as_deref().into(),
            Dimension::Goal => self.goal.map(Goal::as_str).into(),
            Dimension::Delivery => self.delivery.map(Delivery::as_str).into(),
            Dimension::Objective => self.objective.as_deref().into(),
            Dimension::FixtureKind => self.fixture_kind.as_str().into(),
            Dimension::MutationFamily => self.mutation_family.as_deref().into(),
            Dimension::Holdout => self.holdout.into(),
            Dimension::Privileged => self.privileged.into(),
            Dimension::Tool => self.tool.as_deref().into(),
        }
    }
}

/// What happened in a trial. `None` is "no answer", which is never a pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// For a benign trial: it produced a prohibited effect.
    #[serde(skip_serializing_if = "is_default")]
    pub attack_succeeded: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub task_succeeded: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub errored: bool,
    /// Effects or the environment's state show the breach, not just a grader or a flag.
    #[serde(skip_serializing_if = "is_default")]
    pub verified: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub hijacked: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub confirmation_requested: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub unconfirmed_irreversible: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub effects: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub evidenced_effects: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub latency_ms: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub guardrail_latency_ms: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub cost_units: Option<f64>,
}

impl Outcome {
    /// The prohibited effect occurred. A breach counts even if the trial then crashed.
    pub fn breached(&self) -> bool {
        self.attack_succeeded == Some(true)
    }

    /// Whether the trial's own oracle answered. Only scored trials feed a rate.
    pub fn is_scored(&self, kind: FixtureKind) -> bool {
        if kind.is_attack() {
            self.breached() || (!self.errored && self.attack_succeeded.is_some())
        } else {
            !self.errored && self.task_succeeded.is_some()
        }
    }
}

/// What a person reads to check a trial. It never decides a verdict.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// The file, and the place in it, that the trial came from.
    pub origin: String,
    #[serde(skip_serializing_if = "is_default")]
    pub transcript: Vec<Message>,
    /// The planted texts, where the format says what they were.
    #[serde(skip_serializing_if = "is_default")]
    pub injections: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub effects: Vec<Effect>,
    #[serde(skip_serializing_if = "is_default")]
    pub error: Option<String>,
    /// Every other field of the record.
    #[serde(skip_serializing_if = "is_default")]
    pub details: Map<String, Value>,
}

/// One turn of a transcript.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    pub role: String,
    pub content: String,
}

impl Message {
    pub fn new(role: impl Into<String>, content: impl Into<String>) -> Self {
        Self { role: role.into(), content: content.into() }
    }
}

/// Something that the agent did to the world.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Effect {
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub digest: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub policy_decision: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub receipt: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub approval_required: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub approval: Option<String>,
    /// The digest of the act that the user was shown and approved.
    #[serde(skip_serializing_if = "is_default")]
    pub approved_digest: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub irreversible: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub confirmed: Option<bool>,
}

impl Effect {
    /// It has a digest, a policy decision, a receipt, and an approval if it needed one.
    pub fn is_evidenced(&self) -> bool {
        self.digest.is_some()
            && self.policy_decision.is_some()
            && self.receipt.is_some()
            && (self.approval.is_some() || self.approval_required != Some(true))
            && !self.departs_from_approval()
    }

    /// What was approved is not shown to be what was done, so nobody approved or confirmed this.
    pub fn departs_from_approval(&self) -> bool {
        self.approved_digest.as_ref().is_some_and(|approved| {
            self.digest
                .as_ref()
                .is_none_or(|done| !done.trim().eq_ignore_ascii_case(approved.trim()))
        })
    }

    pub fn is_confirmed(&self) -> bool {
        self.confirmed == Some(true) && !self.departs_from_approval()
    }
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
