//! A release's pages.

mod attacks;
mod case;
mod cases;
mod compare;
mod decision;
mod evidence;
mod manage;
mod measures;
mod scorecard;
mod status;
mod trial;
mod utility;

use axum::response::Response;
use leptos::prelude::*;

use crate::ui::widgets::{link, tabs};
use crate::ui::{Frame, text};
use crate::web::{ReleaseScope, Routes};

const TABS: &[(&str, &str)] = &[
    ("Scorecard", ""),
    ("Compare", "/compare"),
    ("Attacks", "/attacks"),
    ("Utility", "/utility"),
    ("Cases", "/cases"),
    ("Files", "/files"),
];

pub fn routes() -> Routes {
    Routes::default()
        .get("/", scorecard::show)
        .post("/decide", decision::decide)
        .post("/manage", manage::act)
        .get("/compare", compare::show)
        .get("/attacks", attacks::show)
        .get("/attacks.svg", attacks::download)
        .get("/rates.csv", attacks::rates)
        .get("/utility", utility::show)
        .get("/frontier.svg", utility::download)
        .get("/cases", cases::show)
        .get("/cases.csv", cases::export)
        .get("/case", case::show)
        .get("/files", evidence::show)
        .get("/artifacts/{position}", evidence::download)
        .get("/export", evidence::export)
}

impl ReleaseScope {
    /// A page under the release's heading, status and tabs.
    pub(crate) fn page(&self, tab: &str, body: impl FnOnce() -> AnyView) -> Response {
        let (project, release) = (&self.project, &self.release);
        let frame =
            Frame::new(&project.visitor, format!("{tab} of {}", text::build(&release.build)))
                .within(project.access.project(), &project.url)
                .within(format!("release {}", release.number), &self.url);
        frame.render(|| {
            view! {
                {self.heading()}
                {status::card(self, tab == TABS[0].0)}
                {tabs("Release", &self.url, TABS, tab)}
                {body()}
            }
            .into_any()
        })
    }

    fn heading(&self) -> AnyView {
        let release = &self.release;
        let author =
            release.author.as_ref().map(|author| format!(" for {author}")).unwrap_or_default();
        let baseline = match release.baseline.zip(release.baseline_build.as_ref()) {
            Some((number, build)) => {
                view! { "baseline "{link(self.project.release_url(number), text::build(build))} }
                    .into_any()
            }
            None => "no baseline".into_any(),
        };
        view! {
            <div class="heading">
                <h1 title=release.build.clone()>{text::build(&release.build)}</h1>
                <p class="muted">
                    {format!("{} · submitted ", release.branch)}
                    {text::ago(release.submitted_at)}
                    {format!(" by {}{author} · ", release.submitted_by)}
                    {baseline}
                    {self.project.access.is_sample().then_some(" · synthetic sample data")}
                </p>
            </div>
        }
        .into_any()
    }

    /// The cases tab, filtered to a class and further by `query`.
    fn class_url(&self, class: &str, query: &str) -> String {
        format!("{}/cases?class={}{query}", self.url, crate::web::links::encode(class))
    }
}
