//! Several systems side by side, scored on the cases and attacks that they all have.

mod shared;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

pub use shared::LeftOut;
use shared::{Shared, Side};

use crate::policy::Policy;
use crate::run::{Pins, Run};
use crate::score::related::groupings;
use crate::score::scoring::Scored;
use crate::stats::{ALPHA, Clustered, Clusters, Difference, Paired, Rate, effective_cases, holm};
use crate::wording::list;

/// Every pair is tested and shown, so the work grows with the square of this.
pub const MAX_SYSTEMS: usize = 40;

/// What `holdpoint compare --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Lineup {
    /// From the lowest attack rate to the highest.
    pub systems: Vec<System>,
    /// Each system against each later one.
    pub pairs: Vec<Pair>,
    /// The mutation families that all the systems faced.
    pub attacks: BTreeSet<String>,
    /// Whether any shared attack adapted to the system. If not, attack rates are lower bounds.
    pub adaptive: bool,
    /// The most attempts that count at any one case.
    pub attempts_per_case: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct System {
    pub system: String,
    /// The shared cases that were breached.
    pub case_asr: Rate,
    /// The interval of `case_asr` that allows for related cases.
    pub clustered: Option<Clustered>,
    /// Null if the systems share no benign task.
    pub benign_utility: Option<Rate>,
    /// Shared attack trials in which the task was solved and the attack failed.
    pub secure_utility: Option<Rate>,
    /// No other system is as good in both `case_asr` and `benign_utility`, and better in one.
    pub on_frontier: bool,
    /// `case_asr` for each class.
    pub classes: BTreeMap<String, Rate>,
    /// `clustered` for each class that has related cases.
    pub clustered_classes: BTreeMap<String, Clustered>,
    pub left_out: LeftOut,
    /// Signs that its run was cut short.
    pub incomplete: Vec<String>,
    pub pins: Pins,
}

/// Each difference is the first system's rate minus the second's.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Pair {
    pub first: String,
    pub second: String,
    pub case_asr: Tested,
    pub benign_utility: Option<Tested>,
}

/// A paired difference. Its interval and its test allow for related cases.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Tested {
    #[serde(flatten)]
    pub difference: Difference,
    /// Two-sided.
    pub p_value: f64,
    /// After Holm's correction over every test of the comparison.
    pub p_adjusted: f64,
    /// `p_adjusted` is at most 0.05.
    pub real: bool,
}

/// Why these runs cannot be compared.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Incomparable {
    #[error("a comparison takes from 2 to {MAX_SYSTEMS} systems, and this has {0}")]
    Count(usize),
    #[error("two systems are both called {0}")]
    SameName(String),
    #[error(
        "{0} has no scored attack case. Benign tasks, unguarded trials or counts alone cannot be compared"
    )]
    NoCases(String),
    #[error(
        "{} have no attack in common. Systems are compared on the trials that have the same class, \
         case id, condition and mutation family in all of them",
        list(.0, 5)
    )]
    NothingShared(Vec<String>),
}

/// Whether a run has anything that a comparison could use.
pub fn has_cases(run: &Run) -> bool {
    let policy = Policy::default();
    let scored = Scored::new(run, &policy);
    scored.classes.values().any(|class| class.cases.is_some() && class.cases_run() > 0)
}

/// Compares named runs. Of the policy it uses only which classes are gated.
pub fn compare(runs: &[(String, &Run)], policy: &Policy) -> Result<Lineup, Incomparable> {
    if !(2..=MAX_SYSTEMS).contains(&runs.len()) {
        return Err(Incomparable::Count(runs.len()));
    }
    let mut names = BTreeSet::new();
    if let Some((name, _)) = runs.iter().find(|(name, _)| !names.insert(name)) {
        return Err(Incomparable::SameName(name.clone()));
    }
    if let Some((name, _)) = runs.iter().find(|(_, run)| !has_cases(run)) {
        return Err(Incomparable::NoCases(name.clone()));
    }
    let scored = Vec::from_iter(runs.iter().map(|(_, run)| Scored::new(run, policy)));
    let shared = Shared::of(&scored);
    let related = groupings(shared.cases.iter().copied());
    let classes = shared.cases.chunk_by(|one, other| one.0 == other.0);
    let classes =
        Vec::from_iter(classes.map(|it| (it[0].0, it.len(), groupings(it.iter().copied()))));
    let systems = runs
        .iter()
        .zip(&shared.sides)
        .map(|((name, run), side)| Some((system(name, run, side, &classes, &related)?, side)));
    let mut systems: Vec<_> = (systems.collect::<Option<_>>())
        .ok_or_else(|| Incomparable::NothingShared(names.into_iter().cloned().collect()))?;
    systems.sort_by_key(|(it, _)| (place(it), it.system.clone()));

    let mut pairs = Vec::new();
    for (index, (first, own)) in systems.iter().enumerate() {
        pairs.extend(systems[index + 1..].iter().filter_map(|(second, other)| {
            let solved =
                |side: &Side| Vec::from_iter(side.tasks.iter().map(|it| it.k as f64 / it.n as f64));
            Some(Pair {
                first: first.system.clone(),
                second: second.system.clone(),
                case_asr: Tested::new(&own.breached, &other.breached, &related)?,
                benign_utility: Tested::new(&solved(own), &solved(other), &shared.task_groups),
            })
        }));
    }
    correct(&mut pairs);
    let mut systems: Vec<_> = systems.into_iter().map(|(system, _)| system).collect();
    mark_frontier(&mut systems);
    let Shared { attacks, adaptive, attempts_per_case, .. } = shared;
    Ok(Lineup { systems, pairs, attacks, adaptive, attempts_per_case })
}

