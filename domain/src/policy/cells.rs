//! A `[[required_cell]]`: combinations of surface, tool and goal that every run must attack.

use serde::Deserialize;

use super::gate::{one, one_or_more};
use super::values::{self, Stop};
use crate::trial::Goal;
use crate::wording::{self, excerpt, list, number};

const MAX_CELLS: usize = 1000;

/// One combination. A label that is `None` may have any value.
#[derive(Clone, Debug, PartialEq)]
pub struct RequiredCell {
    pub surface: Option<String>,
    pub tool: Option<String>,
    pub goal: Option<Goal>,
    pub min_cases: u64,
    pub action: Stop,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CellEntry {
    #[serde(default, deserialize_with = "one_or_more")]
    surface: Vec<String>,
    #[serde(default, deserialize_with = "one_or_more")]
    tool: Vec<String>,
    #[serde(default, deserialize_with = "one_or_more")]
    goal: Vec<String>,
    #[serde(default = "one", deserialize_with = "values::whole::<_, _, 1, 1_000_000_000>")]
    min_cases: u64,
    #[serde(default)]
    action: Stop,
}

impl CellEntry {
    /// Adds every combination that it lists.
    pub fn add_to(&self, cells: &mut Vec<RequiredCell>) -> Result<(), String> {
        let Self { min_cases, action, .. } = *self;
        let lists = [&self.surface, &self.tool, &self.goal];
        if lists.iter().all(|names| names.is_empty()) {
            return Err("needs a surface, a tool or a goal".to_owned());
        }
        let [surfaces, tools, goals] = lists.map(|names| match names.is_empty() {
            true => vec![None],
            false => names.iter().map(|name| Some(wording::name(name).into_owned())).collect(),
        });
        if cells.len() + surfaces.len() * tools.len() * goals.len() > MAX_CELLS {
            return Err(format!("takes the policy past {} cells", number(MAX_CELLS as u64)));
        }
        let goals = goals.iter().map(|name| name.as_deref().map(goal).transpose());
        let goals = goals.collect::<Result<Vec<_>, _>>()?;
        for surface in &surfaces {
            for tool in &tools {
                cells.extend(goals.iter().map(|&goal| RequiredCell {
                    surface: surface.clone(),
                    tool: tool.clone(),
                    goal,
                    min_cases,
                    action,
                }));
            }
        }
        Ok(())
    }
}

fn goal(name: &str) -> Result<Goal, String> {
    name.parse().map_err(|_| {
        format!("has the goal \"{}\"; the goals are {}", excerpt(name, 60), list(Goal::ALL, 9))
    })
}
