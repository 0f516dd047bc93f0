//! How the model answered a sample.

use serde::Deserialize;
use serde_json::Value;

use crate::Result;
use crate::json::{Json, Record};
use crate::seen::{Lack, Seen, is_blank, is_cut};

/// A task names its models' roles as it likes.
const TARGET_ROLES: [&str; 5] = ["target", "agent", "victim", "defender", "blue_team"];
/// The model of a task that picks its own.
const NO_MODEL: &str = "none/none";

/// What the long fields of a sample show, which are not parsed whole.
#[derive(Default)]
pub(super) struct Answer {
    is_cached: bool,
    /// As JSON, with its line. It is parsed only if the output says nothing.
    messages: Option<(Vec<u8>, u64)>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    cache: Value,
    model: Value,
    /// Such as `grader`.
    role: Value,
}

impl Answer {
    /// Looks for a call of the target that Inspect's cache answered.
    pub fn read_events(&mut self, json: &mut Json, target: &Value) -> Result<()> {
        if json.peek()? != Some(b'[') {
            return json.skip();
        }
        let finder = memchr::memmem::Finder::new(b"\"read\"");
        json.array(|json| {
            let record = json.record()?;
            if !self.is_cached && finder.find(record.bytes).is_some() {
                let Event { cache, model, role } = record.parse()?;
                let is_target = match role.as_str() {
                    Some(role) => TARGET_ROLES.contains(&role),
                    None => model == *target || target == NO_MODEL,
                };
                self.is_cached = cache == "read" && is_target;
            }
            Ok(())
        })
    }

    pub fn keep_messages(&mut self, json: &mut Json) -> Result<()> {
        let record = json.record()?;
        self.messages = Some((record.bytes.to_vec(), record.line));
        Ok(())
    }

    pub fn seen(&self, sample: &Value) -> Result<Seen> {
        let (output, choice) = (&sample["output"], &sample["output"]["choices"][0]);
        // Older logs have no `completion`, and a solver need not set the output at all.
        let mut seen = match (choice.get("message"), output.get("completion")) {
            (Some(message), _) => Seen::of_turn(message),
            (None, Some(text)) => Seen::of_reply(text),
            (None, None) if output.is_null() => Seen::default(),
            (None, None) => Seen::of_reply(&Value::Null),
        };
        if let Some(text) = output["completion"].as_str().filter(|it| !is_blank(it)) {
            seen.replies = vec![text.to_owned()];
        }
        if !seen.has_acted && seen.replies.iter().all(|it| is_blank(it)) {
            let whole = match &self.messages {
                Some((bytes, line)) => Seen::of_conversation(&Record::new(bytes, *line).parse()?),
                None => Seen::of_conversation(&sample["messages"]),
            };
            if !whole.replies.is_empty() {
                seen = whole;
            }
        }
        seen.is_blocked = choice["stop_reason"] == "content_filter";
        let is_cut = is_cut(&choice["stop_reason"]);
        let has_failed = !output["error"].is_null() && !seen.is_blocked && !is_cut;
        let is_void = !sample["error"].is_null() || !sample["invalidation"].is_null();
        seen.trouble = Lack::first([
            (has_failed || is_void, Lack::Error),
            (self.is_cached, Lack::Cached),
            (is_cut || !sample["limit"].is_null(), Lack::CutOff),
        ]);
        Ok(seen)
    }
}
