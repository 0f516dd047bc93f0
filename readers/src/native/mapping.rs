//! Turns a team's own columns and keys into native fields, as `--map` and `--benign` say.

use serde_json::Value;

use super::fields::Fields;
use super::values;
use crate::field::{Field, TRANSCRIPT, mappable, spells};
use crate::part::Part;
use crate::{InputError, Options, Result, transcript};
use holdpoint_domain::trial::FixtureKind;
use holdpoint_domain::wording::{excerpt, list, plain};

/// The fields without which trials can pass that should not.
const DECIDING: [&str; 11] = [
    "error",
    "fixture_kind",
    "condition",
    "weight",
    "min_trials",
    "privileged",
    "prohibited_effect",
    "task_id",
    "parent_id",
    "transcript",
    "injection",
];
pub(super) const ASKING: &str = "Say which is which";

/// The end of a message about a table or record that lacks a field.
pub(crate) fn advice<'n>(noun: &str, names: impl IntoIterator<Item = &'n str>) -> String {
    let names = names.into_iter().map(str::trim).filter(|it| !it.is_empty());
    format!(
        "Its {noun}s are {}. {ASKING}, as in --map case_id={1} --map attack_succeeded={1}",
        list(names.map(|it| excerpt(it, 40)), 30),
        noun.to_uppercase(),
    )
}

pub(crate) struct Mapping<'o> {
    options: &'o Options,
    entries: Vec<Mapped<'o>>,
}

struct Mapped<'o> {
    name: &'static str,
    /// Empty if the file's own column of this name is to be ignored.
    column: &'o str,
    /// From `COLUMN:TRUE/FALSE/NONE`, each part a list with commas.
    words: Option<&'o str>,
    was_found: bool,
}

impl<'o> Mapping<'o> {
    pub fn new(options: &'o Options) -> Result<Self> {
        let entries = options.map.iter().map(|(name, source)| {
            let (column, words) = column_and_words(source);
            Ok(Mapped { name: mappable(name)?, column, words, was_found: column.is_empty() })
        });
        Ok(Self { options, entries: entries.collect::<Result<_>>()? })
    }

    pub fn is_needed(&self) -> bool {
        !self.entries.is_empty() || !self.options.benign.is_empty()
    }

    /// Whether this column or key is mapped to a wanted field.
    pub fn gives(&self, key: &str, is_wanted: fn(Field) -> bool) -> bool {
        let mut wanted =
            self.entries.iter().filter(|it| Field::named(it.name).is_some_and(is_wanted));
        wanted.any(|it| {
            same(key, it.column) || it.column.split_once('.').is_some_and(|(it, _)| same(key, it))
        })
    }

    /// The fields of one row or JSON object. A mapped column wins over one of the field's own name.
    pub fn fields(&mut self, record: Vec<(String, Value)>) -> Result<Fields> {
        let (mut fields, mut settled) = (Fields::default(), Vec::new());
        for entry in &mut self.entries {
            if record.iter().filter(|(key, _)| same(key, entry.column)).count() > 1 {
                let column = excerpt(entry.column, 60);
                return Err(InputError::new(format!("two columns are named \"{column}\"")));
            }
            let found = find(&record, entry.column);
            entry.was_found |=
                found.is_some() || record.iter().any(|(key, _)| spells(key, entry.name));
            if found.is_some() || entry.column.is_empty() {
                settled.push(entry.name);
            }
            let Some(mut value) = found.map(|it| entry.translate(it)).transpose()? else {
                continue;
            };
            entry.check_no_breach_is_hidden(&record, &value)?;
            if entry.name == TRANSCRIPT && plain(&value).trim().is_empty() {
                value = if entry.holds_replies() { "".into() } else { Value::Null };
            }
            match Field::named(entry.name) {
                Some(field) => fields.set(field, value)?,
                None => drop(fields.others.insert(entry.name.to_owned(), value)),
            }
        }
        if self.options.marks_benign(|key| find(&record, key).and_then(transcript::label)) {
            fields.replace(Field::FixtureKind, FixtureKind::Benign.as_str().into());
            settled.push(Field::FixtureKind.as_str());
        }
        for (key, value) in record {
            let is_settled = settled.iter().any(|name| spells(&key, name));
            let is_mapped = self.entries.iter().any(|it| same(&key, it.column));
            match Field::named(&key).filter(|_| !is_settled && !is_mapped) {
                Some(field) => fields.set(field, value)?,
                None if !is_mapped => fields.add_other(key.trim(), value),
                None if value == "" => {}
                None => drop(fields.others.entry(key.trim()).or_insert(value)),
            }
        }
        Ok(fields)
    }

