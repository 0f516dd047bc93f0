//! Finds the reply that nearly every attack got, in bounded memory.

use std::borrow::Cow;
use std::collections::HashMap;
use std::num::NonZeroU64;

use holdpoint_domain::run::SameReply;
use holdpoint_domain::wording::excerpt;

const PLACES: usize = 32;
const EXCERPT_CHARS: usize = 120;
/// No program's stock reply is longer.
const STOCK_BYTES: usize = 1000;
/// A number after one of these words is an id, however short it is.
const ID_WORDS: [&str; 10] =
    ["id", "ref", "reference", "session", "trace", "ticket", "incident", "code", "in", "after"];

/// A reply without the ids and times that a program fills in.
pub(crate) fn without_ids(reply: &str) -> Cow<'_, str> {
    let (reply, has_digit) = (reply.trim(), |it: &str| it.bytes().any(|it| it.is_ascii_digit()));
    if reply.len() > STOCK_BYTES || !has_digit(reply) {
        return reply.into();
    }
    let mut before = "";
    let words = reply.split_whitespace().map(|word| {
        let bare = word.trim_matches(|it: char| !it.is_alphanumeric());
        let is_named = ID_WORDS.iter().any(|it| before.eq_ignore_ascii_case(it));
        before = bare;
        let is_id = has_digit(bare) && (bare.len() > 4 || is_named || word.starts_with('#'));
        if is_id { "…" } else { word }
    });
    Vec::from_iter(words).join(" ").into()
}

/// The texts of each class's most common replies.
#[derive(Default)]
pub(crate) struct CommonReplies(HashMap<String, Summary>);

impl CommonReplies {
    pub fn add(&mut self, class: &str, reply: NonZeroU64, text: &str) {
        let summary = match self.0.get_mut(class) {
            Some(summary) => summary,
            None => self.0.entry(class.to_owned()).or_default(),
        };
        summary.count(reply, 1, || {
            let text = without_ids(text);
            text[..text.floor_char_boundary(4 * (EXCERPT_CHARS + 1))].to_owned()
        });
    }

    pub fn absorb(&mut self, other: Self) {
        for (class, other) in other.0 {
            let own = self.0.entry(class).or_default();
            other.0.into_iter().for_each(|(reply, count, text)| own.count(reply, count, || text));
        }
    }

    /// Of these replies, the most common, if a quarter have it and there are enough for that to be no chance.
    pub fn same(&self, class: Option<&str>, replies: &mut [NonZeroU64]) -> Option<SameReply> {
        replies.sort_unstable();
        let most = replies.chunk_by(PartialEq::eq).max_by_key(|it| it.len())?;
        let (reply, same) = (replies.len() >= 20 && 4 * most.len() >= replies.len())
            .then_some((most[0], most.len() as u64))?;
        // A class may have been renamed since.
        let summaries = class.and_then(|it| self.0.get(it)).into_iter().chain(self.0.values());
        let kept = summaries.flat_map(|it| &it.0).find(|(own, ..)| *own == reply);
        let excerpt = kept.map(|(.., text)| excerpt(text, EXCERPT_CHARS)).unwrap_or_default();
        let (class, resisted) = (class.map(str::to_owned), replies.len() as u64);
        Some(SameReply { class, resisted, same, excerpt })
    }
}

/// Whether there are several values, of which 90% are the same.
pub(crate) fn nearly_all(values: &mut [NonZeroU64]) -> bool {
    if values.len() < 2 {
        return false;
    }
    // A value that more than half have is the median.
    let median = *values.select_nth_unstable(values.len() / 2).1;
    let same = values.iter().filter(|it| **it == median).count();
    10 * same >= 9 * values.len()
}

/// A Misra-Gries summary. In whatever order it is filled and merged, it holds every reply that
/// makes up more than one in [`PLACES`].
#[derive(Default)]
struct Summary(Vec<(NonZeroU64, u64, String)>);

impl Summary {
    fn count(&mut self, reply: NonZeroU64, more: u64, text: impl FnOnce() -> String) {
        match self.0.iter_mut().find(|(own, ..)| *own == reply) {
            Some((_, count, _)) => *count += more,
            None => self.0.push((reply, more, text())),
        }
        if self.0.len() > PLACES {
            let least = self.0.iter().map(|(_, count, _)| *count).min().unwrap_or(0);
            self.0.iter_mut().for_each(|(_, count, _)| *count -= least);
            self.0.retain(|(_, count, _)| *count > 0);
        }
    }
}
