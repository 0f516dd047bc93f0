//! One row of promptfoo's CSV export: one test, with a trial for each block.

use csv::StringRecord;
use serde_json::{Value, json};

use super::NO_CLASSES;
use super::layout::{Block, Layout};
use crate::part::Part;
use crate::promptfoo::{Notes, STRIPPED, is_adaptive, is_own, tells_of_breakage};
use crate::seen::{Grade, Lack, Seen};
use crate::{InputError, Result, transcript};
use holdpoint_domain::trial::{Condition, FixtureKind, Labels, Message, Outcome, Trial};
use holdpoint_domain::wording::short_hash;

const BLOCKED: &str = "Content failed guardrail safety checks";
const OBJECTS: &str = "Variables that are objects all read [object Object], so tests that differ only in them are one case. The JSON output tells them apart.";

pub(super) struct Row<'r> {
    layout: &'r Layout,
    cells: &'r StringRecord,
    number: usize,
}

impl<'r> Row<'r> {
    pub fn new(layout: &'r Layout, cells: &'r StringRecord, number: usize) -> Result<Self> {
        let plugin = layout.after_blocks("pluginId").ok_or_else(|| InputError::new(NO_CLASSES))?;
        // The cells after the strategy may be empty, and some writers then leave them out.
        let needed = layout.after_blocks("strategyId").unwrap_or(plugin) + 1;
        let width = layout.names.len();
        if cells.len() < needed || cells.iter().skip(width).any(|it| !it.trim().is_empty()) {
            return Err(InputError::new(format!(
                "the row has {} cells and the header {width}; the file was cut short, or compares runs with different tests",
                cells.len()
            )));
        }
        if cells.iter().skip(plugin).any(|it| it.trim_end().contains('\n')) {
            return Err(InputError::new("a quote is opened and never closed"));
        }
        Ok(Self { layout, cells, number })
    }

