//! Every page. A handler takes what it needs as arguments, loads from the store, and renders.

mod account;
mod admin;
mod home;
mod planner;
mod project;
mod release;
pub mod sign_in;

use holdpoint_store::Error;

use crate::web::{PageError, Routes};

pub fn routes() -> Routes {
    Routes::default()
        .get("/", home::show)
        .get("/planner", planner::show)
        .nest("", sign_in::routes())
        .nest("/account", account::routes())
        .nest("/admin", admin::routes())
        .nest("/projects/{project}", project::routes())
        .nest("/projects/{project}/releases/{number}", release::routes())
}

/// For an address that no route matches.
pub fn not_found() -> PageError {
    Error::NotFound("page").into()
}
