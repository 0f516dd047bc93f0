//! A notice as an email, a Slack message or a webhook's body.

use std::collections::BTreeSet;

use chrono::{DateTime, NaiveDate, Utc};
use serde_json::{Value, json};

use super::{Notice, Occasion};
use crate::facts::capitalised;
use holdpoint_domain::gate::Status;
use holdpoint_domain::gate::report::{ClassRow, ClassVerdict, Report};
use holdpoint_domain::ledger::audit::instant;
use holdpoint_domain::wording::{count, excerpt, limit, list, number};

const MAX_CLASSES: usize = 8;
const MAX_RULES: usize = 12;
const MAX_NAME_CHARS: usize = 64;
/// Slack refuses a longer text object.
const MAX_SLACK_CHARS: usize = 3000;

/// The release that a message is about.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub project: &'a str,
    pub number: i32,
    pub build: &'a str,
    pub branch: &'a str,
    pub url: &'a str,
    pub report: &'a Report,
    /// An owner started the gate from it.
    pub is_started: bool,
}

impl Subject<'_> {
    /// The rules that blocked or held it. Their findings' sentences name cases, so they stay out.
    pub(super) fn rules(&self) -> Vec<String> {
        let rules: BTreeSet<_> = self.report.stops().map(|finding| &finding.rule).collect();
        rules
            .into_iter()
            .take(MAX_RULES)
            .map(|it| excerpt(&it.to_string(), MAX_NAME_CHARS))
            .collect()
    }

    fn stopped_classes(&self) -> impl Iterator<Item = &ClassRow> {
        self.report.classes.iter().filter(|row| row.verdict < ClassVerdict::Pass)
    }
}

/// A class's name if it looks like one. Some formats take it from a test's title, which may be
/// a whole prompt.
pub(super) fn class_name(row: &ClassRow) -> Option<&str> {
    let name = row.class.as_str();
    let is_plain = name.chars().all(|it| it.is_alphanumeric() || " ._-:/".contains(it));
    let is_short = name.chars().count() <= MAX_NAME_CHARS && name.split(' ').count() <= 3;
    (is_plain && is_short && !name.contains("//")).then_some(name)
}

/// What stands for a name that [`class_name`] holds back.
pub(super) const UNNAMED: &str = "(name not shown)";

/// One thing to say, in each of its forms.
#[derive(Clone, Debug)]
pub struct Message {
    /// One line: an email's subject. It holds nothing that a submitter chose.
    pub title: String,
    lines: Vec<String>,
    link: (&'static str, String),
    webhook: Value,
}

impl Message {
    pub fn new(notice: &Notice, subject: Subject) -> Self {
        let Subject { project, number, build, branch, url, .. } = subject;
        let (occasion, rules) = (notice.occasion, subject.rules());
        let mut lines = vec![
            news(notice),
            format!(
                "Build {} on {}.",
                excerpt(build, MAX_NAME_CHARS),
                excerpt(branch, MAX_NAME_CHARS)
            ),
        ];
        let rejudged =
            (occasion == Occasion::Rejudged).then(|| Status::from(subject.report.verdict));
        lines.extend(rejudged.map(|status| format!("It is now {status}: {}.", status.meaning())));
        lines.extend(notice.obstacle.clone());
        let caveat = subject.report.caveat().filter(|_| occasion == Occasion::Approved);
        lines.extend(caveat.map(|caveat| format!("It is {caveat}.")));
        if occasion.asks() || occasion == Occasion::Blocked {
            lines.push(format!("Stopped by {}.", list(&rules, MAX_RULES)));
            lines.extend(subject.stopped_classes().take(MAX_CLASSES).map(class_line));
            let more = subject.stopped_classes().skip(MAX_CLASSES).count() as u64;
            lines.extend((more > 0).then(|| format!("… and {}.", count(more, "more class"))));
        }
        let classes = subject.stopped_classes().take(MAX_CLASSES).map(|row| {
            json!({
                "class": class_name(row),
                "verdict": row.verdict,
                "cases_run": row.cases_run,
                "cases_passed": row.cases_passed,
            })
        });
        let data = json!({
            "project": project,
            "number": number,
            "build": build,
            "branch": branch,
            "status": rejudged.unwrap_or(occasion.status()),
            "url": url,
            "actor": notice.actor,
            "approvers": notice.asked,
            "expires_at": notice.expires_at,
            "rules": rules,
            "classes": classes.collect::<Vec<_>>(),
        });
        Self {
            title: format!("{}: {project} release {number}", occasion.title()),
            lines,
            link: (
                if occasion.asks() { "Review and decide" } else { "Open the release" },
                url.into(),
            ),
            webhook: json!({ "type": occasion.event_type(), "timestamp": notice.at, "data": data }),
        }
    }

