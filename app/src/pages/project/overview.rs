//! Where a project opens: what may ship, what waits, each class against its target, and what has
//! failed for longest.

use holdpoint_domain::ledger::failures::Listed;
use holdpoint_domain::wording::{count, excerpt, limit, list, percent, percent_against};
use holdpoint_store::Error;
use holdpoint_store::analysis::LatestVerdict;
use holdpoint_store::failures::FailureFilter;
use holdpoint_store::releases::{Release, ReleaseFilter, Summary};
use holdpoint_web::links;
use leptos::prelude::*;

use super::failures::failure_url;
use super::releases::{no_releases, reasons};
use super::shards::AwaitedShards;
use super::trends::{Window, word};
use crate::pages::release::Headline;
use crate::ui::{
    Card, Follow, Picture, StatusBadge, VerdictBadge, fine_print, link, link_as, missing, page,
    ruled, standing_tone, text,
};
use crate::visit::{ProjectScope, use_project};
use holdpoint_exports::charts::small::history;
use holdpoint_exports::charts::{Chart, TrendChart};

const CLASSES: u32 = 12;
const HOLDS: usize = 4;
const LINES: usize = 5;

#[component]
pub fn Overview() -> impl IntoView {
    page("Overview", async {
        let scope = &*use_project();
        let ProjectScope { store, access, .. } = scope;
        let (any, awaited) = (ReleaseFilter::default(), store.awaited(access).await?);
        let recent = store.releases(access, &any, LINES).await?.items;
        let body =
            if recent.is_empty() { no_releases(scope) } else { sections(scope, &recent).await? };
        Ok(view! {
            <Follow />
            <AwaitedShards awaited />
            {body}
        })
    })
}

async fn sections(scope: &ProjectScope, recent: &[Summary]) -> Result<AnyView, Error> {
    let ProjectScope { store, access, .. } = scope;
    let window = Window::load(scope, &ReleaseFilter::default()).await?;
    let (branch, numbers) = (window.branch(), window.numbers());
    let shippable = store.shippable(access, branch).await?;
    let (holds, has_more) = store.open_holds(access, HOLDS).await?;
    let latest = store.latest_verdicts(access, &numbers, 0, CLASSES).await?;
    let charts = window.charts(scope, &latest).await?;
    let failures = store.failures(access, &FailureFilter::default(), None, LINES).await?.items;
    let tiles: Vec<_> =
        charts.iter().zip(&latest).map(|(chart, it)| tile(scope, chart, it)).collect();
    let span = format!(
        "Over {} of {branch}, worst first. Green meets the target, amber holds and red blocks. Under the \
         ratchet, blue is no worse than the bar.",
        count(numbers.len() as u64, "release")
    );
    let figures = match &shippable {
        Some(it) => {
            let release = store.release_to_show(access, it.number).await?;
            let earlier = store.lineage(&release, 7).await?;
            Some(view! { <Headline now=release.report.figures() earlier /> })
        }
        None => None,
    };
    let classes = view! {
        <Card id="classes">
            {heading(
                "Each class against its target",
                format!("{}/trends", scope.url),
                "All trends",
            )} <small>{span}</small> <ul class="tiles">{tiles}</ul>
        </Card>
    }
    .into_any();
    Ok(view! {
        <div class="columns even level">
            {may_ship(scope, branch, shippable.as_ref())} {waiting(scope, &holds, has_more)}
        </div>
        {figures}
        {classes}
        <div class="columns even level">
            {oldest_failures(scope, &failures)} {latest_releases(scope, recent)}
        </div>
    }
    .into_any())
}

fn heading(title: &'static str, address: String, more: &'static str) -> AnyView {
    view! {
        <div class="spread">
            <h2>{title}</h2>
            {link(address, more)}
        </div>
    }
    .into_any()
}

fn build(scope: &ProjectScope, release: &Summary) -> AnyView {
    link(scope.release_url(release.number), text::build(&release.build))
}

fn may_ship(scope: &ProjectScope, branch: &str, release: Option<&Summary>) -> AnyView {
    let Some(release) = release else {
        return view! {
            <Card id="shippable" class="standing tinted block" title="May ship now">
                <p class="figure-large">"Nothing"</p>
                <p class="muted">
                    {format!(
                        "No build of {branch} may ship. One must pass, or have its hold approved.",
                    )}
                </p>
            </Card>
        }
        .into_any();
    };
    view! {
        <Card
            id="shippable"
            class=format!("standing tinted {}", standing_tone(release))
            title="May ship now"
        >
            <p>
                <b class="figure-large">{build(scope, release)}</b>
                " "
                <StatusBadge standing=release />
            </p>
            <p>{format!("{}.", text::capitalised(release.meaning()))}</p>
            <small>
                {format!("The newest such build of {branch}, submitted ")}
                {text::ago(release.submitted_at)}
            </small>
        </Card>
    }
    .into_any()
}

