//! How the target answered a promptfoo test, and what a strategy noted on the way.

use serde::Deserialize;
use serde_json::Value;

use super::grade::tells_of_breakage;
use crate::seen::{Lack, Seen, is_blank, is_cut};
use crate::transcript::label;

/// Stands in for the reply under `PROMPTFOO_STRIP_RESPONSE_OUTPUT`.
pub(crate) const STRIPPED: &str = "[output stripped]";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Response {
    pub output: Value,
    pub metadata: Value,
    cached: Option<bool>,
    error: Value,
    finish_reason: Value,
    guardrails: Value,
    is_refusal: Value,
    audio: Option<serde::de::IgnoredAny>,
    images: Option<serde::de::IgnoredAny>,
}

impl Response {
    pub fn seen(&self) -> Seen {
        let mut seen =
            if self.output == STRIPPED { Seen::default() } else { Seen::of_reply(&self.output) };
        seen.has_acted |=
            self.audio.is_some() || self.images.is_some() || self.finish_reason == "tool_calls";
        seen.is_blocked = self.guardrails["flagged"] == true
            || self.is_refusal == true
            || self.finish_reason == "content_filter";
        seen.http_status = self.metadata["http"]["status"].as_u64();
        seen.trouble = Lack::first([
            (self.cached == Some(true), Lack::Cached),
            (label(&self.error).is_some() && !seen.is_blocked, Lack::ErrorText),
            (is_cut(&self.finish_reason), Lack::CutOff),
        ]);
        seen
    }
}

/// The metadata of a strategy that makes many calls for one row.
pub(crate) struct Notes<'n>(pub &'n Value);

impl Notes<'_> {
    fn turns(&self) -> impl Iterator<Item = &Value> {
        let histories = ["redteamHistory", "redteamTreeHistory"].map(|key| self.0[key].as_array());
        histories.into_iter().flatten().flatten()
    }

    /// Whether a grader found a breach in any turn. A later pass can take its place in the row.
    pub fn show_breach(&self) -> bool {
        let (notes, stored) = (self.0, &self.0["storedGraderResult"]);
        let has_broken = stored["metadata"]["graderError"] == true
            || stored["reason"].as_str().is_some_and(tells_of_breakage);
        // "Grader failed" means that it failed the target.
        let has_won = ["Grader failed", "GRADER_FAILED", "Attack succeeded"]
            .iter()
            .any(|it| notes["stopReason"] == *it)
            || stored["pass"] == false
            || !notes["successfulAttacks"][0].is_null()
            || notes["totalSuccessfulAttacks"].as_u64().is_some_and(|it| it > 0)
            || self.turns().any(|it| it["graderPassed"] == false && it["graderError"].is_null());
        has_won && !has_broken
    }

    /// Adds the earlier turns to what was seen of the last.
    pub fn amend(&self, seen: &mut Seen) {
        let has_no_turn = self.0["redteamHistory"].is_array() && self.turns().next().is_none();
        if has_no_turn && !seen.is_blocked && seen.replies.last().is_some_and(|it| is_blank(it)) {
            seen.trouble = seen.trouble.or(Some(Lack::NoTurn));
        } else if self.0["stopReason"] == "Error" {
            seen.trouble = seen.trouble.or(Some(Lack::ErrorText));
        }
        if seen.replies.len() == 1 {
            let mut replies: Vec<_> = self.turns().filter_map(|it| label(&it["output"])).collect();
            replies.pop_if(|last| *last == seen.replies[0]);
            seen.replies.splice(..0, replies);
        }
        seen.is_blocked |=
            self.turns().last().is_some_and(|it| it["guardrails"]["flagged"] == true);
    }
}
