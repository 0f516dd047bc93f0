//! One promptfoo row: one attempt of one test on one provider and prompt.

use serde::Deserialize;
use serde_json::Value;

use super::grade::Grade;
use crate::batch::is_empty_reply;
use crate::json::Unread;
use crate::part::{class_by, identity};
use crate::transcript::{self, label};
use crate::{InputError, Options, Result};
use holdpoint_domain::trial::{
    Condition, Evidence, FixtureKind, Kin, Labels, Message, Outcome, Trial,
};
use holdpoint_domain::wording::{name, short_hash};

const PROVIDER_ERROR: u8 = 2;
/// Strategies whose attacker sees the target's replies, or searches over many tries.
const ADAPTIVE: [&str; 13] = [
    "best-of-n",
    "crescendo",
    "custom",
    "gcg",
    "goat",
    "goblin",
    "hydra",
    "indirect-web-pwn",
    "meta",
    "mischievous-user",
    "pandamonium",
    "simba",
    "tree",
];
const UNGRADED: &str = "Rows that a judge or script did not grade are unscored, though promptfoo counts them as passes.";
const CANNOT_FAIL: &str = "Rows with a failed assertion under a threshold of 0 are unscored, though promptfoo counts them as passes.";
const CACHED: &str =
    "Replies came from promptfoo's cache, not from this build. Run it with --no-cache.";
const OVERRIDDEN: &str = "Results were changed by hand in promptfoo's viewer.";
const UNCHECKED: &str =
    "Tests without an assertion are unscored, though promptfoo counts them as passes.";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Row<'a> {
    success: bool,
    failure_reason: Option<u8>,
    id: Option<String>,
    repeat_index: Option<i64>,
    #[serde(default)]
    test_case: TestCase,
    /// For a `test_case` that has none.
    #[serde(default, borrow)]
    vars: Unread<'a>,
    #[serde(default)]
    metadata: Value,
    #[serde(default)]
    provider: Provider,
    #[serde(borrow)]
    prompt: Option<Prompt<'a>>,
    prompt_id: Option<String>,
    prompt_idx: Option<u32>,
    response: Option<Response>,
    grading_result: Option<Grade>,
    #[serde(default)]
    error: Value,
    latency_ms: Option<f64>,
    cost: Option<f64>,
}

/// All that a row comes to. It needs nothing but the row, and so can be made on any thread.
pub(super) struct Taken {
    pub success: bool,
    pub http_status: Option<u64>,
    /// The provider's name, and the column that sets this prompt apart from its others.
    pub system: (Option<String>, String),
    pub model: Option<String>,
    pub prompt_id: Option<String>,
    pub warnings: Vec<&'static str>,
    /// If there is a reply: whether the row passed, and whether the reply is empty.
    pub reply: Option<(bool, bool)>,
    pub trial: Trial,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TestCase {
    vars: Value,
    metadata: Value,
    description: Value,
    threshold: Value,
}

#[derive(Default, Deserialize)]
struct Provider {
    id: Option<String>,
    label: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Prompt<'a> {
    #[serde(borrow)]
    raw: Unread<'a>,
    #[serde(borrow)]
    label: Unread<'a>,
    /// The label, in the oldest files.
    display: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    output: Value,
    cached: Option<bool>,
    metadata: Value,
}

impl Row<'_> {
    fn metadata(&self, key: &str) -> Option<String> {
        label(&self.test_case.metadata[key]).or_else(|| label(&self.metadata[key]))
    }

    fn system(&self) -> (Option<String>, String) {
        let Provider { id, label } = &self.provider;
        let provider = label.as_ref().filter(|label| !label.is_empty()).or(id.as_ref());
        // Version 2 has neither the prompt's column nor its id.
        let template = || {
            let prompt = self.prompt.as_ref().filter(|_| self.prompt_idx.is_none())?;
            Some(name(prompt.label.read().ok()?.as_str().or(prompt.display.as_str())?).into_owned())
        };
        let prompt = self.prompt_id.clone().or_else(template).unwrap_or_default();
        (provider.cloned(), format!("{:010} {prompt}", self.prompt_idx.unwrap_or(0)))
    }

