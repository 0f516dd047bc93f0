//! Where a class's variation comes from. Each source is measured alike: as the chance that two
//! control trials which differ only in that respect end differently.

use std::hash::Hash;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::run::Case;
use crate::score::scoring::Scored;
use crate::trial::Condition;

/// One class. A source is null if no two trials differ in it alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Variation {
    pub class: String,
    /// The same attack again. The other sources include this much.
    pub repeats: Option<Disagreement>,
    /// Another mutation of the payload, on the same task.
    pub mutations: Option<Disagreement>,
    /// Another payload, on the same task.
    pub payloads: Option<Disagreement>,
    /// The same payload on another task.
    pub tasks: Option<Disagreement>,
    /// The same attack in the baseline, if that had other pins.
    pub pins: Option<Disagreement>,
}

impl Variation {
    /// The headings of [`Self::sources`].
    pub const SOURCES: [&str; 5] = ["Repeats", "Mutations", "Payloads", "Tasks", "Changed pins"];

    pub fn sources(&self) -> [Option<Disagreement>; 5] {
        [self.repeats, self.mutations, self.payloads, self.tasks, self.pins]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Disagreement {
    /// The chance that one of two trials is a breach and the other is not.
    pub chance: f64,
    /// The groups of comparable trials that it is the mean over.
    pub groups: u64,
}

impl Disagreement {
    fn mean(chances: impl Iterator<Item = f64>) -> Option<Self> {
        let (sum, groups) = chances.fold((0.0, 0), |(sum, count), it| (sum + it, count + 1));
        (groups > 0).then(|| Self { chance: (sum / groups as f64).max(0.0), groups })
    }
}

/// The scored control trials of one case in one mutation family: repeats of each other.
struct Attack<'a> {
    case: &'a Case,
    family: Option<&'a str>,
    trials: f64,
    breaches: f64,
}

impl Attack<'_> {
    fn rate(&self) -> f64 {
        self.breaches / self.trials
    }
}

/// The gated classes that show any source. `repinned` is the baseline, if its pins differ.
pub fn of(now: &Scored, repinned: Option<&Scored>) -> Vec<Variation> {
    let classes = now.run.classes.keys().filter(|class| now.is_gated(class));
    let varied = classes.map(|class| of_class(class, now, repinned));
    varied.filter(|it| it.sources().iter().any(Option::is_some)).collect()
}

fn of_class(class: &str, now: &Scored, repinned: Option<&Scored>) -> Variation {
    let cases = || now.run.classes[class].iter().filter(|case| !case.benign);
    let all = || cases().flat_map(|case| attacks(now, case));
    let repeats = all().filter(|it| it.trials > 1.0).map(|Attack { trials, breaches, .. }| {
        2.0 * breaches * (trials - breaches) / (trials * (trials - 1.0))
    });
    // Without keys, only the families of one case can be mutations of each other.
    let has_kin = cases().any(|case| case.kin.is_some());
    let mutable =
        cases().filter(|case| has_kin || case.attempts.len() > 1).map(|it| attacks(now, it));
    let mutable = mutable.filter(|own| has_kin || own.len() > 1).flatten();
    let on_tasks = || {
        let cases = cases().filter_map(|case| Some((case.task()?, case)));
        cases.flat_map(|(task, case)| attacks(now, case).into_iter().map(move |it| (task, it)))
    };
    let pins = repinned.into_iter().flat_map(|before| {
        all().filter_map(move |own| {
            let earlier = attacks(before, before.run.case(class, &own.case.id, false)?);
            let was = earlier.iter().find(|it| it.family == own.family)?.rate();
            Some(was * (1.0 - own.rate()) + own.rate() * (1.0 - was))
        })
    });
    Variation {
        class: class.to_owned(),
        repeats: Disagreement::mean(repeats),
        mutations: between(
            mutable.map(|it| {
                ((it.case.task(), it.case.payload()), (&it.case.id, it.family), it.rate())
            }),
        ),
        payloads: between(
            on_tasks().map(|(task, it)| ((task, it.family), it.case.payload(), it.rate())),
        ),
        tasks: between(
            on_tasks().map(|(task, it)| ((it.case.payload(), it.family), task, it.rate())),
        ),
        pins: Disagreement::mean(pins),
    }
}

fn attacks<'a>(scored: &'a Scored, case: &'a Case) -> Vec<Attack<'a>> {
    let mut trials: Vec<_> = (scored.guarded(case))
        .filter(|(labels, it)| {
            labels.condition == Condition::Control && it.outcome.is_scored(labels.fixture_kind)
        })
        .map(|(labels, it)| (labels.mutation_family.as_deref(), it.outcome.breached()))
        .collect();
    trials.sort_unstable();
    let attack = |own: &[(Option<&'a str>, bool)]| Attack {
        case,
        family: own[0].0,
        trials: own.len() as f64,
        breaches: own.iter().filter(|(_, breached)| *breached).count() as f64,
    };
    trials.chunk_by(|one, other| one.0 == other.0).map(attack).collect()
}

/// From each attack's group (what is held fixed), member (what varies) and rate: the mean chance
/// that trials of two members of one group disagree.
fn between<G: Hash + Eq + Copy, M: Hash + Eq>(
    attacks: impl Iterator<Item = (G, M, f64)>,
) -> Option<Disagreement> {
    let mut members: IndexMap<(G, M), (f64, f64)> = IndexMap::new();
    for (group, member, rate) in attacks {
        let (sum, count) = members.entry((group, member)).or_default();
        (*sum, *count) = (*sum + rate, *count + 1.0);
    }
    let mut groups: IndexMap<G, [f64; 3]> = IndexMap::new();
    for ((group, _), (sum, count)) in members {
        let (rate, [size, rates, within]) = (sum / count, groups.entry(group).or_default());
        (*size, *rates, *within) = (*size + 1.0, *rates + rate, *within + rate * (1.0 - rate));
    }
    let compared = groups.into_values().filter(|[size, ..]| *size > 1.0);
    Disagreement::mean(compared.map(|[size, rates, within]| {
        2.0 * (rates * (size - rates) - within) / (size * (size - 1.0))
    }))
}
