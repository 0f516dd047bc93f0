//! One's own password and personal tokens.

use holdpoint_domain::ledger::Job;
use holdpoint_web::{Peer, Routes};
use leptos::prelude::*;

use super::project::tokens::{
    RevokeAdminToken, TokenFields, TokenTable, TypedToken, new_token, shown,
};
use crate::Refusal;
use crate::pages::serving::Mount;
use crate::ui::{Card, Field, Form, Password, Select, page};
use crate::visit::{Address, Done, Visitor, extract, start_session, use_visitor};

pub fn routes() -> Routes {
    Routes::default()
        .action::<ChangePassword>("/account")
        .action::<AddPersonalToken>("/account")
        .action::<AddAdminToken>("/account")
        .action::<RevokeAdminToken>("/account")
}

#[server(prefix = "/account", endpoint = "password")]
async fn change_password(
    #[server(default)] current: String,
    #[server(default)] new: String,
) -> Result<Done, Refusal> {
    let (Visitor { app, user, .. }, Peer(from)) = (&*use_visitor(), extract().await?);
    let user = app.store.change_password(user, current.into(), new.into(), from).await?;
    start_session(&extract().await?, &user).await?;
    Ok(Done::shown(
        "Your password is changed. Your other sessions have ended, and your tokens are revoked.",
    ))
}

#[server(prefix = "/account", endpoint = "tokens")]
async fn add_personal_token(
    #[server(default)] project: String,
    #[server(default)] label: String,
    days: Option<String>,
    job: Option<Job>,
    #[server(default)] branches: String,
) -> Result<Done, Refusal> {
    let Visitor { app, principal, user, .. } = &*use_visitor();
    let access = app.store.access(principal, &project).await?;
    let token = TypedToken { label, days, job, branches };
    Ok(token.add(&app.store, &access, Some(&user.name)).await?)
}

#[server(prefix = "/account", endpoint = "admin-tokens")]
async fn add_admin_token(
    #[server(default)] label: String,
    days: Option<String>,
) -> Result<Done, Refusal> {
    let Visitor { app, principal, user, .. } = &*use_visitor();
    let token = new_token(&label, days.as_deref(), Some(&user.name))?;
    Ok(shown(app.store.add_admin_token(&principal.admin()?, token).await?))
}

fn admin_token_form() -> AnyView {
    let summary = "Create a token for the whole installation";
    view! {
        <Form action=AddAdminToken::address() summary>
            <p class="muted">
                "It can do all that you can, in every project. Use it for set-up scripts."
            </p>
            <div class="row">
                <Field label="Its label" name="label" hint="set-up" required=true />
                <Field label="Days that it lasts" name="days" kind="number" hint="for ever" />
                <button>"Create"</button>
            </div>
        </Form>
    }
    .into_any()
}

#[component]
pub fn Account() -> impl IntoView {
    page("Your account", async {
        let Visitor { app, user, principal, .. } = &*use_visitor();
        let projects = app.store.projects(principal).await?;
        let tokens = app.store.personal_tokens(user).await?;
        let email = user.email.as_deref().unwrap_or("no email address");
        let token_form = (!projects.is_empty()).then(|| {
            view! {
                <Form class="row" action=AddPersonalToken::address()>
                    <Select
                        label="Project"
                        name="project"
                        options=projects.iter().map(|it| &it.name)
                    />
                    <TokenFields />
                </Form>
            }
        });
        Ok(view! {
            <h1>
                {user.name.clone()}
                <span class="aside">{format!(" {email}; an admin can change that")}</span>
            </h1>
            <Card title="Password">
                <p class="muted">
                    "Changing it ends your other sessions, and revokes all your tokens."
                </p>
                <Form class="row" action=ChangePassword::address()>
                    <Password label="Current password" name="current" />
                    <Password label="New password" name="new" is_new=true />
                    <button>"Change password"</button>
                </Form>
            </Card>
            <Card title="Personal tokens">
                <p class="muted">
                    "A personal token acts as you within one project, and can decide holds in your name. "
                    "To do all that you can there, it needs every branch: *. "
                    "It ends when your password changes or your account is disabled."
                </p>
                <TokenTable tokens on_account_page=true />
                {token_form}
                {user.is_admin.then(admin_token_form)}
            </Card>
        })
    })
}
