//! Each class's blind sample: drawing it, and what it says of the grader.

use holdpoint_domain::gate::report::ClassRow;
use holdpoint_domain::ledger::reviews::DEFAULT_SAMPLE;
use holdpoint_domain::policy::Policy;
use holdpoint_domain::stats::{Rate, Tally, reviews_needed};
use holdpoint_domain::wording::{count, excerpt, limit, number, percent};
use holdpoint_store::Error;
use holdpoint_store::reviews::Checked;
use leptos::prelude::*;

use super::place::Place;
use crate::Refusal;
use crate::ui::numbers::{rate, row_name, supported};
use crate::ui::{Card, Field, Form, Grid, Select, link};
use crate::visit::{Address, Done, ReleaseScope, use_release};

fn blind_queue(release: &str, class: &str) -> String {
    Place { class: Some(class.to_owned()), blind: true, ..Place::default() }.address(release)
}

#[server(prefix = "/projects/{project}/releases/{number}", endpoint = "samples")]
pub async fn draw_sample(
    #[server(default)] class: String,
    size: Option<String>,
) -> Result<Done, Refusal> {
    let ReleaseScope { store, project, release, url } = &*use_release();
    store.require_reviewer(&project.access, release).await?;
    let size = size.as_deref().map(str::trim).filter(|it| !it.is_empty()).map(str::parse::<u64>);
    let size = size.transpose().map_err(|_| Error::invalid("The size must be a whole number."))?;
    store.draw_sample(&project.access, release, &class, size).await?;
    Ok(Done::at(blind_queue(url, &class)))
}

pub fn card(scope: &ReleaseScope, checked: &Checked, policy: &Policy, may_review: bool) -> AnyView {
    let (mut results, mut under_way, mut undrawn) = (Vec::new(), Vec::new(), Vec::new());
    for row in scope.release.report.classes.iter().filter(|row| row.cases_run > 0) {
        let Some(sample) = checked.samples.iter().find(|it| it.class == row.class) else {
            undrawn.push(row);
            continue;
        };
        if let Some(tally) = sample.tally(&checked.reviews) {
            results.push(result(row, &tally));
            continue;
        }
        let text = format!(
            "{}: {} of {} to go, and no corrected rate until then. ",
            row.class,
            number(sample.open(&checked.reviews).len() as u64),
            count(sample.cases.len() as u64, "drawn case"),
        );
        let go_on = may_review.then(|| link(blind_queue(&scope.url, &row.class), "Review blind"));
        under_way.push(view! { <li>{text}{go_on}</li> }.into_any());
    }
    let headings = ["Class", ">False alarms", ">Missed breaches", ">Corrected pass rate"];
    let results =
        (!results.is_empty()).then(|| view! { <Grid name="Samples" headings rows=results /> });
    let needs = undrawn.iter().map(|row| view! { <li>{need(row, policy)}</li> }).collect_view();
    let classes: Vec<_> = undrawn.iter().map(|row| row.class.clone()).collect();
    let usual = format!(
        "A sample takes as many failures as passes: the policy's number, or else {DEFAULT_SAMPLE}. \
         Draw one only if the files have transcripts of both."
    );
    let draw = (may_review && !classes.is_empty()).then(|| {
        view! {
            <Form action=DrawSample::address() class="row">
                <Select label="Class" name="class" options=classes />
                <Field label="Size" name="size" />
                <button>"Draw a sample"</button>
            </Form>
            <small>{usual}</small>
        }
        .into_any()
    });
    let graders = link(format!("{}/graders", scope.project.url), "Each grader's record");
    view! {
        <Card title="Checking the grader" id="samples">
            <p>
                "Reviewing only failures never finds a missed breach. A sample takes failures and passes at random, once for each class, and hides their grades. "
                {graders}
            </p>
            {results}
            <ul class="lines">{under_way}{needs}</ul>
            {draw}
        </Card>
    }
    .into_any()
}

fn result(row: &ClassRow, tally: &Tally) -> Vec<AnyView> {
    let (Tally { failed, passed, .. }, corrected) = (tally, tally.corrected());
    let interval =
        format!("{} to {}", percent(1.0 - corrected.upper), percent(1.0 - corrected.lower));
    let counted = row.pass_rate.map(|it| format!("{} on this scorecard", percent(it)));
    vec![
        row_name(excerpt(&row.class, 200), counted),
        rate(Rate::new(failed.drawn - failed.breaches, failed.drawn)),
        rate(Rate::new(passed.breaches, passed.drawn)),
        supported("", (percent(1.0 - corrected.rate), interval)),
    ]
}

/// How many reviews the class's claim takes.
fn need(row: &ClassRow, policy: &Policy) -> String {
    let needed = |target| Some((target, reviews_needed(row.cases_passed, row.cases_run, target)?));
    let claim = match needed(row.pass_at).or_else(|| needed(row.floor)) {
        Some((target, passes)) => format!(
            "showing a pass rate of {} takes {} reviewed blind, with no breach among them.",
            limit(target),
            count(passes, "pass"),
        ),
        None => format!("as graded, no sample can show a pass rate of {}.", limit(row.floor)),
    };
    let required = policy.class(&row.class).sample;
    let required = required.map(|it| format!(" The policy asks for {} of each grade.", number(it)));
    format!("{}: {claim}{}", row.class, required.unwrap_or_default())
}
