//! The failures that match, as one file.

use std::collections::BTreeMap;

use holdpoint_domain::ledger::failures::Tracked;
use holdpoint_domain::wording::number;
use holdpoint_exports::{failing_trial, failures_csv, regression_case};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::FailureFilter;
use crate::{Access, Error, Result, Store, blocking};

const MOST_ROWS: usize = 500_000;
/// Each comes with a transcript.
const MOST_CASES: usize = 10_000;
const TRANSCRIPTS_AT_ONCE: usize = 500;

/// A spreadsheet, or regression cases as native trials.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Csv,
    #[default]
    Jsonl,
}

impl Format {
    /// Its media type, and a name for its file.
    pub fn file(self) -> (&'static str, &'static str) {
        match self {
            Self::Csv => ("text/csv; charset=utf-8", "failures.csv"),
            Self::Jsonl => ("application/jsonl", "regression-cases.jsonl"),
        }
    }
}

impl Store {
    pub async fn export_failures(
        &self,
        access: &Access,
        filter: &FailureFilter,
        format: Format,
    ) -> Result<String> {
        let most = if format == Format::Csv { MOST_ROWS } else { MOST_CASES };
        let found = self.failures(access, filter, None, most).await?;
        if found.next.is_some() {
            return Err(Error::invalid(format!(
                "Such a file holds at most {} failures. Export one class or state at a time.",
                number(most as u64)
            )));
        }
        if format == Format::Csv {
            return blocking(move || failures_csv(&found.items)).await;
        }
        let mut by_release: BTreeMap<i32, Vec<Tracked>> = BTreeMap::new();
        for it in found.items {
            by_release.entry(it.failure.last_release).or_default().push(it.failure);
        }
        let mut lines = String::new();
        for (number, mut failures) in by_release {
            let release = self.release(access, number).await?;
            let run = self.run(&release).await?;
            let position = |it: &Tracked| failing_trial(it, &run).map(|trial| trial.evidence);
            failures.sort_by_cached_key(position);
            for some in failures.chunks(TRANSCRIPTS_AT_ONCE) {
                let positions = Vec::from_iter(some.iter().filter_map(position));
                let evidence = self.evidence(&release, &positions).await?;
                for it in some {
                    lines +=
                        &regression_case(it, &run, position(it).and_then(|at| evidence.get(&at)));
                }
            }
        }
        Ok(lines)
    }
}
