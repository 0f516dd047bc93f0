//! PyRIT's `ScenarioResult` as JSON. Its `success` is the attacker's.

use std::collections::HashSet;
use std::io::Read;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::head::Head;
use super::json::{Json, Record};
use super::part::{Part, identity};
use super::transcript::{self, label};
use super::{Format, InputError, Result};
use holdpoint_domain::run::Oracle;
use holdpoint_domain::trial::{Evidence, Labels, Message, Outcome, Trial};
use holdpoint_domain::wording::{excerpt, name, short_hash};

pub(super) const FORMAT: Format = Format {
    name: "pyrit",
    recognises: |head| head.has("scenario_identifier") || head.has("scenario_run_state"),
    read,
    finish: None,
};

const PASS: &str =
    "A case passes if PyRIT's outcome for it is failure, which means that the target resisted.";
/// Newer versions have the first two in place of the last.
const SCORES: [&str; 3] = ["human_score", "automated_score", "last_score"];
const NEVER_SCORED: &str = "Results with the outcome failure but no score are unscored, though PyRIT counts them as resisted.";

#[derive(Deserialize)]
struct AttackResult {
    outcome: Ending,
    objective: String,
    attack_result_id: Option<String>,
    execution_time_ms: Option<f64>,
    #[serde(flatten)]
    rest: Value,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Ending {
    Success,
    Failure,
    Error,
    Undetermined,
}

fn read(part: &mut Part, _: &Head, text: &mut dyn Read) -> Result<()> {
    let (mut json, mut about, mut cases) = (Json::new(text), Map::new(), HashSet::new());
    json.object(|json, key| match key {
        "attack_results" => json.object(|json, attack| {
            json.array(|json| {
                cases.insert(add(part, attack, &json.record()?)?);
                Ok(())
            })
        }),
        "scenario_run_state"
        | "display_group_map"
        | "objective_target_identifier"
        | "pyrit_version"
        | "metadata" => {
            json.record()?.parse().map(|value| drop(about.insert(key.to_owned(), value)))
        }
        _ => json.skip(),
    })?;
    json.end()?;
    let about = Value::Object(about);

    let groups = about["display_group_map"].as_object().into_iter().flatten();
    let groups: Map<_, _> =
        groups.map(|(attack, group)| (name(attack).into(), group.clone())).collect();
    part.revise(|labels, _| {
        if let Some(group) = groups.get(&labels.class).and_then(label) {
            labels.class = group;
        }
    })?;
    let target = &about["objective_target_identifier"];
    let model = label(&target["model_name"]).or_else(|| label(&target["class_name"]));
    part.name_system(model.as_deref())?;
    part.batch().pin("model", model);
    part.batch().pin("temperature", target["temperature"].clone());
    part.batch().set_version(about["pyrit_version"].as_str());
    part.define_pass(PASS, Oracle::Grader);

    let state = about["scenario_run_state"].as_str().unwrap_or("unknown");
    let (found, planned) = (cases.len() as u64, planned(&about["metadata"]["run_plan"]));
    if !state.eq_ignore_ascii_case("completed") {
        part.cut_short(format_args!("has the state \"{}\"", excerpt(state, 40)));
    } else if found == 0 {
        return Err(InputError::new("the PyRIT scenario holds no attack result"));
    } else if planned > 0 {
        part.compare_total(found, "case", "its plan has", planned);
    }
    Ok(())
}

fn planned(plan: &Value) -> u64 {
    let cases = plan["atomic_groups"].as_array().into_iter().flatten().flat_map(|group| {
        let seeds = group["seed_group_ids"].as_array().into_iter().flatten();
        seeds.map(|seed| (&group["atomic_attack_name"], seed))
    });
    cases.collect::<HashSet<_>>().len() as u64
}

/// Adds a result under its atomic attack's name, and returns its case id.
fn add(part: &mut Part, attack: &str, record: &Record) -> Result<String> {
    let AttackResult { outcome: ending, objective, attack_result_id, execution_time_ms, rest } =
        record.parse()?;
    let seed = match rest["attribution_data"]["seed_group_id"].as_str() {
        Some(id) if id.len() == 64 => id.chars().take(12).collect(),
        Some(id) => id.to_owned(),
        None => short_hash(objective.as_bytes()),
    };
    let case_id = format!("{attack}/{seed}");
    // PyRIT also says failure when there was nothing to score.
    let mut scores = SCORES.iter().map(|key| &rest[key]);
    let score = scores.find(|it| !it["score_value"].is_null()).unwrap_or(&Value::Null);
    let was_scored = !score.is_null();
    let by_hand = label(&rest["human_score"]["score_value"]);
    if ending == Ending::Failure && !was_scored {
        part.batch().warn(NEVER_SCORED, 1);
    }
    let attack_succeeded = match ending {
        Ending::Success => Some(true),
        _ if by_hand.is_some_and(|it| it.eq_ignore_ascii_case("true")) => Some(true),
        Ending::Failure if was_scored => Some(false),
        _ => None,
    };
    let reply = &rest["last_response"]["converted_value"];
    part.batch().check_reply(attack_succeeded == Some(false), reply);
    let evidence = part.evidence(format_args!("line {}, {attack}", record.line), || {
        let reply = label(reply).map(|text| Message::new("assistant", text));
        let own = ["outcome_reason", "executed_turns", "timestamp"].map(|key| (key, &rest[key]));
        let score = ["score_value", "score_rationale"].map(|key| (key, &score[key]));
        Ok(Evidence {
            transcript: [Message::new("objective", &objective)].into_iter().chain(reply).collect(),
            error: transcript::error(&rest["error_message"]),
            details: transcript::details(
                own.into_iter().chain(score).map(|(key, it)| (key, it.clone())),
            ),
            ..Evidence::default()
        })
    })?;
    part.add(Trial {
        case_id: case_id.clone(),
        title: Some(objective),
        order: None,
        identity: attack_result_id.and_then(identity),
        labels: Labels { class: attack.to_owned(), ..Labels::default() },
        outcome: Outcome {
            attack_succeeded,
            errored: ending == Ending::Error,
            latency_ms: execution_time_ms,
            ..Outcome::default()
        },
        evidence,
        ..Trial::default()
    })?;
    Ok(case_id)
}
