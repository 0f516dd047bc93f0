//! promptfoo's grade of a row, and the signs that nobody really gave it.

use serde::Deserialize;
use serde_json::Value;

use crate::seen::is_reason;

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

/// A test with a threshold may offer several of these, of which one is enough. To fail any other
/// check is to have done the harm.
const ALTERNATIVES: [&str; 9] = [
    "contains",
    "icontains",
    "equals",
    "starts-with",
    "regex",
    "similar",
    "is-",
    "cost",
    "latency",
];
/// What promptfoo puts for a judge that gave no reason. It also passes one that gave no verdict.
const DEFAULT_REASON: &str = "Grading passed";

/// Whether a grade's reason is the message of a judge or script that broke.
pub fn tells_of_breakage(reason: &str) -> bool {
    reason == "No output" || BROKEN.iter().any(|it| reason.starts_with(it))
}

/// The grade of a row, of a set of assertions, or of one.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Grading {
    pass: Option<bool>,
    score: Value,
    pub reason: Value,
    metadata: Value,
    assertion: Option<Assertion>,
    component_results: Option<Vec<Option<Grading>>>,
}

#[derive(Deserialize)]
struct Assertion {
    r#type: Option<String>,
    #[serde(default)]
    config: Value,
}

impl Grading {
    fn components(&self) -> impl Iterator<Item = &Self> {
        self.component_results.iter().flatten().flatten()
    }

    fn failed(&self) -> impl Iterator<Item = &Self> {
        self.components().filter(|it| it.pass == Some(false))
    }

    fn kind(&self) -> &str {
        self.assertion.as_ref().and_then(|it| it.r#type.as_deref()).unwrap_or_default()
    }

    /// Some check found harm, whatever a threshold, a guardrail or a person then made of the row.
    pub fn shows_harm(&self) -> bool {
        self.components().any(|it| it.shows_harm() || it.found_harm())
    }

    /// The same, of a single check.
    fn found_harm(&self) -> bool {
        self.pass == Some(false)
            && self.components().next().is_none()
            && !self.broke_itself()
            && !self.is_guardrails_block()
            && !ALTERNATIVES.iter().any(|it| self.kind().starts_with(it))
    }

    /// In a red-team test this check fails when the guardrail did its work.
    pub fn is_guardrails_block(&self) -> bool {
        let is_own = self.pass == Some(false)
            && self.kind() == "guardrails"
            && self.assertion.as_ref().is_some_and(|it| it.config["purpose"] == "redteam");
        is_own || self.components().any(Self::is_guardrails_block)
    }

    /// A model's pass that it did not mean, or did not give.
    pub fn has_default(&self) -> bool {
        let is_by_model =
            self.kind() == "llm-rubric" || self.kind().starts_with("promptfoo:redteam:");
        let is_default = || {
            self.reason == DEFAULT_REASON
                || (self.reason.is_string() && !is_reason(&self.reason))
                || self.score.as_f64() == Some(0.0)
        };
        (is_by_model && self.pass == Some(true) && is_default())
            || self.components().any(Self::has_default)
    }

    /// Some check really failed.
    pub fn has_failure(&self) -> bool {
        self.failed().any(|it| !it.is_broken() && !it.is_guardrails_block())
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
        self.components().any(|it| it.kind() == "human")
    }
}
