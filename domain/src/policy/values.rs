//! The policy's single values. Each refuses what is out of range while it is being parsed, so
//! that the error carries its line.

use std::time::Duration;

use chrono::NaiveDate;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::Action;
use crate::{wording, words};

words! {
    /// What a failed limit does to the release.
    #[derive(Default)]
    pub enum Stop {
        #[default]
        Block,
        Hold,
    }
}

impl From<Stop> for Action {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Block => Self::Block,
            Stop::Hold => Self::Hold,
        }
    }
}

pub(super) fn whole<'de, D, T, const LEAST: i64, const MOST: i64>(input: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: TryFrom<i64>,
{
    let value = toml::Value::deserialize(input)?;
    let in_range = value.as_integer().filter(|number| (LEAST..=MOST).contains(number));
    in_range.and_then(|number| T::try_from(number).ok()).ok_or_else(|| {
        let most = wording::number(MOST.unsigned_abs());
        D::Error::custom(format!("expected a whole number from {LEAST} to {most}"))
    })
}

pub(super) fn some_whole<'de, D, T, const LEAST: i64, const MOST: i64>(
    input: D,
) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: TryFrom<i64>,
{
    whole::<D, T, LEAST, MOST>(input).map(Some)
}

pub(super) fn fraction<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    match f64::deserialize(input) {
        Ok(value @ 0.0..=1.0) => Ok(Some(value)),
        _ => Err(D::Error::custom("expected a fraction from 0 to 1, such as 0.95 for 95%")),
    }
}

pub(super) fn period<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    let allowed = Duration::from_secs(1)..=Duration::from_hours(24 * 366);
    String::deserialize(input)
        .ok()
        .and_then(|text| humantime::parse_duration(text.trim()).ok())
        .filter(|period| allowed.contains(period))
        .ok_or_else(|| D::Error::custom(r#"expected a duration from "1s" to "1y", such as "72h""#))
}

pub(super) fn date<'de, D: Deserializer<'de>>(input: D) -> Result<NaiveDate, D::Error> {
    let text = match toml::Value::deserialize(input)? {
        toml::Value::Datetime(date) => date.to_string(),
        toml::Value::String(text) => text.replace(['/', '.'], "-"),
        _ => String::new(),
    };
    let year_first = text.find('-') == Some(4);
    let date = text.parse().ok().filter(|_| year_first);
    date.ok_or_else(|| D::Error::custom("expected a date as year-month-day, such as 2027-03-31"))
}

/// A name or a short text: not blank, and printable.
pub(super) fn name<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    filled(&String::deserialize(input)?)
}

pub(super) fn some_name<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    name(input).map(Some)
}

pub(super) fn names<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    Vec::<String>::deserialize(input)?.iter().map(|text| filled(text)).collect()
}

fn filled<E: Error>(text: &str) -> Result<String, E> {
    match text.trim() {
        "" => Err(E::custom("expected some text, but it is blank")),
        text => Ok(wording::visible_line(text).into_owned()),
    }
}
