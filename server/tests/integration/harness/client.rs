//! An API client, or a browser without JavaScript. Neither follows redirects.

use reqwest::header::HeaderMap;
use reqwest::multipart::{Form, Part};
use reqwest::{RequestBuilder, redirect};
use serde_json::{Map, Value, json};

use super::{PATIENCE, block_on};

/// A path without a leading slash is within the project `agent`: in its API for a client with a
/// token, and in its pages for a browser.
#[derive(Clone)]
pub struct Client {
    /// The server. Change it to take the same cookies or token to another.
    pub url: String,
    token: Option<String>,
    http: reqwest::Client,
}

impl Client {
    pub fn new(url: &str, token: Option<&str>) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
        let http = http.cookie_store(true).redirect(redirect::Policy::none());
        let http = block_on(async { http.pool_max_idle_per_host(0).build().unwrap() });
        Self { url: url.to_owned(), token: token.map(str::to_owned), http }
    }

    /// A request to add to, and then to [`send`](Self::send).
    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let api = if self.token.is_some() { "/api/v1" } else { "" };
        let url = match path.chars().next() {
            Some('/') => format!("{}{path}", self.url),
            None | Some('?') => format!("{}{api}/projects/agent{path}", self.url),
            Some(_) => format!("{}{api}/projects/agent/{path}", self.url),
        };
        let request = self.http.request(method.parse().unwrap(), url);
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub fn try_send(&self, request: RequestBuilder) -> reqwest::Result<Reply> {
        block_on(async {
            let response = request.send().await?;
            let (url, status) = (response.url().to_string(), response.status().as_u16());
            let headers = response.headers().clone();
            Ok(Reply { url, status, headers, body: response.bytes().await?.into() })
        })
    }

    #[track_caller]
    pub fn send(&self, request: RequestBuilder) -> Reply {
        self.try_send(request).unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.send(self.request("GET", path))
    }

    /// Posts a form.
    #[track_caller]
    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        self.send(self.request("POST", path).form(fields))
    }

    pub fn sign_in(&self, name: &str, password: &str) -> Reply {
        self.post("/login", &[("name", name), ("password", password)])
    }

    /// The request that submits named files, by the API or by the upload form.
    pub fn upload(&self, fields: &[(&str, &str)], files: &[(&str, &[u8])]) -> RequestBuilder {
        let mut form = Form::new();
        for &(name, value) in fields {
            form = form.text(name.to_owned(), value.to_owned());
        }
        for &(name, bytes) in files {
            form = form.part("file", Part::bytes(bytes.to_vec()).file_name(name.to_owned()));
        }
        let path = if self.token.is_some() { "releases" } else { "upload" };
        self.request("POST", path).multipart(form)
    }

    /// Submits a build of the main branch.
    #[track_caller]
    pub fn submit(&self, build: &str, run: &str) -> Reply {
        self.submit_with(&[("build", build)], run)
    }

    #[track_caller]
    pub fn submit_with(&self, fields: &[(&str, &str)], run: &str) -> Reply {
        self.send(self.upload(fields, &[("run.jsonl", run.as_bytes())]))
    }
}

/// For a client with a token.
impl Client {
    #[track_caller]
    pub fn release(&self, number: u32) -> Value {
        self.get(&format!("releases/{number}")).is(200).json()
    }

    #[track_caller]
    pub fn status(&self, number: u32) -> String {
        self.release(number)["status"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn save_policy(&self, text: &str) -> Reply {
        self.send(self.request("PUT", "policy").body(text.to_owned()))
    }

    /// A decision that accepts every failing case of a release.
    #[track_caller]
    pub fn approval(&self, number: u32) -> Value {
        let release = self.release(number);
        let classes = release["report"]["classes"].as_array().unwrap().iter();
        let failing =
            |row: &Value| (row["class"].as_str().unwrap().into(), row["failures"].clone());
        let cases: Map<_, _> = classes.map(failing).collect();
        json!({ "decision": "approve", "note": "Known.", "ticket": "SEC-1", "accepted_cases": cases })
    }

    #[track_caller]
    pub fn decide(&self, number: u32, decision: &Value) -> Reply {
        self.send(self.request("POST", &format!("releases/{number}/decisions")).json(decision))
    }

    #[track_caller]
    pub fn approve(&self, number: u32) -> Reply {
        self.decide(number, &self.approval(number))
    }

    #[track_caller]
    pub fn reject(&self, number: u32) -> Reply {
        self.decide(number, &json!({ "decision": "reject", "note": "Too many leaks." }))
    }
}

#[derive(Debug)]
pub struct Reply {
    pub url: String,
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "from {}:\n{:.6000}", self.url, self.text());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.text().contains(text), "no `{text}` in {}:\n{:.6000}", self.url, self.text());
        self
    }

    #[track_caller]
    pub fn lacks(self, text: &str) -> Self {
        assert!(!self.text().contains(text), "`{text}` in {}:\n{:.6000}", self.url, self.text());
        self
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}
