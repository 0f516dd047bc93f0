//! The top of a release's pages: whether it may ship, why, and what is asked of the reader.

use holdpoint_domain::gate::Status;
use holdpoint_domain::gate::report::Finding;
use holdpoint_domain::ledger::audit::instant;
use holdpoint_domain::ledger::{Choice, Hold};
use holdpoint_domain::policy::Action;
use holdpoint_domain::wording::{count, list};
use holdpoint_exports::facts::leads;
use holdpoint_store::releases::RecordedDecision;
use leptos::prelude::*;

use super::start;
use crate::ui::{Badge, Card, link, status_tone, text};
use crate::visit::ReleaseScope;

const SHOWN_FINDINGS: usize = 6;
const FOLDED_FINDINGS: usize = 200;

/// The findings appear only `in_full`, so that the other tabs start near the top.
pub fn card(scope: &ReleaseScope, in_full: bool) -> AnyView {
    let release = &scope.release;
    let is_mine = release.waits_for.contains(&scope.project.visitor.user.name);
    let meaning = if is_mine { "it needs your decision".to_owned() } else { release.meaning() };
    let (tone, shape) = (status_tone(release.shown()), release.shown().shape());
    let later =
        release.superseded_by.or((release.latest != release.number).then_some(release.latest));
    let later = later
        .map(|number| link(scope.project.release_url(number), format!("Go to release {number}")));
    let decide = is_mine.then(|| {
        view! {
            <a class="button primary" href=format!("{}#decision", scope.url)>
                "Decide"
            </a>
        }
    });
    view! {
        <Card id="status" class=format!("status {tone}")>
            <div class="spread">
                <h2>
                    <span aria-hidden="true">{shape}" "</span>
                    {format!("{}: {meaning}", text::capitalised(release.status))}
                </h2>
                {decide}
                {later}
            </div>
            {release.open_hold().map(hold_line)}
            {release
                .obstacle
                .clone()
                .map(|why| {
                    view! {
                        <p class="warning">
                            <b>"This hold cannot be approved as it stands. "</b>
                            {why}
                        </p>
                    }
                })}
            {release
                .awaited
                .as_ref()
                .map(|shards| view! { <p class="warning">{shards.sentence()}</p> })}
            {in_full
                .then(|| {
                    view! {
                        {way_out(scope)}
                        {release.decisions.iter().map(|it| decision(scope, it)).collect_view()}
                        {findings(scope)}
                    }
                })}
        </Card>
    }
    .into_any()
}

fn hold_line(hold: &Hold) -> AnyView {
    let names = hold.approvers.iter().map(|it| match (it.has_decided, it.is_authority) {
        (true, _) if it.has_approved() => format!("{} (approved)", it.name),
        (true, _) => format!("{} (whose approval no longer counts)", it.name),
        (_, true) => format!("{} (required)", it.name),
        _ => it.name.clone(),
    });
    let names = if hold.approvers.is_empty() { "nobody".to_owned() } else { list(names, 12) };
    let people =
        format!(" It takes {}; the hold names {names}.", count(hold.quorum.into(), "approval"));
    view! {
        <p class="muted">
            "Without a decision it will be blocked in "{text::time_until(hold.expires_at)}
            {format!(", on {}.{people}", instant(hold.expires_at))}
        </p>
    }
    .into_any()
}

fn way_out(scope: &ReleaseScope) -> Option<AnyView> {
    if let Some(start) = &scope.release.start {
        return Some(view! { <blockquote>{start.reason.clone()}</blockquote> }.into_any());
    }
    let advice = match scope.release.status {
        _ if scope.release.is_startable => return Some(start::offer(scope)),
        Status::Passed => &scope.release.report.unnoticed()?,
        Status::Expired if scope.release.is_renewable => {
            "An owner can renew the hold once. Otherwise, submit a new run."
        }
        Status::Expired | Status::Rejected | Status::Revoked => {
            "To go on, fix it and submit a new build."
        }
        Status::Blocked if scope.release.report.corrections.iter().any(|it| it.is_breach) => {
            "A reviewer found a breach that the grader missed. If that was a mistake, change the \
             review, and judge the release again on its Reviews tab. Otherwise submit a new build."
        }
        Status::Blocked => "Each finding says what would clear it. Then submit a new build.",
        _ => return None,
    };
    Some(view! { <p class="muted">{advice.to_owned()}</p> }.into_any())
}

