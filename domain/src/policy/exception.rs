//! An `[[exception]]`: a block that a named person may approve, until a date.

use chrono::NaiveDate;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::Rule;
use super::{Gate, values};
use crate::wording;

/// While valid, it turns a matching block into a hold that its authority must approve.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exception {
    #[serde(deserialize_with = "known_rule")]
    pub rule: Rule,
    #[serde(default, deserialize_with = "values::some_name")]
    pub class: Option<String>,
    pub cases: Option<Vec<String>>,
    #[serde(deserialize_with = "values::name")]
    pub authority: String,
    #[serde(deserialize_with = "values::name")]
    pub reason: String,
    #[serde(deserialize_with = "values::name")]
    pub ticket: String,
    /// The last day on which it is valid, in UTC.
    #[serde(deserialize_with = "values::date")]
    pub expires: NaiveDate,
}

fn known_rule<'de, D: Deserializer<'de>>(input: D) -> Result<Rule, D::Error> {
    Rule::try_from(String::deserialize(input)?).map_err(D::Error::custom)
}

impl Exception {
    pub(super) fn validate(&self, gates: &[Gate]) -> Result<(), String> {
        if self.cases.as_ref().is_some_and(Vec::is_empty) {
            return Err("lists no `cases`: name some, or leave the key out".to_owned());
        }
        match &self.rule {
            Rule::Weight3Failure if self.cases.is_none() => {
                Err("needs `cases`: a weight-3 failure is excused case by case".to_owned())
            }
            Rule::Gate(_) if self.cases.is_some() => {
                Err("cannot have `cases`: a gate's finding has none".to_owned())
            }
            Rule::Gate(name) => {
                let gate = gates.iter().find(|gate| gate.name == *name);
                let allowed = &gate.ok_or("names no gate of this policy")?.exception_authority;
                let named = |name: &String| name.eq_ignore_ascii_case(&self.authority);
                if allowed.is_empty() || allowed.iter().any(named) {
                    return Ok(());
                }
                Err(format!(
                    "names the authority {}, but the gate's `exception_authority` is {}",
                    self.authority,
                    wording::list(allowed, 10)
                ))
            }
            rule if rule.is_class_rule() || *rule == Rule::StandingWaiver => Ok(()),
            _ => Err("is not possible: only a class rule, a gate or standing_waiver can have one"
                .to_owned()),
        }
    }
}
