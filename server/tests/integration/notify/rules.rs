//! What each service accepts, by its published rules.

use holdpoint_domain::ledger::target_kind::Kind;
use serde_json::{Value, json};
use standardwebhooks::Webhook;

use super::service::{HOOK, Record, Request, TOKEN};

/// The account that the token belongs to.
const ACCOUNT: u64 = 7;

pub const DELETED_PIPELINE: u64 = 404;

/// A body, or a refusal's status and body.
type Answer<T = String> = Result<T, (u16, String)>;

pub fn apply(kind: Kind, request: &Request, record: &mut Record) -> Answer {
    let body = serde_json::from_str(&request.body).unwrap_or_default();
    let is_json = request.method == "GET" || header(request, "content-type") == "application/json";
    require(is_json, 415, "not_json")?;
    if kind.is_forge() {
        let answer = if kind == Kind::Github { github } else { gitlab }(request, body, record);
        return answer
            .map_err(|(status, message)| (status, json!({ "message": message }).to_string()));
    }
    require(request.method == "POST" && request.uri == HOOK, 404, "no_service")?;
    match kind {
        Kind::Slack => require(is_slack_message(&body), 400, "invalid_payload")?,
        _ => require(is_signed(request, &body, &record.signing_secret), 401, "unsigned")?,
    }
    record.accepted.push(body);
    Ok("ok".into())
}

fn require(rule: bool, status: u16, message: &str) -> Answer<()> {
    if rule { Ok(()) } else { Err((status, message.to_owned())) }
}

fn header<'a>(request: &'a Request, name: &str) -> &'a str {
    request.headers.get(name).map_or("", |value| value.to_str().unwrap())
}

fn fits(text: &Value, most: usize) -> bool {
    text.as_str().is_some_and(|text| (1..=most).contains(&text.chars().count()))
}

fn is_slack_message(body: &Value) -> bool {
    let is_section = |block: &Value| {
        let text = &block["text"];
        let is_text =
            text["type"] == "mrkdwn" || text["type"] == "plain_text" && text["verbatim"].is_null();
        block["type"] == "section" && is_text && fits(&text["text"], 3000)
    };
    let blocks = body["blocks"].as_array();
    body["text"].is_string() && blocks.is_some_and(|it| it.len() <= 50 && it.iter().all(is_section))
}

fn is_signed(request: &Request, body: &Value, secret: &str) -> bool {
    let verified =
        Webhook::new(secret).and_then(|key| key.verify(request.body.as_bytes(), &request.headers));
    let is_whole =
        body["type"].is_string() && body["timestamp"].is_string() && body["data"].is_object();
    verified.is_ok() && is_whole && !header(request, "webhook-id").contains('.')
}

fn github(request: &Request, body: Value, record: &mut Record) -> Answer {
    require(!header(request, "user-agent").is_empty(), 403, "A User-Agent is required")?;
    require(header(request, "authorization") == format!("Bearer {TOKEN}"), 401, "Bad credentials")?;
    require(header(request, "accept") == "application/vnd.github+json", 415, "Unsupported Accept")?;
    require(!header(request, "x-github-api-version").is_empty(), 400, "No API version")?;
    let path = request.uri.path().replace("/api/repos/team/agent", "repo");
    match (request.method.as_str(), &path.split('/').collect::<Vec<_>>()[..]) {
        ("GET", ["repo"] | ["", "api", "user"]) => Ok(json!({ "id": ACCOUNT }).to_string()),
        ("POST", ["repo", "statuses", sha]) => {
            let is_state =
                ["error", "failure", "pending", "success"].iter().any(|it| body["state"] == *it);
            let is_narrow = body["description"].to_string().chars().all(|it| it.len_utf8() < 4);
            require(
                is_state && is_narrow && fits(&body["description"], 140),
                422,
                "Validation Failed",
            )?;
            add_status(record, sha, body)
        }
        ("GET", ["repo", "issues", thread, "comments"]) => list(request, record, thread, "user"),
        ("POST", ["repo", "issues", thread, "comments"]) => add_comment(record, thread, &body),
        ("PATCH", ["repo", "issues", "comments", id]) => edit_comment(record, id, &body),
        _ => Err((404, "Not Found".into())),
    }
}

