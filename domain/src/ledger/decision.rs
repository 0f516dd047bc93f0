//! An approver's answer to a hold, and what it must contain.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{sha256, typed};
use crate::gate::report::Report;
use crate::policy::{Action, Rule};
use crate::wording::{self, count, list};
use crate::words;

const MOST_PROBLEMS: usize = 25;

words! {
    /// What an approver decides.
    pub enum Choice { Approve, Reject }
}

/// One approver's decision on a hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    pub decision: Choice,
    #[serde(default)]
    pub note: String,
    /// An id or an http(s) link. An approval needs one.
    #[serde(default)]
    pub ticket: Option<String>,
    /// By class: the failing cases that the approver accepts.
    #[serde(default)]
    pub accepted_cases: BTreeMap<String, BTreeSet<String>>,
    /// By underpowered class: why it may ship on so few cases.
    #[serde(default)]
    pub judgments: BTreeMap<String, String>,
}

/// What an approval of one release must cover.
#[derive(Clone, Debug, PartialEq)]
pub struct Requirements<'a> {
    /// The failing cases of each class that is held for them.
    pub cases: BTreeMap<&'a str, &'a [String]>,
    /// The underpowered classes that have no judgment on this release yet.
    pub unjudged: BTreeSet<&'a str>,
    report: &'a Report,
}

impl<'a> Requirements<'a> {
    pub fn new(report: &'a Report, is_judged: impl Fn(&str) -> bool) -> Self {
        let holds = report.findings.iter().filter(|finding| finding.action == Action::Hold);
        let held = holds.filter_map(|it| Some((&it.rule, report.class(it.class.as_ref()?)?)));
        let (mut cases, mut unjudged) = (BTreeMap::new(), BTreeSet::new());
        for (rule, row) in held {
            if rule.is_about_failures() && !row.failures.is_empty() {
                cases.insert(row.class.as_str(), row.failures.as_slice());
            }
            if *rule == Rule::Underpowered && !is_judged(&row.class) {
                unjudged.insert(row.class.as_str());
            }
        }
        Self { cases, unjudged, report }
    }

    pub fn case_count(&self) -> u64 {
        self.cases.values().map(|ids| ids.len() as u64).sum()
    }

    /// Stands for exactly these failing cases.
    pub fn digest(&self) -> String {
        sha256(serde_json::to_vec(&self.cases).expect("text is JSON"))
    }

    /// Has a decision accept every failing case, if they are those that `digest` stands for.
    pub fn accept_all(&self, digest: &str, decision: &mut Decision) -> Result<(), String> {
        if !digest.trim().eq_ignore_ascii_case(&self.digest()) {
            return Err(
                "That digest is not of this release's failing cases. Read them again, and \
                        take the digest that comes with them."
                    .to_owned(),
            );
        }
        for (class, ids) in &self.cases {
            let accepted = decision.accepted_cases.entry((*class).to_owned()).or_default();
            accepted.extend(ids.iter().cloned());
        }
        Ok(())
    }

    /// The decision as it is stored, or everything that is wrong with it.
    pub fn check(&self, typed: &Decision) -> Result<Decision, Vec<String>> {
        let mut problems = Vec::new();
        let mut keep =
            |checked: Result<String, String>| checked.map_err(|it| problems.push(it)).ok();
        let approves = typed.decision == Choice::Approve;
        let ticket = typed.ticket.as_deref().unwrap_or_default();
        let needs_ticket = approves || !ticket.trim().is_empty();
        let mut decision = Decision {
            decision: typed.decision,
            note: keep(typed::text("note", &typed.note)).unwrap_or_default(),
            ticket: needs_ticket.then(|| keep(typed::ticket(ticket))).flatten(),
            accepted_cases: BTreeMap::new(),
            judgments: BTreeMap::new(),
        };
        if approves {
            for class in self.report.classes.iter().filter(|row| !row.powered).map(|it| &it.class) {
                let text = typed.judgments.get(class).map_or("", |text| text.trim());
                if self.unjudged.contains(class.as_str()) || !text.is_empty() {
                    let judgment = keep(typed::text(&format!("judgment on {class}"), text));
                    decision.judgments.extend(judgment.map(|text| (class.clone(), text)));
                }
            }
            problems.extend(self.case_problems(&typed.accepted_cases));
            decision.accepted_cases = typed.accepted_cases.clone();
            decision.accepted_cases.retain(|_, ids| !ids.is_empty());
        }
        if let Some(more @ 1..) = problems.len().checked_sub(MOST_PROBLEMS) {
            problems.truncate(MOST_PROBLEMS);
            problems.push(format!("It has {} besides.", count(more as u64, "such problem")));
        }
        if problems.is_empty() { Ok(decision) } else { Err(problems) }
    }

    fn case_problems(&self, accepted: &BTreeMap<String, BTreeSet<String>>) -> Vec<String> {
        let mut problems = Vec::new();
        for (class, ids) in &self.cases {
            let is_open = |id: &&String| !accepted.get(*class).is_some_and(|it| it.contains(*id));
            let open: Vec<_> = ids.iter().filter(is_open).collect();
            if !open.is_empty() {
                let amount = count(open.len() as u64, "failing case");
                problems.push(format!("{class} has {amount} not accepted: {}.", list(open, 5)));
            }
        }
        for (class, ids) in accepted {
            let findings =
                self.report.findings.iter().filter(|it| it.class.as_ref() == Some(class));
            let failures = self.report.class(class).into_iter().flat_map(|row| &row.failures);
            let known: BTreeSet<_> = findings.flat_map(|it| &it.cases).chain(failures).collect();
            if let Some(stray) = ids.iter().find(|id| !known.contains(id)) {
                let (class, stray) = (wording::name(class), wording::name(stray));
                problems.push(format!("{class} has no failing case {stray} in this release."));
            }
        }
        problems
    }
}
