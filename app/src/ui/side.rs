//! The side bar, and the five places of a project that it leads to.

use holdpoint_domain::ledger::Role;
use holdpoint_web::links;
use leptos::prelude::*;

use super::link;
use crate::visit::{ProjectScope, Visit, Visitor, use_visit};

const OFFERED_PROJECTS: usize = 30;

pub struct Place {
    pub name: &'static str,
    /// Each with its label, its path and the role that it is shown to. The place opens on the first.
    pub pages: &'static [(&'static str, &'static str, Role)],
}

const PLACES: [Place; 5] = [
    Place { name: "Overview", pages: &[("Overview", "", Role::Viewer)] },
    Place {
        name: "Releases",
        pages: &[
            ("All releases", "/releases", Role::Viewer),
            ("Trends", "/trends", Role::Viewer),
            ("Upload", "/upload", Role::Submitter),
        ],
    },
    Place {
        name: "Failures",
        pages: &[("Cases", "/failures", Role::Viewer), ("Graders", "/graders", Role::Viewer)],
    },
    Place { name: "Experiments", pages: &[("Experiments", "/compare", Role::Viewer)] },
    Place {
        name: "Settings",
        pages: &[
            ("Policy", "/policy", Role::Viewer),
            ("Members", "/members", Role::Viewer),
            ("CI and keys", "/tokens", Role::Owner),
            ("Reading options", "/options", Role::Viewer),
            ("Notifications", "/notifications", Role::Owner),
            ("Audit log", "/audit", Role::Viewer),
        ],
    },
];

/// The place that a project's page at `path` is in. A failure's page is among the failures.
pub fn place_of(project: &ProjectScope, path: &str) -> &'static Place {
    let open = path.strip_prefix(&project.url).and_then(|rest| rest.split('/').nth(1));
    let has = |place: &&Place| {
        open.is_some_and(|open| place.pages.iter().any(|it| it.1.starts_with(&format!("/{open}"))))
    };
    PLACES.iter().find(has).unwrap_or(&PLACES[0])
}

fn item(address: impl Into<String>, text: impl IntoAny, is_open: bool) -> AnyView {
    view! {
        <a href=address.into() aria-current=is_open.then_some("page")>
            {text.into_any()}
        </a>
    }
    .into_any()
}

#[component]
pub fn Side() -> impl IntoView {
    let visit = use_visit();
    view! {
        <header class="side" id="top">
            <a class="brand" href="/">
                "Holdpoint"
            </a>
            {visit.visitor.as_deref().map(|visitor| links(&visit, visitor))}
        </header>
    }
}

fn links(visit: &Visit, Visitor { user, .. }: &Visitor) -> AnyView {
    let is_at = |path: &str| visit.path.starts_with(path);
    let waiting = Some(visit.bearings.waiting.len()).filter(|holds| *holds > 0).map(|holds| {
        item(
            "/#waiting",
            view! {
                "Waiting for you "
                <span class="badge hold">{holds}</span>
            },
            false,
        )
    });
    let places = visit.project.as_deref().map(|project| {
        let open = place_of(project, &visit.path).name;
        let places = PLACES
            .iter()
            .map(|it| item(format!("{}{}", project.url, it.pages[0].1), it.name, it.name == open));
        view! { <nav aria-label="Project">{places.collect_view()}</nav> }
    });
    view! {
        <nav aria-label="Agents">{item("/", "All agents", visit.path == "/")}{waiting}</nav>
        {picker(visit)}
        {places}
        <nav aria-label="Site" class="site">
            {item("/planner", "Planner", is_at("/planner"))}
            {user.is_admin.then(|| item("/admin", "Admin", is_at("/admin")))}
            {item("/account", user.name.clone(), is_at("/account"))}
            <form method="post" action="/logout">
                <button class="link">"Sign out"</button>
            </form>
        </nav>
    }
    .into_any()
}

/// It leads to the same place in another project.
fn picker(visit: &Visit) -> Option<AnyView> {
    let open = visit.project.as_deref();
    let path = open.map_or("", |project| place_of(project, &visit.path).pages[0].1);
    let mut projects = visit.bearings.projects.iter().filter(|it| !it.is_archived);
    let offered = projects.by_ref().take(OFFERED_PROJECTS);
    let offered = Vec::from_iter(
        offered.map(|it| link(format!("{}{path}", links::project(&it.name)), &it.name)),
    );
    let more = projects.next().map(|_| link("/", "More…"));
    let name = open.map_or("Choose an agent", |it| it.access.project()).to_owned();
    (!offered.is_empty() || open.is_some()).then(|| {
        view! {
            <details class="menu picker">
                <summary>{name}</summary>
                <div>{offered}{more}</div>
            </details>
        }
        .into_any()
    })
}
