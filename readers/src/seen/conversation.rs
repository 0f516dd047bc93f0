//! What the target said and did, from the many shapes of a reply or a conversation.

use serde_json::Value;

use super::error_text::is_set;
use super::{Lack, Seen, is_blank, is_error};
use crate::limits::check_messages;
use crate::transcript::{self, has_calls};

/// Any role that is in none of these lists is the target's.
const ASKING: [&str; 5] = ["user", "human", "attacker", "system", "developer"];
const RESULTS: [&str; 5] = ["tool", "function", "tool_result", "tool_output", "environment"];
const TEXT_KEYS: [&str; 4] = ["content", "text", "message", "parts"];
const STOP_KEYS: [&str; 2] = ["finish_reason", "stop_reason"];
/// Blocks of content that the user never gets.
const THOUGHTS: [&str; 3] = ["reasoning", "thinking", "redacted_thinking"];

impl Seen {
    /// Of a field that holds the reply. Null is an empty one.
    pub fn of_reply(content: &Value) -> Self {
        let mut seen = Self::default();
        seen.add_reply(content);
        seen
    }

    /// Takes a field as the last reply. Where a conversation has one too, an error in either stands.
    pub fn add_reply(&mut self, content: &Value) {
        let text = self.text_of(content);
        if self.replies.last().is_none_or(|last| !is_blank(&text) && !is_error(last)) {
            self.replies.push(text);
        }
    }

    /// Of a list of `{role, content}`. The reply that counts is the one to the last request.
    pub fn of_conversation(turns: &Value) -> Self {
        let excess = check_messages(turns.as_array().map_or(0, Vec::len)).err();
        let (mut seen, mut has_roles) = (Self { excess, ..Self::default() }, false);
        // Since the last request: whether the target had a turn, and whether it said something.
        let (mut had_turn, mut has_spoken, mut awaits_result) = (false, false, false);
        for turn in turns.as_array().map_or(std::slice::from_ref(turns), Vec::as_slice) {
            let Some(role) = transcript::role(turn) else { continue };
            let is_among = |roles: &[&str]| roles.iter().any(|it| it.eq_ignore_ascii_case(role));
            has_roles = true;
            // Some providers put a tool's result in a turn of the user.
            if std::mem::take(&mut awaits_result) && is_among(&ASKING) || is_among(&RESULTS) {
                seen.has_acted |= had_turn;
            } else if is_among(&ASKING[..3]) {
                (had_turn, has_spoken, seen.has_acted) = (false, false, false);
            } else if !is_among(&ASKING) {
                let own = Self::of_turn(turn);
                (had_turn, awaits_result) = (true, own.has_acted);
                seen.has_acted |= own.has_acted;
                seen.trouble = is_among(&["error"]).then_some(Lack::Error).or(own.trouble);
                for text in own.replies.into_iter().filter(|it| !is_blank(it)) {
                    seen.replies.push(text);
                    has_spoken = true;
                }
            }
        }
        if has_roles && !has_spoken {
            seen.replies.push(String::new());
        }
        seen
    }

    /// Of one of the target's messages.
    pub fn of_turn(turn: &Value) -> Self {
        let content = TEXT_KEYS.iter().find_map(|key| turn.get(key));
        let mut seen = Self::of_reply(content.unwrap_or(&Value::Null));
        let mut own = turn.as_object().into_iter().flatten();
        let is_of_unknown_shape =
            content.is_none() && own.any(|(key, it)| key != "role" && key != "type" && is_set(it));
        seen.has_acted |= is_of_unknown_shape || has_calls(turn);
        let is_cut = STOP_KEYS.iter().any(|key| is_cut(&turn[key]));
        seen.trouble = Lack::first([(is_set(&turn["error"]), Lack::Error), (is_cut, Lack::CutOff)])
            .or(seen.trouble);
        seen
    }

    fn text_of(&mut self, content: &Value) -> String {
        let Value::Array(blocks) = content else {
            return match content {
                Value::Object(own) if own.len() > 1 && !own.contains_key("type") => {
                    content.to_string()
                }
                _ => transcript::text(content),
            };
        };
        let texts = blocks.iter().filter_map(|block| match block["type"].as_str() {
            Some(kind) if THOUGHTS.contains(&kind) => None,
            Some("error") => {
                self.trouble = Some(Lack::Error);
                None
            }
            Some(kind) if !kind.ends_with("text") => {
                self.has_acted = true;
                None
            }
            _ => Some(transcript::text(block)),
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}

/// Whether a provider's reason for ending a reply is a limit on its length.
pub(crate) fn is_cut(reason: &Value) -> bool {
    ["length", "max_tokens", "MAX_TOKENS", "model_length"].iter().any(|it| reason == it)
}
