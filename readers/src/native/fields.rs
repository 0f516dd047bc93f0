//! A native record's fields by name, whether it came from JSON or from a table.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Map, Value};

use super::values;
use crate::field::{Field, INJECTION, TRANSCRIPT, is_reply, spells};
use crate::seen::Seen;
use crate::{InputError, Result, transcript};

#[derive(Default)]
pub(crate) struct Fields {
    known: Vec<(Field, Value)>,
    pub others: Map<String, Value>,
    /// What the transcript shows, where the transcript itself was not kept.
    pub seen: Option<Seen>,
    /// What the record gives as the reply, beside any transcript.
    pub reply: Option<Value>,
    /// The file's dialect says that a comma in a number is its decimal mark.
    pub decimal_comma: bool,
}

impl Fields {
    pub fn of(object: &Value) -> Result<Self> {
        Parsed::<false>::deserialize(object).map(|parsed| parsed.0).map_err(InputError::new)
    }

    /// Sets a field. Blank text is null, as an empty cell is.
    pub fn set(&mut self, field: Field, value: Value) -> Result<()> {
        let value =
            if value.as_str().is_some_and(|it| it.trim().is_empty()) { Value::Null } else { value };
        match self.known.iter().find(|(own, _)| *own == field) {
            None => self.known.push((field, value)),
            Some((_, first)) if *first == value => {}
            Some(_) => {
                return Err(InputError::new(format!(
                    "{field} is given twice, with different values"
                )));
            }
        }
        Ok(())
    }

    /// Takes in what is no native field.
    pub fn add_other(&mut self, key: &str, value: Value) {
        if is_reply(key) && !(value.is_number() || value.is_boolean()) {
            self.reply.get_or_insert_with(|| value.clone());
        }
        if value != "" || spells(key, TRANSCRIPT) {
            self.others.entry(key).or_insert(value);
        }
    }

    pub fn replace(&mut self, field: Field, value: Value) {
        self.known.retain(|(own, _)| *own != field);
        self.known.push((field, value));
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.known.iter().map(|(_, value)| value).chain(self.others.values())
    }

    /// Whether the record has the field, even as null.
    pub fn has(&self, field: Field) -> bool {
        self.known.iter().any(|(own, _)| *own == field)
    }

    /// A field that is kept as evidence, in any spelling.
    pub fn other(&self, name: &str) -> &Value {
        let spelt = || self.others.iter().find(|(key, _)| spells(key, name)).map(|it| it.1);
        self.others.get(name).or_else(spelt).unwrap_or(&Value::Null)
    }

    pub fn is_telling(&self) -> bool {
        self.known.iter().any(|(field, _)| field.is_telling())
    }

    pub fn get(&self, field: Field) -> Option<&Value> {
        self.known.iter().find(|(own, value)| *own == field && !value.is_null()).map(|it| &it.1)
    }

    /// Converts a field that is not null. `convert` fails with a phrase for what it expects.
    pub fn read<T>(
        &self,
        field: Field,
        convert: impl FnOnce(&Value) -> values::Converted<T>,
    ) -> Result<Option<T>> {
        let Some(value) = self.get(field) else { return Ok(None) };
        convert(value).map(Some).map_err(|expected| InputError::unexpected(field, value, expected))
    }

    pub fn class_tags(&self) -> Result<Vec<String>> {
        Ok(self.read(Field::ClassTags, values::names)?.unwrap_or_default())
    }

    pub fn require<T>(
        &self,
        field: Field,
        convert: impl FnOnce(&Value) -> values::Converted<T>,
    ) -> Result<T> {
        self.read(field, convert)?.ok_or_else(|| InputError::new(format!("{field} is missing")))
    }

    /// Empties the record into a map, leaving out nulls and the given fields.
    pub fn drain_except(&mut self, left_out: &[Field]) -> Map<String, Value> {
        let shown = self
            .known
            .drain(..)
            .filter(|(field, value)| !value.is_null() && !left_out.contains(field));
        self.others.extend(shown.map(|(field, value)| (field.to_string(), value)));
        std::mem::take(&mut self.others)
    }
}

/// The fields of a JSON object. Those that are only shown are kept if `OTHERS` is set.
pub(super) struct Parsed<const OTHERS: bool>(pub Fields);

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de, const OTHERS: bool> Deserialize<'de> for Parsed<OTHERS> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer
            .deserialize_map(Self(Fields { known: Vec::with_capacity(16), ..Fields::default() }))
    }
}

impl<'de, const OTHERS: bool> Visitor<'de> for Parsed<OTHERS> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a trial or a class record, as a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        while let Some(Key(key)) = map.next_key()? {
            match Field::named(&key) {
                Some(field) => self.0.set(field, map.next_value()?).map_err(de::Error::custom)?,
                None if OTHERS || spells(&key, INJECTION) || is_reply(&key) => {
                    self.0.add_other(&key, map.next_value()?);
                }
                None if spells(&key, TRANSCRIPT) => {
                    self.0.seen.get_or_insert(seen_in(&map.next_value()?));
                }
                None => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(self)
    }
}

/// A transcript is a conversation, the same as JSON in a table's cell, or else the reply.
pub(super) fn seen_in(transcript: &Value) -> Seen {
    match transcript.as_str().map(str::trim) {
        None => Seen::of_conversation(transcript),
        Some("[]") => Seen::default(),
        Some(text) => match transcript::chat(text) {
            Some(turns) => Seen::of_conversation(&turns),
            None if text.starts_with('[') => Seen {
                excess: crate::limits::check_values(text.as_bytes()).err(),
                ..Seen::of_reply(transcript)
            },
            None => Seen::of_reply(transcript),
        },
    }
}
