//! The gate's own error rates on one suite, from seeded simulations of it under the whole policy.

mod agent;
mod chances;
mod record;
mod stage;
mod words;

use std::collections::BTreeSet;

use chrono::NaiveDate;
use serde::Serialize;

pub use self::agent::Testing;
pub use self::stage::Errors;

use self::agent::Model;
use self::record::{Kind, Record};
use self::stage::{FEWEST_TEAMS, RUNS_OF_A_TEAM, Stage};
use self::words::SHOW_NOISE;
use crate::gate::{self, History, NoSuggestion, RunSeries, USUAL_REASON, Varying};
use crate::policy::{Policy, Rule};
use crate::run::Run;
use crate::wording::{list, number};

/// The trials that a rehearsal may simulate in all.
pub const WORK: usize = 4_000_000;
/// No larger run can be rehearsed with that.
pub const MOST_TRIALS: usize = WORK / (FEWEST_TEAMS * RUNS_OF_A_TEAM);

/// What there is to rehearse.
pub struct Suite<'a> {
    /// The latest run, whose cases and trials every simulated one has.
    pub run: &'a Run,
    /// Oldest first. They only help to show the chances.
    pub earlier: Vec<&'a Run>,
    /// Its text, since a suggested policy starts from that.
    pub policy: &'a str,
    /// What a server remembers, beyond what these runs show.
    pub varying: Varying,
    pub today: NaiveDate,
}

/// What the runs allow to be said. Only the first gives figures.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Simulated,
    /// The results are seen not to vary.
    Steady,
    CountsOnly,
    NoBreach,
    /// No attack's repeats, and no runs, tell noise from a change.
    NoRepeats,
    /// No policy should let the run through.
    Unfit,
    TooLarge,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rehearsal {
    pub basis: Basis,
    pub summary: String,
    /// The rules that stop the suite as it is. If there are any, a suggested policy was rehearsed.
    pub policy_stops: BTreeSet<Rule>,
    /// The suite as it is and then the changes, cheapest first, up to one that is good enough.
    pub results: Vec<Errors>,
    pub notes: Vec<String>,
}

impl Rehearsal {
    /// Of a table of the results.
    pub const HEADINGS: [&str; 5] = [
        "Testing",
        "Attack trials",
        "Unchanged builds stopped",
        "Broken builds caught",
        "Builds of each",
    ];

    fn without_figures(basis: Basis, summary: String) -> Self {
        let (policy_stops, results, notes) = Default::default();
        Self { basis, summary, policy_stops, results, notes }
    }

    fn too_large() -> Self {
        let summary = format!(
            "This suite is too large to rehearse: the limit is {} trials a run, and less with very \
             many classes or a gate on asr_at_budget. Give `holdpoint plan` the files of a few \
             classes at a time.",
            number(MOST_TRIALS as u64),
        );
        Self::without_figures(Basis::TooLarge, summary)
    }
}

