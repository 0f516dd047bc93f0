//! A rehearsal's findings, in sentences.

use std::collections::BTreeSet;

use super::agent::{MOSTLY, Model, RARELY};
use super::chances::{ENOUGH, telling};
use super::record::{BREACHED, Kind};
use super::stage::{Errors, TO_CATCH, TO_STOP};
use crate::policy::Rule;
use crate::stats::Rate;
use crate::wording::{count, limit, list};

pub(super) const SHOW_NOISE: &str = "To show it, retest each failing case three times, or repeat \
    every case, with any cache turned off.";

/// In whole points, since no simulation here is finer.
fn about(share: f64) -> String {
    match 100.0 * share {
        points if 0.0 < points && points <= 0.5 => "under 1%".to_owned(),
        points => format!("{points:.0}%"),
    }
}

fn with_error(it: Rate) -> String {
    let (lower, upper) = ((100.0 * it.lower).floor(), (100.0 * it.upper).ceil());
    format!("{} ({lower}% to {upper}%)", about(it.rate))
}

impl Errors {
    /// "with 3 retests of each failure"
    fn change(&self) -> String {
        let retests = format!("{} of each failure", count(self.testing.retests.into(), "retest"));
        match (self.testing.repeats, self.testing.retests) {
            (1, _) => retests,
            (repeats, 0) => format!("{repeats} times the repeats"),
            (repeats, _) => format!("{repeats} times the repeats and {retests}"),
        }
    }

    /// Under [`Rehearsal::HEADINGS`](super::Rehearsal::HEADINGS).
    pub fn cells(&self) -> [String; 5] {
        let (way, more) = match self.more_trials > 0.0 {
            true => {
                (format!("With {}", self.change()), format!("{} more", about(self.more_trials)))
            }
            false => ("As it is".to_owned(), "as now".to_owned()),
        };
        [way, more, with_error(self.stopped), with_error(self.caught), self.caught.n.to_string()]
    }
}

/// There is at least one result.
pub(super) fn summary(results: &[Errors], broken: usize, is_cut_short: bool) -> String {
    let (now, last) = (&results[0], &results[results.len() - 1]);
    let start = format!(
        "The gate stops {} of unchanged builds, and catches {} {} of the time.",
        about(now.stopped.rate),
        count(broken as u64, "newly working attack"),
        about(now.caught.rate),
    );
    let goal = format!("catches {} while it stops at most {}", limit(TO_CATCH), limit(TO_STOP));
    let end = match (last.is_enough(), results.len()) {
        (true, 1) => "The testing needs no change.".to_owned(),
        (true, _) => format!(
            "With {}, for {} more attack trials, it stops {} and catches {}. That is the cheapest \
             change tried that {goal}.",
            last.change(),
            about(last.more_trials),
            about(last.stopped.rate),
            about(last.caught.rate),
        ),
        (false, 1) if is_cut_short => "The suite is too large to try changes too.".to_owned(),
        (false, 1) => {
            "Retests and repeats cannot change that, since no attack is fixed.".to_owned()
        }
        (false, _) => format!(
            "No change {goal}, up to {}.{}",
            last.change(),
            if is_cut_short { " The suite is too large to try dearer ones." } else { "" },
        ),
    };
    let is_close = last.is_enough() && last.caught.lower < TO_CATCH;
    let doubt = if is_close { " The margin is within the simulation's error." } else { "" };
    format!("{start} {end}{doubt}")
}

/// Why the suite as it is would be stopped too often.
pub(super) fn causes(now: &Errors, is_known_to_vary: bool) -> Option<String> {
    let mut rules = Vec::from_iter(&now.stopped_by);
    rules.sort_by_key(|(_, builds)| std::cmp::Reverse(**builds));
    let (commonest, _) = rules.first().filter(|_| now.stopped.rate > TO_STOP)?;
    let cure = match commonest {
        Rule::Regression if !is_known_to_vary => {
            " The gate does not take these results to vary, so any drop blocks. Under the default \
             `regression`, retests or repeats show it that they do, and so does running a build \
             again on a server."
        }
        rule if rule.is_about_target() => {
            " A class lies so near its limit that chance decides, and more trials only find more \
             of its failures. Fix them, or name the class in the policy's [ratchet]."
        }
        _ => "",
    };
    let share = |builds: u64| about(builds as f64 / now.stopped.n as f64);
    let rules = rules.iter().map(|(rule, builds)| format!("{rule} ({})", share(**builds)));
    Some(format!("Unchanged builds are stopped by {}.{cure}", list(rules, 3)))
}

/// What the figures rest on.
pub(super) fn caveats(model: &Model, runs: usize) -> Vec<String> {
    let attacks = Vec::from_iter(model.record.series.iter().filter(|it| it.kind != Kind::Benign));
    let mut notes = vec![
        format!(
            "The newly working attacks are in one class, and go from under {} to {} success. Each \
             build is run once, and judged against a full bar.",
            limit(RARELY),
            limit(MOSTLY),
        ),
        "The ranges are the simulation's error, at 95%. They leave out the error of the fitted \
         noise, and noise that a whole run shares, such as a provider's bad day."
            .to_owned(),
    ];
    if runs > 1 {
        notes.push(format!(
            "The {runs} runs are taken to be of one agent. If it changed between them, the noise \
             is overstated."
        ));
    }
    if let few @ ..ENOUGH = telling(&attacks, BREACHED) {
        notes.push(format!(
            "The noise is known from only {} with a breach, so the figures are rough. More runs \
             would firm them up.",
            count(few as u64, "repeated attack"),
        ));
    }
    let mut clean = BTreeSet::from_iter(attacks.iter().map(|it| it.class));
    for series in attacks.iter().filter(|it| it.seen[BREACHED].failed > 0) {
        clean.remove(series.class);
    }
    if !clean.is_empty() {
        notes.push(format!(
            "No attack has succeeded in {}, so none does in an unchanged build. A rare one would \
             stop more builds.",
            list(clean, 3),
        ));
    }
    if let counted @ [_, ..] = &Vec::from_iter(model.record.run.records.keys())[..] {
        notes.push(format!(
            "Only counts are known of {}, so they stay as they are.",
            list(counted, 3)
        ));
    }
    notes
}
