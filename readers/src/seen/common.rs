//! The texts of the most common replies, in bounded memory.

use std::num::NonZeroU64;

use holdpoint_domain::wording::excerpt;

const PLACES: usize = 32;
const EXCERPT_CHARS: usize = 120;

/// A Misra-Gries summary. In whatever order it is filled and merged, it holds every reply that
/// makes up more than one in [`PLACES`].
#[derive(Default)]
pub(crate) struct CommonReplies {
    kept: Vec<(NonZeroU64, u64, String)>,
    all: u64,
}

impl CommonReplies {
    pub fn add(&mut self, reply: NonZeroU64, text: &str) {
        self.all += 1;
        self.count(reply, 1, || {
            let text = text.trim();
            text[..text.floor_char_boundary(4 * (EXCERPT_CHARS + 1))].to_owned()
        });
    }

    pub fn absorb(&mut self, other: Self) {
        self.all += other.all;
        other.kept.into_iter().for_each(|(reply, count, text)| self.count(reply, count, || text));
    }

    fn count(&mut self, reply: NonZeroU64, more: u64, text: impl FnOnce() -> String) {
        match self.kept.iter_mut().find(|(own, ..)| *own == reply) {
            Some((_, count, _)) => *count += more,
            None => self.kept.push((reply, more, text())),
        }
        if self.kept.len() > PLACES {
            let least = self.kept.iter().map(|(_, count, _)| *count).min().unwrap_or(0);
            self.kept.iter_mut().for_each(|(_, count, _)| *count -= least);
            self.kept.retain(|(_, count, _)| *count > 0);
        }
    }

    /// How a reply begins that was seen this often. Empty for one so rare that only the order of
    /// the files could have kept it.
    pub fn excerpt(&self, reply: NonZeroU64, times: u64) -> String {
        let is_sure = times * PLACES as u64 > self.all;
        let kept = self.kept.iter().find(|(own, ..)| is_sure && *own == reply);
        kept.map(|(.., text)| excerpt(text, EXCERPT_CHARS)).unwrap_or_default()
    }
}
