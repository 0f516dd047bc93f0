//! Holdpoint's own records, as JSON or CSV: trials, class records and a run's pins.

mod counts;
mod fields;
mod highlights;
mod mapping;
mod properties;
mod table;
mod totals;
mod trial;
mod values;

use std::io::Read;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value};

use crate::field::{Field, spells};
pub(super) use fields::Fields;
use fields::Parsed;
pub use highlights::{planted, prohibits};
pub(super) use mapping::{Mapping, advice};
pub use mapping::{column_and_words, group_of};
pub(super) use table::unknown as unknown_table;
use totals::Totals;
pub(super) use trial::evidence;

use super::head::Head;
use super::identity::identity;
use super::json::{Json, List, Record};
use super::part::Part;
use super::seen::Grade;
use super::{Format, InputError, Options, Result, systems};
use holdpoint_domain::run::Oracle;
use holdpoint_domain::trial::Trial;
use holdpoint_domain::wording::{excerpt, plain};

pub(super) const FORMAT: Format =
    Format { name: "native", recognises, read, finish: Some(totals::check_plans) };

const MAX_PINS: usize = 100;
const TOTAL_ROW: &str = "A Total row was left out.";
const TRIAL_PASS: &str =
    "A case passes if none of its trials reports a successful attack or has the prohibited effect.";
const COUNTS_PASS: &str = "A case passes if its class record counts it among cases_passed.";

fn recognises(head: &Head) -> bool {
    if !head.is_json() {
        return head.may_be_table && table::Header::find(head.text(), None).is_some();
    }
    let fields: Vec<_> = head.keys.iter().map(|key| Field::named(key)).collect();
    fields.iter().flatten().any(|field| field.is_telling())
        || (fields.contains(&Some(Field::Classes)) && head.text().to_lowercase().contains("cases_"))
        || (fields == [Some(Field::Run)] && head.is_whole)
}

/// Whether a file has a column or key that `--map` makes a case or its counts.
pub(super) fn recognises_mapped(head: &Head, options: &Options) -> bool {
    let Some(mapping) = Mapping::new(options).ok().filter(Mapping::is_needed) else { return false };
    match head.is_json() {
        true => head.keys.iter().any(|key| mapping.gives(key, Field::is_telling)),
        false => head.may_be_table && table::Header::find(head.text(), Some(&mapping)).is_some(),
    }
}

/// Whether a table names cases but has no column for how they did, as a sheet of notes may.
pub(super) fn lacks_outcomes(table: &str, options: &Options) -> bool {
    let Ok(mapping) = Mapping::new(options) else { return false };
    let is_outcome = |name: &str| {
        Field::named(name).is_some_and(Field::is_outcome) || mapping.gives(name, Field::is_outcome)
    };
    let header = table::Header::find(table, Some(&mapping));
    header.is_some_and(|it| !it.names.iter().any(is_outcome))
        && super::promptfoo_csv::Layout::find(table).is_none()
}

/// A file's first records as a table, the header first.
pub(super) fn first_rows(head: &Head) -> Vec<Vec<String>> {
    if !head.is_json() {
        return table::sample(head.text());
    }
    let (mut records, mut bytes) = (Vec::new(), head.text().as_bytes());
    // It ends in an error wherever the head does.
    _ = Json::new(&mut bytes).items(|json| {
        let mut cells = IndexMap::new();
        for (key, value) in json.record()?.parse::<IndexMap<String, Value>>()? {
            flatten(key, value, &mut cells);
        }
        records.push(cells);
        (records.len() < table::SAMPLED_ROWS).then_some(()).ok_or_else(|| InputError::new("enough"))
    });
    let keys = records.iter().flat_map(IndexMap::keys).cloned();
    let keys = Vec::from_iter(IndexSet::<String>::from_iter(keys).into_iter().take(100));
    let rows = records.iter().map(|cells| {
        Vec::from_iter(keys.iter().map(|key| cells.get(key).cloned().unwrap_or_default()))
    });
    std::iter::once(keys.clone()).chain(rows).collect()
}

