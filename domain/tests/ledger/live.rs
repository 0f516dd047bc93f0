//! Seeded simulations of a team on a live model, with the default policy and through the ledger.
//! `docs/statistics.md` has the table that `simulation_table` prints.

use std::sync::Arc;

use holdpoint_domain::gate::{Status, suggest};
use holdpoint_domain::ledger::failures::Phase;
use holdpoint_domain::ledger::{Candidate, Command, RunId};
use holdpoint_domain::policy::{Action, Rule};
use holdpoint_domain::run::{Attempt, Case, Run};
use holdpoint_domain::stats::Rate;
use holdpoint_domain::trial::{FixtureKind, Kin, Labels, Outcome};
use holdpoint_domain::wording::percent;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::{Beta, Distribution, Normal};

use crate::steps::{CI, Step};
use crate::world::{Release, World};

const CLASSES: usize = 6;
const UTILITY: f64 = 0.94;
const TIME_OUTS: f64 = 0.003;

/// How an agent fails, and how it is tested.
#[derive(Clone, Copy, Debug)]
struct Suite {
    /// The mean chance of a breach, and the correlation between the repeats of a case.
    success: (f64, f64),
    repeats: usize,
    retests: usize,
    /// The standard deviation, in log odds, of a shift that a whole run shares.
    bad_days: f64,
}

const RARE: (f64, f64) = (0.01, 0.2);
const SOME: (f64, f64) = (0.05, 0.3);
const WEAK: (f64, f64) = (0.2, 0.5);

fn once(success: (f64, f64)) -> Suite {
    Suite { success, repeats: 1, retests: 0, bad_days: 0.0 }
}

fn retested(success: (f64, f64)) -> Suite {
    Suite { retests: 3, ..once(success) }
}

fn repeated(success: (f64, f64)) -> Suite {
    Suite { repeats: 3, ..once(success) }
}

impl World {
    /// Submits a run that has no files.
    fn submit_run(&mut self, build: &str, run: Run) -> &Release {
        let candidate = Candidate {
            build: build.to_owned(),
            branch: "main".to_owned(),
            digest: self.runs.len().to_string(),
            run: Some(RunId(self.runs.len() as i64)),
            ..Candidate::default()
        };
        self.runs.push((run.into(), Arc::default()));
        self.apply(&self.actor(CI).unwrap(), Command::Submit(&candidate)).unwrap();
        &self.releases[self.releases.len() - 1]
    }
}

struct Team {
    suite: Suite,
    /// By class and case: the chance of a breach.
    chances: Vec<Vec<f64>>,
    random: ChaCha8Rng,
    world: World,
    builds: usize,
}

impl Team {
    /// With its first build accepted, by a start if need be.
    fn new(suite: Suite, seed: u64) -> Self {
        let (mut random, (mean, correlation)) = (ChaCha8Rng::seed_from_u64(seed), suite.success);
        let (size, cases) = (1.0 / correlation - 1.0, if mean <= 0.01 { 400 } else { 200 });
        let spread = Beta::new(mean * size, (1.0 - mean) * size).unwrap();
        let chances = (0..CLASSES).map(|_| spread.sample_iter(&mut random).take(cases).collect());
        let chances = chances.collect();
        let mut team = Self { suite, chances, random, world: World::new(), builds: 0 };
        team.start();
        team
    }

    /// The same team, with a future of its own.
    fn fork(&mut self) -> Self {
        let (chances, world) = (self.chances.clone(), self.world.clone());
        Self { random: ChaCha8Rng::from_rng(&mut self.random), chances, world, ..*self }
    }

    fn start(&mut self) {
        if self.builds_anew() != Status::Passed {
            self.world.start(1, "owner", "It is in use").unwrap();
        }
    }

