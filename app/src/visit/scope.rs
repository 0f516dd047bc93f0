//! The project or release that a page's address names, opened for its visitor.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::Method;
use axum::http::request::Parts;
use holdpoint_store::releases::Release;
use holdpoint_store::{Access, Store};
use holdpoint_web::{App, links, path_value};

use super::Visitor;
use crate::Refusal;

/// For routes under `/projects/{project}`.
pub struct ProjectScope {
    pub visitor: Arc<Visitor>,
    pub store: Store,
    pub access: Access,
    /// The project's address.
    pub url: String,
}

/// For routes under `/projects/{project}/releases/{number}`.
pub struct ReleaseScope {
    pub project: Arc<ProjectScope>,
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
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Refusal> {
        let visitor = Arc::new(Visitor::from_request_parts(parts, app).await?);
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
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Refusal> {
        let project = Arc::new(ProjectScope::from_request_parts(parts, app).await?);
        let number = path_value(parts, "number", "release").await?;
        let release = match parts.method {
            Method::GET => app.store.release_to_show(&project.access, number).await?,
            _ => app.store.release(&project.access, number).await?,
        };
        Ok(Self { url: project.release_url(number), store: app.store.clone(), project, release })
    }
}
