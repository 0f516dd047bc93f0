//! A stand-in for Slack, a webhook's receiver, GitHub or GitLab, which can be made to misbehave.

use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::serve::ListenerExt;
use holdpoint_domain::ledger::target_kind::Kind;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::rules;
use crate::harness::block_on;

pub const REPOSITORY: &str = "team/agent";
pub const TOKEN: &str = "synthetic-token";
/// A webhook's path, which is as secret as a token.
pub const HOOK: &str = "/services/synthetic-path";

/// How it answers, until it is told otherwise.
#[derive(Clone, Default, PartialEq)]
pub enum Mood {
    #[default]
    Normal,
    Answers(u16, Vec<(&'static str, String)>, &'static str),
    /// It neither acts nor answers until its mood changes.
    Stalls,
    /// It acts on what is written to it, but the answer is lost.
    Forgets,
}

pub struct Request {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: String,
}

/// What it has been sent, and what it made of that.
#[derive(Default)]
pub struct Record {
    pub connections: usize,
    pub requests: Vec<Arc<Request>>,
    /// The messages, or the commit statuses with their `sha`, that kept the rules.
    pub accepted: Vec<Value>,
    /// Each with its `id`, `author`, `thread` and `body`.
    pub comments: Vec<Value>,
    pub signing_secret: String,
}

#[derive(Clone)]
pub struct Service {
    /// What to add as the target's address.
    pub address: String,
    kind: Kind,
    mood: watch::Sender<Mood>,
    record: Arc<Mutex<Record>>,
}

impl Service {
    pub fn start(kind: Kind) -> Self {
        block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let path = if kind.is_forge() { "/api" } else { HOOK };
            let address = format!("http://{}{path}", listener.local_addr().unwrap());
            let service =
                Self { address, kind, mood: watch::Sender::default(), record: Arc::default() };
            let counted = service.clone();
            let listener = listener.tap_io(move |_| counted.record().connections += 1);
            let router = Router::new().fallback(answer).with_state(service.clone());
            tokio::spawn(axum::serve(listener, router).into_future());
            service
        })
    }

    pub fn trust(&self, signing_secret: &str) {
        self.record().signing_secret = signing_secret.to_owned();
    }

    pub fn set(&self, mood: Mood) {
        self.mood.send_replace(mood);
    }

    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap()
    }

    /// One text field of everything that it has accepted, in order.
    pub fn accepted(&self, field: &str) -> Vec<String> {
        self.record().accepted.iter().map(|it| it[field].as_str().unwrap().to_owned()).collect()
    }
}

async fn answer(
    State(service): State<Service>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let request = Arc::new(Request { method, uri, headers, body });
    service.record().requests.push(request.clone());
    let mut moods = service.mood.subscribe();
    let mood = moods.wait_for(|mood| *mood != Mood::Stalls).await.unwrap().clone();
    let is_gitlab = service.kind == Kind::Gitlab;
    let paging = is_gitlab.then(|| ("x-next-page", rules::next_page(&request, &service.record())));
    let (status, headers, body) = match &mood {
        Mood::Answers(status, headers, body) => (*status, headers.clone(), (*body).to_owned()),
        _ => match rules::apply(service.kind, &request, &mut service.record()) {
            _ if mood == Mood::Forgets && request.method != Method::GET => {
                (504, vec![], String::new())
            }
            Ok(body) => (200, Vec::from_iter(paging), body),
            Err((status, body)) => (status, vec![], body),
        },
    };
    (StatusCode::from_u16(status).unwrap(), AppendHeaders(headers), body).into_response()
}
