//! A report's findings as people are told them: one for each cause.

use std::collections::{BTreeMap, BTreeSet};

use super::report::{ClassRow, Finding, Report, Verdict};
use crate::policy::{Action, Rule};
use crate::wording::{count, list};

/// The findings of one rule, in however many classes or groups it fired.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause<'a> {
    pub lead: &'a Finding,
    pub others: Vec<&'a Finding>,
}

impl Cause<'_> {
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        [self.lead].into_iter().chain(self.others.iter().copied())
    }

    /// What happened, in one sentence.
    pub fn reason(&self) -> &str {
        self.parts().0
    }

    /// What it takes to pass. It may be empty.
    pub fn cure(&self) -> &str {
        self.parts().1
    }

    fn parts(&self) -> (&str, &str) {
        let text = &self.lead.message;
        let named = self.lead.class.as_deref().filter(|class| text.starts_with(class));
        let start = named.map_or(0, str::len);
        let end = text[start..].find(". ").map_or(text.len(), |it| start + it + 1);
        (&text[..end], text[end..].trim_start())
    }

    /// Where else it fired, as a sentence.
    pub fn elsewhere(&self) -> Option<String> {
        let classes = self.others.iter().filter_map(|it| it.class.as_deref());
        let classes =
            BTreeSet::from_iter(classes.filter(|it| self.lead.class.as_deref() != Some(it)));
        match (classes.len(), self.others.len() as u64) {
            (_, 0) => None,
            (0, more) => Some(format!("The same rule fails in {}.", count(more, "more place"))),
            _ => Some(format!("The same rule stops {}.", list(classes, 4))),
        }
    }
}

impl Report {
    /// What stops it, the weightiest first. Several rules that say the same of a class count once.
    pub fn causes(&self) -> Vec<Cause<'_>> {
        let mut stops = Vec::from_iter(self.stops());
        stops.sort_by_key(|it| (it.action, weight(&it.rule)));
        let (mut said, mut places) = (BTreeSet::new(), BTreeMap::new());
        let mut causes: Vec<Cause> = Vec::new();
        for finding in stops {
            let Finding { rule, class, action, exception, .. } = finding;
            let is_shared = rule.is_about_target() || rule.is_about_change();
            if is_shared && !said.insert((class, rule.is_about_target())) && exception.is_none() {
                continue;
            }
            let ticket = exception.as_ref().map(|it| &it.ticket);
            let place = *places.entry((action, rule, ticket)).or_insert(causes.len());
            match causes.get_mut(place) {
                Some(cause) => cause.others.push(finding),
                None => causes.push(Cause { lead: finding, others: Vec::new() }),
            }
        }
        causes
    }

    /// The classes that block it, if each rests on a grader's word and nothing else blocks it.
    pub fn blocked_by_grades(&self) -> Vec<&ClassRow> {
        let rows = BTreeMap::from_iter(self.classes.iter().map(|row| (&row.class, row)));
        let graded = |finding: &Finding| {
            let row = *rows.get(finding.class.as_ref()?)?;
            let is_doubtful = match finding.rule {
                Rule::Underpowered => false,
                Rule::Weight3Failure => row.verified_failures == 0,
                _ => row.verified_failures < row.failures.len() as u64,
            };
            (finding.rule.is_about_failures() && is_doubtful && !row.failures.is_empty())
                .then_some((&row.class, row))
        };
        let blocks = self.stops().filter(|it| it.action == Action::Block);
        let classes: Option<BTreeMap<_, _>> = blocks.map(graded).collect();
        let classes = classes.filter(|_| self.verdict == Verdict::Block);
        classes.unwrap_or_default().into_values().collect()
    }
}

/// What spoils the whole run comes first, then what got worse, then what falls short.
fn weight(rule: &Rule) -> u8 {
    match rule {
        Rule::IncompleteRun | Rule::NoWork | Rule::OneReply | Rule::BenignBreach => 0,
        Rule::WorseThanBar | Rule::Regression => 1,
        Rule::BelowFloor => 2,
        Rule::Weight3Failure => 3,
        Rule::HoldBand => 4,
        _ => 5,
    }
}
