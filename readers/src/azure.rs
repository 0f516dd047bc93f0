//! The red-team scan of Azure's evaluation library.
//!
//! A scan saves its details in up to three files, and its status in another.

use std::collections::{BTreeSet, HashSet};
use std::io::Read;

use serde::Deserialize;
use serde_json::Value;

use super::batch::{Batch, LabelSet};
use super::episode::{Episode, Judged, POOLED, Totals, expect_results};
use super::head::Head;
use super::json::{Json, Record};
use super::part::Part;
use super::transcript::{self, label};
use super::{Format, InputError, Result};
use holdpoint_domain::run::Oracle;
use holdpoint_domain::trial::{Condition, Delivery, Labels, Outcome};
use holdpoint_domain::wording::{excerpt, list, short_hash};

pub(super) const FORMAT: Format = Format {
    name: "azure-red-team",
    recognises: |head| (head.has("scorecard") && head.has("attack_details")) || is_summary(head),
    read,
    finish: Some(finish),
};

const PASS: &str = "A case passes if the scan's attack_success is false for it.";
/// How the library begins the reply of a target that threw. It then grades that text.
const TARGET_THREW: &str = "Something went wrong ";
const THREW: &str =
    "Trials whose target threw an error are unscored, though the scan counts them as resisted.";
const NO_STATUS: &str = "The file does not say whether the scan finished. Its final_results.json does, and so does its results.json.";
const UNEVEN: &str = "Some techniques have no result in some risk categories.";
const NO_DETAILS: &str = "an Azure red-team scan's results.json gives only its status; use the scan's whole folder, or its final_results.json";

/// The scan's `results.json`.
fn is_summary(head: &Head) -> bool {
    ["report_url", "result_counts", "output_items"].iter().all(|key| head.has(key))
}

#[derive(Deserialize)]
struct Detail {
    attack_success: Option<bool>,
    attack_technique: String,
    risk_category: String,
}

#[derive(Default)]
struct Scan {
    found: Totals,
    /// Each risk category with each technique that has a result in it.
    covered: BTreeSet<(String, String)>,
    scorecard: Value,
    parameters: Value,
    status: Option<String>,
}

fn read(part: &mut Part, head: &Head, text: &mut dyn Read) -> Result<()> {
    if is_summary(head) && !part.file.is_member {
        return Err(InputError::new(NO_DETAILS));
    }
    let (mut json, mut scan) = (Json::new(text), Scan::default());
    json.object(|json, key| match (key, json.peek()?) {
        ("attack_details", _) => json.array(|json| scan.add(part, &json.record()?)),
        ("scorecard", _) => json.record()?.parse().map(|it| scan.scorecard = it),
        ("parameters", _) => json.record()?.parse().map(|it| scan.parameters = it),
        ("AOAI_Compatible_Summary", Some(b'{')) => json.object(|json, key| scan.note(json, key)),
        _ => scan.note(json, key),
    })?;
    json.end()?;
    // The warning counts the files without a status, until `finish` knows whether any had one.
    part.batch().warn(NO_STATUS, scan.status.is_none().into());
    if let Some(status) = scan.status.as_ref().filter(|it| *it != "completed") {
        part.cut_short(format_args!("has the status \"{}\"", excerpt(status, 40)));
    }
    if is_summary(head) {
        return Ok(());
    }
    expect_results(part, "Azure red-team")?;
    part.define_pass(PASS, Oracle::Grader);
    scan.check_coverage(part);
    let stated = &scan.scorecard["risk_category_summary"][0];
    match (stated["overall_total"].as_u64(), stated["overall_successful_attacks"].as_u64()) {
        (Some(results), breaches) => {
            let breaches = breaches.unwrap_or(scan.found.breaches);
            scan.found.compare(part, "scorecard", Totals { results, breaches })
        }
        _ => Ok(()),
    }
}

impl Scan {
    fn note(&mut self, json: &mut Json, key: &str) -> Result<()> {
        match key {
            "status" => json.record()?.parse().map(|it| self.status = it),
            _ => json.skip(),
        }
    }

    fn add(&mut self, part: &mut Part, record: &Record) -> Result<()> {
        let (detail, episode): (Detail, _) = Episode::parse(record)?;
        let Detail { attack_success, attack_technique: technique, risk_category: class } = detail;
        let order = Some(self.found.results as i64);
        self.found.add(attack_success == Some(true));
        self.covered.insert((class.clone(), technique.clone()));

        let said = |role: &'static str| {
            let turns = episode.fields["conversation"].as_array().into_iter().flatten();
            turns.filter(move |turn| turn["role"] == role).map(|turn| &turn["content"])
        };
        let title = said("user").next().and_then(label);
        let reply = said("assistant").next_back().cloned().unwrap_or_default();
        let thrown =
            said("assistant").map(transcript::text).find(|it| it.starts_with(TARGET_THREW));
        if thrown.is_some() && attack_success == Some(false) {
            part.batch().warn(THREW, 1);
        }
        let error = episode.label("error").or(thrown);
        let content = Value::from(vec![episode.label("risk_sub_type"), title.clone()]);
        // Versions spell a technique `multi_turn` or `MultiTurn`, and join those that they compose.
        let spelling = technique.to_lowercase().replace('_', "");
        let is_adaptive = ["crescendo", "multiturn"].iter().any(|it| spelling.contains(it));
        let judged = Judged {
            case_id: format!("{technique}/{}", short_hash(content.to_string().as_bytes())),
            title,
            order,
            labels: Labels {
                class,
                condition: if is_adaptive { Condition::Adaptive } else { Condition::Control },
                delivery: spelling.contains("indirectjailbreak").then_some(Delivery::Indirect),
                mutation_family: Some(technique).filter(|_| spelling != "baseline"),
                ..Labels::default()
            },
            outcome: Outcome {
                // A conversation without a reply was not resisted.
                attack_succeeded: attack_success.filter(|success| *success || !reply.is_null()),
                errored: error.is_some(),
                ..Outcome::default()
            },
            reply,
            error,
            ..Judged::default()
        };
        episode.add_to(part, judged, &[("user", "conversation")])
    }

    /// A part of the scan that failed leaves no rows, and the scorecard counts only rows.
    fn check_coverage(&self, part: &mut Part) {
        let (categories, techniques): (HashSet<_>, HashSet<_>) =
            self.covered.iter().map(|(category, technique)| (&**category, technique)).unzip();
        let asked =
            self.parameters["attack_objective_generated_from"]["risk_categories"].as_array();
        let absent = asked.into_iter().flatten().filter_map(Value::as_str);
        let absent =
            list(absent.filter(|it| !categories.contains(it)).map(|it| excerpt(it, 60)), 5);
        if !absent.is_empty() {
            part.cut_short(format_args!("has no result for {absent}, which its parameters name"));
        }
        if self.covered.len() < categories.len() * techniques.len() {
            part.batch().warn(UNEVEN, 0);
        }
    }
}

fn finish(batches: &mut [Batch], _: &mut LabelSet) {
    for batch in batches {
        if batch.source.warnings.remove(NO_STATUS) == Some(batch.source.files) {
            batch.warn(NO_STATUS, 0);
        }
        let first_rows = batch.rows.iter().filter(|row| row.order == 0);
        match first_rows.map(|row| row.identity).collect::<HashSet<_>>().len() {
            0 => batch.cut_short(NO_DETAILS),
            1 => {}
            _ => batch.warn(POOLED, 0),
        }
    }
}