fn waiting(scope: &ProjectScope, holds: &[Release], has_more: bool) -> AnyView {
    let items = holds.iter().filter_map(|release| {
        let (hold, me) = (release.open_hold()?, &scope.visitor.user.name);
        let names =
            release.waits_for.iter().map(|name| if name == me { "you" } else { name.as_str() });
        let whom = match list(names, 5) {
            nobody if nobody.is_empty() => "Nobody can approve it as it stands".to_owned(),
            names => {
                let missing = hold.quorum.saturating_sub(hold.approvals()).max(1);
                format!("Waits for {}, from {names}", count(missing.into(), "approval"))
            }
        };
        let decide = release.waits_for.contains(me).then(|| {
            let address = format!("{}#decision", scope.release_url(release.number));
            link_as("button primary", address, "Decide")
        });
        Some(view! {
            <li>
                <div class="spread">
                    <span>
                        <b class="figure-large">{build(scope, release)}</b>
                        {format!(" on {}", release.branch)}
                    </span>
                    {decide}
                </div>
                <p>
                    {format!("{whom}. It will be blocked in ")}{text::time_until(hold.expires_at)}
                    "."
                </p>
                <small>{reasons(&release.stopped_by)}</small>
            </li>
        })
    });
    let body = match holds {
        [] => missing("No build is waiting for a decision."),
        _ => ruled(items),
    };
    let more = has_more.then(|| link(format!("{}/releases?status=held", scope.url), "All holds"));
    let class = if holds.is_empty() { "standing" } else { "standing tinted hold" };
    view! {
        <Card id="waiting" class title="Waiting for a decision">
            {body}
            {more}
        </Card>
    }
    .into_any()
}

fn tile(scope: &ProjectScope, chart: &TrendChart, latest: &LatestVerdict) -> AnyView {
    let standings = Vec::from_iter(chart.releases.iter().map(|(_, it)| *it));
    let now = chart.releases.iter().find(|(it, _)| it.number == latest.number).and_then(|it| it.1);
    let (figure, against) = match now {
        None => ("–".to_owned(), String::new()),
        Some(it) => match it.bar {
            Some(bar) => (percent(it.passed.rate), format!(" bar {},", percent(bar))),
            None => (
                percent_against(it.passed.lower, &[it.floor, latest.target]),
                " at least,".to_owned(),
            ),
        },
    };
    let is_gone = chart.releases.last().is_some_and(|(it, _)| it.number != latest.number);
    let gone = is_gone.then(|| fine_print(format!("Last run in release {}", latest.number)));
    let cases = format!(
        "{}/cases?class={}&kind=attack",
        scope.release_url(latest.number),
        links::encode(chart.class)
    );
    view! {
        <li>
            <div class="spread">
                <b>{link(cases, excerpt(chart.class, 60))}</b>
                <VerdictBadge verdict=latest.verdict word=word(chart, latest) />
            </div>
            <p>
                <b class="figure-large">{figure}</b>
                <span class="muted">{format!("{against} target {}", limit(latest.target))}</span>
            </p>
            <Picture svg=history(&chart.summary(), &standings, latest.target) />
            {gone}
        </li>
    }
    .into_any()
}

fn oldest_failures(scope: &ProjectScope, failures: &[Listed]) -> AnyView {
    let items = failures.iter().map(|Listed { failure, .. }| {
        let assignee = failure.assignee.as_deref().unwrap_or("unassigned");
        let address = failure_url(&scope.url, failure.id);
        view! {
            <li class="spread">
                <span>
                    {link_as("chip", address, excerpt(&failure.case_id, 40))}
                    {format!(" {}", excerpt(&failure.class, 40))}
                </span>
                <span class="muted">
                    {format!("{assignee}, first failed ")} {text::ago(failure.first_failed_at)}
                </span>
            </li>
        }
    });
    let body = match failures {
        [] => missing("No case fails on the main branch."),
        _ => ruled(items),
    };
    view! {
        <Card id="failures">
            {heading("Oldest open failures", format!("{}/failures", scope.url), "All failures")}
            {body}
        </Card>
    }
    .into_any()
}

fn latest_releases(scope: &ProjectScope, recent: &[Summary]) -> AnyView {
    let items = recent.iter().map(|release| {
        view! {
            <li class="spread">
                <span>
                    <StatusBadge standing=release />
                    " "
                    {build(scope, release)}
                </span>
                <span class="muted">
                    {format!("{}, ", release.branch)}{text::ago(release.submitted_at)}
                </span>
            </li>
        }
    });
    let items = ruled(items);
    view! {
        <Card id="latest">
            {heading("Latest releases", format!("{}/releases", scope.url), "All releases")} {items}
        </Card>
    }
    .into_any()
}