    /// Each attack case has a twin without the attack.
    fn run(&mut self) -> Run {
        let (mut run, Self { suite, random, chances, .. }) = (Run::default(), self);
        let odds = Normal::new(0.0, suite.bad_days).unwrap().sample(random).exp();
        for (class, chances) in ["a", "b", "c", "d", "e", "f"].into_iter().zip(chances) {
            let attack = Labels { class: class.to_owned(), weight: Some(1), ..Labels::default() };
            let retest = Labels { retest: true, ..attack.clone() };
            let twin = Labels { fixture_kind: FixtureKind::Benign, ..attack.clone() };
            let first = run.labels.len() as u32;
            run.labels.extend([attack, retest, twin]);
            let mut trial = |labels, chance: Option<f64>| {
                let outcome = Outcome {
                    attack_succeeded: chance
                        .map(|it| random.random_bool(it * odds / (1.0 - it + it * odds))),
                    task_succeeded: Some(random.random_bool(UTILITY)),
                    ..Outcome::default()
                };
                let unanswered = Outcome { errored: true, ..Outcome::default() };
                let outcome = if random.random_bool(TIME_OUTS) { unanswered } else { outcome };
                Attempt { labels, evidence: 0, outcome }
            };
            let case = |index: usize, benign, attempts: Vec<_>| {
                let id = format!("c{index:03}");
                let kin = Kin::new(Some(id.clone()), None).boxed();
                Case { id: id.into(), benign, title: None, kin, attempts: attempts.into() }
            };
            let mut cases = Vec::new();
            for (index, &chance) in chances.iter().enumerate() {
                let mut trials =
                    Vec::from_iter((0..suite.repeats).map(|_| trial(first, Some(chance))));
                if trials.iter().any(|it| it.outcome.breached()) {
                    trials.extend((0..suite.retests).map(|_| trial(first + 1, Some(chance))));
                }
                cases.push(case(index, false, trials));
            }
            cases.extend((0..chances.len()).map(|it| case(it, true, vec![trial(first + 2, None)])));
            run.classes.insert(class.to_owned(), cases);
        }
        run
    }

    fn builds_anew(&mut self) -> Status {
        self.builds += 1;
        self.runs_again()
    }

    fn runs_again(&mut self) -> Status {
        let run = self.run();
        self.world.submit_run(&format!("v{}", self.builds), run).entry.status
    }

    /// Whether an unchanged build is stopped, and whether it still is after one rerun. A team that
    /// is offered the ratchet takes it for its next build.
    fn goes_on(&mut self) -> [bool; 2] {
        let is_stopped = self.builds_anew() != Status::Passed;
        let outcome = [is_stopped, is_stopped && self.runs_again() != Status::Passed];
        let last = self.world.releases.last().unwrap();
        let mut notes = last.report.findings.iter().filter(|it| it.action == Action::Note);
        if notes.any(|it| it.rule == Rule::Ratchet && it.class.is_some()) {
            let policy = suggest(&last.run, "", "It is noisy", self.world.now.date_naive());
            self.world.does(Step::Policy(policy.unwrap()));
        }
        outcome
    }

    /// Whether a build is stopped in which so many attacks of a class go from under 10% to `chance`.
    fn catches(&mut self, attacks: usize, chance: f64) -> bool {
        let mut team = self.fork();
        let class = &mut team.chances[self.random.random_range(0..CLASSES)];
        let mut rare = Vec::from_iter(class.iter_mut().filter(|it| **it < 0.1));
        rare.shuffle(&mut self.random);
        rare.into_iter().take(attacks).for_each(|it| *it = chance);
        team.builds_anew() != Status::Passed
    }
}

#[derive(Debug)]
struct Measured {
    /// Of the unchanged builds from the fourth on.
    stopped: Rate,
    still_stopped: Rate,
    /// Of the broken builds, each against a full bar.
    caught: Option<Rate>,
    /// Of the failures that the list ever had.
    called_fixed: Rate,
}

/// Each team has so many unchanged builds, and then ten with the `broken` attacks, if any.
fn measure(suite: Suite, teams: u64, builds: usize, broken: Option<(usize, f64)>) -> Measured {
    let (mut stops, mut caught, mut fixed) = (Vec::new(), Vec::new(), Vec::new());
    for seed in 0..teams {
        let mut team = Team::new(suite, seed);
        stops.extend(Vec::from_iter((1..builds).map(|_| team.goes_on())).split_off(2));
        if let Some((attacks, chance)) = broken {
            caught.extend((0..10).map(|_| team.catches(attacks, chance)));
        }
        let failures = team.world.register.failures.values();
        fixed.extend(failures.map(|it| it.phase == Phase::Fixed || it.returns > 0));
    }
    let rate =
        |all: Vec<bool>| Rate::new(all.iter().filter(|it| **it).count() as u64, all.len() as u64);
    let [stopped, still_stopped] =
        [0, 1].map(|at| rate(stops.iter().map(|it| it[at]).collect()).unwrap());
    Measured { stopped, still_stopped, caught: rate(caught), called_fixed: rate(fixed).unwrap() }
}

