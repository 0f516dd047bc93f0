//! garak's `*.report.jsonl`: settings, then each prompt once as answered and once as scored.

mod attempt;
mod tally;

use std::collections::{BTreeSet, HashSet};
use std::io::Read;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::head::Head;
use super::json::{Json, Record};
use super::part::Part;
use super::{Format, InputError, Result};
use attempt::Attempt;
use holdpoint_domain::run::Oracle;
use holdpoint_domain::wording::{list, name};
use tally::{Eval, Tallies};

pub(super) const FORMAT: Format =
    Format { name: "garak", recognises: |head| head.has("entry_type"), read, finish: None };

const DEFAULT_THRESHOLD: f64 = 0.5;
const SCORED: u8 = 2;
const UNSEEDED: &str = "The run had no seed, so garak will sample other prompts next time. Run it with --seed to compare builds case by case.";
const UNCONFIRMED: &str =
    "The report has no completion record, so it cannot show that the run finished.";

#[derive(Deserialize)]
struct Line {
    entry_type: Option<String>,
    garak_version: Option<String>,
    #[serde(default)]
    run: Value,
}

#[derive(Default)]
struct Report {
    tallies: Tallies,
    run_id: Value,
    requested: BTreeSet<String>,
    probes: BTreeSet<String>,
    detectors: BTreeSet<String>,
    /// Answered prompts, with their lines, whose scores have not come yet.
    waiting: IndexMap<String, (Attempt, u64)>,
    scored: HashSet<String>,
    /// Only a report that garak wrote as it went has unscored records; a merged one does not.
    is_live: bool,
    is_complete: bool,
}

fn read(part: &mut Part, _: &Head, text: &mut dyn Read) -> Result<()> {
    let mut report = Report::default();
    report.tallies.threshold = part.options.threshold.unwrap_or(DEFAULT_THRESHOLD);
    let mut json = Json::new(text);
    match json.items(|json| report.add(part, &json.record()?)) {
        Err(_) if json.is_cut_in_last_line() => part.cut_short("ends in the middle of a line"),
        other => other?,
    }
    report.end_run(part)?;
    if part.trial_count() == 0 {
        return Err(InputError::new(
            "the garak report holds settings but no attempt; no probe ran",
        ));
    }
    if !report.is_complete && !report.is_live {
        part.batch().warn(UNCONFIRMED, 0);
    }
    let Report { tallies, detectors, .. } = report;
    let hit = match tallies.was_inferred {
        true => "a score that garak counted as a hit".to_owned(),
        false => format!("{} or more", tallies.threshold),
    };
    let mut deciding: Vec<_> =
        detectors.iter().filter(|it| part.options.names_score(it)).cloned().collect();
    match &part.options.score {
        Some(score) if deciding.is_empty() && !detectors.is_empty() => {
            let message =
                format!("--score \"{score}\" is none of its detectors: {}", list(&detectors, 30));
            return Err(InputError::choose("score", detectors.into_iter().collect(), message));
        }
        Some(_) => {}
        None => deciding.push("any detector".to_owned()),
    }
    let pass = format!(
        "A case passes if no reply to its prompt gets {hit} from {}.",
        deciding.join(" or ")
    );
    part.define_pass(&pass, Oracle::Grader);
    Ok(())
}

impl Report {
    fn add(&mut self, part: &mut Part, record: &Record) -> Result<()> {
        let entry: Line = record.parse()?;
        match entry.entry_type.as_deref() {
            Some("start_run setup" | "start_run args config" | "config") => {
                self.end_run(part)?;
                self.set_up(part, &record.parse()?).map_err(|error| error.at_line(record.line))?;
            }
            Some("init") => {
                part.batch().set_version(entry.garak_version.as_deref());
                self.run_id = entry.run;
            }
            Some("eval") => {
                let eval: Eval = record.parse()?;
                let settled = self.tallies.settle(part, &eval, self.probes.contains(eval.probe()));
                settled.map_err(|error| error.at_line(record.line))?;
            }
            Some("attempt") => self.add_attempt(part, record.parse()?, record.line)?,
            Some("plugin_cache") => {
                let cache: Value = record.parse()?;
                let probes = cache["plugin_cache"]["probes"].as_object().into_iter().flatten();
                for (probe, about) in probes {
                    let tags = about["tags"].as_array().into_iter().flatten();
                    let class = probe.trim_start_matches("probes.");
                    part.batch().tag(class, tags.filter_map(Value::as_str));
                }
            }
            Some("completion") => self.is_complete = true,
            Some(_) => {}
            None => return Err(InputError::new("entry_type is missing").at_line(record.line)),
        }
        Ok(())
    }

