//! Signing in and out, and creating the first admin.

use axum::http::StatusCode;
use axum::response::Response;
use holdpoint_store::people::NewUser;
use holdpoint_web::{App, Peer, Routes, links};
use leptos::prelude::*;
use serde::Deserialize;
use tower_sessions::Session;

use crate::Refusal;
use crate::pages::serving::{Mount, render_sign_in};
use crate::ui::{Card, Field, Form, Hidden, Password, SubmitButton, Unsent, link_as, page};
use crate::visit::{
    Address, Done, extract, keep_draft, start_session, use_draft, use_query, use_visit,
};

/// Where single sign-on starts.
pub const SIGN_ON: &str = "/login/oidc";

pub fn routes() -> Routes {
    Routes::default()
        .action::<SignIn>("/login")
        .action::<SignOut>("/login")
        .action::<SetUp>("/setup")
        .action::<SetPassword>("/password")
}

/// Only a path on this site, so that a sign-in link cannot lead elsewhere.
pub fn local_path(next: &str) -> &str {
    let is_plain = next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && next.starts_with('/') && !next.starts_with("//") { next } else { "/" }
}

/// `draft` is a form that was posted after the last sign-in had ended, as JSON.
#[server(prefix = "", endpoint = "login")]
async fn sign_in(
    #[server(default)] name: String,
    #[server(default)] password: String,
    #[server(default)] next: String,
    #[server(default)] draft: String,
) -> Result<Done, Refusal> {
    let (session, Peer(from)) = (extract().await?, extract().await?);
    let user = use_visit().app.store.sign_in(&name, password.into(), from).await?;
    start_session(&session, &user).await?;
    if let Ok(draft) = serde_json::from_str(&draft) {
        keep_draft(&session, draft).await?;
    }
    Ok(Done::at(local_path(&next)))
}

#[server(prefix = "", endpoint = "logout")]
async fn sign_out() -> Result<Done, Refusal> {
    extract::<Session>().await?.flush().await?;
    Ok(Done::at("/login"))
}

#[server(prefix = "", endpoint = "setup")]
async fn set_up(
    #[server(default)] secret: String,
    #[server(default)] name: String,
    #[server(default)] email: String,
    #[server(default)] password: String,
) -> Result<Done, Refusal> {
    let user = NewUser { name, email, password: Some(password.into()), is_admin: true };
    let user = use_visit().app.store.add_first_admin(&secret.into(), user).await?;
    start_session(&extract().await?, &user).await?;
    Ok(Done::at("/"))
}

#[server(prefix = "", endpoint = "password")]
async fn set_password(
    #[server(default)] secret: String,
    #[server(default)] password: String,
) -> Result<Done, Refusal> {
    let user = use_visit().app.store.use_password_link(&secret.into(), password.into()).await?;
    start_session(&extract().await?, &user).await?;
    Ok(Done::at("/"))
}

/// The sign-in page again, after a single sign-on that did not work.
pub async fn sign_on_failed(app: &App, next: &str, status: StatusCode, why: String) -> Response {
    render_sign_in(app, vec![("next".into(), next.to_owned())], Refusal::new(status.as_u16(), why))
        .await
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    name: String,
    next: Option<String>,
    secret: Option<String>,
}

#[component]
pub fn SignInPage() -> impl IntoView {
    page("Sign in", async {
        let (site, typed, query) = (&use_visit().app.site, use_draft(), use_query::<Query>()?);
        let next = local_path(query.next.as_deref().unwrap_or(typed.value("next")));
        let hint = site.sign_in_hint.clone().unwrap_or_else(|| {
            "No account, or a forgotten password? Ask an admin of this Holdpoint.".to_owned()
        });
        let carried = typed.value("draft");
        // A link, since `form-action` would stop a form's redirect to the provider. It names the
        // public address, because the provider sends people back there and their cookie must be
        // there too.
        let sign_on = site.has_sign_on.then(|| {
            let start =
                links::with_query(&format!("{}{SIGN_ON}", site.public_url), &[("next", next)]);
            let unsent = serde_json::from_str(carried).ok().map(|draft| {
                view! {
                    <Unsent draft />
                    <p class="muted">
                        "Copy that first if you use single sign-on, which cannot bring it back."
                    </p>
                }
            });
            view! {
                {unsent}
                <p class="actions">{link_as("button", start, "Use single sign-on")}</p>
                <p class="muted">"Or, with a password:"</p>
            }
        });
        Ok(view! {
            <Card class="narrow">
                <h1>"Sign in"</h1>
                <Form action=SignIn::address()>
                    {sign_on} <Hidden name="next" value=next />
                    <Hidden name="draft" value=carried />
                    <Field
                        label="User name"
                        name="name"
                        value=query.name
                        autocomplete="username"
                        required=true
                    /> <Password label="Password" /> <SubmitButton label="Sign in" />
                </Form>
                <p class="muted">{hint}</p>
            </Card>
        })
    })
}

/// From the link, or from the form that is shown again.
fn use_secret() -> Result<String, Refusal> {
    Ok(use_query::<Query>()?.secret.unwrap_or_else(|| use_draft().value("secret").to_owned()))
}

#[component]
pub fn PasswordPage() -> impl IntoView {
    page("Set your password", async {
        let secret = use_secret()?;
        let name = use_visit().app.store.check_password_link(&secret.as_str().into()).await?;
        Ok(view! {
            <Card class="narrow">
                <h1>"Set your password"</h1>
                <p class="muted">"Your user name is "<b>{name}</b>". This link works once."</p>
                <Form action=SetPassword::address()>
                    <Hidden name="secret" value=secret />
                    <Password label="Password (8 characters or more)" is_new=true />
                    <SubmitButton label="Set password" />
                </Form>
            </Card>
        })
    })
}

#[component]
pub fn SetUpPage() -> impl IntoView {
    page("Set up", async {
        let secret = use_secret()?;
        use_visit().app.store.check_setup_secret(&secret.as_str().into()).await?;
        Ok(view! {
            <Card class="narrow">
                <h1>"Create the first admin"</h1>
                <p class="muted">"An admin adds users and projects. This link works once."</p>
                <Form action=SetUp::address()>
                    <Hidden name="secret" value=secret />
                    <Field label="User name" name="name" autocomplete="username" required=true />
                    <Field label="Email address (optional)" name="email" kind="email" />
                    <Password label="Password (8 characters or more)" is_new=true />
                    <SubmitButton label="Create admin" />
                </Form>
            </Card>
        })
    })
}

#[cfg(test)]
mod tests {
    use super::local_path;

    #[test]
    fn sign_in_never_leads_to_another_site() {
        assert_eq!(local_path("/projects/a?b=c"), "/projects/a?b=c");
        for next in
            ["", "//example.com", "/\\example.com", "https://example.com", "/\t/example.com"]
        {
            assert_eq!(local_path(next), "/");
        }
    }
}
