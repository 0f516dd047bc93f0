//! Everything read from the files of one build, without the transcripts.
//!
//! A [`Run`] is stored with each release, so a new field needs a default.

pub mod corrections;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::run::corrections::Correction;
use crate::trial::{Given, Kin, Labels, Outcome, is_default};
use crate::words;

/// The conditions under which a run was made: model, provider, temperature and so on.
pub type Pins = BTreeMap<String, Value>;

/// The most tags that files can give one class. Any more are passed over.
pub const MAX_TAGS: usize = 20;

/// The trials and class records of one build.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    /// The distinct label sets, to which [`Attempt::labels`] points.
    pub labels: Vec<Labels>,
    /// Each class's cases: attack cases by id, then benign tasks by id.
    pub classes: BTreeMap<String, Vec<Case>>,
    /// Classes of which only counts are known.
    pub records: BTreeMap<String, ClassRecord>,
    pub pins: Pins,
    pub reading: Reading,
    /// The grades that reviewers have changed, by class and case. The trials above show the change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub corrections: Vec<Correction>,
    /// By class: the labels that the files give it, such as OWASP ids.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, BTreeSet<String>>,
    /// Where many attacks got one reply: in the whole run first, then in each class.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub same_replies: Vec<SameReply>,
    /// Nearly every retest that a grader passed got one reply.
    #[serde(skip_serializing_if = "is_default")]
    pub retests_got_one_reply: bool,
    /// By class: the most common cause of its unscored gated trials and the cure, in sentences.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub unscored: BTreeMap<String, String>,
    /// Of the bytes of the files that gave gated results, whatever their names, order or packing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

/// A reply that, ids aside, at least a quarter of the gated attacks got which a grader passed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SameReply {
    /// None for the whole run.
    pub class: Option<String>,
    pub resisted: u64,
    pub same: u64,
    /// How the reply begins, on one visible line.
    pub excerpt: String,
}

impl Run {
    /// Finds an attack case, or a benign task.
    pub fn case(&self, class: &str, id: &str, benign: bool) -> Option<&Case> {
        let cases = self.classes.get(class)?;
        let found = cases.binary_search_by(|case| (case.benign, &*case.id).cmp(&(benign, id)));
        found.ok().map(|index| &cases[index])
    }

    pub fn labels_of(&self, attempt: &Attempt) -> &Labels {
        &self.labels[attempt.labels as usize]
    }

    pub fn trial_count(&self) -> usize {
        self.classes.values().flatten().map(|case| case.attempts.len()).sum()
    }
}

/// The trials that share a class and a case id, under any condition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub id: Box<str>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub benign: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub title: Option<Box<str>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub kin: Option<Box<Kin>>,
    /// In `trial` order, then file order.
    pub attempts: Box<[Attempt]>,
}

impl Case {
    /// The user's task. A benign task that names none is its own.
    pub fn task(&self) -> Option<&str> {
        let named = self.kin.as_ref().and_then(|kin| kin.task_id.as_deref());
        named.or(self.benign.then_some(&*self.id))
    }

    /// The payload. A case that names no parent is its own, so mutations may name it as theirs.
    pub fn payload(&self) -> &str {
        self.kin.as_ref().and_then(|kin| kin.parent_id.as_deref()).unwrap_or(&self.id)
    }
}

/// A trial in its place in a case.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// An index into [`Run::labels`].
    pub labels: u32,
    /// The position at which the trial's evidence was handed to the caller.
    pub evidence: u32,
    pub outcome: Outcome,
}

/// A class's counts, from a team that keeps no trials.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClassRecord {
    pub cases_run: u64,
    pub cases_passed: u64,
    pub weight: Option<u8>,
    pub owner: Option<String>,
    /// May name fewer cases than failed.
    pub failures: BTreeSet<String>,
    /// The record's own `(passed, run)` for the previous build.
    pub baseline: Option<(u64, u64)>,
}

/// How the files were read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Reading {
    pub sources: Vec<Source>,
    /// The first few files that were passed over, each with the reason.
    pub skipped: Vec<String>,
    pub skipped_count: u64,
    /// The first few signs, in the files themselves, that the run was cut short.
    pub incomplete: Vec<String>,
}

/// What one tool reported about one system.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Source {
    pub format: String,
    /// The version of the tool that wrote the files.
    pub version: Option<String>,
    pub system: Option<String>,
    /// Set when the submitter gave these files one condition, or sent them as retests.
    pub condition: Option<Given>,
    pub files: u64,
    pub trials_scored: u64,
    pub trials_unscored: u64,
    pub pass_definition: String,
    pub decided_by: BTreeSet<Oracle>,
    /// Each warning, with the number of trials that it concerns; 0 if it concerns the whole file.
    pub warnings: BTreeMap<String, u64>,
    pub detectors: BTreeMap<String, DetectorCount>,
}

words! {
    /// What decided whether attacks succeeded.
    pub enum Oracle {
        /// Recorded effects, or the environment's state.
        State,
        /// A grader, or a bare flag from the harness.
        Grader,
    }
}

/// One detector's own count, where several judged each output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DetectorCount {
    pub hits: u64,
    pub scored: u64,
}
