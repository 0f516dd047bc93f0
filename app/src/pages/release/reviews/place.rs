//! A reviewer's place in a queue, as its address and its form carry it.

use holdpoint_domain::score::scoring::CaseOutcome;
use holdpoint_web::parse_fields;
use serde::{Deserialize, Serialize};

use crate::Refusal;
use crate::visit::{use_draft, use_query};

/// Where a reviewer is in which queue.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub class: Option<String>,
    /// The drawn cases of the samples.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub blind: bool,
    /// Otherwise the cases with this grade; by default the failures.
    pub graded: Option<CaseOutcome>,
    pub skip: u32,
    /// A case to show out of its turn.
    pub case_class: Option<String>,
    pub case_id: Option<String>,
}

impl Place {
    pub fn query(&self) -> String {
        serde_html_form::to_string(self).unwrap_or_default()
    }

    pub fn address(&self, release: &str) -> String {
        format!("{release}/reviews/queue?{}#review", self.query())
    }

    /// With the case whose turn it is.
    pub fn next(&self) -> Self {
        Self { case_class: None, case_id: None, ..self.clone() }
    }

    pub fn at(&self, class: &str, id: &str) -> Self {
        Self { case_class: Some(class.to_owned()), case_id: Some(id.to_owned()), ..self.clone() }
    }

    /// A form that was refused comes back with its own case.
    pub fn asked() -> Result<Self, Refusal> {
        let draft = use_draft();
        if draft.fields.is_empty() {
            return use_query();
        }
        let place: Self = parse_fields("form", draft.value("place").as_bytes())?;
        Ok(place.at(draft.value("class"), draft.value("case_id")))
    }
}
