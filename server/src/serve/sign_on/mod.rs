//! Single sign-on by OpenID Connect: the authorization code flow, with PKCE, state and nonce.

mod claims;
mod provider;

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use holdpoint_app::Refusal;
use holdpoint_app::pages::sign_in::{SIGN_ON, local_path, sign_on_failed};
use holdpoint_app::visit::{Params, start_session};
use holdpoint_domain::ledger::GroupRole;
use holdpoint_domain::wording::excerpt;
use holdpoint_store::Error;
use holdpoint_web::{App, Peer, Routes, status_of};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use tower_sessions::cookie::time::Duration as Lifetime;
use tower_sessions::{Expiry, Session};

use self::claims::TooManyGroups;
use crate::oidc::Fault;
pub use provider::Provider;

/// Holds the sign-on under way. It is in the session, so any server can finish it.
const KEY: &str = "sign_on";
/// How long someone may spend at the provider.
const PATIENCE: Lifetime = Lifetime::minutes(15);

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Single sign-on")]
pub struct SignOnArgs {
    /// An OpenID Connect provider, exactly as it names itself, such as https://id.example.com
    #[arg(long, env = "HOLDPOINT_OIDC_ISSUER", value_name = "URL", requires = "oidc_client_id")]
    oidc_issuer: Option<String>,

    /// Holdpoint's id there. Register PUBLIC_URL/login/oidc/callback as its redirect address
    #[arg(long, env = "HOLDPOINT_OIDC_CLIENT_ID", value_name = "ID", requires = "oidc_issuer")]
    oidc_client_id: Option<String>,

    /// Its secret, unless it is a public client. Prefer the variable
    #[arg(long, env = "HOLDPOINT_OIDC_CLIENT_SECRET", value_name = "SECRET")]
    #[arg(hide_env_values = true)]
    oidc_client_secret: Option<SecretString>,

    /// Give an account, in no project, to anyone with a verified email address at these domains
    #[arg(long, env = "HOLDPOINT_OIDC_DOMAINS", value_name = "DOMAINS", value_delimiter = ',')]
    oidc_domains: Vec<String>,

    /// Give a group's people a role in a project when they sign on. May be repeated
    #[arg(
        long,
        env = "HOLDPOINT_OIDC_ROLES",
        value_name = "GROUP=PROJECT:ROLE",
        value_delimiter = ';'
    )]
    oidc_roles: Vec<GroupRole>,

    /// The claim of the ID token that lists a person's groups
    #[arg(
        long,
        env = "HOLDPOINT_OIDC_GROUPS_CLAIM",
        value_name = "NAME",
        default_value = "groups"
    )]
    oidc_groups_claim: String,

    /// Scopes to ask for besides openid and email, such as groups
    #[arg(long, env = "HOLDPOINT_OIDC_SCOPES", value_name = "SCOPES", value_delimiter = ',')]
    oidc_scopes: Vec<String>,

    /// The longest that one request to the provider may take
    #[arg(long, env = "HOLDPOINT_OIDC_TIMEOUT", value_name = "DURATION", default_value = "10s")]
    #[arg(value_parser = humantime::parse_duration)]
    oidc_timeout: Duration,
}

pub fn routes() -> Routes {
    Routes::default().nest(SIGN_ON, Routes::default().get("/", start).get("/callback", finish))
}

type Configured = Option<Extension<Arc<Provider>>>;

#[derive(Serialize, Deserialize)]
struct Pending {
    secrets: provider::Secrets,
    next: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Start {
    next: String,
}

async fn start(
    State(app): State<App>,
    provider: Configured,
    session: Session,
    Peer(from): Peer,
    Params(Start { next }): Params<Start>,
) -> Result<Response, Refusal> {
    let provider = provider.ok_or(Error::NotFound("page"))?;
    if let Err(error) = app.store.count_sign_on(from).await {
        return refused(&app, &next, error).await;
    }
    let (address, secrets) = match provider.begin().await {
        Ok(begun) => begun,
        Err(error) => return Ok(provider_failed(&app, &next, &error).await),
    };
    if session.is_empty().await {
        session.set_expiry(Some(Expiry::OnInactivity(PATIENCE)));
    }
    session.insert(KEY, Pending { secrets, next }).await?;
    Ok(Redirect::to(address.as_str()).into_response())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Callback {
    state: String,
    code: String,
    error: Option<String>,
}

async fn finish(
    State(app): State<App>,
    provider: Configured,
    session: Session,
    Params(callback): Params<Callback>,
) -> Result<Response, Refusal> {
    let provider = provider.ok_or(Error::NotFound("page"))?;
    let pending = session.remove::<Pending>(KEY).await?;
    let Some(Pending { secrets, next }) = pending.filter(|it| it.secrets.is_for(callback.state))
    else {
        let why = "That sign-on was started in another tab or browser, or too long ago. Try again.";
        return refused(&app, "/", Error::Unauthenticated(why)).await;
    };
    if let Some(error) = callback.error {
        let why = format!("The provider did not let you in ({}).", excerpt(&error, 60));
        return refused(&app, &next, Error::Forbidden(why)).await;
    }
    let claims = match provider.claims(callback.code, secrets, &app.store).await {
        Ok(claims) => claims,
        Err(error) if error.is::<TooManyGroups>() => {
            return refused(&app, &next, Error::Forbidden(error.to_string())).await;
        }
        Err(error) => return Ok(provider_failed(&app, &next, &error).await),
    };
    match app.store.sign_on(&claims, &provider.admission).await {
        Ok(user) => start_session(&session, &user).await?,
        Err(error) => return refused(&app, &next, error).await,
    }
    Ok(Redirect::to(local_path(&next)).into_response())
}

async fn refused(app: &App, next: &str, error: Error) -> Result<Response, Refusal> {
    match error {
        Error::Internal(_) | Error::Unavailable(_) => Err(error.into()),
        _ => Ok(sign_on_failed(app, next, status_of(&error), error.to_string()).await),
    }
}

async fn provider_failed(app: &App, next: &str, error: &anyhow::Error) -> Response {
    tracing::warn!(cause = format!("{error:#}"), "single sign-on failed");
    let fault = error.chain().find_map(|cause| cause.downcast_ref::<Fault>());
    let what = fault.map_or("The provider's answer was not accepted", Fault::summary);
    let why = format!("{what}. Try again, or use a password. The server's log has the cause.");
    sign_on_failed(app, next, StatusCode::BAD_GATEWAY, why).await
}
