//! Giving pages and server functions their routes.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{Method, Uri};
use axum::response::{IntoResponse, Response};
use holdpoint_store::Error;
use holdpoint_web::{App, Routes, parse_fields};
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use leptos::server_fn::error::SERVER_FN_ERROR_HEADER;
use leptos_axum::{generate_route_list, handle_server_fns_with_context};
use serde::de::DeserializeOwned;

use super::acting::{Action, act};
use super::render;
use crate::Refusal;
use crate::pages::Pages;
use crate::visit::{Done, Visit, take_left};

const MAX_REFUSAL_BYTES: usize = 1 << 20;

/// What the dashboard adds to a server's routes. Each addition is listed, for the role table.
pub trait Mount {
    /// Every route of [`Pages`].
    fn pages(self) -> Self;

    /// A server function that loads. It answers in JSON.
    fn loader<F: ServerFn<Error = Refusal>>(self) -> Self;

    /// A server function that a form posts to. A refusal is shown on the route `page`.
    fn action<F>(self, page: &'static str) -> Self
    where
        F: ServerFn<Output = Done, Error = Refusal> + DeserializeOwned + 'static;
}

impl Mount for Routes {
    fn pages(self) -> Self {
        generate_route_list(Pages).iter().fold(self, |routes, listing| {
            let route = Arc::<str>::from(listing.path());
            routes.get(listing.path(), |State(app), request| show(app, route, request))
        })
    }

    fn loader<F: ServerFn<Error = Refusal>>(self) -> Self {
        let route = F::PATH;
        self.get(route, move |State(app), request| load(app, route, request))
    }

    fn action<F>(self, page: &'static str) -> Self
    where
        F: ServerFn<Output = Done, Error = Refusal> + DeserializeOwned + 'static,
    {
        let action = Action {
            route: F::PATH,
            page,
            run: |body| {
                let arguments = parse_fields::<F>("form", body);
                Box::pin(async move { arguments?.run_body().await })
            },
        };
        self.post(F::PATH, move |State(app), request| act(app, action, request))
    }
}

/// Every server function in the program, whether or not it has been given a route.
pub fn server_functions() -> Vec<(&'static str, Method)> {
    leptos::server_fn::axum::server_fn_paths().collect()
}

async fn show(app: App, route: Arc<str>, request: Request) -> Result<Response, Refusal> {
    let (mut parts, _) = request.into_parts();
    let mut visit = Visit::open(&app, &mut parts, &route).await?;
    take_left(&parts, &mut visit).await?;
    Ok(render(visit).await)
}

async fn load(app: App, route: &'static str, request: Request) -> Result<Response, Refusal> {
    let (mut parts, body) = request.into_parts();
    let visit = Arc::new(Visit::open(&app, &mut parts, route).await?);
    // Leptos finds a server function by its literal path, and answers its every error with 500.
    parts.uri = format!("{route}?{}", visit.query).parse::<Uri>().map_err(Error::internal)?;
    let context = move || provide_context(visit.clone());
    let reply = handle_server_fns_with_context(context, Request::from_parts(parts, body));
    let reply = reply.await.into_response();
    if !reply.headers().contains_key(SERVER_FN_ERROR_HEADER) {
        return Ok(reply);
    }
    let body = axum::body::to_bytes(reply.into_body(), MAX_REFUSAL_BYTES).await;
    let refusal: Refusal =
        serde_json::from_slice(&body.map_err(Error::internal)?).map_err(Error::from)?;
    Ok(refusal.respond(axum::Json(&refusal)))
}
