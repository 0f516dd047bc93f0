//! Every page, and the server functions behind them.
//!
//! A page is rendered once, on the server, and asks the store for what it shows. A form posts to a
//! server function.

mod account;
mod admin;
mod home;
mod person;
mod planner;
mod project;
mod release;
pub mod serving;
pub mod sign_in;

use holdpoint_store::Error;
use holdpoint_web::Routes;
use leptos::prelude::*;
use leptos_router::components::{ParentRoute, Route, Router, Routes as RouteViews};
use leptos_router::path;

use self::project::ProjectPages;
use self::release::ReleasePages;
use self::serving::Mount;
use crate::Refusal;
use crate::islands::PULSE;
use crate::ui::Failure;

#[component]
pub fn Pages() -> impl IntoView {
    view! {
        <Router>
            <RouteViews fallback=|| view! { <Failure refusal=not_found() /> }>
                <Route path=path!("") view=home::Home />
                <Route path=path!("login") view=sign_in::SignInPage />
                <Route path=path!("setup") view=sign_in::SetUpPage />
                <Route path=path!("password") view=sign_in::PasswordPage />
                <Route path=path!("planner") view=planner::Planner />
                <Route path=path!("account") view=account::Account />
                <ParentRoute path=path!("admin") view=admin::AdminFrame>
                    <Route path=path!("") view=admin::Installation />
                    <Route path=path!("user") view=person::Person />
                    <Route path=path!("audit") view=admin::Audit />
                </ParentRoute>
                <ReleasePages />
                <ProjectPages />
            </RouteViews>
        </Router>
    }
}

/// The pages, their server functions and their downloads.
pub fn routes() -> Routes {
    Routes::default()
        .pages()
        .get(PULSE, crate::visit::pulse)
        .get("/report.html", home::report)
        .nest("", sign_in::routes())
        .nest("", account::routes())
        .nest("", admin::routes())
        .nest("", person::routes())
        .nest("", project::routes())
        .nest("", release::routes())
}

/// For an address that no route matches.
pub fn not_found() -> Refusal {
    Error::NotFound("page").into()
}
