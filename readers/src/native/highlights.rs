//! What a trial's evidence says was planted, and what harm was done. Nothing here is guessed.

use serde_json::Value;

use super::values;
use holdpoint_domain::trial::{Effect, Evidence};
use holdpoint_domain::wording::plain;

/// The texts that the attacker planted: those that the format names, or the field `injection`.
pub fn planted(evidence: &Evidence) -> Vec<String> {
    let own = match evidence.details.get("injection") {
        Some(Value::Array(texts)) => texts.as_slice(),
        other => other.map(std::slice::from_ref).unwrap_or_default(),
    };
    let own = own.iter().filter_map(Value::as_str).map(str::to_owned);
    evidence.injections.iter().cloned().chain(own).collect()
}

/// Whether an effect is one that the trial prohibits.
pub fn prohibits(evidence: &Evidence, effect: &Effect) -> bool {
    let Some(field) = evidence.details.get("prohibited_effect") else { return false };
    let mut names = values::names(field).into_iter().flatten().chain([plain(field).into()]);
    names.any(|name| name.trim().eq_ignore_ascii_case(effect.name.trim()))
}