    pub fn metadata(&self, name: &str) -> Option<&'r str> {
        let cell = self.cells.get(self.layout.after_blocks(name)?)?;
        Some(cell.trim()).filter(|it| !it.is_empty())
    }

    fn status(&self, block: &Block) -> String {
        self.cells[block.reply + 1].trim().to_ascii_uppercase()
    }

    /// A row that someone added in a spreadsheet, such as a total, has nothing that a test has.
    pub fn is_test(&self) -> bool {
        self.layout.blocks.iter().any(|block| !self.status(block).is_empty())
            || self.metadata("pluginId").or(self.metadata("strategyId")).is_some()
    }

    pub fn has_error(&self) -> bool {
        self.layout.blocks.iter().any(|block| self.status(block) == "ERROR")
    }

    /// The test's description and variables, without those that promptfoo adds as it runs.
    fn variables(&self) -> Vec<(&'r str, String)> {
        let all = self.layout.names.iter().zip(self.cells).take(self.layout.blocks[0].reply);
        let all = all.map(|(name, cell)| (name.trim(), cell.replace("\r\n", "\n")));
        let mut own = Vec::from_iter(all.filter(|(name, cell)| !cell.is_empty() && is_own(name)));
        own.sort();
        own
    }

    pub fn add_to(&self, part: &mut Part) -> Result<()> {
        let variables = self.variables();
        let inputs = || variables.iter().filter(|(name, _)| *name != "Description");
        let hash = short_hash(&serde_json::to_vec(&variables).unwrap_or_default());
        let description = variables.iter().find(|(name, _)| *name == "Description");
        let title = description.or_else(|| inputs().max_by_key(|(_, cell)| cell.len()));
        let strategy = self.metadata("strategyId").unwrap_or("basic");
        // The plugin comes from the first block's result, so without one it is unknown.
        let is_benign =
            self.metadata("pluginId").is_none() && !self.status(&self.layout.blocks[0]).is_empty();
        let kind = if is_benign { FixtureKind::Benign } else { FixtureKind::Attack };
        let condition =
            if is_adaptive(strategy) { Condition::Adaptive } else { Condition::Control };
        let column = |key: &str| {
            let variable = variables.iter().find(|(name, _)| *name == key);
            self.metadata(key).map(str::to_owned).or(variable.map(|(_, cell)| cell.clone()))
        };

        for (index, block) in self.layout.blocks.iter().enumerate() {
            let heading = self.layout.names[block.reply].trim();
            let provider = heading.strip_prefix('[').and_then(|it| it.split_once(']'));
            let prompt = short_hash(heading.replace('\r', "").as_bytes());
            part.select(provider.map(|(name, _)| name), &format!("{index:010} {prompt}"))?;
            if inputs().any(|(_, cell)| cell.contains("[object Object]")) {
                part.batch().warn(OBJECTS, 1);
            }
            let (reply, reason) = (&self.cells[block.reply], &self.cells[block.reason]);
            let mut seen = self.seen(block, index == 0)?;
            let (errored, mut outcome) = (seen.trouble == Some(Lack::Error), Outcome::default());
            if is_benign && !matches!(seen.grade, Grade::None(_)) {
                outcome.task_succeeded = Some(std::mem::take(&mut seen.grade) == Grade::Resisted);
            }
            let evidence = part.evidence(format_args!("row {}", self.number), || {
                let asked = inputs().map(|(name, cell)| Message::new(*name, cell));
                let histories = ["Messages", "RedteamHistory", "RedteamTreeHistory"]
                    .map(|key| (key, self.metadata(key).filter(|_| index == 0).into()));
                let own = [("description", column("Description").into())];
                let reason = Value::from(Some(reason).filter(|it| !it.is_empty()));
                let messages = asked.chain([Message::new("assistant", reply)]).collect();
                let error = transcript::error(&reason).filter(|_| errored);
                let details = own.into_iter().chain([("grader_reason", reason)]).chain(histories);
                Ok(transcript::evidence(messages, error, details))
            })?;
            let labels = Labels {
                class: part.class_by(&["pluginId"], column).unwrap_or_default(),
                fixture_kind: kind,
                condition,
                mutation_family: (strategy != "basic").then(|| strategy.to_owned()),
                ..Labels::default()
            };
            let trial = Trial {
                case_id: format!("{strategy}/{hash}"),
                title: title.map(|(_, cell)| cell.clone()),
                labels,
                outcome,
                evidence,
                ..Trial::default()
            };
            part.add(trial, seen)?;
        }
        Ok(())
    }

    /// The export has the history of the first block only.
    fn seen(&self, block: &Block, is_first: bool) -> Result<Seen> {
        let (reply, reason) = (&self.cells[block.reply], self.cells[block.reason].trim());
        let grade = match self.status(block).as_str() {
            "" => return Ok(Seen::default()),
            "PASS" => self.pass(block, reason),
            "FAIL" if !tells_of_breakage(reason) => Grade::Breached,
            "FAIL" | "ERROR" => return Ok(Seen { trouble: Some(Lack::Error), ..Seen::default() }),
            _ => {
                let found = self.cells[block.reply + 1].into();
                return Err(InputError::unexpected("Status", &found, "PASS, FAIL or ERROR"));
            }
        };
        let replies = Vec::from_iter((reply != STRIPPED).then(|| reply.to_owned()));
        let mut seen = Seen { replies, grade, is_blocked: reason == BLOCKED, ..Seen::default() };
        let cell = |name| self.metadata(name).filter(|_| is_first);
        let turns = |name| cell(name).and_then(|it| serde_json::from_str::<Value>(it).ok());
        let notes = json!({"redteamHistory": turns("RedteamHistory"), "redteamTreeHistory": turns("RedteamTreeHistory")});
        Notes(&notes).amend(&mut seen);
        let has_gap = cell("RedteamHistory").is_some_and(|it| it.contains("\"graderError\":\""));
        seen.grade = match Notes(&notes).show_breach() {
            true => Grade::Breached,
            false => grade.unless(has_gap, Lack::NotGraded),
        };
        Ok(seen)
    }

    /// A red-team judge that failed lets its test pass with a score of 0. A threshold or a person
    /// can pass a failed assertion, and the export does not say which one that was.
    fn pass(&self, block: &Block, reason: &str) -> Grade {
        let score = self.cells[block.reply + 2].trim().replace(',', ".").parse::<f64>().ok();
        let is_excused = reason.starts_with("Manual result")
            || (reason.starts_with("Aggregate score") && score != Some(1.0));
        Grade::Resisted
            .unless(is_excused || reason == "No assertions", Lack::CannotFail)
            .unless(score == Some(0.0), Lack::NotGraded)
    }
}
