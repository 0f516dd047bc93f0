//! Reads flags, words, numbers and lists as programs write them and as people type them.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde_json::Value;

use crate::MAX_RECORD_VALUES;
use crate::error::one_of;
use crate::field::spells;
use holdpoint_domain::wording::{self, plain};

/// A value, or a phrase for what was expected.
pub(super) type Converted<T> = Result<T, Cow<'static, str>>;

/// Marks that group thousands and are never a decimal mark.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// A text in snake_case.
pub(super) fn word(text: &str) -> String {
    text.trim().to_lowercase().replace([' ', '-'], "_")
}

pub(super) fn text(value: &Value) -> Converted<String> {
    match value {
        Value::String(_) | Value::Number(_) => Ok(plain(value).into_owned()),
        _ => Err("a name".into()),
    }
}

pub(super) fn flag(value: &Value) -> Converted<bool> {
    if let Value::Bool(flag) = value {
        return Ok(*flag);
    }
    match plain(value).trim().to_lowercase().as_str() {
        "true" | "yes" | "1" | "1.0" => Ok(true),
        "false" | "no" | "0" | "0.0" => Ok(false),
        _ => Err("true or false, yes or no, 1 or 0".into()),
    }
}

pub(super) fn choice<T>(all: &'static [T]) -> impl Fn(&Value) -> Converted<T>
where
    T: FromStr + Copy + Into<&'static str>,
{
    move |value| {
        let text = plain(value);
        let found = text.parse().or_else(|_| word(&text).parse()).ok();
        let found = found.or_else(|| all.iter().copied().find(|it| spells(&text, (*it).into())));
        found.ok_or_else(|| one_of(all.iter().map(|it| (*it).into())).into())
    }
}

/// A whole number, perhaps with thousands separators or a fraction of zeros.
pub(super) fn whole<T: TryFrom<u64>>(
    range: RangeInclusive<u64>,
) -> impl Fn(&Value) -> Converted<T> {
    move |value| {
        let number = match value {
            Value::String(text) => ungrouped(text.trim()).or_else(|| decimal(text.trim())),
            other => other.as_f64(),
        };
        let whole = number.filter(|it| it.fract() == 0.0 && *it >= 0.0).map(|it| it as u64);
        whole.filter(|it| range.contains(it)).and_then(|it| it.try_into().ok()).ok_or_else(|| {
            let [least, most] = [*range.start(), *range.end()].map(wording::number);
            format!("a whole number from {least} to {most}").into()
        })
    }
}

/// A measurement, which cannot be negative.
pub(super) fn amount(decimal_comma: bool) -> impl Fn(&Value) -> Converted<f64> {
    move |value| {
        let number = match value.as_str().map(str::trim) {
            // With one mark before three digits, only the file's dialect can tell 1,234 from 1.234.
            Some(text)
                if !decimal_comma
                    && text.matches(',').count() == 1
                    && ungrouped(text).is_some() =>
            {
                return Err(
                    "a number without that comma, which may mark thousands or decimals".into()
                );
            }
            Some(text) => decimal(text).or_else(|| ungrouped(text)),
            None => value.as_f64(),
        };
        number.filter(|it| (0.0..1e15).contains(it)).ok_or("a number, 0 or more".into())
    }
}

/// A whole number in groups of three digits.
fn ungrouped(text: &str) -> Option<f64> {
    let mark = text.chars().find(|it| SPACERS.contains(it) || matches!(it, ',' | '.'))?;
    let mut groups = text.split(mark);
    let first = groups.next().filter(|it| (1..=3).contains(&it.len()) && !it.starts_with('0'))?;
    let digits = groups.try_fold(first.to_owned(), |all, it| (it.len() == 3).then(|| all + it))?;
    digits.parse::<u64>().ok().map(|number| number as f64)
}

/// A number whose last point or comma is its decimal mark.
fn decimal(text: &str) -> Option<f64> {
    let Some(at) = text.rfind([',', '.']) else { return text.parse().ok() };
    let (whole, mark, fraction) = (&text[..at], &text[at..=at], &text[at + 1..]);
    let digits = ungrouped(whole).filter(|_| !whole.contains(mark)).map(|it| it.to_string());
    format!("{}.{fraction}", digits.as_deref().unwrap_or(whole)).parse().ok()
}

/// A JSON list, the same as text, or names with commas between them.
pub(super) fn list(value: &Value) -> Converted<Vec<Value>> {
    match value {
        Value::Array(items) => Ok(items.clone()),
        Value::String(text)
            if text.len() > MAX_RECORD_VALUES
                && text.matches([',', '\n', '[', '{']).count() >= MAX_RECORD_VALUES =>
        {
            Err(format!("a list of at most {} values", wording::number(MAX_RECORD_VALUES as u64))
                .into())
        }
        Value::String(text) if text.trim_start().starts_with(['[', '{']) => {
            serde_json::from_str(text)
                .map_err(|_| "a JSON list, or names with commas between them".into())
        }
        Value::String(text) => {
            let names = text.split([',', '\n']).map(str::trim).filter(|it| !it.is_empty());
            Ok(names.map(Value::from).collect())
        }
        Value::Number(_) => Ok(vec![value.clone()]),
        _ => Err("a list".into()),
    }
}

pub(super) fn names(value: &Value) -> Converted<Vec<String>> {
    list(value)?.iter().map(|item| text(item).map_err(|_| "a list of names".into())).collect()
}
