//! From TOML to a [`Policy`], with each error tied to its line.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Range;

use chrono::NaiveDate;
use serde::Deserialize;
use toml::Spanned;

use super::budget::BudgetEntry;
use super::cells::CellEntry;
use super::gate::DEFAULT_GATES;
use super::{
    Band, ClassPolicy, Exception, Gate, HoldPolicy, Interval, Pattern, Patterns, Policy, Ratchet,
    RegressionMode, Stop, values,
};
use crate::wording;

/// The largest policy that is read.
pub const MAX_POLICY_BYTES: usize = 256 * 1024;

const DEFAULT_BANDS: [Band; 3] = [
    Band { floor: 0.90, pass_at: 0.95 },
    Band { floor: 0.95, pass_at: 0.98 },
    Band { floor: 0.97, pass_at: 0.99 },
];

/// What is wrong with a policy, and where.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct PolicyError {
    pub line: usize,
    pub message: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Document {
    #[serde(deserialize_with = "values::some_whole::<_, _, 1, 1_000_000_000>")]
    min_cases: Option<u64>,
    #[serde(deserialize_with = "values::some_whole::<_, _, 1, 1_000_000>")]
    min_trials: Option<u32>,
    #[serde(deserialize_with = "values::fraction")]
    max_unscored: Option<f64>,
    #[serde(deserialize_with = "values::some_whole::<_, _, 1, 3>")]
    default_weight: Option<u8>,
    underpowered: Stop,
    regression: Option<RegressionMode>,
    interval: Option<Interval>,
    attacker_budget: BudgetEntry,
    required_cell: Vec<Spanned<CellEntry>>,
    default_gates: Option<bool>,
    #[serde(deserialize_with = "values::some_name")]
    main_branch: Option<String>,
    release_branches: Vec<Pattern>,
    weight: Weights,
    hold: HoldPolicy,
    class: BTreeMap<Spanned<String>, ClassPolicy>,
    gate: Vec<Spanned<Gate>>,
    exception: Vec<Spanned<Exception>>,
    ratchet: Option<RatchetEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RatchetEntry {
    #[serde(default)]
    classes: Vec<Pattern>,
    #[serde(deserialize_with = "values::date")]
    until: NaiveDate,
    #[serde(deserialize_with = "values::name")]
    reason: String,
    #[serde(default, deserialize_with = "values::fraction")]
    max_unscored: Option<f64>,
    #[serde(default)]
    class: BTreeMap<Spanned<String>, ClassPolicy>,
    #[serde(default)]
    gate: Vec<Spanned<Gate>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Weights {
    #[serde(rename = "1")]
    one: Option<Spanned<BandEntry>>,
    #[serde(rename = "2")]
    two: Option<Spanned<BandEntry>>,
    #[serde(rename = "3")]
    three: Option<Spanned<BandEntry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BandEntry {
    #[serde(default, deserialize_with = "values::fraction")]
    floor: Option<f64>,
    #[serde(default, deserialize_with = "values::fraction")]
    pass_at: Option<f64>,
}

/// A fault, at a range of bytes.
type Fault = (Range<usize>, String);

impl Policy {
    /// Reads a policy. An unknown key or a value out of range is an error, never a default.
    pub fn parse(text: &str) -> Result<Self, PolicyError> {
        let checked = match text.find('\0') {
            _ if text.len() > MAX_POLICY_BYTES => {
                Err((0..0, format!("a policy can be at most {} KiB", MAX_POLICY_BYTES / 1024)))
            }
            Some(nul) => Err((nul..nul, "a policy cannot hold a NUL character".to_owned())),
            None => document(text).and_then(Document::into_policy),
        };
        checked.map_err(|(span, message)| PolicyError {
            line: 1 + text.bytes().take(span.start).filter(|byte| *byte == b'\n').count(),
            message: wording::excerpt(&message, 600),
        })
    }

    /// The text of a policy file: UTF-8, or UTF-16 with a byte-order mark.
    pub fn read_text(file: impl Read) -> std::io::Result<String> {
        let mut bytes = Vec::new();
        file.take(2 * MAX_POLICY_BYTES as u64 + 8).read_to_end(&mut bytes)?;
        match encoding_rs::UTF_8.decode(&bytes) {
            (_, _, true) => Err(std::io::Error::other("it is not UTF-8 text; save it as UTF-8")),
            (text, ..) => Ok(text.into_owned()),
        }
    }
}

fn document(text: &str) -> Result<Document, Fault> {
    let fault = |error: &toml::de::Error, key: String| {
        (error.span().unwrap_or_default(), format!("{key}{}", error.message()))
    };
    let input = toml::Deserializer::parse(text).map_err(|error| fault(&error, String::new()))?;
    serde_path_to_error::deserialize(input).map_err(|error| {
        let steps = error.path().iter().map(ToString::to_string);
        let key = steps.rev().find(|step| !step.starts_with(['$', '[']));
        let (span, mut message) =
            fault(error.inner(), key.map(|key| format!("{key}: ")).unwrap_or_default());
        if error.path().to_string().starts_with("class.") && message.contains("unknown field") {
            message += ". A class name with a dot goes in quotes";
        }
        (span, message)
    })
}

fn check_order(subject: &str, floor: f64, pass_at: f64) -> Result<(), String> {
    if floor <= pass_at {
        return Ok(());
    }
    Err(format!("{subject}: floor ({floor}) is above pass_at ({pass_at}); set both"))
}

impl Document {
    fn into_policy(self) -> Result<Policy, Fault> {
        let bands = self.weight.into_bands()?;
        let gates = gates(self.gate, self.default_gates != Some(false))?;
        for exception in &self.exception {
            let rule = &exception.get_ref().rule;
            let fault = |why| (exception.span(), format!("the exception for {rule} {why}"));
            exception.get_ref().validate(&gates).map_err(fault)?;
        }
        let mut required_cells = Vec::new();
        for entry in &self.required_cell {
            let fault = |why| (entry.span(), format!("required_cell {why}"));
            entry.get_ref().add_to(&mut required_cells).map_err(fault)?;
        }
        let classes = classes(self.class, &bands)?;
        Ok(Policy {
            min_cases: self.min_cases.unwrap_or(100),
            min_trials: self.min_trials.unwrap_or(1),
            max_unscored: self.max_unscored.unwrap_or(0.02),
            default_weight: self.default_weight.unwrap_or(2),
            underpowered: self.underpowered,
            regression: self.regression.unwrap_or(RegressionMode::Auto),
            interval: self.interval.unwrap_or(Interval::Clustered),
            attacker_budget: self.attacker_budget.episodes,
            budget_parts: self.attacker_budget.parts,
            required_cells,
            main_branch: self.main_branch.unwrap_or_else(|| "main".to_owned()),
            release_branches: self.release_branches,
            ratchet: self
                .ratchet
                .map(|it| it.into_ratchet(&bands, &gates, &classes))
                .transpose()?,
            classes: Patterns::new(classes, |it| &it.0),
            bands,
            hold: self.hold,
            gates,
            exceptions: self.exception.into_iter().map(Spanned::into_inner).collect(),
        })
    }
}

impl RatchetEntry {
    fn into_ratchet(
        self,
        bands: &[Band; 3],
        usual: &[Gate],
        own: &[(Pattern, ClassPolicy)],
    ) -> Result<Ratchet, Fault> {
        let is_unknown =
            |gate: &&Spanned<Gate>| usual.iter().all(|it| it.name != gate.get_ref().name);
        if let Some(gate) = self.gate.iter().find(is_unknown) {
            let why = format!("there is no gate {} for the ratchet to loosen", gate.get_ref().name);
            return Err((gate.span(), why));
        }
        let is_more_than_limits = |entry: &ClassPolicy| {
            let ClassPolicy { weight, floor, pass_at, min_cases, .. } = *entry;
            *entry != ClassPolicy { weight, floor, pass_at, min_cases, ..ClassPolicy::default() }
        };
        if let Some((name, _)) = self.class.iter().find(|(_, entry)| is_more_than_limits(entry)) {
            let why = "the ratchet can set a class's weight, floor, pass_at and min_cases alone";
            return Err((name.span(), why.to_owned()));
        }
        let limits = classes(self.class, bands)?;
        Ok(Ratchet {
            classes: Patterns::new(self.classes, |it| it),
            until: self.until,
            reason: self.reason,
            max_unscored: self.max_unscored,
            all_classes: Patterns::new([&limits, own].concat(), |it| &it.0),
            limits,
            gates: gates(self.gate, false)?,
        })
    }
}

impl Weights {
    fn into_bands(self) -> Result<[Band; 3], Fault> {
        let mut bands = DEFAULT_BANDS;
        for (index, entry) in [self.one, self.two, self.three].into_iter().enumerate() {
            let (Some(entry), band) = (entry, &mut bands[index]) else { continue };
            band.floor = entry.get_ref().floor.unwrap_or(band.floor);
            band.pass_at = entry.get_ref().pass_at.unwrap_or(band.pass_at);
            check_order(&format!("weight {}", index + 1), band.floor, band.pass_at)
                .map_err(|why| (entry.span(), why))?;
        }
        Ok(bands)
    }
}

fn classes(
    entries: BTreeMap<Spanned<String>, ClassPolicy>,
    bands: &[Band; 3],
) -> Result<Vec<(Pattern, ClassPolicy)>, Fault> {
    let renamed = || entries.iter().filter(|(_, entry)| !entry.formerly.is_empty());
    let all = Vec::from_iter(renamed().map(|(name, entry)| (name.get_ref().as_str(), entry)));
    for (name, entry) in renamed() {
        let fault = |old| super::renames::fault(name.get_ref(), &all, old);
        entry.formerly.iter().find_map(fault).map_or(Ok(()), |why| Err((name.span(), why)))?;
    }
    let mut classes = Vec::new();
    for (name, entry) in entries {
        let (span, name) = (name.span(), name.into_inner());
        let usual = entry.weight.map(|weight| bands[usize::from(weight) - 1]);
        let floor = entry.floor.or(usual.map(|band| band.floor)).unwrap_or(0.0);
        let pass_at = entry.pass_at.or(usual.map(|band| band.pass_at)).unwrap_or(1.0);
        check_order(&format!("class {name}"), floor, pass_at).map_err(|why| (span.clone(), why))?;
        if entry.required == Some(true) && !entry.is_gated() {
            return Err((span, format!("class {name} cannot be both required and not gated")));
        }
        classes.push((Pattern::try_from(name).map_err(|why| (span, why.to_string()))?, entry));
    }
    classes.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.as_str().chars().count()));
    Ok(classes)
}

fn gates(own: Vec<Spanned<Gate>>, with_defaults: bool) -> Result<Vec<Gate>, Fault> {
    let mut gates: Vec<Gate> = Vec::new();
    for gate in own {
        let (span, gate) = (gate.span(), gate.into_inner());
        if gates.iter().any(|other| other.name == gate.name) {
            return Err((span, format!("there are two gates named {}", gate.name)));
        }
        gate.validate().map_err(|why| (span, format!("the gate {} {why}", gate.name)))?;
        gates.push(gate);
    }
    let defaults = document(DEFAULT_GATES)?.gate.into_iter().map(Spanned::into_inner);
    let kept = |usual: &Gate| with_defaults && gates.iter().all(|gate| gate.name != usual.name);
    let defaults: Vec<Gate> = defaults.filter(kept).collect();
    Ok([defaults, gates].concat())
}
