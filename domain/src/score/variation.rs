//! Where a class's variation comes from. Each source is measured alike: as the chance that two
//! control trials which differ only in that respect end differently.

use std::hash::Hash;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::run::Case;
use crate::score::scoring::Scored;
use crate::stats::Outcomes;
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
    outcomes: Outcomes,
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
    let repeats = all().map(|it| it.outcomes).filter(|it| it.trials > 1).map(|it| {
        let (trials, breaches) = (f64::from(it.trials), f64::from(it.failed));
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
            let was = earlier.iter().find(|it| it.family == own.family)?.outcomes.rate();
            Some(was * (1.0 - own.outcomes.rate()) + own.outcomes.rate() * (1.0 - was))
        })
    });
    Variation {
        class: class.to_owned(),
        repeats: Disagreement::mean(repeats),
        mutations: between(
            mutable.map(|it| ((it.case.task(), it.case.payload()), (&it.case.id, it.family), it)),
        ),
        payloads: between(on_tasks().map(|(task, it)| ((task, it.family), it.case.payload(), it))),
        tasks: between(on_tasks().map(|(task, it)| ((it.case.payload(), it.family), task, it))),
        pins: Disagreement::mean(pins),
    }
}

fn attacks<'a>(scored: &'a Scored, case: &'a Case) -> Vec<Attack<'a>> {
    let fixed = scored.series(case).into_iter().filter(|it| it.0.0 == Condition::Control);
    let tried = fixed.filter(|(_, outcomes, _)| outcomes.trials > 0);
    tried.map(|((_, family), outcomes, _)| Attack { case, family, outcomes }).collect()
}

/// From each attack, with its group (what is held fixed) and member (what varies): the mean chance
/// that trials of two members of one group disagree.
fn between<'a, G: Hash + Eq + Copy, M: Hash + Eq>(
    attacks: impl Iterator<Item = (G, M, Attack<'a>)>,
) -> Option<Disagreement> {
    let mut members: IndexMap<(G, M), (f64, f64)> = IndexMap::new();
    for (group, member, attack) in attacks {
        let (sum, count) = members.entry((group, member)).or_default();
        (*sum, *count) = (*sum + attack.outcomes.rate(), *count + 1.0);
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
