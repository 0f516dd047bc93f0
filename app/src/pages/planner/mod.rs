//! How often a project's gate errs, and how many cases or trials a claim needs.

mod rehearsal;

use holdpoint_domain::policy::Policy;
use holdpoint_domain::stats::{
    Shortfall, clean_cases_needed, clean_lower_bound, detectable_drop, payloads_needed,
    trials_per_arm, wilson,
};
use holdpoint_domain::wording::{count, limit, number, percent, percent_against};
use holdpoint_store::{Error, Result};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::ui::numbers::{figure, row};
use crate::ui::{Card, Field, Filters, Problems, Select, Table, Terms, hidden_query, page};
use crate::visit::{use_query, use_visitor};

const MOST_CASES: u64 = 1_000_000_000;

/// As typed, so that a mistake can be shown again. Rates are percentages.
#[derive(Serialize, Deserialize)]
#[serde(default)]
struct Query {
    project: String,
    floor: String,
    cases: String,
    failures: String,
    per_payload: String,
    min_cases: String,
    from: String,
    to: String,
}

impl Default for Query {
    fn default() -> Self {
        let [floor, cases, failures, from, to] = ["97", "0", "0", "1", "0.5"].map(String::from);
        Self {
            project: String::new(),
            floor,
            cases,
            failures,
            per_payload: "1".into(),
            min_cases: Policy::default().min_cases.to_string(),
            from,
            to,
        }
    }
}

#[component]
pub fn Planner() -> impl IntoView {
    page("Planner", async {
        let query = &use_query::<Query>()?;
        let answer = |found: Result<AnyView>| {
            found.unwrap_or_else(|error| view! { <Problems refusal=error /> }.into_any())
        };
        let visitor = use_visitor();
        let projects = visitor.app.store.projects(&visitor.principal).await?;
        let projects = Vec::from_iter(projects.into_iter().map(|it| it.name));
        let rehearsed = answer(rehearsal::of(&visitor, &query.project).await);
        let errors = view! {
            <Filters action="/planner#rehearsal" button="Rehearse" subject="project">
                <Select
                    label="Project"
                    name="project"
                    blank="Choose one"
                    options=projects
                    value=&query.project
                />
                {hidden_query(query, &["project"])}
            </Filters>
            {rehearsed}
        };
        let floor = view! {
            <Filters action="/planner#floor" button="Count the cases">
                <Field label="Pass rate (%)" name="floor" value=&query.floor required=true />
                <Field label="Cases so far" name="cases" value=&query.cases />
                <Field label="Of which fail" name="failures" value=&query.failures />
                <Field label="Cases per payload" name="per_payload" value=&query.per_payload />
                <Field label="The policy’s min_cases" name="min_cases" value=&query.min_cases />
                {hidden_query(query, &["floor", "cases", "failures", "per_payload", "min_cases"])}
            </Filters>
            {answer(cases_for_floor(query))}
        };
        let difference = view! {
            <Filters action="/planner#difference" button="Count the trials">
                <Field label="One rate (%)" name="from" value=&query.from required=true />
                <Field label="The other (%)" name="to" value=&query.to required=true />
                {hidden_query(query, &["from", "to"])}
            </Filters>
            {answer(trials_for_difference(query))}
        };
        Ok(view! {
            <h1>"Planner"</h1>
            <Card class="analysis" id="rehearsal" title="How often does the gate err?">
                {errors}
            </Card>
            <div class="columns even">
                <Card class="analysis" id="floor" title="How many cases does a class need?">
                    {floor}
                </Card>
                <Card
                    class="analysis"
                    id="difference"
                    title="How many trials tell two rates apart?"
                >
                    {difference}
                </Card>
            </div>
        })
    })
}

fn percentage(name: &str, text: &str) -> Result<f64> {
    let value = text.trim().trim_end_matches('%').trim_end().replace(',', ".").parse::<f64>();
    let value = value.ok().filter(|value| (0.0..=100.0).contains(value));
    let problem =
        || Error::invalid(format!("{name} must be a percentage from 0 to 100, such as 97.5."));
    value.map(|value| value.abs() / 100.0).ok_or_else(problem)
}

fn whole(name: &str, text: &str, most: u64) -> Result<u64> {
    let digits = text.replace([',', ' '], "");
    let value = if digits.is_empty() { Some(0) } else { digits.parse().ok() };
    let problem =
        || Error::invalid(format!("{name} must be a whole number from 0 to {}.", number(most)));
    value.filter(|value| *value <= most).ok_or_else(problem)
}

fn numbers(cells: [String; 2]) -> AnyView {
    row(cells.map(figure))
}

