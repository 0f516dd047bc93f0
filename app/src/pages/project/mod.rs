//! A project's pages.

mod archive;
pub mod audit;
pub mod failures;
mod graders;
mod lineup;
mod members;
mod notifications;
mod options;
mod overview;
mod policy;
mod policy_editor;
mod reading;
mod releases;
mod shards;
mod table;
pub mod tokens;
mod trends;
mod trust;
mod upload;

use holdpoint_web::Routes;
use leptos::prelude::*;
use leptos_router::components::{Outlet, ParentRoute, Route};
use leptos_router::path;

use crate::pages::serving::Mount;
use crate::ui::{Place, Tabs, place_of};
use crate::visit::{use_project, use_visit};

pub use self::releases::reasons;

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
            <Route path=path!("options") view=options::OptionsPage />
            <Route path=path!("notifications") view=notifications::Notifications />
            <Route path=path!("audit") view=audit::Audit />
        </ParentRoute>
    }
    .into_inner()
}

pub fn routes() -> Routes {
    Routes::default()
        .action::<shards::DiscardShards>("/projects/{project}")
        .get("/projects/{project}/trends.svg", trends::download)
        .get("/projects/{project}/compare.html", lineup::download)
        .post(upload::EXPERIMENT_ROUTE, upload::submit_experiment)
        .post(upload::ROUTE, upload::submit)
        .action::<policy_editor::EditPolicy>("/projects/{project}/policy/edit")
        .action::<members::SetMember>("/projects/{project}/members")
        .action::<archive::Archive>("/projects/{project}/members")
        .action::<trust::AddTrust>("/projects/{project}/tokens")
        .action::<trust::RemoveTrust>("/projects/{project}/tokens")
        .action::<tokens::AddToken>("/projects/{project}/tokens")
        .action::<tokens::RevokeToken>("/projects/{project}/tokens")
        .action::<options::SaveOptions>("/projects/{project}/options")
        .nest("", failures::routes())
        .nest("", notifications::routes())
        .get("/projects/{project}/audit.jsonl", audit::export)
}

#[component]
fn ProjectFrame() -> impl IntoView {
    let project = &*use_project();
    let (access, Place { name, pages }) = (&project.access, place_of(project, &use_visit().path));
    let tabs = pages.iter().filter(|(.., role)| access.has(*role));
    let tabs: Vec<_> = tabs.map(|&(label, path, _)| (label, path)).collect();
    let is_front = pages[0].1.is_empty();
    let remarks = [
        (!is_front, access.project()),
        (access.is_sample(), "synthetic sample data"),
        (access.is_archived(), "archived"),
    ];
    let remarks = Vec::from_iter(remarks.into_iter().filter(|it| it.0).map(|it| it.1)).join(" · ");
    view! {
        <div class="heading">
            <h1>{if is_front { access.project() } else { name }.to_owned()}</h1>
            <p class="muted">{remarks}</p>
        </div>
        {(tabs.len() > 1).then(|| view! { <Tabs name base=&project.url tabs /> })}
        <Outlet />
    }
}
