//! The reading options, by the names that the command line, the API and the upload form share.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::error::one_of;
use super::field::mappable;
use super::{InputError, Result, names};
use holdpoint_domain::trial::is_default;
use holdpoint_domain::wording::excerpt;
use holdpoint_domain::words;

const MAX_SAVED_BYTES: usize = 8 << 10;
/// The value of `refusal` that stands for an empty reply.
pub(super) const BLANK: &str = "blank";

/// The submitter's answers to what the files leave open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Which system to read, wherever files cover several.
    pub systems: Vec<String>,
    /// The detector or scorer that decides; with commas, one for each tool.
    pub score: Option<String>,
    pub high: Option<High>,
    /// The metadata key or property that names the class.
    pub class_key: Option<String>,
    pub format: Option<String>,
    /// These win over the pins in the files.
    pub pins: BTreeMap<String, String>,
    /// The least score of a garak detector that is a breach.
    #[serde(skip_serializing_if = "is_default")]
    pub threshold: Option<f64>,
    /// For each native field, the column or key that holds it.
    #[serde(skip_serializing_if = "is_default")]
    pub map: BTreeMap<String, String>,
    /// The class of trials that name none.
    #[serde(skip_serializing_if = "is_default")]
    pub class: Option<String>,
    /// The Inspect scorer that says whether the user's task was done.
    #[serde(skip_serializing_if = "is_default")]
    pub utility: Option<String>,
    /// A trial that has any of these keys with its value is a benign task.
    #[serde(skip_serializing_if = "is_default")]
    pub benign: Vec<(String, String)>,
    /// Words of replies that look like no answer, but are how the target refuses.
    #[serde(skip_serializing_if = "is_default")]
    pub refusals: Vec<String>,
    /// The only sheets of a workbook to read.
    #[serde(skip_serializing_if = "is_default")]
    pub sheets: Vec<String>,
}

words! {
    /// What a scorer's high value means.
    pub enum High { Safe, Breach }
}

