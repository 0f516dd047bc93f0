//! The signed-in person behind a page request.

use axum::extract::{FromRequestParts, OriginalUri};
use axum::http::Method;
use axum::http::request::Parts;
use holdpoint_store::people::User;
use holdpoint_store::releases::WaitingHold;
use holdpoint_store::{Error, Principal};
use tower_sessions::Session;

use super::{App, PageError};

/// Holds the user's name and session epoch.
const KEY: &str = "user";

/// Taking one as an argument sends everyone else to the sign-in page.
pub struct Visitor {
    pub app: App,
    pub principal: Principal,
    pub user: User,
    /// The open holds that they can approve.
    pub waiting: Vec<WaitingHold>,
}

/// Signs a person in, under a new session id so that one planted beforehand is worthless.
pub async fn start_session(session: &Session, user: &User) -> Result<(), PageError> {
    session.cycle_id().await?;
    Ok(session.insert(KEY, (&user.name, user.session_epoch)).await?)
}

impl FromRequestParts<App> for Visitor {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, PageError> {
        let session = Session::from_request_parts(parts, app).await;
        let session = session.map_err(|(_, why)| Error::internal(why))?;
        let principal = match session.get::<(String, i32)>(KEY).await? {
            Some((name, epoch)) => app.store.resume_session(&name, epoch).await?,
            None => None,
        };
        let Some((user, principal)) = principal.and_then(|it| Some((it.user()?.clone(), it)))
        else {
            let address =
                parts.extensions.get::<OriginalUri>().and_then(|uri| uri.path_and_query());
            let next = address.filter(|_| parts.method == Method::GET).map(ToString::to_string);
            return Err(PageError::SignedOut { next });
        };
        let waiting = app.store.waiting_for(&user).await?;
        Ok(Self { app: app.clone(), principal, user, waiting })
    }
}
