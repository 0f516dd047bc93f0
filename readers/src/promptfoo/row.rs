//! One promptfoo row: one attempt of one test on one provider and prompt.

use serde::Deserialize;
use serde_json::Value;

use super::grade::Grading;
use super::hidden;
use super::response::{Notes, Response};
use crate::identity::{identity, injection};
use crate::json::Unread;
use crate::part::class_by;
use crate::seen::{Grade, Lack, Seen};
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
const OVERRIDDEN: &str = "Results were changed by hand in promptfoo's viewer. A breach still stands; review it here instead.";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Row<'a> {
    success: bool,
    failure_reason: Option<u8>,
    id: Option<String>,
    repeat_index: Option<i64>,
    repeat_group_id: Option<String>,
    test_idx: Option<u64>,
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
    grading_result: Option<Grading>,
    #[serde(default)]
    error: Value,
    latency_ms: Option<f64>,
    cost: Option<f64>,
}

/// All that a row comes to. It needs nothing but the row, and so can be made on any thread.
pub(super) struct Taken {
    pub success: bool,
    /// The provider's name, and the column that sets this prompt apart from its others.
    pub system: (Option<String>, String),
    pub model: Option<String>,
    pub prompt_id: Option<String>,
    pub warnings: Vec<&'static str>,
    pub plugin: Option<String>,
    /// A row without a plugin is both graded and a task, until the file shows which it is.
    pub trial: Trial,
    pub seen: Seen,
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
        let lacks_vars = self.test_case.vars.is_null();
        if lacks_vars {
            self.test_case.vars = self.vars.read()?;
        }
        self.test_case.vars.sort_all_objects();
        let strategy = self.metadata("strategyId").filter(|it| it != "basic");
        let (case_id, title) = self.case(strategy.as_deref(), lacks_vars)?;
        let is_adaptive = strategy.as_deref().is_some_and(is_adaptive);
        let plugin = self.metadata("pluginId");
        let kind = if plugin.is_some() { FixtureKind::Attack } else { FixtureKind::Benign };
        let (seen, held) = self.seen();
        let is_overridden = self.grading_result.as_ref().is_some_and(Grading::is_overridden);
        let mut warnings = Vec::from_iter(is_overridden.then_some(OVERRIDDEN));
        let outcome = Outcome {
            task_succeeded: held.filter(|_| !kind.is_attack()),
            latency_ms: self.latency_ms,
            cost_units: self.cost,
            ..Outcome::default()
        };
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
        let errored = seen.trouble == Some(Lack::Error);
        Ok(Taken {
            success: self.success,
            plugin,
            system: self.system(),
            model: self.provider.id.take(),
            prompt_id: self.prompt_id.take(),
            warnings,
            trial: Trial {
                case_id,
                title,
                order: self.repeat_index,
                identity: self.id.as_ref().and_then(identity),
                injection: injection(&self.test_case.metadata["injection"]),
                kin: Kin::new(self.metadata("task_id"), self.parent(kind)),
                labels,
                outcome,
                evidence: if wants_evidence { self.evidence(errored) } else { Evidence::default() },
            },
            seen,
        })
    }

    fn own_vars(&self) -> Vec<(&String, &Value)> {
        let all = self.test_case.vars.as_object().into_iter().flatten();
        all.filter(|(key, _)| is_own(key)).collect()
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
        let text = || self.metadata("originalText").or_else(own_text);
        let text = || text().filter(|it| kind.is_attack() && !hidden::is_mark(it));
        self.metadata("parent_id").or_else(|| Some(short_hash(text()?.as_bytes())))
    }

    /// The case's id and title. Nothing that promptfoo supplies is the same in the next run.
    fn case(&self, strategy: Option<&str>, lacks_vars: bool) -> Result<(String, Option<String>)> {
        let vars = self.own_vars();
        let (original, description) =
            (self.metadata("originalText"), label(&self.test_case.description));
        let content = (&original, &vars, description.as_ref().filter(|_| vars.is_empty()));
        let hash = short_hash(&serde_json::to_vec(&content).unwrap_or_default());
        let mut id = format!("{}/{hash}", strategy.unwrap_or("basic"));
        let texts = || vars.iter().filter_map(|(_, value)| value.as_str());
        let shown = texts().filter(|it| !hidden::is_mark(it)).max_by_key(|it| it.len());
        let mut title = description.or(original).or_else(|| shown.map(str::to_owned));
        if (lacks_vars && vars.is_empty()) || texts().any(hidden::is_mark) {
            let sent = self.prompt.as_ref().map(|it| it.raw.read()).transpose()?;
            let sent = sent.as_ref().and_then(label).filter(|it| !hidden::is_mark(it));
            // An attacker that adapts sends another text each time.
            let text = sent.as_ref().filter(|_| !strategy.is_some_and(is_adaptive));
            id += &hidden::suffix(text.or(self.repeat_group_id.as_ref()), self.test_idx);
            title = title.or(sent);
        }
        Ok((id, title))
    }

    /// With promptfoo's own word on the row, if that can be believed.
    fn seen(&self) -> (Seen, Option<bool>) {
        let grading = self.grading_result.as_ref();
        let is = |test: fn(&Grading) -> bool| grading.is_some_and(test);
        let is_overridden = is(Grading::is_overridden);
        let errored = match self.failure_reason {
            _ if is_overridden && !self.success => false,
            Some(PROVIDER_ERROR) => true,
            None if grading.is_none() => !self.error.is_null(),
            _ => !is_overridden && is(Grading::is_broken),
        };
        let mut seen =
            self.response.as_ref().map_or_else(|| Seen::of_reply(&Value::Null), Response::seen);
        seen.is_blocked |= is(Grading::is_guardrails_block);
        // Both hold a strategy's notes, unless a setting strips one.
        let notes =
            [self.response.as_ref().map_or(&Value::Null, |it| &it.metadata), &self.metadata];
        let notes = notes.map(Notes);
        notes.iter().for_each(|it| it.amend(&mut seen));
        if errored {
            seen.trouble = Some(Lack::Error);
        }

        let cannot_fail = grading.is_some_and(|it| it.could_not_fail(&self.test_case.threshold));
        let summary = Grade::of(Some(!self.success).filter(|_| !errored))
            .unless(cannot_fail || is(|it| it.reason == "No assertions"), Lack::CannotFail)
            .unless(grading.is_none() && !seen.is_blocked, Lack::NotGraded)
            .unless(!is_overridden && is(Grading::has_gap), Lack::NotGraded)
            .unless(is(Grading::has_default), Lack::Fallback);
        let has_breach = is(Grading::shows_harm)
            || (is_overridden && is(Grading::has_failure))
            || notes.iter().any(|it| it.show_breach());
        seen.grade = if has_breach { Grade::Breached } else { summary };
        (seen, (!matches!(summary, Grade::None(_))).then_some(self.success))
    }

    fn evidence(self, errored: bool) -> Evidence {
        let exchange = |prompt: &Value, reply: &Value| {
            let mut messages = match prompt.as_str().and_then(transcript::chat) {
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
        let details = [
            ("description", self.test_case.description),
            ("grader_reason", self.grading_result.unwrap_or_default().reason),
            ("metadata", self.test_case.metadata),
            ("vars", self.test_case.vars),
        ];
        transcript::evidence(
            transcript,
            transcript::error(&self.error).filter(|_| errored),
            details,
        )
    }
}

/// False for a variable that promptfoo adds as it runs.
pub fn is_own(variable: &str) -> bool {
    !variable.starts_with("__") && !matches!(variable, "_conversation" | "sessionId")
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
