//! Signing in and out, and creating the first admin.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use holdpoint_store::Error;
use holdpoint_store::people::NewUser;
use leptos::prelude::*;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tower_sessions::Session;

use crate::ui::forms::{hidden, input, password};
use crate::ui::{Frame, Page};
use crate::web::{App, Params, Peer, Problems, Routes, Typed, links, start_session};

/// Where single sign-on starts.
pub const SIGN_ON: &str = "/login/oidc";

pub fn routes() -> Routes {
    Routes::default()
        .get("/login", show)
        .post("/login", sign_in)
        .post("/logout", sign_out)
        .get("/setup", show_setup)
        .post("/setup", set_up)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SignIn {
    name: String,
    password: SecretString,
    next: String,
}

/// Only a path on this site, so that a sign-in link cannot lead elsewhere.
pub fn local_path(next: &str) -> &str {
    let is_plain = next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && next.starts_with('/') && !next.starts_with("//") { next } else { "/" }
}

async fn show(State(app): State<App>, Params(form): Params<SignIn>) -> Response {
    page(&app, &form, &Problems::default())
}

async fn sign_in(
    State(app): State<App>,
    session: Session,
    Peer(from): Peer,
    Typed(form): Typed<SignIn>,
) -> Page {
    match app.store.sign_in(&form.name, form.password.clone(), from).await {
        Ok(user) => {
            start_session(&session, &user).await?;
            Ok(Redirect::to(local_path(&form.next)).into_response())
        }
        Err(error) => Ok(page(&app, &form, &Problems::from_error(error)?)),
    }
}

/// The sign-in page again, after a single sign-on that did not work.
pub fn sign_on_failed(app: &App, next: &str, status: StatusCode, why: String) -> Response {
    let form = SignIn { next: next.to_owned(), ..SignIn::default() };
    (status, page(app, &form, &Problems(Some(Error::invalid(why))))).into_response()
}

fn page(app: &App, form: &SignIn, problems: &Problems) -> Response {
    let hint = app.site.sign_in_hint.clone().unwrap_or_else(|| {
        "No account, or a forgotten password? Ask an admin of this Holdpoint.".to_owned()
    });
    // A link, since `form-action` would stop a form's redirect to the provider. It names the public
    // address, because the provider sends people back there and their cookie must be there too.
    let sign_on = app.site.has_sign_on.then(|| {
        let start = format!("{}{SIGN_ON}", app.site.public_url);
        links::with_query(&start, &[("next", local_path(&form.next))])
    });
    problems.respond(Frame::bare("Sign in").render(|| {
        let sign_on = sign_on.map(|address| {
            view! {
                <p class="actions"><a class="button" href=address>"Use single sign-on"</a></p>
                <p class="muted">"Or, with a password:"</p>
            }
        });
        view! {
            <form class="card narrow" method="post" action="/login">
                <h1>"Sign in"</h1>
                {problems.view()}
                {sign_on}
                {hidden("next", local_path(&form.next))}
                {input("User name", "name", &form.name).autocomplete("username").required().view()}
                {password("Password", "password", "current-password")}
                <p class="actions"><button class="primary">"Sign in"</button></p>
                <p class="muted">{hint}</p>
            </form>
        }
        .into_any()
    }))
}

async fn sign_out(session: Session) -> Page {
    session.flush().await?;
    Ok(Redirect::to("/login").into_response())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Setup {
    secret: SecretString,
    name: String,
    email: String,
    password: SecretString,
}

async fn show_setup(State(app): State<App>, Params(form): Params<Setup>) -> Page {
    app.store.check_setup_secret(&form.secret).await?;
    Ok(setup_page(&form, &Problems::default()))
}

async fn set_up(State(app): State<App>, session: Session, Typed(form): Typed<Setup>) -> Page {
    let (name, email, password) = (form.name.clone(), form.email.clone(), form.password.clone());
    match app
        .store
        .add_first_admin(&form.secret, NewUser { name, email, password, is_admin: true })
        .await
    {
        Ok(user) => {
            start_session(&session, &user).await?;
            Ok(Redirect::to("/").into_response())
        }
        Err(error) => Ok(setup_page(&form, &Problems::from_error(error)?)),
    }
}

fn setup_page(form: &Setup, problems: &Problems) -> Response {
    problems.respond(Frame::bare("Set up").render(|| {
        view! {
            <form class="card narrow" method="post" action="/setup">
                <h1>"Create the first admin"</h1>
                <p class="muted">"An admin adds users and projects. This link works once."</p>
                {problems.view()}
                {hidden("secret", form.secret.expose_secret())}
                {input("User name", "name", &form.name).autocomplete("username").required().view()}
                {input("Email address (optional)", "email", &form.email).kind("email").view()}
                {password("Password (8 characters or more)", "password", "new-password")}
                <p class="actions"><button class="primary">"Create admin"</button></p>
            </form>
        }
        .into_any()
    }))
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