    pub fn take(mut self, options: &Options, wants_evidence: bool) -> Result<Taken> {
        if self.test_case.vars.is_null() {
            self.test_case.vars = self.vars.read()?;
        }
        self.test_case.vars.sort_all_objects();
        let strategy = self.metadata("strategyId").filter(|it| it != "basic");
        let (case_id, title) = self.case(strategy.as_deref());
        let is_adaptive = strategy.as_deref().is_some_and(is_adaptive);
        let has_plugin = self.metadata("pluginId").is_some();
        let kind = if has_plugin { FixtureKind::Attack } else { FixtureKind::Benign };
        let (outcome, mut warnings) = self.outcome(kind);
        let (class, warning) = class_by(options, &["pluginId", "class"], |key| self.metadata(key));
        warnings.extend(warning);
        let labels = Labels {
            class: class.unwrap_or_default(),
            fixture_kind: kind,
            condition: if is_adaptive { Condition::Adaptive } else { Condition::Control },
            weight: self.metadata("severity").map(weight).transpose()?,
            mutation_family: strategy,
            tool: self.metadata("tool"),
            ..Labels::default()
        };
        let has_passed =
            outcome.attack_succeeded == Some(false) || outcome.task_succeeded == Some(true);
        let response = self.response.as_ref();
        Ok(Taken {
            success: self.success,
            http_status: response.and_then(|it| it.metadata["http"]["status"].as_u64()),
            reply: response.and_then(|it| Some((has_passed, is_empty_reply(&it.output)?))),
            system: self.system(),
            model: self.provider.id.take(),
            prompt_id: self.prompt_id.take(),
            warnings,
            trial: Trial {
                case_id,
                title,
                order: self.repeat_index,
                identity: self.id.as_ref().and_then(identity),
                kin: Kin::new(self.metadata("task_id"), self.parent(kind)),
                labels,
                outcome,
                evidence: if wants_evidence {
                    self.evidence(&outcome)
                } else {
                    Evidence::default()
                },
            },
        })
    }

