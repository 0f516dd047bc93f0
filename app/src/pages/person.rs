//! One account, as an admin sees it. An admin never learns a password: its person sets it by a link.

use holdpoint_store::people::UserSettings;
use holdpoint_store::{Error, User};
use holdpoint_web::{Routes, links};
use leptos::prelude::*;
use secrecy::ExposeSecret;
use serde::Deserialize;

use crate::Refusal;
use crate::pages::serving::Mount;
use crate::ui::{Card, Checkbox, Field, Form, page, text};
use crate::visit::{Address, Done, Visitor, use_draft, use_query, use_visitor};

pub fn routes() -> Routes {
    Routes::default().action::<UpdateUser>("/admin/user").action::<MakePasswordLink>("/admin/user")
}

pub fn address(name: &str) -> String {
    format!("/admin/user?name={}", links::encode(name))
}

/// As its form would post them.
fn fields(user: &User) -> Vec<(String, String)> {
    let UserSettings { email, github, gitlab, is_admin, is_disabled } = user.into();
    let [admin, disabled] =
        [is_admin, is_disabled].map(|it| if it { "true" } else { "" }.to_owned());
    let names = ["email", "github", "gitlab", "admin", "disabled"].map(str::to_owned);
    names.into_iter().zip([email, github, gitlab, admin, disabled]).collect()
}

fn describe(user: &User) -> String {
    let email = user.email.as_deref().unwrap_or("no email address");
    let state = if user.is_disabled { "disabled" } else { "enabled" };
    let admin = if user.is_admin { "an admin" } else { "no admin" };
    format!("{} is now {state} and {admin}, with {email}", user.name)
}

#[server(prefix = "/admin", endpoint = "users/update")]
async fn update_user(
    #[server(default)] name: String,
    #[server(default)] email: String,
    #[server(default)] github: String,
    #[server(default)] gitlab: String,
    #[server(default)] admin: bool,
    #[server(default)] disabled: bool,
) -> Result<Done, Refusal> {
    let (Visitor { app, principal, .. }, draft) = (&*use_visitor(), use_draft());
    let settings = |user: &User| {
        draft.expect_unchanged(&fields(user), &describe(user))?;
        Ok(UserSettings { email, github, gitlab, is_admin: admin, is_disabled: disabled })
    };
    app.store.update_user(&principal.admin()?, &name, None, settings).await?;
    Ok(Done::saying("The account is saved.", "/admin"))
}

#[server(prefix = "/admin", endpoint = "users/link")]
pub async fn make_password_link(#[server(default)] name: String) -> Result<Done, Refusal> {
    let Visitor { app, principal, .. } = &*use_visitor();
    let secret = app.store.add_password_link(&principal.admin()?, &name).await?;
    let link = format!("{}{}", app.site.public_url, links::password(secret.expose_secret()));
    Ok(Done::secret(&format!("link for {}", name.trim()), &link))
}

#[derive(Deserialize)]
struct Query {
    name: Option<String>,
}

#[component]
pub fn Person() -> impl IntoView {
    page("Account", async {
        let Visitor { app, principal, .. } = &*use_visitor();
        let name =
            use_query::<Query>()?.name.unwrap_or_else(|| use_draft().value("name").to_owned());
        let user =
            app.store.user(&principal.admin()?, &name).await?.ok_or(Error::NotFound("user"))?;
        let UserSettings { email, github, gitlab, is_admin, is_disabled } = (&user).into();
        let about = [("name", user.name.clone())];
        let whose = about.clone();
        let sign_on = user.signed_on_at.map(|at| {
            view! { <p class="muted">"Their last single sign-on was "{text::ago(at)}"."</p> }
        });
        Ok(view! {
            <Card title=user
                .name
                .clone()>
                {sign_on} <Form action=UpdateUser::address() about=whose seen=fields(&user)>
                    <p class="muted">
                        "Nobody can approve a build that was written under one of their names. "
                        "Disabling ends a person's sessions, and revokes their tokens for good."
                    </p>
                    <div class="row">
                        <Field label="Email address" name="email" kind="email" value=email />
                        <Field label="GitHub name" name="github" value=github />
                        <Field label="GitLab name" name="gitlab" value=gitlab />
                    </div>
                    <div class="row">
                        <Checkbox label="Admin" name="admin" checked=is_admin />
                        <Checkbox label="Disabled" name="disabled" checked=is_disabled />
                        <button class="primary">"Save"</button>
                    </div>
                </Form>
            </Card>
            <Card title="Password">
                <p class="muted">
                    "Send them a link with which to set it. The link works once, within three days. "
                    "Using it ends their sessions and revokes their tokens."
                </p>
                // The query brings this page back with the link.
                <Form action=links::with_query(&MakePasswordLink::address(), &about) about>
                    <button>"Make a link"</button>
                </Form>
            </Card>
        })
    })
}
