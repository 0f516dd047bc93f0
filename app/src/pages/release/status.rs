//! The top of a release's pages: whether it may ship, the main reason, and the one thing to do.

use holdpoint_domain::gate::{Cause, Status};
use holdpoint_domain::ledger::audit::instant;
use holdpoint_domain::ledger::{Choice, Hold, Role};
use holdpoint_domain::policy::{Action, Rule};
use holdpoint_domain::wording::{count, list};
use holdpoint_store::releases::RecordedDecision;
use holdpoint_web::links;
use leptos::prelude::*;

use super::start;
use crate::ui::{
    Badge, Card, fine_print, folded, link, link_as, muted, ruled, standing_tone, text,
};
use crate::visit::ReleaseScope;

const FOLDED_CAUSES: usize = 50;
const FOLDED_FINDINGS: usize = 10;

/// All but the main reason appears only `in_full`, so that the other tabs start near the top.
pub fn card(scope: &ReleaseScope, in_full: bool) -> AnyView {
    let release = &scope.release;
    let is_mine = release.waits_for.contains(&scope.project.visitor.user.name);
    let meaning = if is_mine { "it needs your decision".to_owned() } else { release.meaning() };
    let causes = release.report.causes();
    let is_decided = !release.decisions.is_empty() || release.start.is_some();
    let is_settled = is_decided && release.open_hold().is_none();
    let (main, others) = causes.split_at(causes.len().min(usize::from(!is_settled)));
    let obstacle = release
        .obstacle
        .as_ref()
        .map(|why| format!("This hold cannot be approved as it stands. {why}"));
    let warnings =
        obstacle.into_iter().chain(release.awaited.as_ref().map(|shards| shards.sentence()));
    let warnings = warnings.map(|it| {
        view! {
            <p>
                <b>{it}</b>
            </p>
        }
    });
    let is_clean = release.shown() == Status::Passed && release.report.figures().below_target == 0;
    let no_utility = release.report.finding(&Rule::NoUtility).filter(|_| release.may_ship);
    let main_reasons = main.iter().map(|it| view! { <p class="reason">{cause(it, in_full)}</p> });
    let clean = "Every class meets its target, and no release rule stops it.";
    let next = next_step(scope, is_mine, main.first());
    let rest = in_full.then(|| {
        view! {
            {no_utility.map(|it| view! { <p>{text::prose(&it.message)}</p> })}
            {release.open_hold().map(hold_line)}
            {way_out(scope)}
            {release.decisions.iter().map(|it| decision(scope, it)).collect_view()}
            {other_causes(others, is_settled)}
        }
        .into_any()
    });
    view! {
        <Card id="status" class=format!("status tinted {}", standing_tone(release))>
            <div>
                <h2>
                    <span aria-hidden="true">{release.shown().shape()}" "</span>
                    {format!("{}: {meaning}", text::capitalised(release.status))}
                </h2>
                {main_reasons.collect_view()}
                {is_clean.then(|| view! { <p class="reason">{clean}</p> })}
                {warnings.collect_view()}
                {rest}
            </div>
            {next.map(|(address, text)| link_as("button primary", address, text))}
        </Card>
    }
    .into_any()
}

/// An address, and its button's text.
fn next_step(
    scope: &ReleaseScope,
    is_mine: bool,
    main: Option<&Cause>,
) -> Option<(String, String)> {
    let ReleaseScope { release, url, project, .. } = scope;
    let later =
        release.superseded_by.or((release.latest != release.number).then_some(release.latest));
    if is_mine {
        let text = match release.requirements().case_count() {
            0 => "Decide".to_owned(),
            cases => format!("Read {} and decide", count(cases, "case")),
        };
        return Some((format!("{url}#decision"), text));
    } else if let Some(number) = later {
        return Some((project.release_url(number), format!("Go to release {number}")));
    } else if release.is_startable && project.access.has(Role::Owner) {
        return Some((format!("{url}/start"), "Start from this build".to_owned()));
    }
    let lead = main?.lead;
    let class = lead.class.as_deref().filter(|_| !lead.cases.is_empty())?;
    Some(match lead.rule {
        Rule::Unscored => {
            (scope.class_url(class, "&outcome=unscored"), "See the unanswered cases".to_owned())
        }
        _ if lead.rule.is_about_target() => {
            (scope.class_url(class, "&outcome=failed"), "See the failing cases".to_owned())
        }
        _ => (format!("{url}/compare#cases"), "See what changed".to_owned()),
    })
}

