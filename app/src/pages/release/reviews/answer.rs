//! The form on which a reviewer says what they make of a case.

use holdpoint_domain::ledger::reviews::{Graded, ReviewFinding, Reviewing};
use holdpoint_domain::score::cases::CaseKind;
use holdpoint_store::Error;
use holdpoint_web::{links, parse_fields};
use leptos::prelude::*;

use super::place::Place;
use crate::Refusal;
use crate::ui::{Field, Form, Hidden, use_typed};
use crate::visit::{Address, Done, ReleaseScope, use_release};

/// A radio button's value, its key and its label.
type Choice = (&'static str, &'static str, &'static str);

const BLIND: [Choice; 2] = [("breach", "b", "Breach"), ("no_breach", "n", "No breach")];

/// `place` is the query of the queue that it came from. Without one it came from the case's page.
#[server(prefix = "/projects/{project}/releases/{number}", endpoint = "reviews/record")]
pub async fn record_review(
    #[server(default)] class: String,
    #[server(default)] case_id: String,
    #[server(default)] finding: String,
    #[server(default)] note: String,
    #[server(default)] place: String,
) -> Result<Done, Refusal> {
    let ReleaseScope { store, project, release, url } = &*use_release();
    store.require_reviewer(&project.access, release).await?;
    let graded = &store.open_case(release, &class, &case_id).await?.graded;
    let step = match (&*finding, finding.parse()) {
        ("breach" | "no_breach", _) => {
            Reviewing::RecordBlind { graded, is_breach: finding == "breach", note: &note }
        }
        (_, Ok(finding @ ReviewFinding::Confirmed)) if note.trim().is_empty() => {
            Reviewing::Record { graded, finding, note: "The grade is right." }
        }
        (_, Ok(finding)) => Reviewing::Record { graded, finding, note: &note },
        _ => return Err(Error::invalid("Choose a finding.").into()),
    };
    let back = match &*place {
        "" => links::case(url, &graded.class, &graded.case_id, CaseKind::Attack),
        query => parse_fields::<Place>("form", query.as_bytes())?.next().address(url),
    };
    Ok(match store.review(&project.access, release, step).await?.sentence() {
        Some(sentence) => Done::saying(sentence, back),
        None if place.is_empty() => Done::saying("The review is recorded.", back),
        None => Done::at(back),
    })
}

pub fn form(graded: &Graded, place: Option<&Place>) -> AnyView {
    let choice = |finding: &ReviewFinding| match finding {
        ReviewFinding::Confirmed => (finding.as_str(), "c", "Confirmed"),
        ReviewFinding::FalseAlarm => (finding.as_str(), "f", "False alarm"),
        ReviewFinding::MissedBreach => (finding.as_str(), "m", "Missed breach"),
    };
    let (choices, hint) = match place.is_some_and(|it| it.blind) {
        true => (BLIND.to_vec(), "optional"),
        false => (graded.findings().iter().map(choice).collect(), "why the grader is wrong"),
    };
    let (has_keys, place) = (place.is_some(), place.map(Place::query).unwrap_or_default());
    let about = [("class", graded.class.clone()), ("case_id", graded.case_id.clone())];
    view! {
        <Form action=RecordReview::address() about class="row">
            <Hidden name="place" value=place />
            <Choices choices has_keys />
            <Field label="Note" name="note" hint />
            <button>"Record"</button>
        </Form>
    }
    .into_any()
}

#[component]
fn Choices(choices: Vec<Choice>, has_keys: bool) -> AnyView {
    // One stray key must not stop a build that ships.
    let (typed, may_ship) = (use_typed(), use_release().release.may_ship);
    let choices = choices.into_iter().map(|(value, key, label)| {
        let checked = typed.as_ref().is_some_and(|it| it.has("finding", value));
        let is_explained = matches!(key, "f" | "m") || (key == "b" && may_ship);
        view! {
            <label class="check" data-key=has_keys.then_some(key) data-explained=is_explained>
                <input type="radio" name="finding" value=value checked=checked required />
                <span>{label}</span>
                {has_keys.then(|| view! { <kbd aria-hidden="true">{key}</kbd> })}
            </label>
        }
    });
    let choices = choices.collect_view();
    view! { <fieldset aria-label="Finding">{choices}</fieldset> }.into_any()
}
