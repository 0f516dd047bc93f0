//! The repositories whose CI jobs need no token, and the key that deploys check against.

use holdpoint_domain::ledger::Forge;
use holdpoint_store::Error;
use holdpoint_store::people::{NewTrust, Trust};
use leptos::prelude::*;

use crate::Refusal;
use crate::ui::{Card, CodeBlock, Confirm, Field, Form, Select, Table, text};
use crate::visit::{Address, Done, ProjectScope, use_project};

#[server(prefix = "/projects/{project}", endpoint = "trusts")]
pub async fn add_trust(
    forge: Forge,
    #[server(default)] id: String,
    label: Option<String>,
    issuer: Option<String>,
) -> Result<Done, Refusal> {
    let ProjectScope { store, access, url, .. } = &*use_project();
    access.require_settings()?;
    let repository_id =
        id.trim().parse().map_err(|_| Error::invalid("The repository id must be a number."))?;
    store.add_trust(access, NewTrust { forge, repository_id, label, issuer }).await?;
    Ok(Done::saying("That repository's jobs can now submit.", format!("{url}/tokens")))
}

#[server(prefix = "/projects/{project}", endpoint = "trusts/remove")]
pub async fn remove_trust(#[server(default)] id: i64) -> Result<Done, Refusal> {
    let ProjectScope { store, access, url, .. } = &*use_project();
    access.require_settings()?;
    store.revoke_token(access, id).await?;
    Ok(Done::saying("That repository is no longer trusted.", format!("{url}/tokens")))
}

#[component]
pub fn Trusts(trusts: Vec<Trust>) -> AnyView {
    let table = (!trusts.is_empty()).then(|| {
        let rows = trusts.iter().map(row).collect();
        view! {
            <Table
                name="Trusted repositories"
                headings=["Repository", "Last job", "Change"]
                rows
                stacked=true
            />
        }
    });
    view! {
        <Card title="Trusted repositories">
            <p class="muted">
                "A job of a trusted repository needs no stored token. It proves its branch, commit and actor, "
                "and can submit to that branch only. GitLab shows the id as the project ID. For GitHub, run "
                <code>"gh api repos/OWNER/REPO --jq .id"</code> "."
            </p>
            {table}
            <Form class="row" action=AddTrust::address()>
                <Select label="Forge" name="forge" options=Forge::ALL />
                <Field label="Repository id" name="id" hint="123456" required=true />
                <Field label="Its name (optional)" name="label" hint="team/agent" />
                <Field
                    label="Issuer (if you host it)"
                    name="issuer"
                    hint="https://gitlab.example.com"
                />
                <button class="primary">"Trust it"</button>
            </Form>
        </Card>
    }
    .into_any()
}

fn row(trust: &Trust) -> AnyView {
    let Trust { id, label, issuer, repository_id, last_used_at, .. } = trust;
    let question = format!("Stop trusting {label}? Its running jobs are shut out at once.");
    view! {
        <tr>
            <td class="name">
                {label.clone()}<small>{format!("{repository_id} at {issuer}")}</small>
            </td>
            <td>{last_used_at.map_or("no job yet".into_any(), text::ago)}</td>
            <td>
                <Form action=RemoveTrust::address() about=[("id", id.to_string())]>
                    <Confirm verb="Remove" label=format!("Remove {label}") question />
                </Form>
            </td>
        </tr>
    }
    .into_any()
}

/// `keys` is PEM, or why there is none.
#[component]
pub fn SigningKey(keys: Result<String, Error>) -> AnyView {
    let address = format!("/api/v1{}/signing-key.pem", use_project().url);
    let shown = match keys {
        Ok(pem) => view! {
            <CodeBlock text=pem.split_inclusive("END PUBLIC KEY-----").next().unwrap_or_default() />
            <p>
                <a href=address download>
                    "Download it, with any earlier keys"
                </a>
            </p>
        }
        .into_any(),
        Err(why) => view! { <p class="warning">{why.to_string()}</p> }.into_any(),
    };
    view! {
        <Card title="Public key">
            <p class="muted">
                "Deploy systems and auditors check this project's attestations and evidence with it."
            </p>
            {shown}
        </Card>
    }
    .into_any()
}