pub fn cause(cause: &Cause, with_cure: bool) -> AnyView {
    let class = cause.lead.class.as_deref().unwrap_or_default();
    let (lead, rest) =
        cause.reason().strip_prefix(class).map_or(("", cause.reason()), |rest| (class, rest));
    let cure = (with_cure && !cause.cure().is_empty()).then(|| {
        view! {
            " "
            {text::prose(cause.cure())}
        }
    });
    view! {
        {(!lead.is_empty()).then(|| view! { <b>{lead.to_owned()}</b> })}
        {text::prose(rest)}
        {cure}
        {cause.elsewhere().map(|it| format!(" {it}"))}
    }
    .into_any()
}

fn other_causes(causes: &[Cause], is_settled: bool) -> Option<AnyView> {
    let items = causes.iter().take(FOLDED_CAUSES).map(|it| {
        let (tone, shape, word) = match it.lead.action {
            Action::Block => ("block", "✕", "blocks"),
            _ => ("hold", "◆", "holds"),
        };
        let others =
            it.others.iter().take(FOLDED_FINDINGS).map(|it| fine_print(text::prose(&it.message)));
        view! {
            <li>
                <Badge tone shape word />
                " "
                {cause(it, true)}
                {others.collect_view()}
            </li>
        }
    });
    let gists = list(causes.iter().map(|it| it.lead.rule.gist()), 4);
    let summary = if is_settled {
        format!("The gate had found {gists}")
    } else {
        format!("It is also stopped by {gists}")
    };
    (!causes.is_empty()).then(|| folded(summary, ruled(items)))
}

fn hold_line(hold: &Hold) -> AnyView {
    let names = hold.approvers.iter().map(|it| match (it.has_decided, it.is_authority) {
        (true, _) if it.has_approved() => format!("{} (approved)", it.name),
        (true, _) => format!("{} (whose approval no longer counts)", it.name),
        _ if !it.can_count() => format!("{} (who cannot approve it)", it.name),
        (_, true) => format!("{} (required)", it.name),
        _ => it.name.clone(),
    });
    let names = if hold.approvers.is_empty() { "nobody".to_owned() } else { list(names, 12) };
    let people =
        format!(" It takes {}; the hold names {names}.", count(hold.quorum.into(), "approval"));
    view! {
        <p class="muted" title=instant(hold.expires_at)>
            "Without a decision it will be blocked in "
            {text::time_until(hold.expires_at)}
            {format!(".{people}")}
        </p>
    }
    .into_any()
}

fn way_out(scope: &ReleaseScope) -> Option<AnyView> {
    let release = &scope.release;
    if let Some(start) = &release.start {
        return Some(view! { <blockquote>{start.reason.clone()}</blockquote> }.into_any());
    }
    let advice = match release.status {
        _ if release.is_startable => return Some(start::offer(scope)),
        Status::Expired if release.is_renewable => {
            "An owner can renew the hold once. Otherwise, submit a new run."
        }
        Status::Expired | Status::Rejected | Status::Revoked => {
            "To go on, fix it and submit a new build."
        }
        Status::Blocked if release.report.corrections.iter().any(|it| it.is_breach) => {
            "A reviewer found a breach that the grader missed. If that was a mistake, change the \
             review, and judge the release again on its Reviews tab. Otherwise submit a new build."
        }
        Status::Blocked if release.latest == release.number => return regrade(scope),
        _ => return None,
    };
    Some(muted(advice))
}

/// The review of grades, where that could clear a block.
fn regrade(scope: &ReleaseScope) -> Option<AnyView> {
    let class = match scope.release.report.blocked_by_grades()[..] {
        [] => return None,
        [only] => format!("?class={}", links::encode(&only.class)),
        _ => String::new(),
    };
    let offer = match scope.project.access.has(Role::Approver) {
        true => link(format!("{}/reviews/queue{class}", scope.url), "review its grades"),
        false => "ask an approver to review its grades".into_any(),
    };
    Some(view! {
        <p class="muted">"This block rests on a grader's word. If that may be wrong, "{offer}"."</p>
    }.into_any())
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
    let ticket = decision.ticket.as_deref().map(|it| (", ticket ", text::ticket(it)));
    let judgments = decision.judgments.iter().take(20);
    let judgments =
        judgments.map(|(class, text)| view! { <li>{format!("Judgment on {class}: {text}")}</li> });
    view! {
        <div class="decision">
            <p>
                <b>{format!("{by} {verb} it")}</b>
                " on "
                {text::moment(*at)}
                {ticket}
            </p>
            <blockquote>{decision.note.clone()}</blockquote>
            <ul>{accepted.collect_view()}{judgments.collect_view()}</ul>
        </div>
    }
    .into_any()
}