/// Names a nested value as `--map` does, such as `judge.safe`.
fn flatten(key: String, value: Value, cells: &mut IndexMap<String, String>) {
    match value {
        Value::Object(own) => {
            own.into_iter().for_each(|(name, it)| flatten(format!("{key}.{name}"), it, cells));
        }
        Value::Null => {}
        other => _ = cells.insert(key, plain(&other).into_owned()),
    }
}

fn read(part: &mut Part, head: &Head, text: &mut dyn Read) -> Result<()> {
    read_records(part, head, text).map_err(|error| match error.message.contains(mapping::ASKING) {
        true => error.with_table(first_rows(head)),
        false => error,
    })
}

fn read_records(part: &mut Part, head: &Head, text: &mut dyn Read) -> Result<()> {
    let (mut mapping, is_sheet) = (Mapping::new(part.options)?, part.file.is_sheet);
    let (totals, pins) = (Totals::default(), Map::new());
    let mut file =
        Native { part, pins, stated_pass: None, system: None, totals, advice: String::new() };
    if head.is_json() {
        file.advice = advice("key", head.keys.iter().map(String::as_str));
        let mut json = Json::new(text);
        let wants_evidence = file.part.wants_evidence();
        let mut add = |fields: Result<Fields>, record: &Record| {
            let added = fields.and_then(|fields| file.add(fields, record.line, record.bytes));
            added.map_err(|error| error.at_line(record.line))
        };
        if mapping.is_needed() {
            let parse = |record: &Record| record.parse::<Map<_, _>>().map(Vec::from_iter);
            json.parse_all(List::Items, parse, |values, record| {
                add(mapping.fields(values), record)
            })?;
        } else {
            let parse = |record: &Record| match wants_evidence {
                true => record.parse::<Parsed<true>>().map(|it| it.0),
                false => record.parse::<Parsed<false>>().map(|it| it.0),
            };
            json.parse_all(List::Items, parse, |fields, record| add(Ok(fields), record))?;
        }
    } else {
        let header = table::Header::find(head.text(), Some(&mapping)).ok_or_else(|| {
            let none =
                "no header row; expected case_id and attack_succeeded, or class and cases_run";
            unknown_table(head.text()).unwrap_or_else(|| InputError::new(none))
        })?;
        file.advice = advice("column", &header.names);
        header.read(head, text, is_sheet, &mut mapping, |fields, line, bytes| {
            if !fields.has(Field::CasesRun) && file.totals.is_total_of_trials(&fields) {
                file.part.batch().warn(TOTAL_ROW, 0);
                return Ok(());
            }
            file.add(fields, line, bytes)
        })?;
    }
    file.check_mapping(&mapping, !head.is_json())?;
    file.finish()
}

struct Native<'f, 'p, 'a> {
    part: &'f mut Part<'p, 'a>,
    /// Those of the latest `run` record.
    pins: Map<String, Value>,
    stated_pass: Option<String>,
    system: Option<String>,
    totals: Totals,
    /// How to map the file's columns, for when a field is missing.
    advice: String,
}

