//! The HTTP plumbing under both the pages and the API: the server's state, routes, links, and
//! reading requests.

mod failure;
pub mod links;
mod period;
mod request;
mod routes;
mod submission;

use std::sync::Arc;

use holdpoint_store::{Access, Store};

pub use failure::{failure_response, report, status_of};
pub use period::PeriodQuery;
pub use request::{Peer, attachment, parse_fields, parse_query, path_value, unreadable};
pub use routes::Routes;
pub use submission::{
    MAX_STALL, artifact_response, evidence_response, read_experiment, read_form, read_repeat,
    read_submission,
};

/// What every handler is given.
#[derive(Clone)]
pub struct App {
    pub store: Store,
    pub site: Arc<Site>,
}

impl App {
    /// The whole address of a release's page.
    pub fn release_url(&self, access: &Access, number: i32) -> String {
        format!("{}{}", self.site.public_url, links::release(access.project(), number))
    }
}

/// How this server is set up.
#[derive(Debug, Default)]
pub struct Site {
    /// Where people reach it, without a final slash.
    pub public_url: String,
    /// Whether the browser bundle was built.
    pub has_islands: bool,
    /// Whether it has a mail server to send through.
    pub has_mail: bool,
    /// The demo's sign-ins, for its sign-in page.
    pub sign_in_hint: Option<String>,
    /// Whether people can also sign in through an OpenID Connect provider.
    pub has_sign_on: bool,
}