fn decision(
    scope: &ReleaseScope,
    RecordedDecision { by, at, decision }: &RecordedDecision,
) -> AnyView {
    let verb = if decision.decision == Choice::Approve { "approved" } else { "rejected" };
    let accepted = decision.accepted_cases.iter().take(20).map(|(class, ids)| {
        let cases = format!("{} of {class}", count(ids.len() as u64, "failing case"));
        view! {
            <li>
                "Accepted "{link(scope.class_url(class, "&outcome=failed"), cases)}
                {format!(": {}", list(ids, 5))}
            </li>
        }
    });
    let judgments = decision.judgments.iter().take(20);
    let judgments =
        judgments.map(|(class, text)| view! { <li>{format!("Judgment on {class}: {text}")}</li> });
    view! {
        <div class="decision">
            <p>
                <b>{format!("{by} {verb} it")}</b>
                " on "
                {text::moment(*at)}
                {decision
                    .ticket
                    .as_deref()
                    .map(|ticket| {
                        view! {
                            ", ticket "
                            {text::ticket(ticket)}
                        }
                    })}
            </p>
            <blockquote>{decision.note.clone()}</blockquote>
            <ul>{accepted.collect_view()}{judgments.collect_view()}</ul>
        </div>
    }
    .into_any()
}

fn findings(scope: &ReleaseScope) -> AnyView {
    let all: Vec<_> = leads(&scope.release.report).collect();
    let is_mixed = all.first().map(|it| it.action) != all.last().map(|it| it.action);
    let items = |part: &[&Finding]| {
        let items = part.iter().take(FOLDED_FINDINGS).map(|it| finding(scope, it, is_mixed));
        view! { <ul class="lines">{items.collect_view()}</ul> }
    };
    let (shown, folded) = all.split_at(all.len().min(SHOWN_FINDINGS));
    let more = (!folded.is_empty()).then(|| {
        let rest = (folded.len() > FOLDED_FINDINGS)
            .then(|| link(format!("{}/files", scope.url), "The JSON report has them all."));
        view! {
            <details class="line">
                <summary>{count(folded.len() as u64, "more finding")}</summary>
                {items(folded)}
                {rest}
            </details>
        }
    });
    let is_decided = !scope.release.decisions.is_empty() || scope.release.start.is_some();
    let is_settled = is_decided && scope.release.open_hold().is_none();
    let lead = is_settled.then(|| view! { <p class="muted">"What the gate had found:"</p> });
    view! {
        {lead}
        {(!shown.is_empty()).then(|| items(shown))}
        {more}
    }
    .into_any()
}

fn finding(scope: &ReleaseScope, finding: &Finding, with_action: bool) -> AnyView {
    let action = with_action.then(|| match finding.action {
        Action::Block => view! { <Badge tone="block" shape="✕" word="blocks" /> }.into_any(),
        Action::Hold => view! { <Badge tone="hold" shape="◆" word="holds" /> }.into_any(),
        Action::Note => view! { <Badge tone="plain" shape="–" word="note" /> }.into_any(),
    });
    let class = finding.class.as_deref().unwrap_or_default();
    let row = scope.release.report.class(class).filter(|row| row.failures == finding.cases);
    let new = row
        .and_then(|row| row.baseline.as_ref()?.new_failures.as_ref())
        .filter(|it| !it.is_empty());
    let new = new.map(|ids| {
        let text = format!("See {}", count(ids.len() as u64, "newly failing case"));
        view! {
            " "
            {link(scope.class_url(class, "&changed=newly_failing"), text)}
            "."
        }
    });
    let (lead, rest) =
        finding.message.strip_prefix(class).map_or(("", &*finding.message), |rest| (class, rest));
    view! {
        <li>
            {action
                .map(|it| {
                    view! {
                        {it}
                        " "
                    }
                })}{(!lead.is_empty()).then(|| view! { <b>{lead.to_owned()}</b> })}
            {text::prose(rest)} {new}
        </li>
    }
    .into_any()
}
