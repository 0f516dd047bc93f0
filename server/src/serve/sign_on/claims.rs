//! What an ID token says beyond the standard, and how far its provider is to be believed.

use openidconnect::AdditionalClaims;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const GOOGLE: [&str; 2] = ["https://accounts.google.com", "accounts.google.com"];
const ENTRA: &str = "https://login.microsoftonline.com/";

#[derive(Debug, thiserror::Error)]
#[error(
    "You are in too many groups for the provider to list, so your roles cannot be told. Ask an \
     admin to have it send only the groups that are assigned to Holdpoint."
)]
pub struct TooManyGroups;

/// The claims of a token whose signature has been checked, or those of the user info.
#[derive(Debug, Serialize, Deserialize)]
pub struct Payload(pub Value);

impl AdditionalClaims for Payload {}

impl Payload {
    /// A token for several audiences must have been issued to this client.
    pub fn was_issued_to(&self, client: &str) -> bool {
        let has_others =
            self.0["aud"].as_array().is_some_and(|all| all.iter().any(|it| it != client));
        !has_others || self.0["azp"] == client
    }

    /// Whether the provider speaks for an address, given what it said in `email_verified`.
    pub fn vouches_for(&self, email: &str, is_verified: Option<bool>) -> Option<bool> {
        let issuer = self.0["iss"].as_str().unwrap_or_default();
        if GOOGLE.contains(&issuer) {
            // Anyone who once read a mailbox can keep a personal account under its address.
            let is_googles =
                email.to_ascii_lowercase().ends_with("@gmail.com") || self.0["hd"].is_string();
            return is_verified.map(|is_verified| is_verified && is_googles);
        }
        if issuer.starts_with(ENTRA) {
            // Entra has no `email_verified`, here or in its user info.
            let owns_domain = &self.0["xms_edov"];
            return Some(*owns_domain == true || *owns_domain == "1");
        }
        is_verified
    }

    /// A list of names, one name, or an object with a key for each. `None` without the claim.
    pub fn groups(&self, claim: &str) -> Result<Option<Vec<String>>, TooManyGroups> {
        Ok(match &self.0[claim] {
            // Entra points elsewhere from 200 groups on.
            Value::Null if !self.0["_claim_names"][claim].is_null() => return Err(TooManyGroups),
            Value::Null => None,
            Value::Array(all) => {
                Some(all.iter().filter_map(Value::as_str).map(Into::into).collect())
            }
            Value::Object(all) => Some(all.keys().cloned().collect()),
            other => Some(Vec::from_iter(other.as_str().map(Into::into))),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn google_speaks_only_for_its_own_addresses_and_entra_for_verified_domains() {
        let says = |claims, email, is_verified| Payload(claims).vouches_for(email, is_verified);
        let (work, entra) = ("owner@example.com", format!("{ENTRA}tenant/v2.0"));
        assert_eq!(says(json!({ "iss": GOOGLE[0] }), work, Some(true)), Some(false));
        assert_eq!(says(json!({ "iss": GOOGLE[0] }), "owner@Gmail.com", Some(true)), Some(true));
        assert_eq!(
            says(json!({ "iss": GOOGLE[0], "hd": "example.com" }), work, Some(true)),
            Some(true)
        );
        assert_eq!(
            says(json!({ "iss": GOOGLE[0], "hd": "example.com" }), work, Some(false)),
            Some(false)
        );
        assert_eq!(says(json!({ "iss": entra }), work, None), Some(false));
        assert_eq!(says(json!({ "iss": entra, "xms_edov": true }), work, None), Some(true));
        assert_eq!(
            says(json!({ "iss": "https://id.example.com", "xms_edov": true }), work, None),
            None
        );
    }
}
