//! The forms that add a target.

use holdpoint_domain::notify::{Kind, TypedTarget};
use holdpoint_domain::workflow::Role;
use holdpoint_store::Error;
use leptos::prelude::*;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::{Extras, address, back, page};
use crate::ui::Page;
use crate::ui::forms::{checkbox, hidden, input};
use crate::ui::widgets::code_block;
use crate::web::{Problems, ProjectScope, Typed};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TargetForm {
    kind: Option<Kind>,
    label: String,
    address: SecretString,
    repository: String,
    token: SecretString,
    allows_private: bool,
}

pub async fn add(scope: ProjectScope, Typed(form): Typed<TargetForm>) -> Page {
    scope.access.require(Role::Owner)?;
    let typed = TypedTarget {
        kind: form.kind.ok_or(Error::invalid("The kind of target is missing."))?,
        label: &form.label,
        address: form.address.expose_secret(),
        repository: &form.repository,
        token: form.token.expose_secret(),
        allows_private: form.allows_private,
    };
    let extras = match scope.store.add_target(&scope.access, typed).await {
        Ok(None) => return back(&scope, ""),
        Ok(secret) => Extras { secret, ..Extras::default() },
        Err(error) => Extras {
            problems: Problems::from_error(error)?,
            typed: Some(form),
            ..Extras::default()
        },
    };
    page(&scope, extras).await
}

pub fn new_secret(secret: &SecretString) -> AnyView {
    view! {
        <section class="card status pass" role="status">
            <h2>"Copy the signing secret now: it is not shown again"</h2>
            {code_block(secret.expose_secret())}
        </section>
    }
    .into_any()
}

/// One for each kind. That of a refused target is open, with what was typed but for its secrets.
pub fn forms(scope: &ProjectScope, refused: Option<&TargetForm>) -> AnyView {
    let kinds = [
        (
            Kind::Slack,
            "Add a Slack channel",
            "Announces holds, their outcomes and blocks. Paste the URL of the channel's incoming webhook.",
        ),
        (
            Kind::Webhook,
            "Add a webhook",
            "Posts the same events as JSON, signed by the Standard Webhooks scheme. The secret is made for you.",
        ),
        (
            Kind::Github,
            "Add a GitHub repository",
            "Keeps a commit status and one pull-request comment up to date. The token needs write access to commit statuses and pull requests.",
        ),
        (
            Kind::Gitlab,
            "Add a GitLab project",
            "Keeps a commit status and one merge-request comment up to date. The token needs the api scope, and a role that may run the branch's pipelines.",
        ),
    ];
    let form = |(kind, title, advice): (Kind, &'static str, &'static str)| {
        let typed = refused.filter(|typed| typed.kind == Some(kind));
        view! {
            <details class="line" open=typed.is_some()>
                <summary>{title}</summary>
                <p class="muted">{advice}</p>
                <form method="post" action=address(scope, "")>
                    {fields(scope, kind, typed.unwrap_or(&TargetForm::default()))}
                </form>
            </details>
        }
        .into_any()
    };
    kinds.into_iter().map(form).collect_view().into_any()
}

fn fields(scope: &ProjectScope, kind: Kind, typed: &TargetForm) -> AnyView {
    let place = match kind.usual_address() {
        Some(usual) => view! {
            {input("Repository", "repository", &typed.repository).hint("team/agent").required().view()}
            {input("Token", "token", "").kind("password").required().view()}
            {input("API address", "address", typed.address.expose_secret()).kind("url").hint(usual).view()}
        }
        .into_any(),
        None => input("URL", "address", "").kind("url").hint("https://…").required().view(),
    };
    let private = scope.visitor.user.is_admin.then(|| {
        checkbox(
            "Allow private addresses and plain http",
            "allows_private",
            "true",
            typed.allows_private,
        )
    });
    view! {
        {hidden("kind", kind.as_str())}
        <div class="row">{place} {input("Label", "label", &typed.label).hint(kind.title()).view()}</div>
        <p class="actions"><button class="primary">"Add"</button>{private}</p>
    }
    .into_any()
}
