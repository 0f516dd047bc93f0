//! The start: the way out of a project's first, stopped release.

use holdpoint_domain::ledger::{Role, start_command};
use holdpoint_domain::wording::visible;
use holdpoint_store::releases::Proposal;
use leptos::prelude::*;

use crate::Refusal;
use crate::ui::{Card, CodeBlock, Field, Form, Hidden, link, page, text};
use crate::visit::{Address, Done, ReleaseScope, use_release};

/// For the status of a release that a project could start from.
pub fn offer(scope: &ReleaseScope) -> AnyView {
    let access = &scope.project.access;
    let how = (!access.has(Role::Owner)).then(
        || view! { <CodeBlock text=start_command(access.project(), &scope.release.build) /> },
    );
    view! {
        <p class="muted">
            "Most first runs are stopped. An owner can start from this one: it may then ship, and \
             later builds need only be no worse."
        </p>
        {how}
    }
    .into_any()
}

#[server(prefix = "/projects/{project}/releases/{number}", endpoint = "start")]
pub async fn sign_start(
    #[server(default)] reason: String,
    based_on: Option<i32>,
) -> Result<Done, Refusal> {
    let scope = &*use_release();
    scope.store.start(&scope.project.access, &scope.release, &reason, based_on).await?;
    Ok(Done::saying("The policy is signed, and this build is the baseline.", &scope.url))
}

#[component]
pub fn StartPage() -> impl IntoView {
    page("Start", async {
        let scope = &*use_release();
        if let Some(start) = &scope.release.start {
            return Ok(view! {
                <Card title="The gate has started">
                    <p>
                        {format!("{} started it from this build. ", start.by)}
                        {link(&scope.url, "See the release")}
                    </p>
                </Card>
            }
            .into_any());
        }
        let proposal = scope.store.propose_start(&scope.project.access, &scope.release, None);
        let Proposal { policy, based_on } = proposal.await?;
        let effect = format!(
            "Signing saves this as policy version {}, with your reason as the ratchet’s. {} then \
             becomes the baseline and may ship on your name, with the failures that it has. \
             A project can do this only once.",
            based_on + 1,
            text::build(&scope.release.build),
        );
        Ok(view! {
            <Card title="Start from this build">
                <p>{effect}</p>
                <CodeBlock text=visible(&policy) />
                <Form action=SignStart::address()>
                    <Hidden name="based_on" value=based_on.to_string() />
                    <Field
                        label="Reason"
                        name="reason"
                        hint="In production since May"
                        required=true
                    />
                    <p class="actions">
                        <button class="primary">"Sign and start"</button>
                        {link(&scope.url, "Cancel")}
                    </p>
                </Form>
            </Card>
        }
        .into_any())
    })
}