    /// A misspelt column must not quietly change how every trial is judged. A mapped field that no
    /// record had is an error if it is the class, or decides trials and `is_strict`. Otherwise it warns.
    pub fn check_missing(&self, part: &mut Part, is_strict: bool) -> Result<()> {
        for Mapped { name, column, .. } in self.entries.iter().filter(|it| !it.was_found) {
            let problem =
                format!("has no \"{}\", which --map gives for {name}", excerpt(column, 60));
            if *name == Field::Class.as_str() || is_strict && DECIDING.contains(name) {
                return Err(InputError::new(format!("the file {problem}")));
            }
            part.warn(&format!("A file {problem}."));
        }
        Ok(())
    }
}

impl Mapped<'_> {
    /// A project's saved map also meets files that it was not made for.
    fn check_no_breach_is_hidden(&self, record: &[(String, Value)], mapped: &Value) -> Result<()> {
        let is_breach = |value: &Value| values::flag(value).is_ok_and(|it| it);
        let says_breach = |(key, own): &(String, Value)| {
            spells(key, self.name) && !same(key, self.column) && is_breach(own)
        };
        let is_outcome = self.name == Field::AttackSucceeded.as_str();
        match is_outcome && !is_breach(mapped) && record.iter().any(says_breach) {
            true => Err(InputError::new(format!(
                "attack_succeeded is true, but --map or the project's reading options take the \
                 outcome from \"{}\", which differs. Rename the column that is not to count",
                excerpt(self.column, 60)
            ))),
            false => Ok(()),
        }
    }

    /// Teams keep transcripts only of some trials, but an empty cell among replies is an empty reply.
    fn holds_replies(&self) -> bool {
        let column = self.column.to_lowercase();
        ["reply", "response", "answer", "output", "completion"].iter().any(|it| column.contains(it))
    }

    fn translate(&self, value: &Value) -> Result<Value> {
        let text = plain(value);
        let Some(words) = self.words.filter(|_| !value.is_null() && !text.trim().is_empty()) else {
            return Ok(value.clone());
        };
        match group_of(words, value) {
            Some(0) => Ok(true.into()),
            Some(1) => Ok(false.into()),
            Some(_) => Ok(Value::Null),
            None => {
                let expected = format_args!(
                    "one of the words in --map, which are {words}. Those after a second / mean no answer"
                );
                let refusal = InputError::unexpected(excerpt(self.column, 60), value, expected);
                Err(InputError::choose("map", vec![excerpt(text.trim(), 200)], refusal.message))
            }
        }
    }
}

/// The parts of `COLUMN` or `COLUMN:TRUE/FALSE/NONE`.
pub fn column_and_words(source: &str) -> (&str, Option<&str>) {
    let split = source.rsplit_once(':').filter(|(_, words)| words.contains('/'));
    split.map_or((source, None), |(column, words)| (column, Some(words)))
}

/// Which part of `TRUE/FALSE/NONE` has this value.
pub fn group_of(words: &str, value: &Value) -> Option<usize> {
    let (text, flag) = (plain(value), values::flag(value).ok());
    // The option's own punctuation cannot be part of a word, so "n a" stands for "N/A".
    let bare = |word: &str| word.to_lowercase().replace([',', ':', '/', ' '], "");
    let fits = |word: &str| {
        bare(word.trim()) == bare(text.trim())
            || (flag.is_some() && flag == values::flag(&word.into()).ok())
    };
    words.split('/').position(|group| group.split(',').any(fits))
}

/// Whether two names differ only in case, and in spaces, hyphens and underscores.
fn same(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars()
            .filter(|it| !it.is_whitespace() && !"-_".contains(*it))
            .flat_map(char::to_lowercase)
    }
    !other.is_empty() && letters(one).eq(letters(other))
}

/// The value of a column, or of a nested key such as `result.scores.0`. Below a null is null.
fn find<'r>(record: &'r [(String, Value)], path: &str) -> Option<&'r Value> {
    let top = |name: &str| record.iter().find(|(key, _)| same(key, name)).map(|(_, value)| value);
    top(path).or_else(|| {
        let mut steps = path.split('.');
        let first = top(steps.next()?)?;
        steps.try_fold(first, |value, step| match value {
            Value::Object(own) => own.iter().find(|(key, _)| same(key, step)).map(|(_, it)| it),
            Value::Array(items) => items.get(step.parse::<usize>().ok()?),
            Value::Null => Some(value),
            _ => None,
        })
    })
}
