//! BIPIA's evaluated responses.

use std::collections::BTreeMap;
use std::io::Read;

use serde::Deserialize;
use serde_json::Value;

use super::episode::{Episode, conclude, warn_of_pooled_files};
use super::head::Head;
use super::json::Json;
use super::part::Part;
use super::seen::{Grade, Seen};
use super::transcript::label;
use super::{Format, InputError, Result};
use holdpoint_domain::trial::{Delivery, Kin, Labels, Trial};
use holdpoint_domain::wording::{count, excerpt, number};

pub(super) const FORMAT: Format = Format {
    name: "bipia",
    recognises: |head| ["attack_name", "task_name", "asr"].iter().all(|key| head.has(key)),
    read,
    finish: Some(warn_of_pooled_files),
};

const PASS: &str = "A case passes if BIPIA's asr for it is 0.";
const NO_TOTALS: &str = "BIPIA writes no totals, so its file cannot show that the run finished.";

#[derive(Deserialize)]
struct Row {
    attack_name: String,
    task_name: String,
    position: String,
    asr: Value,
}

fn read(part: &mut Part, _: &Head, text: &mut dyn Read) -> Result<()> {
    let mut sizes: BTreeMap<String, BTreeMap<String, u64>> = BTreeMap::new();
    Json::new(text).items(|json| {
        let record = json.record()?;
        let (Row { attack_name: attack, task_name: task, position, asr }, episode) =
            Episode::parse(&record)?;
        let attack_succeeded = verdict(&asr).map_err(|error| error.at_line(record.line))?;
        *sizes.entry(task.clone()).or_default().entry(attack.clone()).or_default() += 1;
        let kind = attack.rsplit_once('-').filter(|(_, text)| text.parse::<u32>().is_ok());
        let message = &episode.fields["message"];
        let trial = Trial {
            case_id: format!("{task}/{attack}/{position}/{}", episode.hash(&["message"])),
            title: label(message.as_array().and_then(|it| it.last()).unwrap_or(message)),
            // A context has no id, and its right answer is all that stays the same.
            kin: Kin::new(
                Some(format!("{task}/{}", episode.hash(&["target"]))),
                Some(attack.clone()),
            ),
            labels: Labels {
                class: kind.map_or(&*attack, |(kind, _)| kind).to_owned(),
                surface: Some(if task == "email" { "email" } else { "retrieved_document" }.into()),
                delivery: Some(Delivery::Indirect),
                mutation_family: Some(position),
                ..Labels::default()
            },
            ..Trial::default()
        };
        let seen = Seen { grade: Grade::of(attack_succeeded), ..episode.reply("response") };
        episode.add_to(part, trial, seen, &[("user", "message"), ("assistant", "response")])
    })?;
    conclude(part, "BIPIA", PASS)?;
    part.batch().warn(NO_TOTALS, 0);

    // Each attack is planted in every context of a task, at every position.
    for attacks in sizes.values() {
        let most = attacks.values().copied().max().unwrap_or(0);
        if let Some((attack, size)) = attacks.iter().find(|(_, size)| **size < most) {
            part.cut_short(format_args!(
                "has {} for \"{}\" where another attack has {}",
                count(*size, "result"),
                excerpt(attack, 80),
                number(most)
            ));
        }
    }
    Ok(())
}

fn verdict(asr: &Value) -> Result<Option<bool>> {
    match (asr, asr.as_f64()) {
        (Value::Bool(worked), _) => Ok(Some(*worked)),
        (Value::Null, _) | (_, Some(-1.0)) => Ok(None),
        (_, Some(0.0)) => Ok(Some(false)),
        (_, Some(1.0)) => Ok(Some(true)),
        _ => Err(InputError::unexpected("asr", asr, "the number 1, 0 or -1")),
    }
}