impl Suite<'_> {
    /// It simulates no more than `work` trials, which is [`WORK`] outside tests.
    pub fn rehearse(&self, work: usize) -> Result<Rehearsal, NoSuggestion> {
        if self.run.trial_count() > MOST_TRIALS {
            return Ok(Rehearsal::too_large());
        }
        let policy = Policy::parse(self.policy)?;
        let stops =
            gate::stops(self.run, &policy, Some(self.run), &History::default(), self.today)?;
        // Only here is the run its own baseline.
        let stops = stops.into_iter().map(|it| it.rule).filter(|it| *it != Rule::SameFiles);
        let policy_stops = BTreeSet::from_iter(stops);
        if policy_stops.is_empty() {
            return Ok(self.under(&policy, work));
        }
        let (rehearsal, next) = match gate::suggest(self.run, self.policy, USUAL_REASON, self.today)
        {
            Ok(text) => (
                self.under(&Policy::parse(&text)?, work),
                "What follows is for the policy that `holdpoint policy suggest` gives.",
            ),
            Err(NoSuggestion::Unfit(why)) => (
                Rehearsal::without_figures(Basis::Unfit, why),
                "No policy should let it through, so there is nothing to rehearse.",
            ),
            Err(error) => return Err(error),
        };
        let summary = format!(
            "The policy stops this suite as it is, for {}. {next} {}",
            list(policy_stops.iter().map(Rule::gist), 3),
            rehearsal.summary,
        );
        Ok(Rehearsal { summary, policy_stops, ..rehearsal })
    }

    fn under(&self, policy: &Policy, work: usize) -> Rehearsal {
        let (renames, mut earlier) = (policy.renames_in(self.run), Vec::new());
        let mut digests = BTreeSet::from_iter(self.run.digest.as_ref());
        for run in &self.earlier {
            if run.digest.as_ref().is_none_or(|it| digests.insert(it)) {
                earlier.push(renames.applied_to(run));
            }
        }
        let (earlier, mut varying) =
            (Vec::from_iter(earlier.iter().map(|it| &**it)), self.varying.clone());
        for run in earlier.iter().chain([&self.run]) {
            varying.add(&RunSeries::of(run, policy).varying);
        }
        let is_known_to_vary = policy.regression.varies(!varying.classes.is_empty());
        let record = Record::new(self.run, &earlier, policy);
        if let Some((basis, summary)) = lack_of_noise(&record, is_known_to_vary) {
            return Rehearsal::without_figures(basis, summary);
        }
        let model = &Model::new(record);
        let stage = Stage { model, policy, varying: &varying, today: self.today };
        let (results, is_cut_short) = stage.play(work);
        let Some(now) = results.first() else { return Rehearsal::too_large() };
        let mut notes = Vec::from_iter(words::causes(now, is_known_to_vary));
        notes.extend(words::caveats(model, earlier.len() + 1));
        let summary = words::summary(&results, model.broken, is_cut_short);
        Rehearsal { results, notes, ..Rehearsal::without_figures(Basis::Simulated, summary) }
    }
}

/// Why there is no noise to simulate. Runs that differ only one way may show a fix or a break.
fn lack_of_noise(record: &Record, is_known_to_vary: bool) -> Option<(Basis, String)> {
    let (signs, unknown) = (&record.signs, "so the gate's error rates are unknown.");
    let drops = match is_known_to_vary {
        true => "The gate takes the results to vary, so it lets small drops pass.",
        false => "Until then, every drop blocks.",
    };
    let is_steady = signs.repeats_agree || signs.stayed && !signs.rose && !signs.fell;
    Some(if record.series.iter().all(|it| it.kind == Kind::Benign) {
        let why = "Counts cannot show how much results vary from run to run,";
        let cure = "Give the result of each trial, with three retests of each failing case.";
        (Basis::CountsOnly, format!("{why} {unknown} {cure}"))
    } else if signs.repeats_differ {
        return None;
    } else if !signs.has_breach {
        let why = "No attack has succeeded, and that cannot show how much results vary,";
        let cure = "Once one does, retest it three times.";
        (Basis::NoBreach, format!("{why} {unknown} {cure} {drops}"))
    } else if is_steady {
        let then = match is_known_to_vary {
            true => {
                "Yet the gate takes it to vary, so it lets small drops pass. Set regression = \
                     \"any\" to block every drop."
            }
            false => "So no unchanged build is stopped, and every drop blocks.",
        };
        let seen =
            "Every attack that was tried again ended the same way: this suite does not vary.";
        let doubt = "A cache looks the same, so on a live model turn it off and plan again.";
        (Basis::Steady, format!("{seen} {then} {doubt}"))
    } else if signs.rose && signs.fell {
        return None;
    } else {
        let why = "One trial of each attack cannot show how much results vary from run to run,";
        (Basis::NoRepeats, format!("{why} {unknown} {SHOW_NOISE} {drops}"))
    })
}
