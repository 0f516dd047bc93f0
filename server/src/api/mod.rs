//! The JSON API, under `/api/v1`.

mod acts;
mod caller;
mod experiments;
mod failures;
mod installation;
mod openapi;
mod parameters;
mod people;
mod problem;
mod projects;
mod releases;
mod replies;
mod report;
mod requests;
mod reviews;
mod shards;
mod signed;
mod targets;
mod trust;

use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use holdpoint_web::Routes;

pub use caller::{Pace, bearer_token};
use openapi::Api;
pub use problem::{Problem, wrong_method};
pub use signed::rotated;

pub fn routes() -> Routes {
    let mut api = Api::new();
    releases::add(&mut api);
    shards::add(&mut api);
    acts::add(&mut api);
    signed::add(&mut api);
    failures::add(&mut api);
    reviews::add(&mut api);
    experiments::add(&mut api);
    projects::add(&mut api);
    people::add(&mut api);
    trust::add(&mut api);
    targets::add(&mut api);
    report::add(&mut api);
    installation::add(&mut api);
    let (routes, document) = api.finish();
    let routes = parameters::checked(routes, &document);
    let document = Bytes::from(document.to_string());
    routes
        .get("/api/v1/openapi.json", async move || ([(CONTENT_TYPE, "application/json")], document))
}
