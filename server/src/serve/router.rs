//! Every route, and what wraps them all.

use std::sync::Arc;

use anyhow::Context;
use axum::extract::{DefaultBodyLimit, OriginalUri, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::middleware::{from_fn, from_fn_with_state, map_request_with_state};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router};
use holdpoint_app::pages;
use holdpoint_store::Error;
use holdpoint_web::{App, Routes};
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::predicate::{DefaultPredicate, NotForContentType, Predicate};
use tower_http::compression::{CompressionLayer, CompressionLevel};
use tower_http::csrf::CsrfLayer;
use tower_http::set_header::SetResponseHeaderLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;
use tower_sessions::cookie::SameSite;
use tower_sessions::cookie::time::Duration as Lifetime;
use tower_sessions::{Expiry, SessionManagerLayer};

use super::metrics::{self, Metrics};
use super::sign_on::{self, Provider};
use super::{ServerArgs, assets, logs, proxy};
use crate::api::{self, Problem};
use crate::oidc::Issuers;

/// For any body but an upload's. An approval can list a great many cases.
const MAX_BODY_BYTES: usize = 16 << 20;

/// Unless a handler has set its own.
const HEADERS: [(HeaderName, &str); 4] = [
    (CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'; sandbox"),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (REFERRER_POLICY, "same-origin"),
    (CACHE_CONTROL, "no-store"),
];

pub fn routes() -> Routes {
    Routes::default()
        .get("/healthz", || async { "ok\n" })
        .get("/readyz", ready)
        .get("/metrics", metrics::show)
        .get("/assets/{name}", assets::get)
        .nest("", pages::routes())
        .nest("", sign_on::routes())
        .nest("", api::routes())
}

pub fn router(app: App, args: &ServerArgs, provider: Option<Provider>) -> anyhow::Result<Router> {
    // Lax, so that a link from a chat or a mail arrives signed in. The CSRF layer guards forms.
    let sessions = SessionManagerLayer::new(app.store.sessions())
        .with_name("holdpoint_session")
        .with_same_site(SameSite::Lax)
        .with_secure(app.site.public_url.starts_with("https:"))
        .with_expiry(Expiry::OnInactivity(Lifetime::days(7)));
    // A proxy may change `Host`, with which a form's `Origin` would otherwise be compared.
    let csrf = CsrfLayer::new().add_trusted_origin(&app.site.public_url).context("--public-url")?;
    // An uploaded file goes out as it came, with its length.
    let compressible =
        DefaultPredicate::new().and(NotForContentType::const_new("application/octet-stream"));
    let metrics = Arc::new(Metrics::new(args.metrics_token.as_ref()));
    let mut router = routes().router.fallback(not_found).method_not_allowed_fallback(wrong_method);
    if let Some(provider) = provider {
        router = router.layer(Extension(Arc::new(provider)));
    }
    let router = router
        .layer(from_fn_with_state(app.clone(), pages::serving::finish))
        .layer(Extension(metrics.clone()))
        .layer(Extension(Arc::new(Issuers::new(args.trust.load()?))))
        .layer(Extension(Arc::new(api::Pace::new(args.api_rate))))
        .layer(sessions)
        .layer(csrf)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(RequestBodyTimeoutLayer::new(super::MAX_STALL))
        .layer(CatchPanicLayer::new())
        .layer(
            CompressionLayer::new().quality(CompressionLevel::Fastest).compress_when(compressible),
        )
        .layer(from_fn_with_state(metrics, metrics::count_request))
        .layer(from_fn(logs::log_request))
        .layer(map_request_with_state(Arc::from(&*args.trusted_proxies), proxy::find_client));
    let with_header = |router: Router<App>, (name, value)| {
        router.layer(SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value)))
    };
    Ok(HEADERS.into_iter().fold(router, with_header).with_state(app))
}

async fn ready(State(app): State<App>) -> Result<&'static str, Problem> {
    app.store.ping().await?;
    Ok("ok\n")
}

async fn wrong_method(OriginalUri(address): OriginalUri) -> Response {
    match address.path().starts_with("/api/") {
        true => api::wrong_method(),
        false => (StatusCode::METHOD_NOT_ALLOWED, pages::not_found()).into_response(),
    }
}

async fn not_found(OriginalUri(address): OriginalUri) -> Response {
    match address.path().starts_with("/api/") {
        true => Problem::from(Error::NotFound("route")).into_response(),
        false => pages::not_found().into_response(),
    }
}
