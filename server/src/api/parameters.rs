//! Query parameters that a route does not have. A misspelt filter must not pass for an answer.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use holdpoint_domain::wording::{excerpt, list};
use holdpoint_store::Error;
use holdpoint_web::{Routes, parse_fields};
use serde_json::Value;

use super::Problem;

const MOST_NAMED: usize = 10;

/// By path and method: the parameters.
type Known = HashMap<(String, String), Vec<String>>;

pub fn checked(routes: Routes, document: &Value) -> Routes {
    let mut known = Known::new();
    for (path, methods) in document["paths"].as_object().into_iter().flatten() {
        for (method, operation) in methods.as_object().into_iter().flatten() {
            let own = operation["parameters"].as_array().into_iter().flatten();
            let names = own.filter(|it| it["in"] == "query").filter_map(|it| it["name"].as_str());
            known.insert((path.clone(), method.to_uppercase()), names.map(Into::into).collect());
        }
    }
    Routes {
        router: routes.router.route_layer(from_fn_with_state(Arc::new(known), check)),
        ..routes
    }
}

async fn check(
    State(known): State<Arc<Known>>,
    path: MatchedPath,
    request: Request,
    next: Next,
) -> Response {
    let route = (path.as_str().to_owned(), request.method().to_string());
    let Some((query, names)) = request.uri().query().zip(known.get(&route)) else {
        return next.run(request).await;
    };
    let sent: Vec<(String, String)> = parse_fields("query", query.as_bytes()).unwrap_or_default();
    let unknown = sent.iter().map(|(name, _)| name).filter(|name| !names.contains(name));
    let unknown: Vec<_> = unknown.take(MOST_NAMED).map(|name| excerpt(name, 40)).collect();
    if unknown.is_empty() {
        return next.run(request).await;
    }
    let own = if names.is_empty() { "none".to_owned() } else { list(names, usize::MAX) };
    let problem =
        format!("This route has no parameter {}. It takes {own}.", list(unknown, MOST_NAMED));
    Problem::from(Error::invalid(problem)).into_response()
}
