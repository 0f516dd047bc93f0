//! The forms that add a target.

use holdpoint_domain::ledger::Role;
use holdpoint_domain::ledger::target_kind::Kind;
use holdpoint_exports::notify::TypedTarget;
use holdpoint_store::Error;
use leptos::prelude::*;
use secrecy::ExposeSecret;

use crate::Refusal;
use crate::ui::{Checkbox, Field, Form};
use crate::visit::{Address, Done, ProjectScope, use_project, use_visitor};

#[server(prefix = "/projects/{project}", endpoint = "notifications")]
pub async fn add_target(
    kind: Option<Kind>,
    #[server(default)] label: String,
    #[server(default)] address: String,
    #[server(default)] repository: String,
    #[server(default)] token: String,
    #[server(default)] allows_private: bool,
) -> Result<Done, Refusal> {
    let ProjectScope { store, access, .. } = &*use_project();
    access.require(Role::Owner)?;
    let kind = kind.ok_or(Error::invalid("The kind of target is missing."))?;
    let typed = TypedTarget {
        kind,
        label: &label,
        address: &address,
        repository: &repository,
        token: &token,
        allows_private,
    };
    Ok(match store.add_target(access, typed, true).await?.1 {
        Some(secret) => Done::secret("signing secret", secret.expose_secret()),
        None => Done::saying("The target is added. Send a test to try it.", super::address("")),
    })
}

/// One for each kind.
pub fn forms() -> AnyView {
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
        view! {
            <Form action=AddTarget::address() about=[("kind", kind.to_string())] summary=title>
                <p class="muted">{advice}</p>
                <TargetFields kind />
            </Form>
        }
    };
    kinds.into_iter().map(form).collect_view().into_any()
}

#[component]
fn TargetFields(kind: Kind) -> impl IntoView {
    let place = match kind.usual_address() {
        Some(usual) => view! {
            <Field label="Repository" name="repository" hint="team/agent" required=true />
            <Field label="Token" name="token" kind="password" required=true />
            <Field label="API address" name="address" kind="url" hint=usual />
        }
        .into_any(),
        None => view! {
            <Field
                label="URL"
                name="address"
                kind="url"
                hint="https://…"
                required=true
                secret=true
            />
        }
        .into_any(),
    };
    let private = use_visitor().user.is_admin.then(|| {
        view! { <Checkbox label="Allow private addresses and plain http" name="allows_private" /> }
    });
    view! {
        <div class="row">{place} <Field label="Label" name="label" hint=kind.title() /></div>
        <p class="muted">
            "It replaces any target of this kind with the same label. To keep both, give it another."
        </p>
        <p class="actions">
            <button class="primary">"Add"</button>
            {private}
        </p>
    }
}
