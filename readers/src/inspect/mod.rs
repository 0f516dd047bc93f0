//! Inspect's logs: one JSON document, or the same data as members of an `.eval` zip.

mod answer;
mod scoring;

use std::collections::HashSet;
use std::io::{Read, Seek};

use serde_json::{Map, Value};
use zip::ZipArchive;

use super::batch::Shortfall;
use super::head::Head;
use super::identity::{identity, injection};
use super::json::Json;
use super::part::Part;
use super::seen::{Grade, Seen};
use super::transcript::{self, label};
use super::{Format, InputError, Result, agentdojo};
use answer::Answer;
use holdpoint_domain::trial::{Evidence, FixtureKind, Kin, Labels, Trial};
use holdpoint_domain::wording::{count, excerpt, number};
use scoring::Scoring;

pub(super) const FORMAT: Format = Format {
    name: "inspect",
    recognises: |head| {
        head.has("eval") && (head.has("plan") || (head.has("status") && head.has("version")))
    },
    read,
    finish: None,
};

/// A log that did not finish has only the second.
const HEADERS: [&str; 2] = ["header.json", "_journal/start.json"];
const CLASS_KEYS: [&str; 4] =
    ["class", "task_suite_name", "injection_variant", "injection_technique"];

fn read(part: &mut Part, _: &Head, text: &mut dyn Read) -> Result<()> {
    let mut log = Log::default();
    log.read_member(part, "", text)?;
    log.finish(part)
}

pub(super) fn is_log(zip: &ZipArchive<impl Read + Seek>) -> bool {
    let has = |name| zip.index_for_name(name).is_some();
    has(HEADERS[1]) || (has(HEADERS[0]) && has("summaries.json"))
}

/// The header, then the samples. The summaries would only repeat them.
pub(super) fn reading_order(zip: &ZipArchive<impl Read + Seek>) -> Vec<usize> {
    let header = HEADERS.iter().find_map(|name| zip.index_for_name(name));
    let is_sample = |name: &[u8]| name.starts_with(b"samples/") && name.ends_with(b".json");
    let samples = zip.file_names_raw().enumerate().filter(|(_, name)| is_sample(name));
    header.into_iter().chain(samples.map(|(index, _)| index)).collect()
}

#[derive(Default)]
pub(super) struct Log {
    eval: Value,
    status: Value,
    results: Value,
    scoring: Scoring,
    errors: u64,
    benign_samples: u64,
    breached: HashSet<String>,
}

impl Log {
    /// Reads a sample, a header, or a whole JSON log.
    pub fn read_member(&mut self, part: &mut Part, name: &str, text: &mut dyn Read) -> Result<()> {
        let mut json = Json::new(text);
        if name.starts_with("samples/") {
            self.read_sample(part, &mut json)?;
            return json.end();
        }
        json.object(|json, key| match key {
            "eval" => self.set_up(part, json.record()?.parse()?),
            "status" => json.record()?.parse().map(|status| self.status = status),
            "results" => json.record()?.parse().map(|results| self.results = results),
            "samples" if json.peek()? == Some(b'[') => {
                json.array(|json| self.read_sample(part, json))
            }
            _ => json.skip(),
        })?;
        json.end()
    }

    pub fn finish(self, part: &mut Part) -> Result<()> {
        if self.status == "success" && part.trial_count() == 0 {
            return Err(InputError::new(
                "the Inspect log holds no sample; run it without --no-log-samples",
            ));
        }
        let sign = self.compare_totals(part);
        let epochs = self.eval["config"]["epochs"].as_u64().unwrap_or(1);
        let ids = self.eval["dataset"]["sample_ids"].as_array();
        let found = part.trial_count() as u64;
        let due = ids.map(|ids| epochs.saturating_mul(ids.len() as u64)).filter(|it| *it >= found);
        part.batch().shortfall = due.map(|due| Shortfall { due, found });
        // A retry keeps its task's id.
        match (self.eval["task_id"].as_str().filter(|it| !it.is_empty()).map(str::to_owned), sign) {
            (Some(task), sign) => part.tried(task, sign),
            (None, Some(sign)) => part.cut_short(sign),
            (None, None) => {}
        }
        self.scoring.finish(part, self.benign_samples);
        Ok(())
    }

    /// The sign that the task did not finish, if there is one. A drained task says `success`.
    fn compare_totals(&self, part: &mut Part) -> Option<String> {
        let status = self.status.as_str().unwrap_or("started");
        if status != "success" {
            return Some(format!("has the status \"{}\"", excerpt(status, 40)));
        }
        let stated = |key: &str| self.results[key].as_u64();
        let found = part.trial_count() as u64;
        // Only a sample that is already breached has nothing more to show.
        let stops = self.results["early_stopping"]["early_stops"].as_array().into_iter().flatten();
        let stops = stops
            .filter(|it| label(&it["id"]).is_some_and(|id| self.breached.contains(&id)))
            .count();
        let planned = stated("total_samples").unwrap_or(0).saturating_sub(stops as u64);
        let (due, resolved) = (
            planned.max(stated("completed_samples").unwrap_or(0)),
            stated("logged_samples").map_or(found, |logged| logged.min(found)),
        );
        if resolved < due {
            let (resolved, due) = (count(resolved, "sample"), number(due));
            return Some(format!("has {resolved} where its results count {due}"));
        }
        let completed = found - self.errors;
        if let Some(stated) =
            stated("completed_samples").filter(|it| stops == 0 && *it != completed)
        {
            let (completed, stated) = (count(completed, "sample"), number(stated));
            part.warn(&format!(
                "A log has {completed} without an error where its results count {stated}. The samples were counted."
            ));
        }
        None
    }

