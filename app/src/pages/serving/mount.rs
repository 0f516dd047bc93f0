//! Giving pages and server functions their routes.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::Method;
use axum::response::Response;
use holdpoint_web::{App, Routes, parse_fields};
use leptos::server_fn::ServerFn;
use leptos_axum::generate_route_list;
use serde::de::DeserializeOwned;

use super::acting::{Action, act};
use super::render;
use crate::Refusal;
use crate::pages::Pages;
use crate::visit::{Done, Visit, take_left};

/// What the dashboard adds to a server's routes. Each addition is listed, for the role table.
pub trait Mount {
    /// Every route of [`Pages`].
    fn pages(self) -> Self;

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
