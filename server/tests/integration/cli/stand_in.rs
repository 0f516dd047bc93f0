//! A loopback server that gives scripted replies, bad ones included, and keeps the requests.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;

use serde_json::{Value, json};

use crate::harness::Shell;

#[derive(Clone)]
pub enum Reply {
    /// A status, more header lines, and a body.
    Http(u16, &'static str, String),
    /// Closes the connection, as a server that is killed does.
    HangUp,
    /// Keeps the connection open and says nothing.
    Silence,
}

/// Release 7 of build `v1`.
pub fn release(status: &str) -> Reply {
    release_with(json!({ "status": status, "may_ship": matches!(status, "passed" | "approved") }))
}

pub fn release_with(changes: Value) -> Reply {
    static REPORT: LazyLock<Value> =
        LazyLock::new(|| Shell::new().run("holdpoint check run.jsonl --json").json());
    let mut release = json!({
        "project": "agent", "number": 7, "build": "v1", "branch": "main",
        "status": "passed", "may_ship": true, "summary": "The server's own sentence.",
        "url": "https://holdpoint.example.com/projects/agent/releases/7",
        "baseline": 6, "policy_version": 2, "superseded_by": null, "decisions": [],
        "hold": {
            "approvers": ["approver"], "authorities": [], "quorum": 1, "failing_cases": 0,
            "expires_at": "2030-01-02T03:04:05Z",
        },
        "report": *REPORT,
    });
    let Value::Object(changes) = changes else { panic!("changes are an object") };
    release.as_object_mut().unwrap().extend(changes);
    Reply::Http(200, "", release.to_string())
}

pub fn problem(status: u16, kind: &str) -> Reply {
    let body = json!({ "type": format!("/problems/{kind}"), "detail": format!("It is {kind}.") });
    Reply::Http(status, "", body.to_string())
}

/// The request's head and body, as text.
#[derive(Clone, Debug)]
pub struct Request(pub String);

impl Request {
    pub fn line(&self) -> &str {
        self.0.split(" HTTP/").next().unwrap()
    }

    /// The values of a multipart field.
    pub fn field(&self, name: &str) -> Vec<&str> {
        let boundary = self.0.split("boundary=").nth(1).unwrap().lines().next().unwrap();
        let parts = self.0.split(boundary).filter_map(|part| part.split_once("\r\n\r\n"));
        let named = parts.filter(|(head, _)| head.contains(&format!("; name=\"{name}\"")));
        named.map(|(_, body)| body.strip_suffix("\r\n--").unwrap()).collect()
    }
}

pub struct StandIn {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl StandIn {
    pub fn shell(&self) -> Shell {
        Shell::new().with(&[
            ("HOLDPOINT_URL", &self.url),
            ("HOLDPOINT_TOKEN", "token-1\n"),
            ("HOLDPOINT_PROJECT", "agent"),
        ])
    }

    /// Gives the replies in turn, and the last one from then on. Asking for the policy, as
    /// `submit` does to try its token, takes no turn.
    pub fn answering(replies: impl Into<Vec<Reply>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (mut replies, requests) = (replies.into(), Arc::<Mutex<Vec<_>>>::default());
        let seen = Arc::clone(&requests);
        thread::spawn(move || {
            let mut kept_open = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let request = read_request(&stream);
                let reply = if request.line() == "GET /api/v1/projects/agent/policy" {
                    Reply::Http(200, "", String::new())
                } else {
                    seen.lock().unwrap().push(request);
                    if replies.len() > 1 { replies.remove(0) } else { replies[0].clone() }
                };
                match reply {
                    Reply::Http(status, headers, body) => {
                        let head = format!("HTTP/1.1 {status} X\r\nConnection: close\r\n{headers}");
                        write!(stream, "{head}Content-Length: {}\r\n\r\n{body}", body.len()).ok();
                    }
                    Reply::HangUp => {}
                    Reply::Silence => kept_open.push(stream),
                }
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(stream: &TcpStream) -> Request {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head).is_ok_and(|length| length > "\r\n".len()) {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = Vec::new();
    reader.take(length.unwrap_or(0)).read_to_end(&mut body).ok();
    Request(head + &String::from_utf8_lossy(&body))
}
