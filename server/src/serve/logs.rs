//! The log: one line on standard error for each request, and for whatever goes wrong.

use std::net::SocketAddr;
use std::time::Instant;

use axum::extract::{ConnectInfo, MatchedPath, Request};
use axum::middleware::Next;
use axum::response::Response;
use tracing::Instrument;
use tracing_subscriber::EnvFilter;

/// Asked for so often that they would bury the rest.
const ROUTINE: [&str; 4] = ["/healthz", "/readyz", "/metrics", "/assets/{name}"];

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// Logs Holdpoint's own lines from `level` up, unless `HOLDPOINT_LOG` says otherwise.
pub fn start_logging(format: LogFormat, level: &str) {
    let filter = EnvFilter::try_from_env("HOLDPOINT_LOG").unwrap_or_else(|_| {
        format!("warn,sqlx=error,tower_sessions=error,holdpoint={level}").into()
    });
    // At its finest level, this logs the paths that `log_request` leaves out.
    let filter = filter.add_directive("tower_http::csrf=off".parse().expect("a directive"));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_ansi(false);
    let log = log.with_writer(std::io::stderr);
    match format {
        LogFormat::Text => log.init(),
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }
}

/// Never logs a query, where set-up links and sign-on codes travel, nor a path that matches no
/// route, which may be such a link with its `?` mangled.
pub async fn log_request(request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map(MatchedPath::as_str);
    let is_routine = route.is_some_and(|route| ROUTINE.contains(&route));
    let client = request.extensions().get::<ConnectInfo<SocketAddr>>();
    let span = tracing::error_span!(
        "request",
        method = request.method().as_str(),
        path = route.map(|_| request.uri().path()),
        client = client.map(|client| tracing::field::display(client.ip())),
    );
    let started = Instant::now();
    let response = next.run(request).instrument(span.clone()).await;
    let (status, ms) = (response.status().as_u16(), started.elapsed().as_millis() as u64);
    span.in_scope(|| match is_routine {
        true => tracing::debug!(status, ms, "answered"),
        false => tracing::info!(status, ms, "answered"),
    });
    response
}
