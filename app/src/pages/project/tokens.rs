//! A project's tokens.

use std::num::NonZeroU16;

use chrono::Utc;
use holdpoint_domain::ledger::{Job, TokenLimits};
use holdpoint_store::people::{IssuedToken, NewToken, Token};
use holdpoint_store::{Access, Error, Store};
use holdpoint_web::links;
use leptos::prelude::*;
use secrecy::ExposeSecret;

use super::trust::{SigningKey, Trusts};
use crate::Refusal;
use crate::ui::{Card, Confirm, Field, Form, Select, Table, page, text};
use crate::visit::{Address, Done, ProjectScope, Visitor, use_project, use_visitor};

/// What [`TokenFields`] posts.
pub struct TypedToken {
    pub label: String,
    pub days: Option<String>,
    pub job: Option<Job>,
    /// Globs, with commas or spaces between them.
    pub branches: String,
}

/// A token without limits: a CI token, or with `user` a personal one.
pub fn new_token<'a>(
    label: &'a str,
    days: Option<&str>,
    user: Option<&'a str>,
) -> Result<NewToken<'a>, Error> {
    let days = days.map(|days| days.trim().parse::<NonZeroU16>()).transpose();
    let days = days.map_err(|_| {
        Error::invalid("The days until it expires must be a whole number from 1 to 65,535, or blank for never.")
    })?;
    Ok(NewToken { label, user, days: days.map(NonZeroU16::get), ..NewToken::default() })
}

impl TypedToken {
    /// Makes it, and shows it.
    pub async fn add(
        &self,
        store: &Store,
        access: &Access,
        user: Option<&str>,
    ) -> Result<Done, Error> {
        let token = new_token(&self.label, self.days.as_deref(), user)?;
        let limits = match (self.job, self.branches.trim()) {
            (Some(job), "") => {
                TokenLimits::of_job(job, &store.policy(access, None).await?.parsed()?)
            }
            (None, globs) if !globs.is_empty() => TokenLimits::stated(&[globs], false),
            _ => Err("Choose the token's job or give its branches, but not both.".to_owned()),
        };
        let limits = limits.map_err(Error::invalid)?;
        Ok(shown(store.add_token(access, NewToken { limits, ..token }).await?))
    }
}

pub fn shown(token: IssuedToken) -> Done {
    Done::secret("token", token.secret.expose_secret())
}

#[server(prefix = "/projects/{project}", endpoint = "tokens")]
pub async fn add_token(
    #[server(default)] label: String,
    days: Option<String>,
    job: Option<Job>,
    #[server(default)] branches: String,
) -> Result<Done, Refusal> {
    let ProjectScope { store, access, .. } = &*use_project();
    Ok(TypedToken { label, days, job, branches }.add(store, access, None).await?)
}

#[server(prefix = "/projects/{project}", endpoint = "tokens/revoke")]
pub async fn revoke_token(
    #[server(default)] id: i64,
    #[server(default)] from_account: bool,
) -> Result<Done, Refusal> {
    let ProjectScope { store, access, url, .. } = &*use_project();
    store.revoke_token(access, id).await?;
    let back = if from_account { "/account".to_owned() } else { format!("{url}/tokens") };
    Ok(Done::saying("The token is revoked.", back))
}

#[component]
pub fn Tokens() -> impl IntoView {
    page("Tokens", async {
        let ProjectScope { store, access, .. } = &*use_project();
        let (tokens, trusts) = (store.tokens(access).await?, store.trusts(access).await?);
        let keys = store.public_keys(access.project()).await;
        Ok(view! {
            <Trusts trusts />
            <Card title="Tokens">
                <p class="muted">
                    "A CI token reads the project and submits releases. It can never decide a hold. "
                    "One for main submits to the main and release branches that the policy has now, "
                    "one for pull requests to every other, and one for deploy only reads."
                </p>
                <TokenTable tokens on_account_page=false />
                <Form class="row" action=AddToken::address()>
                    <TokenFields />
                </Form>
            </Card>
            <SigningKey keys />
        })
    })
}

#[server(prefix = "/account", endpoint = "admin-tokens/revoke")]
pub async fn revoke_admin_token(#[server(default)] id: i64) -> Result<Done, Refusal> {
    let Visitor { app, principal, .. } = &*use_visitor();
    app.store.revoke_admin_token(&principal.admin()?, id).await?;
    Ok(Done::saying("The token is revoked.", "/account"))
}

#[component]
pub fn TokenFields() -> impl IntoView {
    view! {
        <Field label="Label" name="label" hint="ci" required=true />
        <Field label="Days until it expires" name="days" kind="number" hint="never" />
        <Select label="Job" name="job" blank="choose one" options=Job::ALL spaced=true />
        <Field label="Or these branches" name="branches" hint="* for all, or: pr/*, !main" />
        <button class="primary">"Create token"</button>
    }
}

#[component]
pub fn TokenTable(tokens: Vec<Token>, on_account_page: bool) -> AnyView {
    let rows = tokens.iter().map(|token| row(token, on_account_page)).collect();
    let headings =
        ["Label", owner_heading(on_account_page), "Created", "Last used", "Expires", "Change"];
    let otherwise = view! { <p>"There are none yet."</p> }.into_any();
    view! { <Table name="Tokens" headings rows otherwise /> }.into_any()
}

fn owner_heading(on_account_page: bool) -> &'static str {
    if on_account_page { "Project" } else { "Acts as" }
}

fn row(token: &Token, on_account_page: bool) -> AnyView {
    let owner = match on_account_page {
        true => token.project.as_deref().unwrap_or("all of them"),
        false => token.user.as_deref().unwrap_or("CI"),
    };
    let expiry = match token.expires_at {
        None => "never".into_any(),
        Some(at) if at <= Utc::now() => "expired".into_any(),
        Some(at) => text::moment(at),
    };
    let limit = match (token.is_read_only, token.branches.join(" ")) {
        (true, _) => ", read only".to_owned(),
        (_, globs) if globs.is_empty() => globs,
        (_, globs) => format!(", branches: {globs}"),
    };
    let action = match &token.project {
        Some(project) => format!("{}/tokens/revoke", links::project(project)),
        None => RevokeAdminToken::address(),
    };
    let about = [("id", token.id.to_string()), ("from_account", on_account_page.to_string())];
    let question =
        format!("Revoke the token {}? Whatever uses it stops working at once.", token.label);
    view! {
        <tr>
            <td class="name">
                {token.label.clone()}<small>{format!("id {}{limit}", token.id)}</small>
            </td>
            <td data-label=owner_heading(on_account_page)>{owner.to_owned()}</td>
            <td data-label="Created">{text::ago(token.created_at)}</td>
            <td data-label="Last used">
                {token.last_used_at.map_or("never".into_any(), text::ago)}
            </td>
            <td data-label="Expires">{expiry}</td>
            <td>
                <Form action about>
                    <Confirm verb="Revoke" label=format!("Revoke {}", token.label) question />
                </Form>
            </td>
        </tr>
    }
    .into_any()
}
