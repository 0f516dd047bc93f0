//! What GitHub and GitLab show of a release: a commit status, and a pull request's comment.

use super::Subject;
use super::message::{UNNAMED, class_name};
use crate::markdown::table_lines;
use crate::{Context, facts, inert};
use holdpoint_domain::gate::Status;
use holdpoint_domain::gate::report::{ClassRow, Verdict};
use holdpoint_domain::ledger::is_commit;
use holdpoint_domain::ledger::target_kind::Kind;
use holdpoint_domain::wording::{count, excerpt, list};

/// With names of a bounded length, this keeps a comment far under GitHub's 65,536 characters.
const MAX_ROWS: usize = 50;

/// The name of the check, which a branch rule can require.
pub fn context(project: &str) -> String {
    format!("holdpoint/{project}")
}

pub fn state(kind: Kind, status: Status) -> &'static str {
    match status.verdict() {
        Verdict::Pass => "success",
        Verdict::Hold => "pending",
        Verdict::Block if kind == Kind::Gitlab => "failed",
        Verdict::Block => "failure",
    }
}

/// GitHub takes at most 140 characters, and none of four bytes.
pub fn description(subject: Subject, status: Status) -> String {
    let meaning = subject.report.meaning_of(status, subject.is_started);
    excerpt(&format!("Release {}, {status}: {meaning}", subject.number), 139)
}

/// The invisible first line by which a project's comment is found again.
pub fn marker(project: &str) -> String {
    format!("<!-- {} -->", context(project))
}

/// The verdict, then the classes that do not pass or that changed.
pub fn comment(subject: Subject, status: Status) -> String {
    let Subject { project, number, build, url, report, .. } = subject;
    let context = Context {
        project: Some(project.to_owned()),
        number: Some(number),
        build: Some(build.to_owned()),
        status: Some(status),
        is_started: subject.is_started,
        url: None,
    };
    let about = inert(&context.subject().unwrap_or_default());
    let mut blocks = vec![
        marker(project),
        format!("## {}", context.headline(report)),
        format!("Holdpoint: {about} · [Open the release](<{url}>)"),
    ];
    blocks.extend(context.unnoticed(report).map(|it| inert(&it)));
    let rules = subject.rules();
    if !rules.is_empty() {
        let verb = if report.verdict == Verdict::Hold { "Held" } else { "Blocked" };
        blocks.push(format!("{verb} by {}.", list(rules.iter().map(|it| inert(it)), usize::MAX)));
    }
    let rows = report.classes.iter();
    let rows = rows.filter(|row| facts::needs_a_look(row));
    let rows: Vec<_> = rows.take(MAX_ROWS).collect();
    if !rows.is_empty() {
        blocks.push(table(&rows));
    }
    let others = (report.classes.len() - rows.len()) as u64;
    let others = (others > 0).then(|| format!(", and {} not listed here", count(others, "class")));
    blocks.push(format!("The release's page has the cases{}.", others.unwrap_or_default()));
    blocks.join("\n\n")
}

fn table(rows: &[&ClassRow]) -> String {
    let body = rows.iter().map(|row| {
        let mut cells = facts::cells(row);
        cells[1] = class_name(row).unwrap_or(UNNAMED).to_owned();
        cells
    });
    Vec::from_iter(table_lines(&facts::COLUMNS, body)).join("\n")
}

/// A GitLab pipeline, written `ID COMMIT`. That of a merge request may run on a trial merge, and
/// only a status in that very pipeline keeps the request from being merged.
#[derive(Clone, Debug, PartialEq)]
pub struct Pipeline {
    pub id: i64,
    pub commit: String,
}

impl Pipeline {
    /// The request header that carries it.
    pub const HEADER: &str = "holdpoint-pipeline";

    pub fn parse(text: &str) -> Option<Self> {
        let (id, commit) = text.trim().split_once(' ').filter(|(_, commit)| is_commit(commit))?;
        Some(Self { id: id.parse().ok().filter(|id| *id > 0)?, commit: commit.to_owned() })
    }
}
