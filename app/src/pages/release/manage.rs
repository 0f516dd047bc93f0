//! What can be done to a release besides deciding it.

use axum::response::{IntoResponse, Redirect};
use holdpoint_domain::workflow::Role;
use holdpoint_store::releases::Baseline;
use holdpoint_store::{Error, Result};
use leptos::prelude::*;
use serde::Deserialize;

use super::scorecard::{self, Refused};
use crate::ui::Page;
use crate::ui::forms::{checkbox, input, select};
use crate::web::{Problems, ReleaseScope, Typed};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Form {
    action: String,
    reason: String,
    period: String,
    pinned: bool,
    add: String,
    remove: Option<String>,
    class: String,
    judgment: String,
    ticket: String,
}

#[derive(Default)]
pub struct Attempt {
    form: Form,
    pub problems: Problems,
}

/// What an owner's forms need to know.
#[derive(Default)]
pub struct Options {
    deciders: Vec<String>,
    baseline: Option<Baseline>,
}

impl Options {
    pub async fn load(scope: &ReleaseScope) -> Result<Self> {
        let (store, access) = (&scope.store, &scope.project.access);
        if !access.has(Role::Owner) {
            return Ok(Self::default());
        }
        let baseline = store.baseline(access, Some(&scope.release.branch)).await?;
        Ok(Self { deciders: store.deciders(access).await?, baseline })
    }
}

pub async fn act(scope: ReleaseScope, Typed(form): Typed<Form>) -> Page {
    let Err(error) = apply(&scope, &form).await else {
        return Ok(Redirect::to(&scope.url).into_response());
    };
    let management = Attempt { form, problems: Problems::from_error(error)? };
    scorecard::page(&scope, 0, &Refused { management, ..Refused::default() }).await
}

async fn apply(scope: &ReleaseScope, form: &Form) -> Result<()> {
    let (store, access, number) = (&scope.store, &scope.project.access, scope.release.number);
    match form.action.as_str() {
        "judge" => store.judge(access, number, &form.class, &form.judgment, &form.ticket).await,
        "reassign" => store.reassign(access, number, &form.add, form.remove.as_deref()).await,
        "renew" => {
            let period =
                Some(form.period.trim()).filter(|it| !it.is_empty()).map(humantime::parse_duration);
            let period = period
                .transpose()
                .map_err(|_| Error::invalid("Write the period like 24h or 2d."))?;
            store.renew(access, number, &form.reason, period).await
        }
        "adopt" => store.adopt(access, number, &form.reason, form.pinned).await,
        "unpin" => store.unpin(access, number).await,
        "revoke" => store.revoke(access, number, &form.reason).await,
        _ => Err(Error::invalid("There is no such action.")),
    }
}

pub fn forms(scope: &ReleaseScope, options: &Options, attempt: &Attempt) -> AnyView {
    let (release, access, typed) = (&scope.release, &scope.project.access, &attempt.form);
    let baseline = options.baseline.as_ref().filter(|it| it.number == release.number);
    let mut forms = Vec::new();
    let mut add = |action: &'static str,
                   title: &'static str,
                   effect: &'static str,
                   fields: AnyView| {
        forms.push(view! {
            <details class="line" open=typed.action == action>
                <summary>{title}</summary>
                <form method="post" action=format!("{}/manage", scope.url)>
                    <p class="muted">{effect}</p>
                    <div class="row">{fields}<button name="action" value=action>{crate::ui::text::capitalised(action)}</button></div>
                </form>
            </details>
        });
    };
    let reason = |action| {
        input("Reason", "reason", if typed.action == action { &typed.reason } else { "" })
            .required()
            .view()
    };

    if access.has(Role::Approver) && release.underpowered_classes().next().is_some() {
        let fields = view! {
            {select("Class", "class", None, release.underpowered_classes(), Some(&typed.class))}
            {input("Judgment", "judgment", &typed.judgment).required().view()}
            {input("Remediation ticket", "ticket", &typed.ticket).hint("SEC-123 or a link").required().view()}
        };
        add(
            "judge",
            "Record a judgment on an underpowered class",
            "Later scorecards show the ticket. It changes no verdict.",
            fields.into_any(),
        );
    }
    if access.has(Role::Owner) {
        if let Ok(hold) = release.open_hold() {
            let others = options.deciders.iter().filter(|name| hold.approver(name).is_err());
            let movable = hold
                .approvers
                .iter()
                .filter(|it| !it.is_authority && !it.has_decided)
                .map(|it| &it.name);
            let fields = view! {
                {select("Add", "add", Some("choose one"), others, Some(&typed.add))}
                {select("In place of", "remove", Some("nobody"), movable, typed.remove.as_deref())}
            };
            add(
                "reassign",
                "Add or replace an approver",
                "They must first be an approver or owner on the project's Members page.",
                fields.into_any(),
            );
        }
        if release.renewable_hold().is_some() {
            let fields = view! { {reason("renew")}{input("Period", "period", &typed.period).hint("as the policy says").view()} };
            add(
                "renew",
                "Renew the hold",
                "Once only, from now, for at most the policy's period.",
                fields.into_any(),
            );
        }
        if baseline.is_some_and(|it| it.is_pinned) {
            add(
                "unpin",
                "Unpin this baseline",
                "The baseline will follow accepted releases again.",
                ().into_any(),
            );
        } else {
            let fields = view! { {reason("adopt")}{checkbox("Pin it until I unpin it", "pinned", "true", typed.pinned)} };
            let effect = "New builds of its branch are compared with it until a later release is accepted. That gives it no permission to ship.";
            let title = if baseline.is_some() {
                "This is the baseline: pin it"
            } else {
                "Adopt as the baseline"
            };
            add("adopt", title, effect, fields.into_any());
        }
        if release.status.is_accepted() {
            add(
                "revoke",
                "Revoke this build",
                "It may no longer ship, and stops being a baseline. This cannot be undone.",
                reason("revoke"),
            );
        }
    }
    (!forms.is_empty())
        .then(|| view! { <section class="card manage"><h2>"Other actions"</h2>{forms}</section> })
        .into_any()
}
