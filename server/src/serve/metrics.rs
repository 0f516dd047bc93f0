//! `/metrics`, for Prometheus. It names projects, so it takes a token of its own.

use std::sync::Arc;
use std::time::Instant;

use axum::Extension;
use axum::extract::{MatchedPath, Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use holdpoint_domain::ledger::sha256;
use holdpoint_store::{Error, Principal, Result, Store};
use holdpoint_web::App;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use secrecy::{ExposeSecret, SecretString};

use crate::api::{Problem, bearer_token};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const SECONDS: [f64; 9] = [0.005, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0, 120.0];
/// A client can make up any other, and each would be a new series.
const METHODS: [Method; 4] = [Method::GET, Method::HEAD, Method::POST, Method::PUT];

type Labels = Vec<(&'static str, String)>;

/// What this server has counted since it started.
pub struct Metrics {
    /// Compared as a digest, so that the time taken says nothing of the token.
    token_digest: Option<String>,
    requests: Family<Labels, Counter>,
    durations: Family<Labels, Histogram, fn() -> Histogram>,
}

impl Metrics {
    pub fn new(token: Option<&SecretString>) -> Self {
        let token = token.map(|token| token.expose_secret().trim()).filter(|it| !it.is_empty());
        Self {
            token_digest: token.map(sha256),
            requests: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(SECONDS)),
        }
    }
}

pub async fn count_request(
    State(metrics): State<Arc<Metrics>>,
    request: Request,
    next: Next,
) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str);
    let method = METHODS.iter().find(|it| *it == request.method()).map_or("other", Method::as_str);
    let mut labels = vec![("method", method.to_owned()), ("route", route.to_owned())];
    let started = Instant::now();
    let response = next.run(request).await;
    metrics.durations.get_or_create(&labels).observe(started.elapsed().as_secs_f64());
    labels.push(("status", response.status().as_str().to_owned()));
    metrics.requests.get_or_create(&labels).inc();
    response
}

pub async fn show(
    State(app): State<App>,
    Extension(metrics): Extension<Arc<Metrics>>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    let expected = metrics.token_digest.as_ref().ok_or(Error::NotFound("route"))?;
    if sha256(bearer_token(&headers)?.expose_secret()) != *expected {
        return Err(Error::Unauthenticated("That is not the token for the metrics.").into());
    }
    let mut registry = Registry::with_prefix("holdpoint");
    registry.register("http_requests", "Requests answered", metrics.requests.clone());
    let help = "Time until a reply started";
    registry.register("http_request_duration_seconds", help, metrics.durations.clone());
    let census = add_census(&app.store, &mut registry).await;
    let is_up = census.inspect_err(|error| tracing::warn!(?error, "cannot count releases")).is_ok();
    let help = "Whether the database answered";
    registry.register("database_up", help, ConstGauge::new(i64::from(is_up)));
    let mut text = String::new();
    encode(&mut text, &registry).map_err(Error::internal)?;
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], text))
}

/// These are read from the database, so every server gives the same values.
async fn add_census(store: &Store, registry: &mut Registry) -> Result<()> {
    let admin = Principal::operator().admin()?;
    let [releases, expiry] = [(); 2].map(|()| Family::<Labels, Gauge>::default());
    for count in store.status_counts(&admin).await? {
        let mut labels = vec![("project", count.project)];
        if let Some(seconds) = count.seconds_to_expiry {
            expiry.get_or_create(&labels).set(seconds);
        }
        labels.push(("status", count.status.to_string()));
        releases.get_or_create(&labels).set(count.releases);
    }
    registry.register("releases", "Releases by their present status", releases);
    registry.register("next_hold_expiry_seconds", "Time left on the most urgent hold", expiry);
    let size = ConstGauge::new(store.size_in_bytes(&admin).await?);
    registry.register("database_size_bytes", "What the database takes on disk", size);
    Ok(())
}
