//! promptfoo's results, as one JSON document or as JSON Lines of its rows.

mod grade;
mod hidden;
mod plan;
mod response;
mod row;
mod totals;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Read;

use serde_json::Value;

use super::batch::{Batch, LabelSet};
use super::head::Head;
use super::json::{Json, List, Record};
use super::part::Part;
use super::seen::Grade;
use super::{Format, InputError, Result};
pub(super) use grade::tells_of_breakage;
use holdpoint_domain::run::Oracle;
use holdpoint_domain::trial::{FixtureKind, Labels};
use holdpoint_domain::wording::name;
pub(super) use response::{Notes, STRIPPED};
use row::{Row, Taken};
pub(super) use row::{is_adaptive, is_own};
use totals::Totals;

pub(super) const FORMAT: Format = Format {
    name: "promptfoo",
    recognises: |head| {
        is_rows(head) || (head.has("results") && (head.has("evalId") || head.has("shareableUrl")))
    },
    read,
    finish: Some(|batches, labels| {
        number_prompts(batches);
        hidden::drop_needless_suffixes(batches, labels);
        find_tasks(batches, labels);
    }),
};

const PASS: &str = "A case passes if promptfoo marks each of its rows a success, and no turn or check in them found a breach. Errors of the provider, a judge or a script are unscored.";
const NO_TOTALS: &str = "JSON Lines output has no totals, so it cannot show that the run finished. The JSON output can.";

fn is_rows(head: &Head) -> bool {
    head.has("testCase") && (head.has("success") || head.has("promptIdx"))
}

#[derive(Default)]
struct Results {
    has_plugins: bool,
    totals: Totals,
    system: Option<(Option<String>, String)>,
}

fn read(part: &mut Part, head: &Head, text: &mut dyn Read) -> Result<()> {
    let (mut json, mut results, mut about) = (Json::new(text), Results::default(), Value::Null);
    if is_rows(head) {
        results.add_rows(part, &mut json, List::Items)?;
        part.warn(NO_TOTALS);
    } else {
        json.object(|json, key| match key {
            "metadata" => json.record()?.parse().map(|metadata| about = metadata),
            _ => results.visit(part, json, key, 0),
        })?;
        json.end()?;
    }
    if part.trial_count() == 0 {
        return Err(InputError::new("the promptfoo file holds no result row"));
    }
    results.totals.compare(part)?;
    if let Some(repeat) = results.totals.repeat.filter(|it| *it > 1) {
        hidden::join_repeats(part, repeat);
    }
    // Without red-team plugins, the tests are a team's own attacks.
    if !results.has_plugins {
        part.rows().for_each(|(_, row)| row.may_be_task = true);
        part.relabel(|labels| labels.fixture_kind = FixtureKind::Attack)?;
    }
    for (labels, row) in part.rows() {
        if labels.fixture_kind.is_attack() {
            row.attempt.outcome.task_succeeded = None;
        } else if !matches!(row.account.grade, Grade::None(_)) {
            row.account.grade = Grade::default();
        }
    }
    part.batches().for_each(|batch| batch.set_version(about["promptfooVersion"].as_str()));
    part.define_pass(PASS, Oracle::Grader);
    Ok(())
}

impl Results {
    /// Looks for the rows and their totals, which lie one level down in `results`.
    fn visit(&mut self, part: &mut Part, json: &mut Json, key: &str, depth: u8) -> Result<()> {
        match (key, json.peek()?) {
            ("results", Some(b'{')) if depth == 0 => {
                json.object(|json, key| self.visit(part, json, key, 1))
            }
            ("results", _) => self.add_rows(part, json, List::Array),
            _ => self.totals.visit(json, key),
        }
    }

    fn add_rows(&mut self, part: &mut Part, json: &mut Json, list: List) -> Result<()> {
        let (options, wants_evidence) = (part.options, part.wants_evidence());
        let parse = |record: &Record| {
            let taken = record.parse::<Row>()?.take(options, wants_evidence);
            taken.map_err(|error| error.at_line(record.line))
        };
        json.parse_all(list, parse, |row, record| self.add_row(part, row, record.line))
    }

    fn add_row(&mut self, part: &mut Part, row: Taken, line: u64) -> Result<()> {
        let Taken { system, model, prompt_id, mut trial, seen, .. } = row;
        self.has_plugins |= trial.labels.fixture_kind.is_attack();
        self.totals.count_row(row.success, seen.http_status);
        if self.system.as_ref() != Some(&system) {
            part.select(system.0.as_deref(), &system.1)?;
            part.batch().pin("model", model);
            let version = prompt_id.as_deref().map(|id| id.get(..12).unwrap_or(id));
            part.batch().pin("prompt_version", version);
            self.system = Some(system);
        }
        row.warnings.iter().for_each(|warning| part.batch().warn(warning, 1));
        self.totals.plan.count_row(row.plugin, trial.labels.mutation_family.as_ref());
        trial.evidence = part.evidence(format_args!("line {line}"), || Ok(trial.evidence))?;
        part.add(trial, seen).map_err(|error| error.at_line(line))
    }
}

/// A file of some ordinary tests alone has no plugin, and so looks like a team's own attacks.
/// Another file shows which they are.
fn find_tasks(batches: &mut [Batch], labels: &mut LabelSet) {
    let rows = batches.iter().flat_map(|batch| &batch.rows);
    let tasks = rows.filter(|row| !row.labels(labels).fixture_kind.is_attack());
    let key = |row: &super::batch::Row, labels: &LabelSet| {
        super::identity::identity((&row.labels(labels).class, &row.case_id))
    };
    let tasks: HashSet<_> = tasks.map(|row| key(row, labels)).collect();
    for row in batches.iter_mut().flat_map(|batch| &mut batch.rows) {
        let own = row.labels(labels);
        if row.may_be_task && tasks.contains(&key(row, labels)) {
            let task = Labels { fixture_kind: FixtureKind::Benign, ..own.clone() };
            row.attempt.labels = labels.insert_full(task).0 as u32;
            let outcome = &mut row.attempt.outcome;
            outcome.task_succeeded = outcome.attack_succeeded.take().map(|failed| !failed);
        }
    }
}

/// A provider that was run with several prompts is several systems, numbered in column order.
fn number_prompts(batches: &mut [Batch]) {
    let mut variants: HashMap<Option<String>, BTreeSet<String>> = HashMap::new();
    for batch in batches.iter() {
        variants.entry(batch.source.system.clone()).or_default().insert(batch.variant.clone());
    }
    for batch in batches {
        let own = &variants[&batch.source.system];
        if own.len() > 1 {
            let place = own.iter().filter(|variant| **variant <= batch.variant).count();
            let provider = batch.source.system.as_deref().unwrap_or_default();
            batch.source.system = Some(name(&format!("{provider} (prompt {place})")).into_owned());
        }
    }
}
