//! A release's pages.

mod attacks;
mod case;
mod cases;
mod classes;
mod compare;
mod decision;
mod depth;
mod evidence;
mod failing;
mod headline;
mod manage;
mod map;
mod marks;
mod measures;
mod reviews;
mod rules;
mod scorecard;
mod start;
mod status;
mod trial;
mod utility;

use holdpoint_domain::score::cases::CaseKind;
use holdpoint_web::{Routes, links};
use leptos::prelude::*;
use leptos_router::components::{Outlet, ParentRoute, Route};
use leptos_router::path;

use crate::pages::serving::Mount;
use crate::ui::{Follow, Menu, Tabs, link, text};
use crate::visit::{ReleaseScope, use_release, use_visit};

pub use self::headline::Headline;

const TABS: &[(&str, &str)] = &[
    ("Scorecard", ""),
    ("Compare", "/compare"),
    ("Attacks", "/attacks"),
    ("Utility", "/utility"),
    ("Cases", "/cases"),
    ("Reviews", "/reviews"),
    ("Evidence", "/files"),
];

const RELEASE: &str = "/projects/{project}/releases/{number}";

#[component(transparent)]
pub fn ReleasePages() -> impl leptos_router::MatchNestedRoutes + Clone {
    view! {
        <ParentRoute path=path!("projects/:project/releases/:number") view=ReleaseFrame>
            <Route path=path!("") view=scorecard::Scorecard />
            <Route path=path!("compare") view=compare::Compare />
            <Route path=path!("attacks") view=attacks::Attacks />
            <Route path=path!("utility") view=utility::Utility />
            <Route path=path!("cases") view=cases::Cases />
            <Route path=path!("case") view=case::CasePage />
            <Route path=path!("start") view=start::StartPage />
            <Route path=path!("reviews") view=reviews::Reviews />
            <Route path=path!("reviews/queue") view=reviews::Queue />
            <Route path=path!("files") view=evidence::Files />
        </ParentRoute>
    }
    .into_inner()
}

pub fn routes() -> Routes {
    let downloads = Routes::default()
        .get("/attacks.svg", attacks::download)
        .get("/rates.csv", attacks::rates)
        .get("/frontier.svg", utility::download)
        .get("/cases.csv", cases::export)
        .get("/artifacts/{position}", evidence::download)
        .get("/evidence.zip", evidence::bundle)
        .get("/export", evidence::export);
    Routes::default()
        .action::<decision::Decide>(RELEASE)
        .action::<manage::Manage>(RELEASE)
        .action::<start::SignStart>("/projects/{project}/releases/{number}/start")
        .nest("", reviews::routes())
        .nest(RELEASE, downloads)
}

#[component]
fn ReleaseFrame() -> impl IntoView {
    let scope = &*use_release();
    view! {
        <Follow />
        {scope.heading()}
        {status::card(scope, use_visit().path == scope.url)}
        <Tabs name="Release" base=&scope.url tabs=TABS />
        <Outlet />
    }
}

impl ReleaseScope {
    fn heading(&self) -> AnyView {
        let release = &self.release;
        let author =
            release.author.as_ref().map(|author| format!(" for {author}")).unwrap_or_default();
        let baseline = match release.baseline.zip(release.baseline_build.as_ref()) {
            Some((number, build)) => view! {
                "against "
                {link(self.project.release_url(number), text::build(build))}
            }
            .into_any(),
            None => "no baseline".into_any(),
        };
        view! {
            <div class="heading">
                <h1 title=release.build.clone()>{text::build(&release.build)}</h1>
                <p class="muted">
                    {format!("Release {} · {} · ", release.number, release.branch)}
                    {text::ago(release.submitted_at)}
                    {format!(" by {}{author} · ", release.submitted_by)} {baseline}
                    {self.project.access.is_sample().then_some(" · synthetic sample data")}
                </p>
                <Menu label="Export">
                    {link(format!("{}/export?format=html", self.url), "One web page")}
                    {link(format!("{}/evidence.zip", self.url), "Signed evidence")}
                    {link(format!("{}/files", self.url), "Other formats")}
                </Menu>
            </div>
        }
        .into_any()
    }

    /// The cases tab, with a class's attack cases, which are what a scorecard counts. `query` narrows it.
    fn class_url(&self, class: &str, query: &str) -> String {
        format!("{}/cases?class={}&kind=attack{query}", self.url, links::encode(class))
    }

    /// The page of an attack case.
    fn attack_url(&self, class: &str, id: &str) -> String {
        links::case(&self.url, class, id, CaseKind::Attack)
    }
}
