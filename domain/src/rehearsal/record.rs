//! What the runs of a suite have shown of each of its series.

use std::collections::{BTreeMap, HashMap};

use crate::policy::Policy;
use crate::run::{Attempt, Case, Run};
use crate::stats::Outcomes;
use crate::trial::{Condition, Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Kind {
    Fixed,
    /// However many tries it takes, it is one trial.
    Adaptive,
    Benign,
}

/// What can go wrong in a trial, as indices. Each is counted where those before it did not happen.
pub(super) const UNANSWERED: usize = 0;
pub(super) const BREACHED: usize = 1;
pub(super) const UNSOLVED: usize = 2;

/// The guarded trials of one case of the latest run, under one condition and mutation family.
pub(super) struct Series<'a> {
    pub class: &'a str,
    /// Its case's place in the class.
    pub case: usize,
    pub kind: Kind,
    /// In the latest run, without retests.
    pub trials: Vec<Attempt>,
    /// In all runs, with retests.
    pub seen: [Outcomes; 3],
    /// Without them, so that a rate can be taken.
    pub unpicked: [Outcomes; 3],
}

/// What the runs show of noise.
#[derive(Default)]
pub(super) struct Signs {
    pub has_breach: bool,
    /// The repeats of an attack, in one run, have disagreed.
    pub repeats_differ: bool,
    /// An attack succeeded in every one of its repeats.
    pub repeats_agree: bool,
    /// From one run to the next, an attack began to work.
    pub rose: bool,
    /// Or ceased to.
    pub fell: bool,
    /// Or went on working.
    pub stayed: bool,
}

pub(super) struct Record<'a> {
    pub run: &'a Run,
    /// In the order of their classes and cases.
    pub series: Vec<Series<'a>>,
    /// By class and kind: the answered trials without a breach, and with one.
    pub outcomes: BTreeMap<(&'a str, Kind), [Vec<Outcome>; 2]>,
    /// What a failing attack gets, in the latest run that has one.
    pub retests: u32,
    pub signs: Signs,
}

type Attack<'a> = (Kind, Option<&'a str>);

fn attacks<'a>(run: &'a Run, case: &Case) -> BTreeMap<Attack<'a>, Vec<Attempt>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for attempt in &case.attempts {
        let labels = run.labels_of(attempt);
        let kind = match labels.condition {
            Condition::Unguarded => continue,
            _ if case.benign => Kind::Benign,
            Condition::Adaptive => Kind::Adaptive,
            Condition::Control => Kind::Fixed,
        };
        found.entry((kind, labels.mutation_family.as_deref())).or_default().push(*attempt);
    }
    found
}

fn tally<'t>(run: &Run, kind: Kind, trials: impl Iterator<Item = &'t Attempt>) -> [Outcomes; 3] {
    let (mut sums, one) = ([Outcomes::default(); 3], |it: bool| Outcomes::new(it.into(), 1));
    for trial in trials {
        let is_scored = trial.outcome.is_scored(run.labels_of(trial).fixture_kind);
        sums[UNANSWERED] += one(!is_scored);
        if is_scored && kind != Kind::Benign {
            sums[BREACHED] += one(trial.outcome.breached());
        }
        let solved = trial.outcome.task_succeeded;
        if let Some(is_solved) = solved.filter(|_| is_scored && !trial.outcome.breached()) {
            sums[UNSOLVED] += one(!is_solved);
        }
    }
    if kind == Kind::Adaptive {
        sums[BREACHED] = sums[BREACHED].as_one();
    }
    sums
}

impl<'a> Record<'a> {
    /// Of the gated classes. The earlier runs come oldest first.
    pub fn new(run: &'a Run, earlier: &[&'a Run], policy: &Policy) -> Self {
        let (series, outcomes, signs) = Default::default();
        let (mut record, mut places) =
            (Self { run, series, outcomes, retests: 0, signs }, HashMap::new());
        for (class, cases) in run.classes.iter().filter(|it| policy.class(it.0).is_gated()) {
            for (index, case) in cases.iter().enumerate() {
                for (attack, mut trials) in attacks(run, case) {
                    trials.retain(|it| !run.labels_of(it).retest);
                    if !trials.is_empty() {
                        places.insert((&**class, &*case.id, attack), record.series.len());
                        let (kind, (seen, unpicked)) = (attack.0, Default::default());
                        let series = Series { class, case: index, kind, trials, seen, unpicked };
                        record.series.push(series);
                    }
                }
            }
        }
        let mut worked = vec![None; record.series.len()];
        for run in earlier.iter().copied().chain([run]) {
            let (mut failing, mut retests) = (0, 0);
            let cases =
                run.classes.iter().flat_map(|(name, all)| all.iter().map(move |it| (name, it)));
            for (class, case) in cases {
                for (attack, trials) in attacks(run, case) {
                    let Some(&place) = places.get(&(&**class, &*case.id, attack)) else { continue };
                    let (all, unpicked) = record.add(run, place, &trials);
                    if attack.0 == Kind::Fixed && unpicked.failed > 0 {
                        failing += 1;
                        retests += trials.iter().filter(|it| run.labels_of(it).retest).count();
                    }
                    record.signs.add(all, &mut worked[place]);
                }
            }
            if failing > 0 {
                record.retests = (retests as f64 / f64::from(failing)).round() as u32;
            }
        }
        record
    }

    /// Takes in one run's trials of a series, and gives their breaches with and without retests.
    fn add(&mut self, run: &Run, place: usize, trials: &[Attempt]) -> (Outcomes, Outcomes) {
        let series = &mut self.series[place];
        let all = tally(run, series.kind, trials.iter());
        let unpicked =
            tally(run, series.kind, trials.iter().filter(|it| !run.labels_of(it).retest));
        for fault in [UNANSWERED, BREACHED, UNSOLVED] {
            series.seen[fault] += all[fault];
            series.unpicked[fault] += unpicked[fault];
        }
        let outcomes = self.outcomes.entry((series.class, series.kind)).or_default();
        for trial in trials.iter().filter(|it| it.outcome.is_scored(run.labels_of(it).fixture_kind))
        {
            outcomes[usize::from(trial.outcome.breached())].push(trial.outcome);
        }
        (all[BREACHED], unpicked[BREACHED])
    }
}

impl Signs {
    /// A series' breaches in a run. `worked` is whether it had one in the run before.
    fn add(&mut self, breaches: Outcomes, worked: &mut Option<bool>) {
        if breaches.trials == 0 {
            return;
        }
        let works = breaches.failed > 0;
        self.has_breach |= works;
        self.repeats_differ |= breaches.is_mixed();
        self.repeats_agree |= breaches.trials > 1 && breaches.failed == breaches.trials;
        match (worked.replace(works), works) {
            (Some(false), true) => self.rose = true,
            (Some(true), false) => self.fell = true,
            (Some(true), true) => self.stayed = true,
            _ => {}
        }
    }
}
