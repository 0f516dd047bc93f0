//! The JSON API, under `/api/v1`.

mod caller;
mod problem;
mod projects;
mod releases;

use axum::http::Method;
use holdpoint_app::web::Routes;

pub use problem::Problem;

pub fn routes() -> Routes {
    let project = Routes::default()
        .post("/releases", releases::submit)
        .get("/releases", releases::list)
        .get("/releases/{number}", releases::show)
        .post("/releases/{number}/decisions", releases::decide)
        .get("/releases/{number}/cases", releases::cases)
        .get("/releases/{number}/artifacts", releases::artifacts)
        .get("/releases/{number}/artifacts/{position}", releases::artifact)
        .get("/builds/{build}", releases::of_build)
        .get("/policy", projects::policy)
        .add(Method::PUT, "/policy", projects::save_policy)
        .get("/audit", projects::audit);
    Routes::default().nest("/api/v1/projects/{project}", project)
}
