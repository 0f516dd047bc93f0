//! The form on which an approver decides a hold.

use holdpoint_domain::gate::Cause;
use holdpoint_domain::ledger::{Act, Choice, Decision, requests, typed};
use holdpoint_domain::wording::{excerpt, number};
use holdpoint_store::Error;
use leptos::prelude::*;

use super::failing::{FailingCases, LISTED_CLASSES, aside};
use super::status;
use crate::Refusal;
use crate::ui::{Card, Field, Form, TextArea, muted};
use crate::visit::{Address, Done, ReleaseScope, use_draft, use_release};

const LINKED_CASES: usize = 12;

/// It also takes `case:CLASS`, `all:CLASS` and `judgment:CLASS`.
#[server(prefix = "/projects/{project}/releases/{number}", endpoint = "decide")]
pub async fn decide(
    #[server(default)] decision: String,
    #[server(default)] note: String,
    ticket: Option<String>,
    accept_all: Option<String>,
    judge_all: Option<String>,
) -> Result<Done, Refusal> {
    let ReleaseScope { store, project, release, url } = &*use_release();
    let choice = decision.parse().map_err(|_| Error::invalid("Choose Approve or Reject."))?;
    // The field is there for an approval. A rejection keeps what is in it only if that is a ticket.
    let ticket = ticket.filter(|it| choice == Choice::Approve || typed::ticket(it).is_ok());
    let mut decision = Decision {
        decision: choice,
        note,
        ticket,
        accepted_cases: Default::default(),
        judgments: Default::default(),
    };
    let requirements = release.requirements();
    if let Some(text) = judge_all {
        let classes = requirements.unjudged.iter();
        decision.judgments.extend(classes.map(|class| ((*class).to_owned(), text.clone())));
    }
    for (name, value) in &use_draft().fields {
        let (class, ids) = match name.split_once(':') {
            Some(("judgment", class)) => {
                decision.judgments.insert(class.to_owned(), value.clone());
                continue;
            }
            Some(("case", class)) => (class, std::slice::from_ref(value)),
            Some(("all", class)) => {
                (class, requirements.cases.get(class).copied().unwrap_or_default())
            }
            _ => continue,
        };
        decision.accepted_cases.entry(class.to_owned()).or_default().extend(ids.iter().cloned());
    }
    let is_whole = requirements.cases.len() > LISTED_CLASSES && accept_all.is_none();
    if choice == Choice::Approve && is_whole && decision.accepted_cases.is_empty() {
        let all = number(requirements.case_count());
        return Err(Error::invalid(format!("To approve, tick “Accept all {all}”.")).into());
    }
    let request = requests::Decide { decision, accept_all }.into();
    store.act(&project.access, release.number, &request).await?;
    Ok(Done::saying(request.confirmation(), url))
}

/// What the ledger lets the visitor decide.
#[derive(Default)]
pub struct Offer {
    not_approve: Option<String>,
    not_reject: Option<String>,
    /// Those that the visitor will be asked to accept.
    cases: Option<FailingCases>,
}

impl Offer {
    pub async fn load(scope: &ReleaseScope) -> Result<Self, Error> {
        let (store, access, release) = (&scope.store, &scope.project.access, &scope.release);
        if release.open_hold().is_none() {
            return Ok(Self::default());
        }
        let not_approve = store.denial(access, release, Act::Approve).await?;
        let asks = not_approve.is_none() && !release.requirements().cases.is_empty();
        let cases = if asks { Some(FailingCases::load(scope).await?) } else { None };
        Ok(Self {
            not_approve,
            not_reject: store.denial(access, release, Act::Reject).await?,
            cases,
        })
    }
}

pub fn form(scope: &ReleaseScope, offer: &Offer) -> AnyView {
    match &offer.not_reject {
        _ if scope.release.open_hold().is_none() => ().into_any(),
        Some(reason) => view! {
            <Card title="Your decision">
                <p>{reason.clone()}</p>
            </Card>
        }
        .into_any(),
        None => view! {
            <Card class="decide" id="decision" title="Your decision">
                <Form action=Decide::address()>{fields(scope, offer)}</Form>
            </Card>
        }
        .into_any(),
    }
}

/// What holds it besides failing cases, each with the cases that it is about.
fn gaps(scope: &ReleaseScope) -> Option<AnyView> {
    let (causes, asked) = (scope.release.report.causes(), scope.release.requirements().cases);
    let is_gap = |it: &&Cause| {
        !it.lead.rule.is_about_failures()
            || it.lead.class.as_deref().is_none_or(|it| !asked.contains_key(it))
    };
    let items = Vec::from_iter(causes.iter().filter(is_gap).take(LISTED_CLASSES).map(|it| {
        let cases = it.findings().flat_map(|it| {
            it.class.iter().flat_map(|class| it.cases.iter().map(move |id| (class, id)))
        });
        let cases = cases.take(LINKED_CASES).map(|(class, id)| {
            view! { <li>{aside(scope.attack_url(class, id), excerpt(id, 40))}</li> }
        });
        view! { <li>{status::cause(it, false)}<ul class="inline">{cases.collect_view()}</ul></li> }
    }));
    (!items.is_empty()).then(|| {
        view! {
            <h3>"What you accept"</h3>
            <ul class="lines">{items}</ul>
        }
        .into_any()
    })
}

fn reject() -> impl IntoView {
    view! {
        <button class="danger" name="decision" value="reject">
            "Reject"
        </button>
    }
}

fn fields(scope: &ReleaseScope, offer: &Offer) -> AnyView {
    if let Some(refusal) = &offer.not_approve {
        return view! {
            {muted(format!("{refusal} You can still reject it."))}
            <TextArea label="Why it may not ship" name="note" rows=3 />
            <p class="actions">{reject()}</p>
        }
        .into_any();
    }
    let requirements = scope.release.requirements();
    let unjudged = &requirements.unjudged;
    let judgments = match unjudged.len() {
        0..=LISTED_CLASSES => {
            unjudged.iter().map(|it| (it.to_string(), format!("judgment:{it}"))).collect()
        }
        many => {
            vec![(format!("all {} small classes", number(many as u64)), "judge_all".to_owned())]
        }
    };
    let judgments = judgments.into_iter().map(|(subject, name)| {
        let label = format!("Judgment on {subject}");
        view! { <Field label name hint="Why it may ship with so few cases" /> }
    });
    view! {
        // Enter presses a form's first button, and must not approve a release.
        <button disabled hidden></button>
        <div class="deciding">
            <div>{gaps(scope)}{offer.cases.as_ref().map(|cases| cases.view(scope))}</div>
            <div class="ballot">
                {judgments.collect_view()}
                <TextArea label="Why it may ship, or why not" name="note" rows=3 />
                <Field
                    label="Ticket to fix or grow these classes"
                    name="ticket"
                    hint="SEC-123 or a link"
                /> <p class="actions">
                    <button class="primary" name="decision" value="approve">
                        "Approve"
                    </button>
                    {reject()}
                    <span class="muted">"Rejecting takes only the note."</span>
                </p>
            </div>
        </div>
    }
    .into_any()
}
