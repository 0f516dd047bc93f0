//! What one request has opened.
//!
//! A request opens its visitor, for all but the sign-in pages, and the project and release that its
//! address names. Whoever may not see those gets no further. Components and server functions then
//! take them from the context, by the `use_` functions.

mod done;
mod draft;
mod refusal;
mod scope;
mod session;

use std::sync::Arc;

use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use holdpoint_store::{Bearings, Error};
use holdpoint_web::{App, links, parse_fields, parse_query};
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use done::{Done, Notice};
pub use draft::{Draft, MARK, ONCE, Posted, SEEN};
pub use refusal::Refusal;
pub use scope::{ProjectScope, ReleaseScope};
pub use session::{Visitor, keep_draft, start_session};
pub(crate) use session::{leave_notice, pulse, take_left};

/// The routes that take no sign-in.
const PUBLIC: [&str; 4] = ["/login", "/logout", "/setup", "/password"];

/// The parameters of an address that say what is opened.
#[derive(Deserialize)]
struct Named {
    project: Option<String>,
    number: Option<String>,
}

/// One request.
#[derive(Clone)]
pub struct Visit {
    pub app: App,
    /// The address of the page, in two parts.
    pub path: String,
    pub query: String,
    pub visitor: Option<Arc<Visitor>>,
    pub project: Option<Arc<ProjectScope>>,
    pub release: Option<Arc<ReleaseScope>>,
    /// The form that is being acted on, or shown again.
    pub posted: Option<Arc<Posted>>,
    pub notice: Option<Notice>,
    /// Empty until a page is rendered.
    pub bearings: Arc<Bearings>,
}

impl Visit {
    pub fn anonymous(app: &App, path: &str) -> Self {
        Self {
            app: app.clone(),
            path: path.to_owned(),
            query: String::new(),
            visitor: None,
            project: None,
            release: None,
            posted: None,
            notice: None,
            bearings: Arc::default(),
        }
    }

    /// Opens what `route` names, with the request's values.
    pub async fn open(app: &App, parts: &mut Parts, route: &str) -> Result<Self, Refusal> {
        let mut visit = Self::anonymous(app, route);
        let named = Path::<Named>::from_request_parts(parts, app).await;
        match named.map_err(|_| Error::NotFound("page"))?.0 {
            Named { project: None, .. } => {}
            Named { number: None, .. } => {
                visit.project = Some(Arc::new(ProjectScope::from_request_parts(parts, app).await?));
            }
            Named { .. } => {
                let release = ReleaseScope::from_request_parts(parts, app).await?;
                visit.project = Some(release.project.clone());
                visit.release = Some(Arc::new(release));
            }
        }
        visit.visitor = match &visit.project {
            Some(project) => Some(project.visitor.clone()),
            None if PUBLIC.contains(&route) => None,
            None => Some(Arc::new(Visitor::from_request_parts(parts, app).await?)),
        };
        visit.path = visit.fill(route);
        visit.query = parts.uri.query().unwrap_or_default().to_owned();
        Ok(visit)
    }

    /// A route's address in this project and release.
    fn fill(&self, route: &str) -> String {
        let project = self.project.as_ref().map(|it| links::encode(it.access.project()));
        let number = self.release.as_ref().map(|it| it.release.number.to_string());
        let address = route.replace("{project}", &project.unwrap_or_default());
        address.replace("{number}", &number.unwrap_or_default())
    }
}

/// Where a server function is, from the page that is being rendered.
pub trait Address: ServerFn {
    fn address() -> String {
        use_visit().fill(Self::PATH)
    }
}

impl<F: ServerFn> Address for F {}

pub fn use_visit() -> Arc<Visit> {
    expect_context()
}

pub fn use_visitor() -> Arc<Visitor> {
    use_visit().visitor.clone().expect("a route that takes a sign-in")
}

pub fn use_project() -> Arc<ProjectScope> {
    use_visit().project.clone().expect("a route within a project")
}

pub fn use_release() -> Arc<ReleaseScope> {
    use_visit().release.clone().expect("a route within a release")
}

/// The page's query. A blank value counts as none.
pub fn use_query<T: DeserializeOwned>() -> Result<T, Refusal> {
    Ok(parse_fields("address's query", use_visit().query.as_bytes())?)
}

/// All that was posted, for fields whose names are not known beforehand. Empty if nothing was.
pub fn use_draft() -> Arc<Posted> {
    use_visit().posted.clone().unwrap_or_default()
}

/// Another part of the request, such as its session.
pub async fn extract<T: FromRequestParts<App>>() -> Result<T, Refusal> {
    let found = T::from_request_parts(&mut expect_context(), &use_visit().app).await;
    found.map_err(|_| Error::internal("the request lacks a part").into())
}

/// The query of a download. A blank value counts as none.
pub struct Params<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Params<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Refusal> {
        Ok(Self(parse_query(parts)?))
    }
}