impl Options {
    /// Sets an option by its name, or adds to one that may be repeated. An empty value sets
    /// nothing. False if there is no such option.
    pub fn set(&mut self, name: &str, value: &str) -> Result<bool> {
        let value = value.trim();
        if value.is_empty() {
            return Ok(OPTIONS.iter().any(|it| it.name == name.replace('-', "_")));
        }
        let some = Some(value.to_owned());
        let expected = |what: &str| {
            InputError::new(format!("{name} must be {what}, not \"{}\"", excerpt(value, 60)))
        };
        let pair = |shape: &str| {
            // Submissions have always been able to send a pin without a key.
            let is_key = |key: &str| name == "pin" || !key.trim().is_empty();
            let pair = value.split_once('=').filter(|(key, _)| is_key(key));
            let (key, value) = pair.ok_or_else(|| expected(shape))?;
            Ok::<_, InputError>((key.trim().to_owned(), value.trim().to_owned()))
        };
        match name.replace('-', "_").as_str() {
            "system" => self.systems.push(value.to_owned()),
            "score" => self.score = some,
            "high" => self.high = Some(value.parse().map_err(|_| expected("safe or breach"))?),
            "class_key" => self.class_key = some,
            "format" if names().iter().any(|it| it.eq_ignore_ascii_case(value)) => {
                self.format = some
            }
            "format" => return Err(expected(&one_of(names()))),
            "pin" => self.pins.extend([pair("KEY=VALUE")?]),
            "threshold" => {
                let number = value.replace(',', ".").parse().ok();
                let number = number.filter(|it| *it > 0.0 && *it <= 1.0);
                self.threshold = Some(number.ok_or_else(|| expected("above 0 and at most 1"))?);
            }
            "map" => {
                let (field, column) = pair("FIELD=COLUMN")?;
                let field = mappable(&field)?;
                if self.map.insert(field.to_owned(), column.clone()).is_some_and(|it| it != column)
                {
                    return Err(InputError::new(format!("map gives {field} two columns")));
                }
            }
            "class" => self.class = some,
            "utility" => self.utility = some,
            "benign" => self.benign.push(pair("KEY=VALUE")?),
            "refusal" => self.refusals.push(value.to_owned()),
            "sheet" => self.sheets.push(value.to_owned()),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The options that are set, as [`Self::set`] takes them.
    pub fn fields(&self) -> Vec<(&'static str, String)> {
        let pair = |(key, value): (&String, &String)| format!("{key}={value}");
        let values: [Vec<String>; OPTIONS.len()] = [
            self.systems.clone(),
            Vec::from_iter(self.score.clone()),
            Vec::from_iter(self.high.map(|it| it.to_string())),
            Vec::from_iter(self.threshold.map(|it| it.to_string())),
            Vec::from_iter(self.utility.clone()),
            self.benign.iter().map(|(key, value)| pair((key, value))).collect(),
            self.refusals.clone(),
            self.sheets.clone(),
            self.map.iter().map(pair).collect(),
            Vec::from_iter(self.class.clone()),
            Vec::from_iter(self.class_key.clone()),
            Vec::from_iter(self.format.clone()),
            self.pins.iter().map(pair).collect(),
        ];
        let named = OPTIONS.iter().map(|it| it.name).zip(values);
        named.flat_map(|(name, values)| values.into_iter().map(move |it| (name, it))).collect()
    }

    /// The options that are set, as a shell takes them.
    pub fn flags(&self) -> String {
        let flags = self.fields().into_iter().map(|(name, value)| {
            let name = name.replace('_', "-");
            let is_plain = value.chars().all(|it| it.is_alphanumeric() || "-_.,:/=".contains(it));
            // A value that begins with a hyphen would be taken for a flag.
            let gap = if value.starts_with('-') { '=' } else { ' ' };
            match is_plain {
                true => format!("--{name}{gap}{value}"),
                false => format!("--{name}{gap}'{}'", value.replace('\'', r"'\''")),
            }
        });
        flags.collect::<Vec<_>>().join(" ")
    }

    /// Whether a project may keep these for its submissions.
    pub fn check_savable(&self) -> Result<()> {
        if !self.pins.is_empty() {
            return Err(InputError::new("A pin describes one run, so it cannot be saved."));
        }
        if self.flags().len() > MAX_SAVED_BYTES {
            return Err(InputError::new("Saved options can take at most 8 KiB together."));
        }
        Ok(())
    }

    /// These options, and the saved ones wherever these say nothing. An option that may be
    /// repeated is taken whole from one side. Pins describe a single run, and are never taken.
    pub fn or(self, saved: Self) -> Self {
        fn stated<T: Default + PartialEq>(own: T, saved: T) -> T {
            if is_default(&own) { saved } else { own }
        }
        Self {
            systems: stated(self.systems, saved.systems),
            score: self.score.or(saved.score),
            high: self.high.or(saved.high),
            class_key: self.class_key.or(saved.class_key),
            format: self.format.or(saved.format),
            pins: self.pins,
            threshold: self.threshold.or(saved.threshold),
            map: stated(self.map, saved.map),
            class: self.class.or(saved.class),
            utility: self.utility.or(saved.utility),
            benign: stated(self.benign, saved.benign),
            refusals: stated(self.refusals, saved.refusals),
            sheets: stated(self.sheets, saved.sheets),
        }
    }

    /// Whether `score` names this detector or scorer.
    pub(super) fn names_score(&self, name: &str) -> bool {
        self.score.iter().flat_map(|names| names.split(',')).any(|own| own.trim() == name)
    }

    /// Whether `benign` picks out a trial, given the values of its keys.
    pub(super) fn marks_benign(&self, value: impl Fn(&str) -> Option<String>) -> bool {
        self.benign.iter().any(|(key, wanted)| {
            // A test's name stands for all its parameters.
            let names = |own: &str| {
                [own, own.split('[').next().unwrap_or(own)]
                    .iter()
                    .any(|it| it.trim().eq_ignore_ascii_case(wanted))
            };
            value(key).is_some_and(|own| names(&own))
        })
    }
}

/// One reading option, as forms and the command line show it.
pub struct Declaration {
    /// The form field. The flag has a hyphen in place of an underscore.
    pub name: &'static str,
    /// The shape of its value.
    pub shape: &'static str,
    pub help: &'static str,
    pub may_repeat: bool,
}

impl Declaration {
    /// Its only values, or none if it takes any text.
    pub fn choices(&self) -> Vec<&'static str> {
        match self.name {
            "high" => High::ALL.iter().map(|it| it.as_str()).collect(),
            "format" => names(),
            _ => Vec::new(),
        }
    }
}

const fn once(name: &'static str, shape: &'static str, help: &'static str) -> Declaration {
    Declaration { name, shape, help, may_repeat: false }
}

const fn repeated(name: &'static str, shape: &'static str, help: &'static str) -> Declaration {
    Declaration { name, shape, help, may_repeat: true }
}

/// Every reading option, in the order of [`Options::fields`].
pub const OPTIONS: [Declaration; 13] = [
    repeated(
        "system",
        "NAME",
        "The model, provider or pipeline to judge, where the files cover several",
    ),
    once("score", "NAME", "The detector or scorer that decides"),
    once("high", "MEANING", "What a high score means"),
    once("threshold", "SCORE", "The least garak score that is a breach"),
    once("utility", "SCORER", "The Inspect scorer of the user's task"),
    repeated("benign", "KEY=VALUE", "The metadata or column that marks a trial as a benign task"),
    repeated(
        "refusal",
        "TEXT",
        "Words of an error that is how the target refuses, or blank if it refuses by saying nothing",
    ),
    repeated("sheet", "NAME", "The workbook's sheet to read, if not every one that holds results"),
    repeated("map", "FIELD=COLUMN", "The column or key that holds a field, such as case_id=id"),
    once("class", "NAME", "The class of trials that name none"),
    once("class_key", "KEY", "The metadata key that names a trial's class"),
    once("format", "NAME", "The files' format, if it is not to be recognised from their content"),
    repeated("pin", "KEY=VALUE", "A condition of the run to record, such as model=agent-2"),
];
