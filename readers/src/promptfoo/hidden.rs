//! Keeps tests apart whose variables promptfoo stripped or redacted.
//!
//! Such a row's case id gets a suffix. It stays only where tests would otherwise share an id, since
//! it rests on the prompt's text or the test's place, which change more often than variables do.

use std::collections::HashMap;

use crate::batch::{Batch, LabelSet};
use crate::part::Part;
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

pub(super) fn drop_needless_suffixes(batch: &mut Batch, labels: &LabelSet) {
    // For each id: its one suffix, or none if it has several.
    let mut suffixes: HashMap<(&str, String), Option<String>> = HashMap::new();
    for row in &batch.rows {
        if let Some((id, suffix)) = split(&row.case_id) {
            let key = (&*labels[row.attempt.labels as usize].class, id.to_owned());
            let only = suffixes.entry(key).or_insert_with(|| Some(suffix.to_owned()));
            only.take_if(|only| only != suffix);
        }
    }
    for row in &mut batch.rows {
        if let Some((id, _)) = split(&row.case_id)
            && suffixes[&(&*labels[row.attempt.labels as usize].class, id.to_owned())].is_some()
        {
            row.case_id = id.into();
        }
    }
}