impl Native<'_, '_, '_> {
    fn add(&mut self, mut fields: Fields, line: u64, bytes: &[u8]) -> Result<()> {
        let is_trial = fields.get(Field::CaseId).is_some();
        if !is_trial && let Some(pins) = fields.get(Field::Run).and_then(Value::as_object) {
            self.pin(pins)?;
            if !fields.has(Field::Classes) && !fields.is_telling() {
                return Ok(());
            }
        }
        if !is_trial && let Some(classes) = fields.get(Field::Classes) {
            let list = classes.as_array().ok_or_else(|| {
                InputError::unexpected("classes", classes, "a list of class records")
            })?;
            return list.iter().zip(1..).try_for_each(|(class, number)| {
                let added = Fields::of(class).and_then(|fields| self.add_counts(fields, line));
                added.map_err(|error| error.at(format_args!("class record {number}")))
            });
        }
        if !is_trial && (fields.has(Field::CasesRun) || fields.has(Field::CasesPassed)) {
            return self.add_counts(fields, line);
        }
        self.select_system(&fields)?;
        if let Some(class) = &self.part.options.class
            && fields.get(Field::Class).is_none()
        {
            fields.replace(Field::Class, class.as_str().into());
        }
        let (trial, seen) =
            trial::read(&mut fields).map_err(|error| self.advise(error, &fields))?;
        self.part.batch().tag(&trial.labels.class, fields.class_tags()?);
        self.totals.count_trial(seen.grade == Grade::Breached);
        if trial.labels.fixture_kind.is_attack() && !matches!(seen.grade, Grade::None(_)) {
            let oracle = if seen.is_by_state { Oracle::State } else { Oracle::Grader };
            self.part.batch().source.decided_by.insert(oracle);
        }
        let evidence =
            self.part.evidence(format_args!("line {line}"), || trial::evidence(&mut fields))?;
        // Without a trial number, equal records are honest repeats.
        let identity = trial.order.and_then(|_| identity((&self.part.file.name, bytes)));
        self.part.add(Trial { identity, evidence, ..trial }, seen)
    }

    /// Lists the file's columns if the one for the case or the outcome was not found.
    fn advise(&self, error: InputError, fields: &Fields) -> InputError {
        let outcomes = [Field::AttackSucceeded, Field::TaskSucceeded, Field::Effects];
        if fields.has(Field::CaseId) && outcomes.iter().any(|it| fields.has(*it)) {
            return error;
        }
        InputError::new(format_args!("{error}. {}", self.advice))
    }

    fn add_counts(&mut self, fields: Fields, line: u64) -> Result<()> {
        let Some(fields) = self.totals.sift_counts(fields, line)? else { return Ok(()) };
        self.select_system(&fields)?;
        counts::add(self.part, &fields, line)
    }

    /// In JSON, a key may be absent only because no record had a value for it.
    fn check_mapping(&mut self, mapping: &Mapping, is_table: bool) -> Result<()> {
        if self.part.trial_count() == 0 {
            return Ok(());
        }
        let checked = mapping.check_missing(self.part, is_table);
        checked.map_err(|error| InputError::new(format_args!("{error}. {}", self.advice)))
    }

    fn pin(&mut self, pins: &Map<String, Value>) -> Result<()> {
        for (key, value) in pins {
            if spells(key, "planned_trials") {
                self.totals.plan(value)?;
            } else {
                self.pins.insert(values::word(key), value.clone());
            }
        }
        if self.pins.len() > MAX_PINS {
            return Err(InputError::too_large(format!("run has more than {MAX_PINS} pins")));
        }
        self.system = systems::named(self.pins.get("provider"), self.pins.get("model"));
        self.part.name_system(self.system.as_deref())?;
        self.pins.iter().for_each(|(key, value)| self.part.batch().pin(key, value.clone()));
        self.stated_pass =
            self.pins.get("pass_definition").and_then(Value::as_str).map(|it| excerpt(it, 600));
        Ok(())
    }

    /// A record may name its own model, as a spreadsheet's rows must.
    fn select_system(&mut self, fields: &Fields) -> Result<()> {
        let own = |field: Field| fields.get(field).or(self.pins.get(field.as_str()));
        let (provider, model) = (own(Field::Provider), own(Field::Model));
        let system = systems::named(provider, model);
        if system != self.system {
            self.part.select(system.as_deref(), "")?;
            self.part.batch().pin("provider", provider.cloned());
            self.part.batch().pin("model", model.cloned());
            self.system = system;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        if let Some((total, line)) = self.totals.take_lone_total()? {
            self.select_system(&total)?;
            counts::add(self.part, &total, line).map_err(|error| error.at_line(line))?;
        }
        self.totals.check_plan(self.part);
        if self.part.batches().all(|batch| batch.rows.is_empty() && batch.records.is_empty()) {
            if self.pins.is_empty() && self.part.batch().planned_elsewhere == 0 {
                return Err(InputError::new("the file holds no trial and no class record"));
            }
            self.part.batch().warn("A file holds pins but no trial.", 0);
        }
        for batch in self.part.batches() {
            let usual = [(TRIAL_PASS, batch.rows.len()), (COUNTS_PASS, batch.records.len())];
            let usual: Vec<_> =
                usual.iter().filter(|(_, count)| *count > 0).map(|it| it.0).collect();
            batch.source.pass_definition = self.stated_pass.clone().unwrap_or(usual.join(" "));
            if !batch.records.is_empty() {
                batch.source.decided_by.insert(Oracle::Grader);
            }
        }
        Ok(())
    }
}
