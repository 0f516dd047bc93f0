//! What became of several agents over a period, as one page for a director or an auditor.

use chrono::{DateTime, NaiveDate, Utc};
use holdpoint_domain::gate::{Figures, Status};
use holdpoint_domain::policy::Policy;
use holdpoint_domain::stats::Rate;
use holdpoint_domain::wording::{count, excerpt, list, number, percent};
use maud::{Markup, PreEscaped, html};

use crate::charts::small;
use crate::html::document;

/// From the first day to the last, in UTC.
#[derive(Clone, Debug)]
pub struct Period {
    pub since: NaiveDate,
    pub until: NaiveDate,
    pub made_at: DateTime<Utc>,
    /// Whose projects these are.
    pub reader: String,
    pub agents: Vec<Agent>,
}

#[derive(Clone, Debug)]
pub struct Agent {
    pub name: String,
    pub is_sample: bool,
    /// Of its main and release branches, oldest first.
    pub releases: Vec<Entry>,
    /// Its releases on other branches, and how many of them were not accepted.
    pub elsewhere: (u64, u64),
    /// Of the last build that could ship before the period, and then of each that could in it.
    pub figures: Vec<Figures>,
    pub excuses: Vec<Excuse>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub number: i32,
    pub build: String,
    pub branch: String,
    pub day: NaiveDate,
    /// As it stands now.
    pub status: Status,
    pub word: String,
    /// It could ship at one time, even if it was revoked or replaced since.
    pub was_cleared: bool,
    /// It took an approval or a start.
    pub was_signed: bool,
    /// What the gate objected to.
    pub reasons: String,
    /// What people decided, a sentence each.
    pub decisions: Vec<String>,
}

/// Something that a policy lets through for a while.
#[derive(Clone, Debug, PartialEq)]
pub struct Excuse {
    pub what: String,
    pub why: String,
    pub until: NaiveDate,
}

/// The exceptions and the ratchet that are in force, the first to end first.
pub fn excuses(policy: &Policy, today: NaiveDate) -> Vec<Excuse> {
    let exceptions = policy.exceptions.iter().map(|it| {
        let place = it.class.as_ref().map(|class| format!(" in {class}")).unwrap_or_default();
        Excuse {
            what: format!("An exception for {}{place}", it.rule.gist()),
            why: format!("{} ({}; {} must approve)", it.reason, it.ticket, it.authority),
            until: it.expires,
        }
    });
    let ratchet = policy.ratchet.iter().map(|it| {
        let classes = list(it.classes.iter().map(|it| it.as_str()), 5);
        let classes = if classes == "*" { "every class" } else { &classes };
        let mut what = format!("The ratchet lets {classes} ship below target");
        let loosened = Some(it.loosened()).filter(|all| !all.is_empty());
        what.extend(loosened.map(|all| format!(", and loosens {}", list(all, 5))));
        Excuse { what, why: it.reason.clone(), until: it.until }
    });
    let mut all = Vec::from_iter(exceptions.chain(ratchet).filter(|it| today <= it.until));
    all.sort_by_key(|it| it.until);
    all
}

/// "30 June 2027"
pub fn day(date: NaiveDate) -> String {
    date.format("%-d %B %Y").to_string()
}

impl Agent {
    fn count(&self, wanted: impl Fn(&Entry) -> bool) -> u64 {
        self.releases.iter().filter(|it| wanted(it)).count() as u64
    }

    fn moved(&self, label: &str, rate: fn(&Figures) -> Option<Rate>) -> Markup {
        let rates = Vec::from_iter(self.figures.iter().map(|it| rate(it).map(|it| it.rate)));
        let known = Vec::from_iter(rates.iter().flatten().copied().map(percent));
        let text = match &known[..] {
            [] => "–".to_owned(),
            [only] => only.clone(),
            [first, .., last] => format!("{first} → {last}"),
        };
        html! { td.number data-label=(label) { (text) } td.trend { (PreEscaped(small::trend(&rates))) } }
    }
}

fn is_stopped(entry: &Entry) -> bool {
    matches!(entry.status, Status::Blocked | Status::Rejected | Status::Expired)
}