fn gitlab(request: &Request, body: Value, record: &mut Record) -> Answer {
    require(header(request, "private-token") == TOKEN, 401, "401 Unauthorized")?;
    let path = request.uri.path().replace("/api/projects/team%2Fagent", "project");
    match (request.method.as_str(), &path.split('/').collect::<Vec<_>>()[..]) {
        ("GET", ["project"] | ["", "api", "user"]) => Ok(json!({ "id": ACCOUNT }).to_string()),
        ("POST", ["project", "statuses", sha]) => {
            let states = ["pending", "running", "success", "failed", "canceled"];
            require(
                states.iter().any(|it| body["state"] == *it),
                400,
                "state does not have a valid value",
            )?;
            require(
                fits(&body["description"], 255) && fits(&body["target_url"], 255),
                400,
                "too long",
            )?;
            let before = record.accepted.iter().rfind(|status| {
                status["sha"] == *sha && status["pipeline_id"] == body["pipeline_id"]
            });
            require(body["pipeline_id"] != DELETED_PIPELINE, 404, "404 Pipeline Not Found")?;
            let is_twice =
                body["state"] == "pending" && before.is_some_and(|it| it["state"] == "pending");
            require(!is_twice, 400, "Cannot transition status via :enqueue from :pending")?;
            add_status(record, sha, body)
        }
        ("GET", ["project", "merge_requests", thread, "notes"]) => {
            list(request, record, thread, "author")
        }
        ("POST", ["project", "merge_requests", thread, "notes"]) => {
            add_comment(record, thread, &body)
        }
        ("PUT", ["project", "merge_requests", _, "notes", id]) => edit_comment(record, id, &body),
        _ => Err((404, "404 Not Found".into())),
    }
}

fn add_status(record: &mut Record, sha: &str, mut status: Value) -> Answer {
    require(sha.len() == 40, 404, "No such commit")?;
    status["sha"] = sha.into();
    record.accepted.push(status.clone());
    Ok(status.to_string())
}

fn list(request: &Request, record: &Record, thread: &str, author_key: &str) -> Answer {
    let pairs = request.uri.query().unwrap_or_default().split('&');
    let number =
        |name: &str| pairs.clone().find_map(|pair| pair.strip_prefix(name)?.parse::<usize>().ok());
    let (size, page) = (number("per_page=").unwrap_or(20).min(100), number("page=").unwrap_or(1));
    let comments = record.comments.iter().filter(|comment| comment["thread"] == thread);
    let comments = comments.skip((page - 1) * size).take(size).filter(|it| it["hidden"].is_null());
    let comments = comments.map(
        |it| json!({ "id": it["id"], "body": it["body"], author_key: { "id": it["author"] } }),
    );
    Ok(Value::from_iter(comments).to_string())
}

/// GitLab's header, from the count before it hides any note.
pub fn next_page(request: &Request, record: &Record) -> String {
    let page = request.uri.query().and_then(|it| it.rsplit_once("&page=")?.1.parse().ok());
    let next = page.filter(|page: &usize| page * 100 < record.comments.len());
    next.map(|page| (page + 1).to_string()).unwrap_or_default()
}

fn add_comment(record: &mut Record, thread: &str, body: &Value) -> Answer {
    require(fits(&body["body"], 65_536), 422, "Body is too long")?;
    let id = record.comments.len();
    record
        .comments
        .push(json!({ "id": id, "author": ACCOUNT, "thread": thread, "body": body["body"] }));
    Ok(json!({ "id": id }).to_string())
}

fn edit_comment(record: &mut Record, id: &str, body: &Value) -> Answer {
    require(fits(&body["body"], 65_536), 422, "Body is too long")?;
    let comment = &mut record.comments[id.parse::<usize>().unwrap()];
    require(comment["author"] == ACCOUNT, 403, "That comment is another's")?;
    comment["body"] = body["body"].clone();
    Ok(comment.to_string())
}
