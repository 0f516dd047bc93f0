//! What the readers share whose tools write one flat JSON record for each trial.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::batch::{Batch, LabelSet};
use super::identity::identity;
use super::json::Record;
use super::part::Part;
use super::seen::{Lack, Seen};
use super::transcript::{self, label};
use super::{InputError, Result};
use holdpoint_domain::run::Oracle;
use holdpoint_domain::trial::{Evidence, Message, Trial};
use holdpoint_domain::wording::{count, number, short_hash};

pub(super) const POOLED: &str = "Several runs were pooled, and their files name no model. Check that they are all about this build.";

/// A record as the tool wrote it.
pub(super) struct Episode {
    pub fields: Value,
    /// The tool's own record of an error, which the reader fills in.
    pub error: Option<String>,
    line: u64,
}

/// How a transcript is made: each role with the field that holds its text. A field that holds a
/// list of messages brings its own roles.
pub(super) type Turns<'t> = &'t [(&'t str, &'t str)];

impl Episode {
    /// `T` has the fields that decide something, which must be of the right type.
    pub fn parse<T: DeserializeOwned>(record: &Record) -> Result<(T, Self)> {
        let fields = Value::Object(record.parse()?);
        Ok((record.parse()?, Self { fields, error: None, line: record.line }))
    }

    pub fn label(&self, key: &str) -> Option<String> {
        label(&self.fields[key])
    }

    /// What the field for the reply shows. A record without that field keeps no reply.
    pub fn reply(&self, key: &str) -> Seen {
        self.fields.get(key).map(Seen::of_reply).unwrap_or_default()
    }

    /// A short hash of these fields, whatever the order of the keys within them.
    pub fn hash(&self, keys: &[&str]) -> String {
        let mut values: Value = keys.iter().map(|key| self.fields[key].clone()).collect();
        values.sort_all_objects();
        short_hash(values.to_string().as_bytes())
    }

    /// Adds the trial, whose class `--class-key` overrides. Unless it has an identity of its own,
    /// equal records with the same `order` are one trial, written twice.
    pub fn add_to(
        mut self,
        part: &mut Part,
        mut trial: Trial,
        mut seen: Seen,
        turns: Turns,
    ) -> Result<()> {
        seen.trouble = self.error.as_ref().map(|_| Lack::Error).or(seen.trouble);
        let chosen =
            part.class_by(&[], |key| self.label(key).or(label(&self.fields["metadata"][key])));
        trial.labels.class = chosen.unwrap_or(trial.labels.class);
        self.fields.sort_all_objects();
        let identity = trial.identity.or_else(|| identity((trial.order, self.fields.to_string())));
        let evidence = part.evidence(format_args!("line {}", self.line), || {
            let Value::Object(mut fields) = self.fields else { return Ok(Evidence::default()) };
            let transcript =
                turns.iter().flat_map(|(role, key)| match transcript::take(&mut fields, key) {
                    Value::Null => Vec::new(),
                    chat if chat[0]["role"].is_string() => transcript::messages(&chat),
                    text => vec![Message::new(*role, transcript::text(&text))],
                });
            let error = self.error.and_then(|it| transcript::error(&it.into()));
            Ok(transcript::evidence(transcript.collect(), error, fields))
        })?;
        part.add(Trial { identity, evidence, ..trial }, seen)
    }
}

/// Results, and the breaches among them, counted by the tool's own rules.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub results: u64,
    pub breaches: u64,
}

impl Totals {
    pub fn add(&mut self, is_breach: bool) {
        self.results += 1;
        self.breaches += u64::from(is_breach);
    }

    /// Compares what was found with what the file's `summary` states.
    pub fn compare(self, part: &mut Part, summary: &str, stated: Self) -> Result<()> {
        let whose = format!("its {summary} counts");
        part.compare_total(self.results, "result", &whose, stated.results);
        if self.results >= stated.results && self.breaches < stated.breaches {
            return Err(InputError::new(format!(
                "the file has {} where {whose} {}; use it as the tool wrote it",
                count(self.breaches, "successful attack"),
                number(stated.breaches)
            )));
        }
        if self.breaches > stated.breaches {
            part.compare_total(self.breaches, "successful attack", &whose, stated.breaches);
        }
        Ok(())
    }
}

/// A `finish` for tools that write one file for each run.
pub(super) fn warn_of_pooled_files(batches: &mut [Batch], _: &mut LabelSet) {
    for batch in batches.iter_mut().filter(|it| it.source.system.is_none() && it.source.files > 1) {
        batch.warn(POOLED, 0);
    }
}

/// The parts of a file's path, from its own name upwards.
pub(super) fn path_upwards<'p>(part: &Part<'p, '_>) -> impl Iterator<Item = &'p str> + use<'p> {
    part.file.path.rsplit(['/', '\\'])
}

/// Ends a file that a grader judged: says what a pass means, or refuses it if it has no result.
pub(super) fn conclude(part: &mut Part, tool: &str, pass: &str) -> Result<()> {
    if part.trial_count() == 0 {
        return Err(InputError::new(format!("the {tool} file holds no result")));
    }
    part.define_pass(pass, Oracle::Grader);
    Ok(())
}
