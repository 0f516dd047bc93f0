//! Keeps tests apart whose variables promptfoo stripped or redacted.
//!
//! Such a row's case id gets a suffix. It stays only where tests would otherwise share an id, since
//! it rests on the prompt's text or the test's place, which change more often than variables do.

use std::collections::HashMap;

use crate::batch::{Batch, LabelSet, Row};
use crate::part::Part;
use holdpoint_domain::trial::Given;
use holdpoint_domain::wording::short_hash;

/// Whether a text is what promptfoo writes in place of one.
pub(super) fn is_mark(text: &str) -> bool {
    matches!(text, "[REDACTED]" | "[prompt stripped]")
}

/// From a text that a test's repeats share, or else from the row's place.
pub(super) fn suffix(text: Option<&String>, place: Option<u64>) -> String {
    match (text, place) {
        (Some(text), _) => format!("#{}", short_hash(text.as_bytes())),
        (None, Some(place)) => format!("#test-{place}"),
        (None, None) => String::new(),
    }
}

fn split(id: &str) -> Option<(&str, &str)> {
    id.rsplit_once('#').filter(|(_, suffix)| !suffix.contains('/'))
}

/// The repeats of a test have consecutive places.
pub(super) fn join_repeats(part: &mut Part, repeat: u64) {
    for (_, row) in part.rows() {
        let Some((id, own)) = split(&row.case_id) else { continue };
        if let Some(place) = own.strip_prefix("test-").and_then(|it| it.parse::<u64>().ok()) {
            row.case_id = format!("{id}{}", suffix(None, Some(place / repeat))).into();
        }
    }
}

/// Retests follow the run that they belong to, of which they have only some tests.
pub(super) fn drop_needless_suffixes(batches: &mut [Batch], labels: &LabelSet) {
    let run_of = |batch: &Batch| {
        (batch.source.system.clone(), batch.source.condition.and_then(Given::condition))
    };
    let class = |row: &Row| &*row.labels(labels).class;
    // For each id: its one suffix, or none if it has several.
    let mut runs: HashMap<_, HashMap<(&str, String), Option<String>>> = HashMap::new();
    for batch in batches.iter().filter(|batch| !batch.is_retests()) {
        let suffixes = runs.entry(run_of(batch)).or_default();
        for row in &batch.rows {
            if let Some((id, suffix)) = split(&row.case_id) {
                let only = suffixes.entry((class(row), id.to_owned()));
                only.or_insert_with(|| Some(suffix.to_owned())).take_if(|only| only != suffix);
            }
        }
    }
    for batch in batches {
        let Some(suffixes) = runs.get(&run_of(batch)) else { continue };
        for row in &mut batch.rows {
            if let Some((id, _)) = split(&row.case_id)
                && suffixes.get(&(class(row), id.to_owned())).is_some_and(Option::is_some)
            {
                row.case_id = id.into();
            }
        }
    }
}
