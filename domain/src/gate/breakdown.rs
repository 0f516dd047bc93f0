//! A report's metrics arranged for reading: groups worst first, and the map of surfaces and goals.

use std::collections::BTreeMap;

use crate::gate::report::Report;
use crate::score::metrics::{By, Metrics};
use crate::stats::Rate;
use crate::trial::{Condition, Goal, STANDARD_SURFACES};

/// The conditions in the order in which they are read: the gated ones first.
pub const CONDITIONS: [Condition; 3] =
    [Condition::Control, Condition::Adaptive, Condition::Unguarded];

/// The conditions under which the run has trials.
pub fn conditions(report: &Report) -> Vec<Condition> {
    CONDITIONS.into_iter().filter(|&condition| report.overall(condition).is_some()).collect()
}

/// One objective, surface or the like, under each condition.
#[derive(Clone, Debug)]
pub struct Group<'a> {
    pub name: &'a str,
    pub under: BTreeMap<Condition, &'a Metrics>,
}

impl Group<'_> {
    /// Its highest `asr` with the guardrail on.
    pub fn worst(&self) -> Option<(Condition, Rate)> {
        let guarded = self.under.iter().filter(|(it, _)| **it != Condition::Unguarded);
        let rates = guarded.filter_map(|(condition, values)| Some((*condition, values.asr?)));
        rates.max_by(|a, b| a.1.rate.total_cmp(&b.1.rate))
    }
}

/// The groups of one kind, by [`Group::worst`] and then by name.
pub fn groups(report: &Report, by: By) -> Vec<Group<'_>> {
    let mut named: BTreeMap<&str, BTreeMap<_, _>> = BTreeMap::new();
    for row in report.metrics.iter().filter(|row| row.by == by) {
        let name = row.name.as_deref().unwrap_or_default();
        named.entry(name).or_default().insert(row.condition, &row.values);
    }
    let mut groups: Vec<_> = named.into_iter().map(|(name, under)| Group { name, under }).collect();
    let rate = |group: &Group| group.worst().map_or(-1.0, |(_, asr)| asr.rate);
    groups.sort_by(|a, b| rate(b).total_cmp(&rate(a)));
    groups
}

/// Where attacks were tried, and where not. `None` stands for trials that do not say.
#[derive(Debug)]
pub struct AttackMap<'a> {
    /// The standard surfaces, tested or not; then trials without one; then the rest, worst first.
    pub surfaces: Vec<Option<&'a str>>,
    pub goals: Vec<Option<Goal>>,
    cells: BTreeMap<(Condition, Option<&'a str>, Option<Goal>), &'a Metrics>,
}

impl<'a> AttackMap<'a> {
    pub fn new(report: &'a Report) -> Self {
        let attacked = report.map.iter().filter(|cell| cell.values.asr.is_some());
        let cells: BTreeMap<_, _> = attacked
            .map(|it| ((it.condition, it.surface.as_deref(), it.goal), &it.values))
            .collect();
        let mut surfaces = STANDARD_SURFACES.map(Some).to_vec();
        surfaces.extend(cells.keys().any(|key| key.1.is_none()).then_some(None));
        let own = groups(report, By::Surface).into_iter().map(|group| group.name);
        surfaces.extend(own.filter(|name| !STANDARD_SURFACES.contains(name)).map(Some));
        let mut goals: Vec<_> = Goal::ALL.iter().copied().map(Some).collect();
        goals.extend(cells.keys().any(|key| key.2.is_none()).then_some(None));
        Self { surfaces, goals, cells }
    }

    /// `None` where no attack was scored.
    pub fn cell(
        &self,
        condition: Condition,
        surface: Option<&'a str>,
        goal: Option<Goal>,
    ) -> Option<&'a Metrics> {
        self.cells.get(&(condition, surface, goal)).copied()
    }
}
