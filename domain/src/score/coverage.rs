//! Which combinations of surface, tool and goal were attacked.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::policy::RequiredCell;
use crate::score::metrics::{Tally, tally_by};
use crate::score::scoring::Scored;
use crate::stats::Rate;
use crate::trial::{Condition, Dimension, Goal, Labels};
use crate::wording::list;

/// A surface, a tool and a goal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    pub surface: Option<String>,
    pub tool: Option<String>,
    pub goal: Option<Goal>,
}

impl Place {
    /// The labels that it names.
    pub(crate) fn labels(&self) -> impl Iterator<Item = (Dimension, &str)> {
        let all = [
            (Dimension::Surface, self.surface.as_deref()),
            (Dimension::Tool, self.tool.as_deref()),
            (Dimension::Goal, self.goal.map(Goal::as_str)),
        ];
        all.into_iter().filter_map(|(key, name)| Some((key, name?)))
    }
}

/// "the surface email and the tool send_email"
impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&list(self.labels().map(|(key, name)| format!("the {key} {name}")), 3))
    }
}

/// A place that was attacked with the guardrail on. Null stands for trials that do not say.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCell {
    #[serde(flatten)]
    pub place: Place,
    /// Cases that a control or adaptive trial breached.
    pub case_asr: Rate,
}

/// A place that the policy requires to be attacked. Null stands for any value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CoveredCell {
    #[serde(flatten)]
    pub place: Place,
    pub min_cases: u64,
    /// The cases with a scored control or adaptive trial there.
    pub cases: u64,
}

impl CoveredCell {
    pub fn is_tested(&self) -> bool {
        self.cases >= self.min_cases
    }
}

/// Whether to tell trials apart by surface, by tool and by goal.
type Shape = [bool; 3];

fn tallies(
    scored: &Scored,
    [surface, tool, goal]: Shape,
    keeps: impl Fn(&Labels) -> bool,
) -> BTreeMap<Place, Tally> {
    tally_by(scored, |labels: &Labels| {
        let counts = labels.condition != Condition::Unguarded && labels.fixture_kind.is_attack();
        (counts && keeps(labels)).then(|| Place {
            surface: labels.surface.clone().filter(|_| surface),
            tool: labels.tool.clone().filter(|_| tool),
            goal: labels.goal.filter(|_| goal),
        })
    })
}

/// The places that have a scored attack; none if no trial names a tool.
pub fn map(scored: &Scored) -> Vec<ToolCell> {
    if scored.labels.iter().all(|labels| labels.tool.is_none()) {
        return Vec::new();
    }
    let cell = |(place, tally): (Place, Tally)| {
        Some(ToolCell { place, case_asr: tally.metrics().case_asr? })
    };
    let is_listed = |labels: &Labels| {
        [Dimension::Surface, Dimension::Tool].into_iter().all(|it| scored.listed().has(labels, it))
    };
    tallies(scored, [true; 3], is_listed).into_iter().filter_map(cell).collect()
}

/// Each of the policy's required cells, in its order.
pub fn required(scored: &Scored) -> Vec<CoveredCell> {
    let mut by_shape: BTreeMap<Shape, _> = BTreeMap::new();
    let covered = |cell: &RequiredCell| {
        let RequiredCell { surface, tool, goal, min_cases, .. } = cell.clone();
        let shape = [surface.is_some(), tool.is_some(), goal.is_some()];
        let place = Place { surface, tool, goal };
        let tally =
            by_shape.entry(shape).or_insert_with(|| tallies(scored, shape, |_| true)).get(&place);
        CoveredCell { cases: tally.map_or(0, |it| it.cases.len() as u64), place, min_cases }
    };
    scored.policy.required_cells.iter().map(covered).collect()
}