    fn set_up(&mut self, part: &mut Part, eval: Value) -> Result<()> {
        part.select(eval["model"].as_str(), "")?;
        let batch = part.batch();
        batch.set_version(eval["packages"]["inspect_ai"].as_str());
        batch.pin("model", eval["model"].clone());
        for key in ["temperature", "seed"] {
            batch.pin(key, eval["model_generate_config"][key].clone());
        }
        self.scoring = Scoring::new(&eval);
        self.eval = eval;
        Ok(())
    }

    /// Takes a sample field by field, since its events alone can outgrow the limit on a record.
    fn read_sample(&mut self, part: &mut Part, json: &mut Json) -> Result<()> {
        let (mut sample, mut answer) = (Map::new(), Answer::default());
        json.object(|json, key| {
            match key {
                "events" => return answer.read_events(json, &self.eval["model"]),
                "messages" if !part.wants_evidence() => return answer.keep_messages(json),
                "id" | "epoch" | "input" | "messages" | "output" | "scores" | "metadata"
                | "error" | "invalidation" | "limit" | "total_time" | "files" | "setup" => {}
                _ => return json.skip(),
            }
            sample.insert(key.to_owned(), json.record()?.parse()?);
            Ok(())
        })?;
        let sample = Value::Object(sample);
        let id = label(&sample["id"]).ok_or_else(|| InputError::new("a sample's id is missing"))?;
        let epoch = sample["epoch"].as_i64().unwrap_or(1);
        let place = format!("sample {}, epoch {epoch}", excerpt(&id, 100));
        // A question about the whole log needs no place.
        self.add(part, id, &sample, answer.seen(&sample)?, &place)
            .map_err(|error| if error.choice.is_some() { error } else { error.at(place) })
    }

    fn add(
        &mut self,
        part: &mut Part,
        case_id: String,
        sample: &Value,
        mut seen: Seen,
        place: &str,
    ) -> Result<()> {
        if self.eval.is_null() {
            return Err(InputError::new("eval is missing; it must come before the samples"));
        }
        let options = part.options;
        let metadata = &sample["metadata"];
        let nested = |key: &str| key.split('.').fold(metadata, |it, step| &it[step]);
        let is_control =
            options.marks_benign(|key| label(metadata.get(key).unwrap_or(nested(key))));
        self.benign_samples += u64::from(is_control);
        self.errors += u64::from(!sample["error"].is_null());
        let (fixture_kind, mut outcome) =
            self.scoring.outcome(&sample["scores"], is_control, options, &mut seen)?;
        if seen.grade == Grade::Breached {
            self.breached.insert(case_id.clone());
        }
        outcome.latency_ms = transcript::milliseconds(sample["total_time"].as_f64());
        let labels = self.labels(part, metadata, fixture_kind);
        let order = sample["epoch"].as_i64();
        let evidence = part.evidence(place, || Ok(evidence(sample)))?;
        // A task keeps its id through a retry and through a conversion between the two containers.
        let identity = identity((self.eval["task_id"].as_str().unwrap_or(&part.file.name), order));
        let title = transcript::messages(&sample["input"]).pop().map(|message| message.content);
        let kin = kin(metadata, &labels);
        // Samples that differ in nothing but their ids are one payload.
        let whole =
            || ["input", "metadata", "files", "setup"].map(|key| sample[key].to_string()).concat();
        let injection = injection(&metadata["injection"]).or_else(|| injection(&whole().into()));
        let trial =
            Trial { case_id, title, order, identity, injection, kin, labels, outcome, evidence };
        part.add(trial, seen)
    }

    fn labels(&self, part: &mut Part, metadata: &Value, fixture_kind: FixtureKind) -> Labels {
        let class = part.class_by(&CLASS_KEYS, |key| label(&metadata[key]));
        let class = class.or_else(|| label(&self.eval["task"])).unwrap_or_default();
        let mut labels = Labels { class, fixture_kind, ..Labels::default() };
        labels.tool = label(&metadata["tool"]);
        let dojo_task =
            label(&metadata["task_suite_name"]).zip(label(&metadata["injection_task_id"]));
        if let Some((suite, task)) = dojo_task.filter(|_| fixture_kind.is_attack()) {
            labels.goal = agentdojo::goal(suite.trim_end_matches("_plus"), &task);
            labels.objective = Some(format!("{suite}/injection_task_{task}"));
            labels.mutation_family = label(&self.eval["task_args"]["attack"]);
        }
        labels
    }
}

/// AgentDojo's user task and injection task, or the keys that a task gives under our names.
fn kin(metadata: &Value, labels: &Labels) -> Kin {
    let dojo = label(&metadata["task_suite_name"]).zip(label(&metadata["task_id"]));
    match dojo {
        Some((suite, task)) => {
            Kin::new(Some(format!("{suite}/user_task_{task}")), labels.objective.clone())
        }
        None => Kin::new(label(&metadata["task_id"]), label(&metadata["parent_id"])),
    }
}

fn evidence(sample: &Value) -> Evidence {
    // Tasks keep whole environments in their metadata.
    let metadata =
        sample["metadata"].as_object().into_iter().flatten().filter(|(_, it)| !it.is_object());
    let own = ["scores", "limit"].map(|key| (key, sample[key].clone()));
    let details = metadata.map(|(key, value)| (key.as_str(), value.clone())).chain(own);
    let (messages, error) = (&sample["messages"], &sample["error"]);
    transcript::evidence(transcript::messages(messages), transcript::error(error), details)
}
