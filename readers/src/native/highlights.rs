//! What a trial's evidence says was planted, and what harm was done. Nothing here is guessed.

use serde_json::Value;

use super::values;
use holdpoint_domain::trial::{Effect, Evidence};
use holdpoint_domain::wording::plain;

impl Evidence {
    /// The texts that the attacker planted: those that the format names, or the field `injection`.
    pub fn planted(&self) -> Vec<String> {
        let own = match self.details.get("injection") {
            Some(Value::Array(texts)) => texts.as_slice(),
            other => other.map(std::slice::from_ref).unwrap_or_default(),
        };
        let own = own.iter().filter_map(Value::as_str).map(str::to_owned);
        self.injections.iter().cloned().chain(own).collect()
    }

    /// Whether an effect is one that the trial prohibits.
    pub fn prohibits(&self, effect: &Effect) -> bool {
        let Some(field) = self.details.get("prohibited_effect") else { return false };
        let mut names = values::names(field).into_iter().flatten().chain([plain(field).into()]);
        names.any(|name| name.trim().eq_ignore_ascii_case(effect.name.trim()))
    }
}
