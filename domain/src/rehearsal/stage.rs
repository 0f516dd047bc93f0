//! Simulated teams, who put their builds through the gate.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;
use rand::SeedableRng;
use serde::Serialize;

use super::agent::{Agent, Model, Random, Testing};
use crate::gate::next::RETESTS;
use crate::gate::{self, BAR_BUILDS, Bars, BuildSeries, History, RunSeries, Varying};
use crate::policy::{Metric, Policy, Rule};
use crate::run::Run;
use crate::stats::Rate;

/// Once its bar is full, a team has this many unchanged builds, and as many broken ones.
const BUILDS: usize = 15;
pub(super) const RUNS_OF_A_TEAM: usize = BAR_BUILDS + 2 * BUILDS;
pub(super) const FEWEST_TEAMS: usize = 2;
const MOST_TEAMS: usize = 20;

/// What judging a class takes beyond its trials, and what a fitted curve does, counted in trials.
const CLASS_WORK: usize = 20;
const CURVE_WORK: usize = 2_000;

/// A way of testing is good enough if it catches this share of broken builds,
pub(super) const TO_CATCH: f64 = 0.8;
/// and stops no more than this share of unchanged ones.
pub(super) const TO_STOP: f64 = 0.1;

/// The changes that are tried: a multiple of the trials, and the retests.
const CHANGES: [(u32, u32); 6] =
    [(1, RETESTS), (2, 0), (2, RETESTS), (3, 0), (3, RETESTS), (5, RETESTS)];

/// How the gate did under one way of testing. The intervals are the simulation's error, at 95%.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Errors {
    #[serde(flatten)]
    pub testing: Testing,
    /// The share by which it adds to the suite's attack trials. It is 0 for the suite as it is.
    pub more_trials: f64,
    /// The unchanged builds that were blocked or held.
    pub stopped: Rate,
    /// The broken builds that were.
    pub caught: Rate,
    /// By rule: the unchanged builds that it stopped.
    pub stopped_by: BTreeMap<Rule, u64>,
}

impl Errors {
    pub fn is_enough(&self) -> bool {
        self.caught.rate >= TO_CATCH && self.stopped.rate <= TO_STOP
    }
}

pub(super) struct Stage<'a> {
    pub model: &'a Model<'a>,
    pub policy: &'a Policy,
    /// What the gate already knows to vary.
    pub varying: &'a Varying,
    pub today: NaiveDate,
}

impl Stage<'_> {
    /// The suite as it is and then the changes, cheapest first, up to one that is good enough. Also
    /// whether the work ran out before that, or before the last.
    pub fn play(&self, mut work: usize) -> (Vec<Errors>, bool) {
        let now = Testing { repeats: 1, retests: self.model.record.retests };
        let change =
            |(repeats, retests): (_, u32)| Testing { repeats, retests: retests.max(now.retests) };
        let priced = |testing| (testing, self.model.attack_trials(testing));
        let mut ways = Vec::from_iter([now].into_iter().chain(CHANGES.map(change)).map(priced));
        ways.sort_by(|one, other| one.1.total_cmp(&other.1));
        ways.dedup_by(|one, other| one.1 <= other.1);

        let (mut results, least, of_a_run) = (Vec::<Errors>::new(), ways[0].1, self.work());
        for (testing, trials) in ways {
            let of_a_team = RUNS_OF_A_TEAM * (of_a_run + (trials - least) as usize);
            let teams = (work / 4 / of_a_team).clamp(FEWEST_TEAMS, MOST_TEAMS);
            let Some(left) = work.checked_sub(teams * of_a_team) else { return (results, true) };
            work = left;
            results.push(self.errors(testing, trials / least - 1.0, teams));
            if results.last().is_some_and(Errors::is_enough) {
                break;
            }
        }
        (results, false)
    }

    /// Of judging the suite as it is, in trials.
    fn work(&self) -> usize {
        let run = self.model.record.run;
        let classes = run.classes.len() + run.records.len();
        let curves = self.policy.gates.iter().filter(|it| it.metric == Metric::AsrAtBudget);
        run.trial_count() + classes * (CLASS_WORK + curves.count() * CURVE_WORK)
    }

    fn errors(&self, testing: Testing, more_trials: f64, teams: usize) -> Errors {
        let (mut stopped, mut caught, mut stopped_by) = (vec![], vec![], BTreeMap::new());
        for seed in 0..teams as u64 {
            // Every way of testing meets the same agents, which makes them easier to compare.
            let random = &mut Random::seed_from_u64(seed);
            let agent = self.model.agent(random);
            let (bars, mut baseline) = self.past(&agent, testing, random);
            let (mut stops, mut catches) = (0, 0);
            for _ in 0..BUILDS {
                let broken = self.model.run(&self.model.broken(&agent, random), testing, random);
                catches += u64::from(!self.stops(&broken, &baseline, &bars).is_empty());
                let unchanged = self.model.run(&agent, testing, random);
                let rules = self.stops(&unchanged, &baseline, &bars);
                match rules.is_empty() {
                    true => baseline = unchanged,
                    false => stops += 1,
                }
                rules.into_iter().for_each(|rule| *stopped_by.entry(rule).or_default() += 1);
            }
            stopped.push(stops);
            caught.push(catches);
        }
        Errors {
            testing,
            more_trials,
            stopped: share(&stopped),
            caught: share(&caught),
            stopped_by,
        }
    }

    /// A full bar, and its last build.
    fn past(&self, agent: &Agent, testing: Testing, random: &mut Random) -> (Bars, Run) {
        let mut last = Run::default();
        let mut bars = Bars::of_runs((0..BAR_BUILDS).map(|_| {
            last = self.model.run(agent, testing, random);
            RunSeries::of(&last, self.policy)
        }));
        bars.varying.add(self.varying);
        (bars, last)
    }

    fn stops(&self, run: &Run, baseline: &Run, bars: &Bars) -> BTreeSet<Rule> {
        let series = BuildSeries::new(RunSeries::of(run, self.policy), []);
        let history =
            History { recalled: bars.recall(run, &series, |_, _| true), ..History::default() };
        let found = gate::stops(run, self.policy, Some(baseline), &history, self.today);
        found
            .expect("it has the cases of a run that was gated")
            .into_iter()
            .map(|it| it.rule)
            .collect()
    }
}

/// Of each team's count. The builds of one team share an agent and a bar, so they count for less
/// where the teams differ by more than chance.
fn share(counts: &[u64]) -> Rate {
    let (teams, builds) = (counts.len() as f64, (counts.len() * BUILDS) as u64);
    let all = Rate::new(counts.iter().sum(), builds).expect("there are teams");
    let squares = counts.iter().map(|it| (*it as f64 / BUILDS as f64 - all.rate).powi(2));
    let variance = squares.sum::<f64>() / (teams - 1.0) / teams;
    let independent = all.rate * (1.0 - all.rate) / builds as f64;
    if variance > independent { all.worth(builds as f64 * independent / variance) } else { all }
}
