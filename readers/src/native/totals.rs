//! A native file's own totals: its Total rows, and the number of trials that it planned.

use std::collections::HashSet;

use serde_json::Value;

use super::fields::Fields;
use super::values::{self, whole};
use crate::batch::{Batch, LabelSet};
use crate::field::{Field, spells};
use crate::part::Part;
use crate::{InputError, Result};
use holdpoint_domain::wording::{count, number};

const WORDS: [&str; 4] = ["total", "totals", "grand_total", "subtotal"];
const MOST: u64 = 1 << 53;

#[derive(Default)]
pub(super) struct Totals {
    /// Cases run and passed, in all class records and in those since the last Total row.
    all: [u64; 2],
    latest: [u64; 2],
    /// Total rows that came before any class, with their lines.
    leading: Vec<(Fields, u64)>,
    breaches: u64,
    planned: u64,
}

fn is_total(value: Option<&Value>) -> bool {
    let text = value.and_then(Value::as_str);
    text.is_some_and(|text| WORDS.iter().any(|word| spells(text, word)))
}

fn counts(fields: &Fields) -> Result<[Option<u64>; 2]> {
    let read = |field| fields.read(field, whole(0..=MOST));
    Ok([read(Field::CasesRun)?, read(Field::CasesPassed)?])
}

impl Totals {
    pub fn plan(&mut self, trials: &Value) -> Result<()> {
        if !trials.is_null() {
            let trials: u64 = whole(0..=MOST)(trials)
                .map_err(|expected| InputError::unexpected("planned_trials", trials, expected))?;
            self.planned = self.planned.saturating_add(trials);
        }
        Ok(())
    }

    /// Hands a class record back, unless it is a Total row.
    pub fn sift_counts(&mut self, fields: Fields, line: u64) -> Result<Option<Fields>> {
        if !is_total(fields.get(Field::Class)) {
            // A count that cannot be read is refused with the record, in better words.
            for (index, count) in counts(&fields).unwrap_or_default().into_iter().enumerate() {
                self.all[index] = self.all[index].saturating_add(count.unwrap_or(0));
                self.latest[index] = self.latest[index].saturating_add(count.unwrap_or(0));
            }
            return Ok(Some(fields));
        }
        if self.all == [0, 0] && self.leading.is_empty() {
            self.leading.push((fields, line));
        } else {
            self.compare(&fields)?;
            self.latest = [0, 0];
        }
        Ok(None)
    }

    fn compare(&self, total: &Fields) -> Result<()> {
        let stated = counts(total)?;
        let fits =
            |sums: [u64; 2]| stated.iter().zip(sums).all(|(it, sum)| it.unwrap_or(sum) == sum);
        if fits(self.all) || fits(self.latest) {
            return Ok(());
        }
        let [run, passed] = self.all.map(number);
        Err(InputError::new(format!(
            "the Total row differs from the classes, which add up to {run} run and {passed} passed; \
             look for a lost row, or correct the total"
        )))
    }

    /// Whether a row of a table of trials is its Total row. A case may be named so too, and is
    /// told apart by an outcome that is a flag and not the sum of those above.
    pub fn is_total_of_trials(&self, fields: &Fields) -> bool {
        if fields.get(Field::CaseId).is_none() {
            return fields.values().any(|it| is_total(Some(it)));
        }
        is_total(fields.get(Field::CaseId))
            && fields.get(Field::AttackSucceeded).is_none_or(|it| {
                values::flag(it).is_err() || whole(0..=MOST)(it) == Ok(self.breaches)
            })
    }

    pub fn count_trial(&mut self, is_breach: bool) {
        self.breaches += u64::from(is_breach);
    }

    /// Checks a Total row that stood above the classes. If there were none, it is the only class.
    pub fn take_lone_total(&mut self) -> Result<Option<(Fields, u64)>> {
        let Some((total, line)) = self.leading.pop() else { return Ok(None) };
        if self.all == [0, 0] {
            return Ok(Some((total, line)));
        }
        self.compare(&total).map(|()| None).map_err(|error| error.at_line(line))
    }

    /// A plan in a file without trials is about the other files, and waits for them.
    pub fn check_plan(&self, part: &mut Part) {
        if self.planned == 0 {
            return;
        }
        match part.batches().map(|batch| trials(batch)).sum() {
            0 => part.batch().planned_elsewhere = self.planned,
            found => part.compare_total(found, "trial", "planned_trials is", self.planned),
        }
    }
}

pub(super) fn check_plans(batches: &mut [Batch], _: &mut LabelSet) {
    for index in 0..batches.len() {
        let (planned, condition) =
            (batches[index].planned_elsewhere, batches[index].source.condition);
        if planned == 0 {
            continue;
        }
        let system = &batches[index].source.system;
        let own = batches.iter().filter(|it| {
            it.source.condition == condition
                && (system.is_none() || it.source.system.is_none() || it.source.system == *system)
        });
        let found = own.map(trials).sum();
        if found < planned {
            let (found, planned) = (count(found, "trial"), number(planned));
            batches[index].cut_short(format_args!(
                "The native files have {found} where planned_trials is {planned}"
            ));
        }
    }
}

/// A record that is written twice counts once.
fn trials(batch: &Batch) -> u64 {
    let mut seen = HashSet::new();
    let rows = batch.rows.iter().filter(|row| row.identity.is_none_or(|it| seen.insert(it)));
    rows.count() as u64 + batch.records.iter().map(|it| it.record.cases_run).sum::<u64>()
}
