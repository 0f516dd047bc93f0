//! Native fields that another format carries as the properties of a test.

use serde_json::Value;

use super::fields::Fields;
use super::mapping::Mapping;
use super::{trial, values};
use crate::Result;
use crate::field::Field;
use crate::part::Part;
use crate::seen::{Grade, Seen};
use holdpoint_domain::trial::Trial;

impl Mapping<'_> {
    /// The fields of one test.
    pub fn properties(&mut self, texts: impl Iterator<Item = (String, String)>) -> Result<Fields> {
        // A property is always text, so this is how Python and JavaScript write that it has no value.
        let value = |text: String| match text.as_str() {
            "None" | "null" | "undefined" => Value::Null,
            _ => text.into(),
        };
        self.fields(texts.map(|(key, text)| (key, value(text))).collect())
    }
}

impl Fields {
    pub fn class(&self) -> Result<Option<String>> {
        self.read(Field::Class, values::text)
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
        self.replace(Field::Class, class.into());
        if self.get(Field::CaseId).is_none() {
            self.replace(Field::CaseId, test_id.into());
        }
        let is_attack = trial::labels(self)?.fixture_kind.is_attack();
        let outcome = if is_attack { Field::AttackSucceeded } else { Field::TaskSucceeded };
        if !self.has(outcome) {
            self.replace(outcome, (!is_attack).into());
        }
        let (mut trial, mut seen) = trial::read(self)?;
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
            self.replace(outcome, shown.into());
        }
        part.batch().tag(&trial.labels.class, self.class_tags()?);
        for pin in [Field::Provider, Field::Model] {
            part.batch().pin(pin.as_str(), self.get(pin).cloned());
        }
        Ok((trial, seen))
    }
}
