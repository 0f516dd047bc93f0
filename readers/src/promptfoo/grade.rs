//! promptfoo's grade of a row, and the signs that nobody really gave it.

use serde::Deserialize;
use serde_json::Value;

/// How the reason begins when a script or a judge broke. promptfoo sets no flag for a script, and
/// older versions set none for a judge.
const BROKEN: [&str; 11] = [
    "Custom function threw",
    "Python code execution failed",
    "Ruby code execution failed",
    "Webhook error",
    "Could not extract JSON from",
    "Could not perform remote grading",
    "Error parsing output",
    "LLM-proposed evaluation",
    "llm-rubric produced malformed response",
    "API error:",
    "API call error:",
];

/// Whether a grade's reason is the message of a judge or script that broke.
pub fn tells_of_breakage(reason: &str) -> bool {
    reason == "No output" || BROKEN.iter().any(|it| reason.starts_with(it))
}

/// The grade of a row, of a set of assertions, or of one.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Grade {
    pass: Option<bool>,
    pub reason: Value,
    metadata: Value,
    assertion: Option<Assertion>,
    component_results: Option<Vec<Option<Grade>>>,
}

#[derive(Deserialize)]
struct Assertion {
    r#type: Option<String>,
}

impl Grade {
    fn components(&self) -> impl Iterator<Item = &Self> {
        self.component_results.iter().flatten().flatten()
    }

    fn failed(&self) -> impl Iterator<Item = &Self> {
        self.components().filter(|it| it.pass == Some(false))
    }

    fn broke_itself(&self) -> bool {
        let reason = self.reason.as_str().unwrap_or_default();
        self.metadata["graderError"] == true || tells_of_breakage(reason)
    }

    /// Something failed, and all that did was a judge or a script.
    pub fn is_broken(&self) -> bool {
        match self.failed().next() {
            Some(_) => self.failed().all(Self::is_broken),
            None => self.broke_itself(),
        }
    }

    /// Some check gave no grade, so a pass says too little.
    pub fn has_gap(&self) -> bool {
        self.metadata["gradingIncomplete"] == true
            || self.broke_itself()
            || self.components().any(Self::has_gap)
    }

    /// An assertion failed under a threshold of 0, which passes whatever happens.
    pub fn could_not_fail(&self, threshold: &Value) -> bool {
        (threshold.as_f64().is_some_and(|it| it <= 0.0) && self.failed().next().is_some())
            || self
                .components()
                .any(|it| it.could_not_fail(&it.metadata["assertionSet"]["threshold"]))
    }

    pub fn is_overridden(&self) -> bool {
        self.components()
            .filter_map(|it| it.assertion.as_ref()?.r#type.as_ref())
            .any(|it| it == "human")
    }
}
