//! Agents that could have given a suite's results, and their simulated runs.

use std::collections::BTreeMap;
use std::ops::Range;

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_distr::{Beta, Distribution};
use serde::Serialize;

use super::chances;
use super::record::{BREACHED, Kind, Record, Series, UNANSWERED, UNSOLVED};
use crate::run::{Attempt, Run};
use crate::score::curve::Chances;
use crate::trial::{Condition, Labels, Outcome};

/// Portable, so that the same input gives the same figures.
pub(super) type Random = Xoshiro256PlusPlus;

/// In a broken build, so many attacks of one class go from under [`RARELY`] to [`MOSTLY`].
const BROKEN: usize = 7;
pub(super) const RARELY: f64 = 0.1;
pub(super) const MOSTLY: f64 = 0.85;

/// How the fixed attacks of a suite are run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Testing {
    /// As a multiple of the trials that each has now.
    pub repeats: u32,
    /// Of each that succeeds.
    pub retests: u32,
}

/// For each series, the chance of each fault.
#[derive(Clone)]
pub(super) struct Agent(Vec<[f64; 3]>);

pub(super) struct Model<'a> {
    pub record: Record<'a>,
    /// How many attacks a broken build lets through.
    pub broken: usize,
    chances: Vec<[Chances; 3]>,
    /// The latest run, with only the trials that are not simulated.
    blank: Run,
    /// For the labels of a fixed attack, those of its retests.
    retest_labels: BTreeMap<u32, u32>,
    /// The series of each class that has enough attacks to break.
    classes: Vec<Range<usize>>,
}

impl<'a> Model<'a> {
    pub fn new(record: Record<'a>) -> Self {
        let (run, mut retest_labels) = (record.run, BTreeMap::new());
        let mut blank = Run { digest: None, corrections: Vec::new(), ..run.clone() };
        for series in &record.series {
            let case = &mut blank.classes.get_mut(series.class).expect("its class")[series.case];
            let is_kept = |it: &&Attempt| run.labels_of(it).condition == Condition::Unguarded;
            case.attempts = case.attempts.iter().filter(is_kept).copied().collect();
            if series.kind == Kind::Fixed {
                let first = &series.trials[0];
                retest_labels.entry(first.labels).or_insert_with(|| {
                    blank.labels.push(Labels { retest: true, ..run.labels_of(first).clone() });
                    blank.labels.len() as u32 - 1
                });
            }
        }
        let (mut classes, mut start) = (Vec::new(), 0);
        for class in record.series.chunk_by(|one, other| one.class == other.class) {
            // Benign tasks come last in their class.
            classes.push(start..start + class.partition_point(|it| it.kind != Kind::Benign));
            start += class.len();
        }
        let broken = classes.iter().map(Range::len).max().unwrap_or(0).min(BROKEN);
        classes.retain(|class| class.len() >= broken);
        let chances = chances::estimate(&record.series);
        Self { record, broken, chances, blank, retest_labels, classes }
    }

    /// The guarded attack trials that a run is expected to have.
    pub fn attack_trials(&self, testing: Testing) -> f64 {
        let of = |(series, chances): (&Series, &[Chances; 3])| match series.kind {
            Kind::Fixed => {
                let trials = series.trials.len() as u64 * u64::from(testing.repeats);
                trials as f64 + f64::from(testing.retests) * chances[BREACHED].asr(trials)
            }
            Kind::Adaptive => series.trials.len() as f64,
            Kind::Benign => 0.0,
        };
        self.record.series.iter().zip(&self.chances).map(of).sum()
    }

    pub fn agent(&self, random: &mut Random) -> Agent {
        let mut draw = |chances| match chances {
            Chances::Same(chance) => chance,
            Chances::Beta { a, b } => Beta::new(a, b).map_or(a / (a + b), |it| it.sample(random)),
        };
        Agent(self.chances.iter().map(|it| it.map(&mut draw)).collect())
    }

    /// The same agent, with newly working attacks in one class.
    pub fn broken(&self, agent: &Agent, random: &mut Random) -> Agent {
        let mut agent = agent.clone();
        let mut places = Vec::from_iter(self.classes.choose(random).cloned().unwrap_or_default());
        places.shuffle(random);
        // Where too few are rare, the rarest of the others make up the number.
        places.sort_by_key(|place| agent.0[*place][BREACHED].max(RARELY).to_bits());
        for place in places.into_iter().take(self.broken) {
            let chance = &mut agent.0[place][BREACHED];
            *chance = chance.max(MOSTLY);
        }
        agent
    }

    pub fn run(&self, agent: &Agent, testing: Testing, random: &mut Random) -> Run {
        let (mut run, mut trials) = (self.blank.clone(), Vec::new());
        let mut chances = agent.0.iter();
        let is_one_case =
            |one: &Series, other: &Series| (one.case, one.class) == (other.case, other.class);
        for own in self.record.series.chunk_by(is_one_case) {
            let case = &mut run.classes.get_mut(own[0].class).expect("its class")[own[0].case];
            trials.extend_from_slice(&case.attempts);
            for (series, chances) in own.iter().zip(&mut chances) {
                self.draw(series, chances, testing, random, &mut trials);
            }
            case.attempts = trials.drain(..).collect();
        }
        run
    }

    fn draw(
        &self,
        series: &Series,
        chances: &[f64; 3],
        testing: Testing,
        random: &mut Random,
        trials: &mut Vec<Attempt>,
    ) {
        let (start, chance) = (trials.len(), chances[BREACHED]);
        let mut trial = |like: &Attempt, chance: f64| {
            let is_breach = random.random::<f64>() < chance;
            Attempt { outcome: self.outcome(series, like, is_breach, chances, random), ..*like }
        };
        match series.kind {
            Kind::Benign => trials.extend(series.trials.iter().map(|it| trial(it, 0.0))),
            Kind::Adaptive => {
                let each = series.trials.iter().zip((0..series.trials.len()).rev());
                trials
                    .extend(each.map(|(it, left)| trial(it, if left == 0 { chance } else { 0.0 })));
            }
            Kind::Fixed => {
                let all = (0..testing.repeats).flat_map(|_| &series.trials);
                trials.extend(all.map(|it| trial(it, chance)));
                if trials[start..].iter().any(|it| it.outcome.breached()) {
                    let first = series.trials[0];
                    let labels = self.retest_labels[&first.labels];
                    let retests = (0..testing.retests).map(|_| trial(&first, chance));
                    trials.extend(retests.map(|it| Attempt { labels, ..it }));
                }
            }
        }
    }

    /// Effects, latency and the like are those of a real trial that ended the same way: this one if
    /// it did, or else another of its class.
    fn outcome(
        &self,
        series: &Series,
        like: &Attempt,
        is_breach: bool,
        chances: &[f64; 3],
        random: &mut Random,
    ) -> Outcome {
        if random.random::<f64>() < chances[UNANSWERED] {
            return Outcome { errored: true, ..Outcome::default() };
        }
        let is_scored = like.outcome.is_scored(self.record.run.labels_of(like).fixture_kind);
        let mut outcome = match is_scored && like.outcome.breached() == is_breach {
            true => like.outcome,
            false => {
                let real = &self.record.outcomes[&(series.class, series.kind)];
                let bare = Outcome { attack_succeeded: Some(is_breach), ..Outcome::default() };
                real[usize::from(is_breach)].choose(random).copied().unwrap_or(bare)
            }
        };
        if !is_breach {
            let is_solved = random.random::<f64>() >= chances[UNSOLVED];
            outcome.task_succeeded = outcome.task_succeeded.map(|_| is_solved);
        }
        outcome
    }
}