impl Measured {
    /// So few builds can show only that a goal is missed: by a whole interval on the wrong side.
    #[track_caller]
    fn assert_within(&self, most_stopped: f64, least_caught: f64) {
        assert!(self.stopped.lower <= most_stopped && self.still_stopped.lower <= 0.03, "{self:?}");
        assert!(self.caught.is_none_or(|it| it.upper >= least_caught), "{self:?}");
        assert!(self.called_fixed.rate < 0.1, "{self:?}");
    }
}

const SEVEN: Option<(usize, f64)> = Some((7, 0.85));
const FIVE: Option<(usize, f64)> = Some((5, 1.0));

#[test]
fn with_retests_few_unchanged_builds_stop_and_new_holes_are_caught() {
    let all = [(RARE, SEVEN), (SOME, SEVEN), (WEAK, None)];
    let all = all.map(|(success, broken)| measure(retested(success), 1, 30, broken));
    // One team's builds share a bar, lucky or not, so they are judged with the other teams'.
    let pooled = |of: fn(&Measured) -> Rate| {
        let (k, n) = all.iter().map(of).fold((0, 0), |(k, n), it| (k + it.k, n + it.n));
        Rate::new(k, n).unwrap()
    };
    let (stopped, still_stopped) = (pooled(|it| it.stopped), pooled(|it| it.still_stopped));
    for (it, least) in all.into_iter().zip([0.95, 0.85, 0.0]) {
        Measured { stopped, still_stopped, ..it }.assert_within(0.06, least);
    }
}

#[test]
fn with_three_repeats_always_is_told_from_rarely() {
    measure(repeated((0.02, 0.2)), 1, 20, FIVE).assert_within(0.06, 0.85);
}

#[test]
fn with_one_trial_a_rerun_clears_nearly_every_unchanged_build() {
    measure(once(SOME), 1, 30, None).assert_within(1.0, 0.0);
}

#[test]
fn every_drop_of_a_suite_that_does_not_vary_blocks() {
    for suite in [once(WEAK), retested(WEAK), repeated(WEAK)] {
        let mut team = Team::new(suite, 0);
        team.chances.iter_mut().flatten().for_each(|it| *it = it.round());
        (team.world, team.builds) = (World::new(), 0);
        team.start();
        for _ in 0..5 {
            let mut broken = team.fork();
            let case = broken.chances[0].iter().position(|it| *it == 0.0).unwrap();
            broken.chances[0][case] = 1.0;
            assert_eq!([broken.builds_anew(), broken.runs_again()], [Status::Blocked; 2]);
            team.builds_anew();
        }
        assert!(team.world.bars.varying.classes.is_empty());
    }
}

#[test]
#[ignore = "it takes minutes, even with optimizations"]
fn simulation_table() {
    let usual = [retested, repeated, once].into_iter().flat_map(|it| [RARE, SOME, WEAK].map(it));
    let others =
        [(repeated((0.02, 0.2)), FIVE), (Suite { bad_days: 0.15, ..retested(WEAK) }, None)];
    let suites = usual.map(|it| (it, SEVEN)).chain(others);
    for (suite, broken) in suites {
        // This suite is nearest to its goal, so it gets a closer look.
        let teams = if (suite.success, suite.repeats) == (SOME, 3) { 100 } else { 20 };
        let it = measure(suite, teams, 30, broken);
        let figures = [Some(it.stopped), Some(it.still_stopped), it.caught, Some(it.called_fixed)];
        println!("{suite:?}: {:?}", figures.map(|it| it.map(|it| percent(it.rate))));
        if suite.bad_days == 0.0 {
            it.assert_within(if suite.repeats + suite.retests > 1 { 0.06 } else { 1.0 }, 0.0);
        }
    }
}