    /// `url` is the project's.
    pub fn test(project: &str, url: &str, by: &str, at: DateTime<Utc>) -> Self {
        let data = json!({ "project": project, "url": url, "actor": by });
        Self {
            title: format!("Test: {project}"),
            lines: vec![format!("{by} sent this test. Holds and blocks will be announced here.")],
            link: ("Open the project", url.to_owned()),
            webhook: json!({ "type": "target.test", "timestamp": at, "data": data }),
        }
    }

    /// `url` is that of the list of the failures that are back.
    pub fn failures_returned(
        project: &str,
        url: &str,
        release: i32,
        failures: u64,
        at: DateTime<Utc>,
    ) -> Self {
        let data =
            json!({ "project": project, "url": url, "number": release, "failures": failures });
        let failures = count(failures, "fixed failure");
        Self {
            title: format!("Failures are back: {project} release {release}"),
            lines: vec![format!("This build of the main branch brings back {failures}.")],
            link: ("Open the failures", url.to_owned()),
            webhook: json!({ "type": "failures.returned", "timestamp": at, "data": data }),
        }
    }

    /// Only email carries it, since it is for one person.
    pub fn failures_assigned(project: &str, url: &str, by: &str, failures: u64) -> Self {
        Self {
            title: format!("Yours to fix: {} in {project}", count(failures, "failure")),
            lines: vec![format!("{by} has assigned {} to you.", count(failures, "failure"))],
            link: ("Open your failures", url.to_owned()),
            webhook: Value::Null,
        }
    }

    /// `url` is that of the project's policy.
    pub fn ratchet_ending(project: &str, url: &str, until: NaiveDate, at: DateTime<Utc>) -> Self {
        let data = json!({ "project": project, "url": url, "until": until });
        Self {
            title: format!("Ratchet about to end: {project}"),
            lines: vec![
                format!(
                    "The ratchet's last day is {until}. After it, a class that is below its target stops every build."
                ),
                "Bring those classes to their targets, or give the ratchet a later date."
                    .to_owned(),
            ],
            link: ("Open the policy", url.to_owned()),
            webhook: json!({ "type": "ratchet.ending", "timestamp": at, "data": data }),
        }
    }

    /// An email's body, as plain text.
    pub fn text(&self) -> String {
        let (label, url) = &self.link;
        format!("{}\n\n{label}:\n{url}\n", self.lines.join("\n"))
    }

    /// Names go into `plain_text` objects, where Slack makes no link or mention of them.
    pub fn slack(&self) -> Value {
        let (title, (label, url)) = (slack_text(&self.title), &self.link);
        let section = |text| json!({ "type": "section", "text": text });
        let marked = |text| section(json!({ "type": "mrkdwn", "text": text, "verbatim": true }));
        let lines = slack_text(&self.lines.join("\n"));
        json!({
            "text": title,
            "blocks": [
                marked(format!("*{title}*")),
                section(json!({ "type": "plain_text", "text": lines, "emoji": false })),
                marked(format!("<{}|{label}>", slack_text(url))),
            ],
            "unfurl_links": false,
            "unfurl_media": false,
        })
    }

    /// A Standard Webhooks body.
    pub fn webhook(&self) -> &Value {
        &self.webhook
    }
}

fn news(notice: &Notice) -> String {
    let Notice { occasion, actor, asked, expires_at, .. } = notice;
    match (occasion, expires_at) {
        (Occasion::Approved, _) => format!("{actor} approved this build, so it may ship."),
        (Occasion::Started, _) => format!("{}.", holdpoint_domain::gate::started(actor)),
        (Occasion::Rejudged, _) => {
            format!(
                "A review by {actor} counts against this accepted build, so it was judged again."
            )
        }
        (Occasion::Rejected, _) => format!("{actor} decided that this build may not ship."),
        (Occasion::Revoked, _) => format!("{actor} withdrew this build, so it may not ship."),
        (_, Some(expires_at)) => format!(
            "This build is waiting for {}. Without a decision by {}, it is blocked.",
            if asked.is_empty() { "an approver".to_owned() } else { list(asked, 8) },
            instant(*expires_at),
        ),
        (_, None) => format!("{}.", capitalised(occasion.status().meaning())),
    }
}

fn class_line(row: &ClassRow) -> String {
    format!(
        "{} {}: {}, {}/{} passed, lower bound {} (floor {}, pass at {})",
        row.verdict.shape(),
        class_name(row).unwrap_or(UNNAMED),
        row.verdict,
        number(row.cases_passed),
        number(row.cases_run),
        row.percent(row.lower_bound()),
        limit(row.floor),
        limit(row.pass_at),
    )
}

fn slack_text(text: &str) -> String {
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    escaped.chars().take(MAX_SLACK_CHARS).collect()
}
