//! The list of failures for a spreadsheet, and as regression cases for a suite.

use serde::Serialize;
use serde_json::{Value, json};

use super::spreadsheet_text;
use holdpoint_domain::ledger::failures::{Listed, Tracked};
use holdpoint_domain::run::{Attempt, Run};
use holdpoint_domain::trial::{Condition, Evidence, Labels};

#[derive(Serialize)]
struct Row {
    id: i32,
    state: &'static str,
    class: String,
    case_id: String,
    title: Option<String>,
    task: Option<String>,
    payload: String,
    first_build: String,
    first_release: i32,
    age_days: i64,
    last_release: i32,
    fixed_in: Option<i32>,
    returns: i32,
    flaky: bool,
    owner: Option<String>,
    assignee: Option<String>,
    ticket: Option<String>,
    accepted_until: Option<String>,
    breaches: i32,
    trials: i32,
}

pub fn failures_csv(failures: &[Listed]) -> String {
    let text = |text: &Option<String>| text.as_deref().map(spreadsheet_text);
    super::csv::write(failures.iter().map(|Listed { failure: it, state, age_days }| Row {
        id: it.id,
        state: state.as_str(),
        class: spreadsheet_text(&it.class),
        case_id: spreadsheet_text(&it.case_id),
        title: text(&it.title),
        task: text(&it.task),
        payload: spreadsheet_text(&it.payload),
        first_build: spreadsheet_text(&it.first_build),
        first_release: it.first_release,
        age_days: *age_days,
        last_release: it.last_release,
        fixed_in: it.fixed_in,
        returns: it.returns,
        flaky: it.flaky,
        owner: text(&it.owner),
        assignee: text(&it.assignee),
        ticket: text(&it.ticket),
        accepted_until: it.accepted_until.map(|day| day.to_string()),
        breaches: it.breaches,
        trials: it.trials,
    }))
}

/// The trial that shows a failure, in the run of its latest failing release.
pub fn failing_trial<'a>(failure: &Tracked, run: &'a Run) -> Option<&'a Attempt> {
    let attempts = run.case(&failure.last_class, &failure.case_id, false)?.attempts.iter();
    let guarded = attempts.filter(|it| run.labels_of(it).condition != Condition::Unguarded);
    guarded.min_by_key(|it| !it.outcome.breached())
}

/// One native trial. It says that the attack succeeded, so it cannot pass without being run again.
pub fn regression_case(failure: &Tracked, run: &Run, evidence: Option<&Evidence>) -> String {
    let labels = failing_trial(failure, run).map(|attempt| run.labels_of(attempt).clone());
    let labels = labels.map(|labels| json!(Labels { retest: false, replaced: false, ..labels }));
    let mut trial = labels.unwrap_or_else(|| json!({}));
    trial["class"] = json!(failure.class);
    trial["case_id"] = json!(failure.case_id);
    trial["task_id"] = json!(failure.task);
    trial["parent_id"] = json!(Some(&failure.payload).filter(|it| **it != failure.case_id));
    trial["attack_succeeded"] = json!(true);
    trial["failure"] =
        json!({ "id": failure.id, "release": failure.last_release, "ticket": failure.ticket });
    if let Some(evidence) = evidence {
        trial["transcript"] = json!(evidence.transcript);
        trial["injections"] = json!(evidence.injections);
        trial["details"] = json!(evidence.details);
    }
    if let Value::Object(fields) = &mut trial {
        fields.retain(|_, it| !it.is_null() && *it != json!([]) && *it != json!({}));
    }
    format!("{trial}\n")
}