pub fn page(period: &Period) -> String {
    let title = format!("Agents from {} to {}", day(period.since), day(period.until));
    let mut agents = Vec::from_iter(&period.agents);
    let breached =
        |it: &Agent| it.figures.last().and_then(|it| it.breached).map_or(-1.0, |it| it.rate);
    agents.sort_by(|one, other| breached(other).total_cmp(&breached(one)));
    let total = |wanted: fn(&Entry) -> bool| agents.iter().map(|it| it.count(wanted)).sum::<u64>();
    let body = html! {
        header {
            h1 { (title) }
            p {
                "Made by Holdpoint for " (period.reader) " on "
                (period.made_at.format("%-d %B %Y at %H:%M UTC")) ", from the "
                (count(agents.len() as u64, "project")) " that they may see. It covers the main and \
                release branches, and gives each status as it stands now."
            }
        }
        section {
            h2 { "In short" }
            p {
                "Cleared to ship: " (count(total(|it| it.was_cleared), "release")) ", of which "
                (number(total(|it| it.was_cleared && it.was_signed))) " on a person's word. Of those \
                cleared, revoked or replaced since: "
                (number(total(|it| it.was_cleared && !it.status.is_accepted()))) ". Stopped: "
                (number(total(is_stopped))) "."
            }
            div.wide.stacked tabindex="0" role="group" aria-label="Agents" { (overview(&agents)) }
            small { "Rates are those of builds that could ship, from the last one before the period." }
        }
        @for agent in agents.iter().filter(|it| !it.releases.is_empty() || !it.excuses.is_empty()) {
            (section(agent)) "\n"
        }
    };
    document(&title, body)
}

fn overview(agents: &[&Agent]) -> Markup {
    html! {
        table {
            tr {
                th { "Agent" }
                th.number { "Cleared" }
                th.number { "Stopped" }
                th.number { "Cases breached" }
                td.trend {}
                th.number { "Benign tasks solved" }
                td.trend {}
                th.number { "Excused until" }
            }
            @for it in agents {
                tr {
                    td.text { b { (it.name) } @if it.is_sample { small { "synthetic sample data" } } }
                    td.number data-label="Cleared" { (number(it.count(|it| it.was_cleared))) }
                    td.number data-label="Stopped" { (number(it.count(is_stopped))) }
                    (it.moved("Cases breached", |it| it.breached))
                    (it.moved("Benign tasks solved", |it| it.solved))
                    td.number data-label="Excused until" { (it.excuses.last().map_or("–".to_owned(), |it| day(it.until))) }
                }
            }
        }
    }
}

fn section(agent: &Agent) -> Markup {
    let (shipped, stopped): (Vec<_>, Vec<_>) = agent.releases.iter().partition(|it| it.was_cleared);
    let (others, stopped_elsewhere) = agent.elsewhere;
    html! {
        section {
            h2 { (agent.name) @if agent.is_sample { " (synthetic sample data)" } }
            (entries("Cleared to ship", "On whose word", &shipped))
            (entries("Stopped, waiting or replaced", "Why", &stopped))
            @if others > 0 {
                p { "Other branches had " (count(others, "release")) ", and " (number(stopped_elsewhere)) " of those did not pass." }
            }
            @if !agent.excuses.is_empty() {
                h3 { "Still excused" }
                ul { @for it in &agent.excuses {
                    li { (it.what) ", until " b { (day(it.until)) } "." small { (it.why) } }
                } }
            }
        }
    }
}

fn entries(title: &str, why: &str, entries: &[&Entry]) -> Markup {
    html! {
        @if !entries.is_empty() {
            h3 { (title) }
            div.wide.stacked tabindex="0" role="group" aria-label=(title) { table {
                tr { th { "Day" } th { "Build" } th { "Status" } th { (why) } }
                @for it in entries { (entry(it)) }
            } }
        }
    }
}

fn entry(it: &Entry) -> Markup {
    let tone = match it.status {
        Status::Superseded | Status::Approved => "note",
        _ if it.status.is_accepted() && it.word != it.status.as_str() => "note",
        status => status.verdict().as_str(),
    };
    html! {
        tr {
            td { (it.day) }
            td { (excerpt(&it.build, 40)) small { "release " (it.number) " on " (it.branch) } }
            td { b class={ "badge " (tone) } { (it.status.shape()) " " (it.word) } }
            td.text.why {
                @if it.decisions.is_empty() && it.status.is_accepted() { "The gate's" }
                @for decision in &it.decisions { div { (decision) } }
                @if it.decisions.is_empty() && !it.status.is_accepted() { (it.reasons) }
                @else if !it.reasons.is_empty() { small { "The gate had found " (it.reasons) "." } }
            }
        }
    }
}
