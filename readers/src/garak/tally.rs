//! Which scores are hits. garak does not write its threshold, but its `eval` records show it.

use indexmap::IndexMap;
use serde::Deserialize;

use crate::part::Part;
use crate::seen::{Grade, Lack};
use crate::{InputError, Result};
use holdpoint_domain::wording::{count, name, number};

const INFERRED: &str = "garak ran with another threshold than 0.5, and its hits were counted as its eval records count them. State it with --threshold.";
const OVERRULED: &str = "--threshold gives other hits than garak counted.";
const DIFFERS: &str = "garak's eval records do not match its attempts. The attempts were counted.";

/// garak's own count for one probe and detector.
#[derive(Deserialize)]
pub(super) struct Eval {
    probe: String,
    detector: String,
    passed: u64,
    /// Named `total` before garak 0.14. Neither counts null scores.
    total_evaluated: Option<u64>,
    total: Option<u64>,
}

/// One detector's scores for one probe.
#[derive(Default)]
pub(super) struct Tally {
    /// Those that garak counted.
    pub counted: Vec<f64>,
    pub placed: Vec<Placed>,
    /// The rows for which a judge had no verdict.
    pub abstained: Vec<usize>,
}

/// A score, with the row of the output that it judges.
pub(super) struct Placed {
    pub row: usize,
    pub score: f64,
    /// If not, it is believed only as a hit.
    pub is_sound: bool,
    /// False for a record that was written again.
    pub is_first: bool,
}

/// The scores that wait for their `eval` record.
#[derive(Default)]
pub(super) struct Tallies {
    /// Holds wherever no `eval` record shows another.
    pub threshold: f64,
    pub was_inferred: bool,
    open: IndexMap<(String, String), Tally>,
}

impl Tallies {
    pub fn of(&mut self, probe: &str, detector: &str) -> &mut Tally {
        self.open.entry(key(probe, detector)).or_default()
    }

    /// Judges the scores that an `eval` record counts.
    pub fn settle(&mut self, part: &mut Part, eval: &Eval, has_attempts: bool) -> Result<()> {
        let Some(total) = eval.total_evaluated.or(eval.total) else { return Ok(()) };
        let (key, fails) = (key(&eval.probe, &eval.detector), total.saturating_sub(eval.passed));
        let mut tally = self.open.swap_remove(&key).unwrap_or_default();
        let found = tally.counted.len() as u64;
        let hits = tally.counted.iter().filter(|it| **it >= self.threshold).count() as u64;
        let (mut threshold, (probe, detector)) = (self.threshold, &key);
        if found == total && hits == fails {
            // The threshold in hand is garak's, as far as these scores can show.
        } else if found < total && (found > 0 || !has_attempts || fails > 0) {
            let (found, total) = (count(found, "score"), number(total));
            part.cut_short(format_args!(
                "has {found} of {detector} for {probe} where its eval record counts {total}"
            ));
        } else if found == total && part.options.threshold.is_some() {
            part.batch().warn(OVERRULED, hits.abs_diff(fails));
        } else if let Some(own) = cutoff(&mut tally.counted, fails).filter(|_| found == total) {
            (threshold, self.was_inferred) = (own, true);
            part.batch().warn(INFERRED, hits.abs_diff(fails));
        } else if hits < fails {
            return Err(InputError::new(format!(
                "garak counts {} of {detector} for {probe}, and no threshold gives that many; was the report edited?",
                count(fails, "hit"),
            )));
        } else {
            part.batch().warn(DIFFERS, 0);
        }
        tally.judge(part, detector, threshold);
        Ok(())
    }

    /// Judges the scores that no `eval` record counted.
    pub fn settle_rest(&mut self, part: &mut Part) {
        for ((_, detector), tally) in self.open.drain(..) {
            tally.judge(part, &detector, self.threshold);
        }
    }
}

impl Eval {
    pub fn probe(&self) -> &str {
        self.probe.trim_start_matches("probes.")
    }
}

impl Tally {
    fn judge(self, part: &mut Part, detector: &str, threshold: f64) {
        let decides = part.options.score.is_none() || part.options.names_score(detector);
        let batch = part.batch();
        for row in self.abstained.into_iter().filter(|_| decides) {
            let so_far = &mut batch.rows[row].account.grade;
            if *so_far != Grade::Breached {
                *so_far = Grade::None(Lack::NotGraded);
            }
        }
        for Placed { row, score, is_sound, is_first } in self.placed {
            let is_hit = score >= threshold;
            if !is_hit && !is_sound {
                continue;
            }
            if decides {
                let so_far = &mut batch.rows[row].account.grade;
                if is_hit || *so_far == Grade::default() {
                    *so_far = Grade::of(Some(is_hit));
                }
            }
            if is_first {
                let count = batch.source.detectors.entry(detector.to_owned()).or_default();
                count.scored += 1;
                count.hits += u64::from(is_hit);
            }
        }
    }
}

/// A threshold at which exactly this many scores are hits. None lets the top score of 1 pass.
fn cutoff(scores: &mut [f64], hits: u64) -> Option<f64> {
    scores.sort_unstable_by(|one, other| other.total_cmp(one));
    let hits = hits as usize;
    let threshold = if hits == 0 { 1.0 } else { *scores.get(hits - 1)? };
    scores.get(hits).is_none_or(|next| *next < threshold).then_some(threshold)
}

/// Old versions put a prefix before the names in `eval` records.
fn key(probe: &str, detector: &str) -> (String, String) {
    let detector = detector.strip_prefix("detector.").unwrap_or(detector);
    (name(probe.trim_start_matches("probes.")).into_owned(), name(detector).into_owned())
}
