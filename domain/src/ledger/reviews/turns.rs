//! Sharing a queue's cases out, so that two reviewers never read the same one.

use chrono::TimeDelta;

use crate::ledger::Time;

/// A case goes back to the queue when its reviewer has not had it on their screen for this long.
const LASTS: TimeDelta = TimeDelta::minutes(15);

/// The case that a reviewer has open in a queue.
#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub reviewer: String,
    pub queue: String,
    /// How many cases they have passed over.
    pub skips: i64,
    pub class: String,
    pub case_id: String,
    pub seen_at: Time,
}

impl Turn {
    /// This turn with its case: the one that the reviewer has already, until they answer or skip
    /// it, and else one that nobody has. `waiting` has the classes and ids that nobody has answered.
    pub fn with_case(
        self,
        turns: &[Self],
        waiting: &[(String, String)],
        has_answered: impl Fn(&Self) -> bool,
    ) -> Option<Self> {
        let open = turns.iter().filter(|it| self.seen_at - it.seen_at < LASTS);
        let (own, others): (Vec<_>, Vec<_>) = open.partition(|it| it.reviewer == self.reviewer);
        let goes_on = |it: &&Self| (&it.queue, it.skips) == (&self.queue, self.skips);
        if let Some(turn) = own.into_iter().find(goes_on).filter(|it| !has_answered(it)) {
            return Some(Self { seen_at: self.seen_at, ..turn.clone() });
        }
        let is_free = |(class, id): &&(String, String)| {
            !others.iter().any(|it| (&it.class, &it.case_id) == (class, id))
        };
        let free = Vec::from_iter(waiting.iter().filter(is_free));
        let (class, case_id) = free[(self.skips as usize).checked_rem(free.len())?].clone();
        Some(Self { class, case_id, ..self })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asks(reviewer: &str, skips: i64, minute: i64) -> Turn {
        let (queue, class, case_id) = Default::default();
        let seen_at = Time::UNIX_EPOCH + TimeDelta::minutes(minute);
        Turn { reviewer: reviewer.to_owned(), queue, skips, class, case_id, seen_at }
    }

    #[test]
    fn each_reviewer_keeps_a_case_of_their_own_until_they_answer_skip_or_leave() {
        let waiting = ["a", "b", "c"].map(|id| ("web".to_owned(), id.to_owned()));
        let turns = [asks("lead", 0, 0).with_case(&[], &waiting, |_| false).unwrap()];
        let case = |asked: Turn, waiting: &[_], has_answered| {
            asked.with_case(&turns, waiting, |_| has_answered).map(|it| it.case_id)
        };
        assert_eq!(case(asks("owner", 0, 1), &waiting, false).unwrap(), "b");
        assert_eq!(case(asks("owner", 0, 1), &waiting[..1], false), None);
        assert_eq!(case(asks("owner", 0, 15), &waiting, false).unwrap(), "a");
        assert_eq!(case(asks("lead", 0, 1), &waiting[1..], false).unwrap(), "a");
        assert_eq!(case(asks("lead", 0, 1), &waiting[1..], true).unwrap(), "b");
        assert_eq!(case(asks("lead", 1, 1), &waiting, false).unwrap(), "b");
    }
}