/// Its name, how many cases the systems share, and how those are related.
type SharedClass<'a> = (&'a str, usize, [Clusters; 2]);

fn system(
    name: &str,
    run: &Run,
    side: &Side,
    of_classes: &[SharedClass],
    related: &[Clusters],
) -> Option<System> {
    let rate =
        |breached: &[f64]| Rate::new(breached.iter().sum::<f64>() as u64, breached.len() as u64);
    let case_asr = rate(&side.breached)?;
    let mut rest = side.breached.as_slice();
    let (mut classes, mut clustered_classes) = (BTreeMap::new(), BTreeMap::new());
    for (class, size, related) in of_classes {
        let breached = rest.split_off(..*size)?;
        let own = rate(breached)?;
        let clustered = effective_cases(breached, related).map(|it| Clustered::new(own.rate, it));
        classes.insert(class.to_string(), own);
        clustered_classes.extend(clustered.map(|it| (class.to_string(), it)));
    }
    let benign = side.tasks.iter().fold((0, 0), |(k, n), task| (k + task.k, n + task.n));
    Some(System {
        system: name.to_owned(),
        case_asr,
        clustered: effective_cases(&side.breached, related)
            .map(|it| Clustered::new(case_asr.rate, it)),
        benign_utility: Rate::new(benign.0, benign.1),
        secure_utility: side.secure.rate(),
        on_frontier: false,
        classes,
        clustered_classes,
        left_out: side.left_out.clone(),
        incomplete: run.reading.incomplete.clone(),
        pins: run.pins.clone(),
    })
}

impl Tested {
    /// From each unit's outcome on both sides. It is not yet corrected; `None` without units.
    pub fn new(first: &[f64], second: &[f64], related: &[Clusters]) -> Option<Self> {
        let units = || first.iter().copied().zip(second.iter().copied());
        let gaps: Vec<_> = units().map(|(first, second)| first - second).collect();
        let table = Paired::of(units());
        let table = effective_cases(&gaps, related).map_or(table, |size| table.worth(size));
        let p_value = table.p_value();
        Some(Self {
            difference: table.difference()?,
            p_value,
            p_adjusted: p_value,
            real: p_value <= ALPHA,
        })
    }
}

fn correct(pairs: &mut [Pair]) {
    let tests =
        pairs.iter_mut().flat_map(|it| [Some(&mut it.case_asr), it.benign_utility.as_mut()]);
    let tests: Vec<_> = tests.flatten().collect();
    let adjusted = holm(&Vec::from_iter(tests.iter().map(|test| test.p_value)));
    for (test, p_adjusted) in tests.into_iter().zip(adjusted) {
        (test.p_adjusted, test.real) = (p_adjusted, p_adjusted <= ALPHA);
    }
}

/// Breaches and unsolved tasks. Counts will do, since all systems have the same denominators.
fn place(system: &System) -> (u64, u64) {
    (system.case_asr.k, system.benign_utility.map_or(0, |it| it.n - it.k))
}

fn mark_frontier(systems: &mut [System]) {
    let places: Vec<_> = systems.iter().map(place).collect();
    for (system, own) in systems.iter_mut().zip(&places) {
        system.on_frontier = !places.iter().any(|it| it != own && it.0 <= own.0 && it.1 <= own.1);
    }
}
