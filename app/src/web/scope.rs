//! The project or release that a page's address names, opened for its visitor.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use holdpoint_store::releases::Release;
use holdpoint_store::{Access, Store};

use super::{App, PageError, Visitor, links, path_value};

/// For routes under `/projects/{project}`.
pub struct ProjectScope {
    pub visitor: Visitor,
    pub store: Store,
    pub access: Access,
    /// The project's address.
    pub url: String,
}

/// For routes under `/projects/{project}/releases/{number}`.
pub struct ReleaseScope {
    pub project: ProjectScope,
    pub store: Store,
    pub release: Release,
    /// The release's address.
    pub url: String,
}

impl ProjectScope {
    pub fn release_url(&self, number: i32) -> String {
        links::release(self.access.project(), number)
    }
}

impl FromRequestParts<App> for ProjectScope {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, PageError> {
        let visitor = Visitor::from_request_parts(parts, app).await?;
        let name: String = path_value(parts, "project", "project").await?;
        let access = app.store.access(&visitor.principal, &name).await?;
        Ok(Self {
            visitor,
            store: app.store.clone(),
            url: links::project(access.project()),
            access,
        })
    }
}

impl FromRequestParts<App> for ReleaseScope {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, PageError> {
        let project = ProjectScope::from_request_parts(parts, app).await?;
        let number = path_value(parts, "number", "release").await?;
        let release = app.store.release(&project.access, number).await?;
        Ok(Self { url: project.release_url(number), store: app.store.clone(), project, release })
    }
}
