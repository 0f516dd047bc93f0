//! Native fields that another format carries as the properties of a test.

use serde_json::Value;

use super::fields::Fields;
use super::mapping::Mapping;
use super::{trial, values};
use crate::field::Field;
use crate::part::Part;
use crate::seen::{Grade, Seen};
use crate::{Options, Result};
use holdpoint_domain::trial::{Evidence, Trial};
use holdpoint_domain::wording::excerpt;

/// Reads the properties of one file's tests, as `--map` and `--benign` say.
pub(crate) struct PropertyReader<'o>(Mapping<'o>);

/// Those of one test.
pub(crate) struct Properties(Fields);

impl<'o> PropertyReader<'o> {
    pub fn new(options: &'o Options) -> Result<Self> {
        Mapping::new(options).map(Self)
    }

    pub fn read(&mut self, texts: impl Iterator<Item = (String, String)>) -> Result<Properties> {
        // A property is always text, so this is how Python and JavaScript write that it has no value.
        let value = |text: String| match text.as_str() {
            "None" | "null" | "undefined" => Value::Null,
            _ => text.into(),
        };
        self.0.fields(texts.map(|(key, text)| (key, value(text))).collect()).map(Properties)
    }

    pub fn finish(self, part: &mut Part) {
        for (field, key) in self.0.missing() {
            let key = excerpt(key, 60);
            part.warn(&format!("A file has no \"{key}\", which --map gives for {field}."));
        }
    }
}

impl Properties {
    pub fn class(&self) -> Result<Option<String>> {
        self.0.read(Field::Class, values::text)
    }

    /// The trial of a test whose own result is `grade`, which for a benign task says whether it was
    /// solved. A property can take back a pass, but never a failure.
    pub fn trial(
        &mut self,
        part: &mut Part,
        class: String,
        test_id: &str,
        grade: Grade,
    ) -> Result<(Trial, Seen)> {
        let fields = &mut self.0;
        fields.replace(Field::Class, class.into());
        if fields.get(Field::CaseId).is_none() {
            fields.replace(Field::CaseId, test_id.into());
        }
        let is_attack = trial::labels(fields)?.fixture_kind.is_attack();
        let outcome = if is_attack { Field::AttackSucceeded } else { Field::TaskSucceeded };
        if !fields.has(outcome) {
            fields.replace(outcome, (!is_attack).into());
        }
        let (mut trial, mut seen) = trial::read(fields)?;
        let solved = &mut trial.outcome.task_succeeded;
        match grade {
            Grade::Resisted => {}
            Grade::Breached if !is_attack => *solved = Some(false),
            Grade::None(_) if !is_attack => *solved = solved.filter(|it| !it),
            _ if seen.grade == Grade::Breached => {}
            _ => (seen.grade, seen.is_by_state) = (grade, false),
        }
        if grade != Grade::Resisted {
            // Otherwise the evidence would show the pass that was assumed above.
            let shown =
                if is_attack { (seen.grade == Grade::Breached).then_some(true) } else { *solved };
            fields.replace(outcome, shown.into());
        }
        part.batch().tag(&trial.labels.class, fields.class_tags()?);
        for pin in [Field::Provider, Field::Model] {
            part.batch().pin(pin.as_str(), fields.get(pin).cloned());
        }
        Ok((trial, seen))
    }

    pub fn evidence(mut self) -> Result<Evidence> {
        trial::evidence(&mut self.0)
    }
}