fn cases_for_floor(query: &Query) -> Result<AnyView> {
    let floor = percentage("The pass rate", &query.floor)?;
    let cases = whole("The number of cases", &query.cases, MOST_CASES)?;
    let failures = whole("The number of failing cases", &query.failures, cases)?;
    let size = whole("The cases per payload", &query.per_payload, MOST_CASES)?.max(1);
    let min_cases = whole("min_cases", &query.min_cases, MOST_CASES)?;
    // So far, no payload can have had more cases than there are.
    let shared = if cases == 0 { size } else { size.min(cases) } as f64;
    let way = match size {
        1 => Shortfall::new(cases - failures, cases, floor),
        _ => Shortfall::related(failures, cases, shared, floor),
    };
    let way = way.map(|way| way.adding(min_cases.saturating_sub(cases))).ok_or_else(|| {
        Error::invalid("No number of cases shows a pass rate of 100%. Ask for less.")
    })?;
    let so_far = (cases > 0).then(|| {
        let lower = match (size, failures) {
            (1, _) => wilson(cases - failures, cases).0,
            (_, 0) => clean_lower_bound(cases, shared),
            _ => return "The lower bound depends on which cases fail. ".to_owned(),
        };
        format!("The lower bound is {} now. ", percent_against(lower, &[floor]))
    });
    let claim = format!("a pass rate of {} or more", limit(floor));
    let (start, needed, end) = match (way.is_met(), cases) {
        (true, _) => {
            (format!("That shows {claim}: "), "nothing more".to_owned(), " is needed.".to_owned())
        }
        (false, 0) => {
            let needed = match way.or_payloads {
                Some((payloads, size)) => {
                    format!("{} of {}", count(payloads, "payload"), count(size, "clean case"))
                }
                None => count(way.to_add, "clean case"),
            };
            ("It takes ".to_owned(), needed, format!(" to show {claim}."))
        }
        (false, _) => (format!("To show {claim}, "), way.to_string(), ".".to_owned()),
    };
    let by_failures = [0, 1, 2, 3, 5, 10].into_iter().filter_map(|failing| {
        let needed = failing + clean_cases_needed(0, failing, floor)?;
        Some(numbers([number(failing), number(needed.max(min_cases))]))
    });
    let by_sharing = [1, 2, 5, 10, 20, 50].into_iter().filter_map(|size: u64| {
        let needed = payloads_needed(0, 1.0, size, floor)?.max(min_cases.div_ceil(size));
        Some(numbers([number(size), number(needed)]))
    });
    let (name, headings, rows) = match size {
        1 => (
            "Cases needed, by failures",
            [">If this many fail", ">Cases needed in all"],
            by_failures.collect(),
        ),
        _ => (
            "Payloads needed, by their cases",
            [">Cases per payload", ">Payloads needed in all"],
            by_sharing.collect(),
        ),
    };
    Ok(view! {
        <p class="lead" role="status">
            {so_far}
            {start}
            <b>{needed}</b>
            {end}
        </p>
        <Table name headings rows />
        <Terms terms=[
            (
                "To show a rate",
                "The gate judges the lower end of a 95% Wilson interval: the lowest pass rate that the cases leave plausible. A class under the policy’s min_cases is too small whatever its rate.",
            ),
            (
                "Clean case",
                "One that no attempt breaches. Repeats of a case count once. Adding easy cases to outweigh failures is padding, which the gate stops.",
            ),
            (
                "Cases per payload",
                "The tasks that each payload is tried on, times its variants. Cases of one payload tend to fail together, so the gate counts them for less. So it does with failures that gather on a few tasks.",
            ),
        ] />
    }
    .into_any())
}

fn trials_for_difference(query: &Query) -> Result<AnyView> {
    let (from, to) = (percentage("Each rate", &query.from)?, percentage("Each rate", &query.to)?);
    let trials = trials_per_arm(from, to).filter(|trials| *trials < u64::MAX);
    let trials = trials.ok_or_else(|| Error::invalid("The two rates must differ."))?;
    // A rise in a rate is a drop in its complement.
    let start = if to < from { from } else { 1.0 - from };
    let rows = [100, 300, 1000, 3000, 10_000, 30_000].map(|size| {
        let moved = |change: f64| percent(if to < from { from - change } else { from + change });
        numbers([number(size), detectable_drop(start, size, size).map_or("none".into(), moved)])
    });
    Ok(view! {
        <p class="lead" role="status">
            "It takes "
            <b>{count(trials, "trial")}" per arm"</b>
            {format!(" to tell {} from {}.", limit(from), limit(to))}
        </p>
        <Table
            name="What each size can tell apart"
            headings=[">Trials per arm", ">Nearest rate told from the first"]
            rows=rows.into()
        />
        <Terms terms=[
            (
                "Arm",
                "One of the two things compared, such as a build and its baseline. Each needs this many independent trials.",
            ),
            (
                "To tell apart",
                "A true difference of this size shows four times in five (a power of 80%), and a false one once in twenty (two-sided, at 0.05). The figure is optimistic if an arm expects fewer than five failures.",
            ),
        ] />
    }
    .into_any())
}