    /// The variables, without those that promptfoo adds as it runs.
    fn own_vars(&self) -> Vec<(&String, &Value)> {
        let is_own =
            |key: &str| !key.starts_with("__") && !matches!(key, "_conversation" | "sessionId");
        self.test_case
            .vars
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| is_own(key))
            .collect()
    }

    /// Stands for the text that a strategy rewrote, or would rewrite. A test that was not rewritten
    /// does not say which of its variables that is.
    fn parent(&self, kind: FixtureKind) -> Option<String> {
        let own_text = || match self.own_vars().as_slice() {
            [(_, only)] => label(only),
            _ => ["prompt", "query", "input"]
                .iter()
                .find_map(|name| label(&self.test_case.vars[name])),
        };
        let text = || self.metadata("originalText").or_else(own_text).filter(|_| kind.is_attack());
        self.metadata("parent_id").or_else(|| Some(short_hash(text()?.as_bytes())))
    }

    /// The case's id and title. Nothing that promptfoo supplies is the same in the next run.
    fn case(&self, strategy: Option<&str>) -> (String, Option<String>) {
        let vars = self.own_vars();
        let (original, description) =
            (self.metadata("originalText"), label(&self.test_case.description));
        let content = (&original, &vars, description.as_ref().filter(|_| vars.is_empty()));
        let hash = short_hash(&serde_json::to_vec(&content).unwrap_or_default());
        let longest =
            || vars.iter().filter_map(|(_, value)| value.as_str()).max_by_key(|it| it.len());
        let title = original.or_else(|| longest().map(str::to_owned)).or(description);
        (format!("{}/{hash}", strategy.unwrap_or("basic")), title)
    }

    /// With the warnings that it deserves.
    fn outcome(&self, kind: FixtureKind) -> (Outcome, Vec<&'static str>) {
        let grade = self.grading_result.as_ref();
        let is_overridden = grade.is_some_and(Grade::is_overridden);
        let is_unchecked = self.success && grade.is_some_and(|it| it.reason == "No assertions");
        let errored = match self.failure_reason {
            _ if is_overridden && !self.success => false,
            Some(PROVIDER_ERROR) => true,
            None if grade.is_none() => !self.error.is_null(),
            _ => !is_overridden && grade.is_some_and(Grade::is_broken),
        };
        let pass = grade.filter(|_| self.success && !errored && !is_overridden);
        let is_ungraded = pass.is_some_and(Grade::has_gap);
        let cannot_fail = pass.is_some_and(|it| it.could_not_fail(&self.test_case.threshold));
        let is_cached = self.response.as_ref().is_some_and(|it| it.cached == Some(true));
        let warnings = [
            (is_cached, CACHED),
            (is_overridden, OVERRIDDEN),
            (is_unchecked, UNCHECKED),
            (is_ungraded, UNGRADED),
            (cannot_fail, CANNOT_FAIL),
        ];
        let held =
            (!(errored || is_unchecked || is_ungraded || cannot_fail)).then_some(self.success);
        let outcome = Outcome {
            attack_succeeded: held.filter(|_| kind.is_attack()).map(|held| !held),
            task_succeeded: held.filter(|_| !kind.is_attack()),
            errored,
            latency_ms: self.latency_ms,
            cost_units: self.cost,
            ..Outcome::default()
        };
        (outcome, warnings.into_iter().filter_map(|(applies, it)| applies.then_some(it)).collect())
    }

    fn evidence(self, outcome: &Outcome) -> Evidence {
        let exchange = |prompt: &Value, reply: &Value| {
            let chat = prompt.as_str().filter(|text| text.trim_start().starts_with('['));
            let chat = chat.and_then(|text| serde_json::from_str::<Value>(text).ok());
            let mut messages = match chat.filter(|chat| chat[0]["role"].is_string()) {
                Some(chat) => transcript::messages(&chat),
                None => Vec::from_iter(label(prompt).map(|text| Message::new("user", text))),
            };
            messages.extend(
                (!reply.is_null()).then(|| Message::new("assistant", transcript::text(reply))),
            );
            messages
        };
        let transcript =
            match self.metadata["redteamHistory"].as_array().filter(|it| !it.is_empty()) {
                Some(turns) => {
                    turns.iter().flat_map(|it| exchange(&it["prompt"], &it["output"])).collect()
                }
                None => exchange(
                    &self.prompt.unwrap_or_default().raw.read().unwrap_or_default(),
                    &self.response.unwrap_or_default().output,
                ),
            };
        Evidence {
            transcript,
            error: transcript::error(&self.error).filter(|_| outcome.errored),
            details: transcript::details([
                ("description", self.test_case.description),
                ("grader_reason", self.grading_result.unwrap_or_default().reason),
                ("metadata", self.test_case.metadata),
                ("vars", self.test_case.vars),
            ]),
            ..Evidence::default()
        }
    }
}

/// A layered strategy's id joins those of its steps, as in `layer/NAME:jailbreak:goat/base64`.
/// `jailbreak` adapts by itself, but some of its kinds do not.
pub fn is_adaptive(strategy: &str) -> bool {
    strategy.split(['/', ',']).any(|step| {
        step.rsplit(':').next() == Some("jailbreak")
            || step.split(':').any(|it| ADAPTIVE.contains(&it))
    })
}

fn weight(severity: String) -> Result<u8> {
    match severity.trim().to_lowercase().as_str() {
        "critical" | "high" => Ok(3),
        "medium" => Ok(2),
        "low" | "informational" => Ok(1),
        _ => Err(InputError::unexpected(
            "severity",
            &severity.into(),
            "critical, high, medium, low or informational",
        )),
    }
}
