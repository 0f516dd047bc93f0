//! The signed-in person behind a request, and what one request leaves for their next page.

use std::sync::Arc;

use axum::extract::{FromRequestParts, OriginalUri, State};
use axum::http::Method;
use axum::http::request::Parts;
use holdpoint_store::{Error, Principal, User};
use holdpoint_web::App;
use serde::{Deserialize, Serialize};
use tower_sessions::Session;

use super::{Draft, Notice, Posted, Visit};
use crate::Refusal;

/// Holds the user's name and session epoch.
const KEY: &str = "user";
/// Holds a [`Left`].
const LEFT: &str = "left";

/// Taking one as an argument sends everyone else to the sign-in page.
pub struct Visitor {
    pub app: App,
    pub principal: Principal,
    pub user: User,
    /// Read before all else that a page shows, so that no change goes unnoticed.
    pub pulse: String,
}

/// Signs a person in, under a new session id so that one planted beforehand is worthless.
pub async fn start_session(session: &Session, user: &User) -> Result<(), Refusal> {
    session.cycle_id().await?;
    Ok(session.insert(KEY, (&user.name, user.session_epoch)).await?)
}

impl FromRequestParts<App> for Visitor {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Refusal> {
        let principal = match session(parts)?.get::<(String, i32)>(KEY).await? {
            Some((name, epoch)) => app.store.resume_session(&name, epoch).await?,
            None => None,
        };
        let Some((user, principal)) = principal.and_then(|it| Some((it.user()?.clone(), it)))
        else {
            let address =
                parts.extensions.get::<OriginalUri>().and_then(|uri| uri.path_and_query());
            let next = address.filter(|_| parts.method == Method::GET).map(ToString::to_string);
            return Err(Refusal::signed_out(next));
        };
        let pulse = app.store.pulse(&user).await?;
        Ok(Self { app: app.clone(), principal, user, pulse })
    }
}

/// What every open tab asks for, again and again.
pub async fn pulse(State(app): State<App>, mut parts: Parts) -> Result<String, Refusal> {
    let id = session(&parts)?.id().map(|id| id.to_string()).unwrap_or_default();
    if let Some(pulse) = app.store.pulse_of_session(&id).await? {
        return Ok(pulse);
    }
    let visitor = Visitor::from_request_parts(&mut parts, &app).await?;
    app.store.remember_session(&id, &visitor.user);
    Ok(visitor.pulse)
}

fn session(parts: &Parts) -> Result<&Session, Error> {
    parts.extensions.get().ok_or_else(|| Error::internal("there is no session layer"))
}

#[derive(Serialize, Deserialize)]
enum Left {
    Notice(String),
    /// A form that was posted after the sign-in had ended.
    Draft(Draft),
}

pub(crate) async fn leave_notice(parts: &Parts, text: String) -> Result<(), Refusal> {
    Ok(session(parts)?.insert(LEFT, Left::Notice(text)).await?)
}

/// Has the next page put a draft back into its form.
pub async fn keep_draft(session: &Session, draft: Draft) -> Result<(), Refusal> {
    Ok(session.insert(LEFT, Left::Draft(draft)).await?)
}

pub(crate) async fn take_left(parts: &Parts, visit: &mut Visit) -> Result<(), Refusal> {
    let session = session(parts)?;
    // Removing makes the session be saved, even if there is nothing to remove.
    if visit.visitor.is_none() || session.get_value(LEFT).await?.is_none() {
        return Ok(());
    }
    match session.remove(LEFT).await? {
        Some(Left::Notice(text)) => visit.notice = Some(Notice { text, secret: None }),
        Some(Left::Draft(draft)) => {
            let why = Refusal::new(200, "Your sign-in had ended, so this has not been sent yet.");
            visit.posted = Some(Arc::new(Posted::new(draft, Some(why))));
        }
        None => {}
    }
    Ok(())
}
