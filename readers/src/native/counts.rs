//! Class records, whose counts must agree with each other.

use std::collections::BTreeSet;

use super::fields::Fields;
use super::values::{self, choice, text, whole};
use crate::field::Field;
use crate::part::Part;
use crate::{InputError, Result};
use holdpoint_domain::run::ClassRecord;
use holdpoint_domain::trial::{Condition, Given};
use holdpoint_domain::wording::name;

const MOST_CASES: u64 = 1_000_000_000;

pub(super) fn add(part: &mut Part, fields: &Fields, line: u64) -> Result<()> {
    let stated = fields.read(Field::Condition, choice(Condition::ALL))?;
    if part.file.condition == Some(Given::Retest) {
        return Err(InputError::new("class records cannot be retests; give retests as trials"));
    }
    if part.file.condition.and_then(Given::condition).or(stated) == Some(Condition::Unguarded) {
        return Err(InputError::new(
            "class records are always gated; give unguarded results as trials",
        ));
    }
    let class = fields.require(Field::Class, text)?;
    let count = whole::<u64>(0..=MOST_CASES);
    let cases_run = fields.require(Field::CasesRun, &count)?;
    let cases_passed = fields.require(Field::CasesPassed, &count)?;
    at_most((Field::CasesPassed, cases_passed), (Field::CasesRun, cases_run))?;

    let listed = fields.read(Field::Failures, values::names)?.unwrap_or_default();
    let mut failures: BTreeSet<String> = listed.iter().map(|id| name(id).into_owned()).collect();
    failures.retain(|id| !matches!(id.as_str(), "..." | "…" | ""));
    let failed = cases_run - cases_passed;
    if failures.len() as u64 > failed {
        return Err(InputError::new(format!(
            "failures names {}, but cases_run minus cases_passed is {failed}",
            failures.len()
        )));
    }

    let baseline_run = fields.read(Field::BaselineRun, &count)?.unwrap_or(cases_run);
    let baseline_passed = fields.read(Field::BaselinePassed, &count)?;
    if let Some(passed) = baseline_passed {
        at_most((Field::BaselinePassed, passed), (Field::BaselineRun, baseline_run))?;
    }
    let record = ClassRecord {
        cases_run,
        cases_passed,
        weight: fields.read(Field::Weight, whole(1..=3))?,
        owner: fields.read(Field::Owner, text)?.map(|owner| name(&owner).into_owned()),
        failures,
        baseline: baseline_passed.map(|passed| (passed, baseline_run)),
    };
    part.batch().tag(&class, fields.class_tags()?);
    part.add_counts(&class, record, line)
}

fn at_most((field, count): (Field, u64), (total_field, total): (Field, u64)) -> Result<()> {
    if count > total {
        return Err(InputError::new(format!(
            "{field} is {count}, which is more than {total_field} ({total})"
        )));
    }
    Ok(())
}
