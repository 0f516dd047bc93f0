//! Who stands behind a release, and what it was made from.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Fact;
use holdpoint_domain::ledger::Subjects;
use holdpoint_domain::ledger::audit::instant;
use holdpoint_domain::trial::Given;
use holdpoint_domain::wording::list;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Provenance {
    pub branch: String,
    pub policy: SignedPolicy,
    /// Those whose approvals count. An owner who started the gate from it is its approver.
    pub approvers: Vec<String>,
    /// When each of them approved.
    #[serde(default)]
    pub approved_at: BTreeMap<String, DateTime<Utc>>,
    /// What the CI job that sent it proved, as a sentence. Null if it came with a stored token or
    /// from a person, who stated its branch and its build.
    #[serde(default)]
    pub proved: Option<String>,
    pub subjects: Subjects,
    pub files: Vec<Artifact>,
}

/// One version of a project's policy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SignedPolicy {
    pub version: i32,
    /// Of its text.
    pub sha256: String,
    pub signed_by: String,
    pub signed_at: DateTime<Utc>,
}

/// One uploaded file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Artifact {
    /// Its place in the submission, from 1.
    pub position: i32,
    pub name: String,
    /// The condition that the submitter gave all of its trials, or that they are retests.
    pub condition: Option<Given>,
    pub size: i64,
    pub sha256: String,
    /// The shard that it came with.
    pub shard: Option<i32>,
    /// That shard was sent again with other contents.
    pub is_retried: bool,
    /// The addition to the run that it came with, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub addition: Option<i32>,
}

impl Provenance {
    pub const TITLE: &str = "Approval and sources";

    pub fn facts(&self) -> Vec<Fact> {
        let SignedPolicy { version, signed_by, signed_at, .. } = &self.policy;
        let dated = |name: &String| match self.approved_at.get(name) {
            Some(at) => format!("{name} on {}", instant(*at)),
            None => name.clone(),
        };
        let approvers = match &self.approvers[..] {
            [] => "nobody".to_owned(),
            names => list(names.iter().map(dated), usize::MAX),
        };
        let policy = format!("version {version}, signed by {signed_by} on {}", instant(*signed_at));
        let head =
            [("Branch", self.branch.clone()), ("Approved by", approvers), ("Policy", policy)];
        let subjects = self.subjects.iter().map(|it| ("Subject", it.to_string()));
        let files =
            self.files.iter().map(|it| ("File", format!("{}, SHA-256 {}", it.name, it.sha256)));
        head.into_iter()
            .chain(self.proved.clone().map(|it| ("Proved", it)))
            .chain(subjects)
            .chain(files)
            .map(|(label, it)| (label.into(), it))
            .collect()
    }
}
