//! A project's pages.

mod archive;
pub mod audit;
pub mod failures;
mod graders;
mod lineup;
mod members;
mod notifications;
mod overview;
mod policy;
mod policy_editor;
mod reading;
mod releases;
mod shards;
pub mod tokens;
mod trends;
mod trust;
mod upload;

use holdpoint_domain::ledger::Role;
use holdpoint_web::Routes;
use leptos::prelude::*;
use leptos_router::components::{Outlet, ParentRoute, Route};
use leptos_router::path;

use crate::pages::serving::Mount;
use crate::ui::Tabs;
use crate::visit::{ProjectScope, use_project};

pub use self::releases::{FirstRelease, reasons};

/// Each with its path, and the role that it is shown to.
const TABS: &[(&str, &str, Role)] = &[
    ("Overview", "", Role::Viewer),
    ("Releases", "/releases", Role::Viewer),
    ("Failures", "/failures", Role::Viewer),
    ("Trends", "/trends", Role::Viewer),
    ("Compare", "/compare", Role::Viewer),
    ("Graders", "/graders", Role::Viewer),
    ("Upload", "/upload", Role::Submitter),
    ("Policy", "/policy", Role::Viewer),
    ("Members", "/members", Role::Viewer),
    ("Tokens", "/tokens", Role::Owner),
    ("Notifications", "/notifications", Role::Owner),
    ("Audit log", "/audit", Role::Viewer),
];

#[component(transparent)]
pub fn ProjectPages() -> impl leptos_router::MatchNestedRoutes + Clone {
    view! {
        <ParentRoute path=path!("projects/:project") view=ProjectFrame>
            <Route path=path!("") view=overview::Overview />
            <Route path=path!("releases") view=releases::Releases />
            <Route path=path!("failures") view=failures::Failures />
            <Route path=path!("failure") view=failures::FailurePage />
            <Route path=path!("trends") view=trends::Trends />
            <Route path=path!("compare") view=lineup::ComparePage />
            <Route path=path!("graders") view=graders::Graders />
            <Route path=path!("upload") view=upload::Upload />
            <Route path=path!("policy") view=policy::PolicyPage />
            <Route path=path!("policy/edit") view=policy_editor::PolicyEditor />
            <Route path=path!("members") view=members::Members />
            <Route path=path!("tokens") view=tokens::Tokens />
            <Route path=path!("notifications") view=notifications::Notifications />
            <Route path=path!("audit") view=audit::Audit />
        </ParentRoute>
    }
    .into_inner()
}

pub fn routes() -> Routes {
    Routes::default()
        .loader::<releases::LoadReleases>()
        .action::<shards::DiscardShards>("/projects/{project}")
        .get("/projects/{project}/trends.svg", trends::download)
        .get("/projects/{project}/compare.html", lineup::download)
        .post(upload::EXPERIMENT_ROUTE, upload::submit_experiment)
        .loader::<graders::LoadGraders>()
        .post(upload::ROUTE, upload::submit)
        .loader::<policy::LoadPolicy>()
        .action::<policy_editor::EditPolicy>("/projects/{project}/policy/edit")
        .loader::<members::LoadMembers>()
        .action::<members::SetMember>("/projects/{project}/members")
        .action::<archive::Archive>("/projects/{project}/members")
        .action::<trust::AddTrust>("/projects/{project}/tokens")
        .action::<trust::RemoveTrust>("/projects/{project}/tokens")
        .action::<tokens::AddToken>("/projects/{project}/tokens")
        .action::<tokens::RevokeToken>("/projects/{project}/tokens")
        .nest("", failures::routes())
        .nest("", notifications::routes())
        .loader::<audit::LoadAudit>()
        .get("/projects/{project}/audit.jsonl", audit::export)
}

#[component]
fn ProjectFrame() -> impl IntoView {
    let ProjectScope { access, url, .. } = &*use_project();
    let tabs = TABS.iter().filter(|(.., role)| access.has(*role));
    let tabs: Vec<_> = tabs.map(|&(label, path, _)| (label, path)).collect();
    let sample = access.is_sample().then_some(" synthetic sample data");
    view! {
        <h1>
            {access.project().to_owned()}
            <span class="aside">{sample}{access.is_archived().then_some(" archived")}</span>
        </h1>
        <Tabs name="Project" base=url tabs />
        <Outlet />
    }
}