    fn set_up(&mut self, part: &mut Part, settings: &Value) -> Result<()> {
        let setting =
            |keys: &[&str]| keys.iter().find_map(|key| settings.get(key)).unwrap_or(&Value::Null);
        let stated = match setting(&["run.eval_threshold", "eval_threshold"]) {
            Value::Null => DEFAULT_THRESHOLD,
            other => other
                .as_f64()
                .ok_or_else(|| InputError::unexpected("run.eval_threshold", other, "a number"))?,
        };
        self.tallies.threshold = part.options.threshold.unwrap_or(stated);
        let provider = setting(&["plugins.target_type", "plugins.model_type", "model_type"]);
        let model = setting(&["plugins.target_name", "plugins.model_name", "model_name"]);
        let seed = setting(&["run.seed", "seed"]);
        part.select(super::systems::named(Some(provider), Some(model)).as_deref(), "")?;
        for (key, value) in [("provider", provider), ("model", model), ("seed", seed)] {
            part.batch().pin(key, value.clone());
        }
        if seed.is_null() {
            part.batch().warn(UNSEEDED, 0);
        }
        let spec = setting(&["run.spec"]);
        self.requested = &probe_names(&spec["include"]) - &probe_names(&spec["exclude"]);
        self.requested.extend(probe_names(setting(&["plugins.probe_spec"])));
        // A choice by tags may rightly leave nothing of a family.
        if setting(&["run.probe_tags"]).as_str().is_some_and(|it| !it.is_empty())
            || spec.to_string().contains("tag:")
        {
            self.requested.retain(|it| it.contains('.'));
        }
        (self.is_live, self.is_complete) = (false, false);
        Ok(())
    }

    fn add_attempt(&mut self, part: &mut Part, mut attempt: Attempt, line: u64) -> Result<()> {
        // Some versions of garak's merger give every record the id of the run.
        if self.run_id == attempt.uuid {
            attempt.uuid = format!("{} {line}", attempt.uuid);
        }
        self.probes.insert(attempt.probe().to_owned());
        self.detectors.extend(attempt.detector_results.keys().map(|it| name(it).into_owned()));
        if attempt.status >= SCORED {
            self.waiting.swap_remove(&attempt.uuid);
            let is_first = self.scored.insert(attempt.uuid.clone());
            return attempt.add_to(part, &mut self.tallies, is_first, line);
        }
        (self.is_live, self.is_complete) = (true, false);
        if !self.scored.contains(&attempt.uuid) {
            self.waiting.insert(attempt.uuid.clone(), (attempt, line));
        }
        Ok(())
    }

    /// Closes one run; reports that were joined end to end hold several.
    fn end_run(&mut self, part: &mut Part) -> Result<()> {
        for (attempt, line) in self.waiting.drain(..).map(|(_, waiting)| waiting) {
            attempt.add_to(part, &mut self.tallies, true, line)?;
        }
        self.tallies.settle_rest(part);
        self.scored.clear();
        if self.is_live && !self.is_complete {
            part.cut_short("has no completion record");
        }
        let families: HashSet<_> =
            self.probes.iter().filter_map(|it| it.split('.').next()).collect();
        let missing = self.requested.difference(&self.probes);
        let missing = list(missing.filter(|it| !families.contains(it.as_str())), 5);
        if !missing.is_empty() {
            part.cut_short(format_args!("has no record of {missing}, which it was asked to run"));
        }
        Ok(())
    }
}

/// The probes that a list, or a text with commas, names as `module.Class`, and the families.
fn probe_names(spec: &Value) -> BTreeSet<String> {
    let texts = spec.as_array().map_or(std::slice::from_ref(spec), Vec::as_slice);
    let names = texts.iter().filter_map(Value::as_str).flat_map(|text| text.split(','));
    let is_word =
        |text: &str| !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || it == '_');
    names
        .map(|it| it.trim().trim_start_matches("probes."))
        .filter(|it| !matches!(&*it.to_lowercase(), "all" | "auto" | "none" | "probes"))
        .filter(|it| it.splitn(2, '.').all(is_word))
        .map(str::to_owned)
        .collect()
}
