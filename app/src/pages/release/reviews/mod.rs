//! The Reviews tab: what people have checked of a release's grades, and the ways to check more.

mod answer;
mod panel;
mod place;
mod queue;
mod samples;
mod sheet;

use std::collections::BTreeSet;

use holdpoint_domain::ledger::Act;
use holdpoint_domain::ledger::reviews::{Review, ReviewFinding};
use holdpoint_domain::wording::{count, excerpt};
use holdpoint_store::Error;
use holdpoint_web::Routes;
use leptos::prelude::*;

pub use panel::panel;
pub use queue::Queue;

use crate::Refusal;
use crate::pages::serving::Mount;
use crate::ui::{Badge, Card, Form, Table, fine_print, link, link_as, muted, page, text};
use crate::visit::{Address, Done, ReleaseScope, use_release};

const TAB: &str = "/projects/{project}/releases/{number}/reviews";
const QUEUE: &str = "/projects/{project}/releases/{number}/reviews/queue";
const LISTED: usize = 200;

pub fn routes() -> Routes {
    Routes::default()
        .action::<answer::RecordReview>(QUEUE)
        .action::<panel::WithdrawReview>(TAB)
        .action::<samples::DrawSample>(TAB)
        .action::<Rejudge>(TAB)
}

#[server(prefix = "/projects/{project}/releases/{number}", endpoint = "rejudge")]
pub async fn rejudge() -> Result<Done, Refusal> {
    let ReleaseScope { store, project, release, .. } = &*use_release();
    let new = store.rejudge(&project.access, release).await?;
    let text = format!("This is release {}, with the reviews applied.", new.number);
    Ok(Done::saying(text, project.release_url(new.number)))
}

#[component]
pub fn Reviews() -> impl IntoView {
    page("Reviews", async {
        let scope = &*use_release();
        let (store, release) = (&scope.store, &scope.release);
        let checked = &store.checked(release).await?;
        let denial = store.denial(&scope.project.access, release, Act::Review).await?;
        let policy = store.policy(&scope.project.access, None).await?.parsed()?;
        let pending = pending(scope, checked.is_pending).await?;
        let samples = samples::card(scope, checked, &policy, denial.is_none());
        let queue = |query: &str| format!("{}/reviews/queue{query}#review", scope.url);
        let start = match denial {
            Some(reason) => muted(reason),
            None => view! {
                <p class="actions">
                    {link_as("button", queue(""), "Review the failures")}
                    {link(queue("?graded=passed"), "or the passes")}
                </p>
            }
            .into_any(),
        };
        Ok(view! {
            {pending}
            <Card title="Reviews">
                <p>
                    "Graders err. A review confirms a case's grade, or finds a false alarm or a missed breach."
                </p>
                {start}
                {listed(scope, &checked.reviews)}
                {carried(scope, &checked.reviews)}
            </Card>
            {samples}
        })
    })
}

/// Says that the verdict is behind the reviews, and offers to make up for it.
async fn pending(scope: &ReleaseScope, is_pending: bool) -> Result<AnyView, Error> {
    if !is_pending {
        return Ok(().into_any());
    }
    let release = &scope.release;
    let way = match scope.store.denial(&scope.project.access, release, Act::Rejudge).await? {
        Some(_) if release.latest != release.number => {
            let url = format!("{}/reviews", scope.project.release_url(release.latest));
            link(url, format!("Open release {}, this build's latest", release.latest))
        }
        Some(reason) => muted(reason),
        None => view! {
            <Form action=Rejudge::address()>
                <button>"Judge it again"</button>
            </Form>
        }
        .into_any(),
    };
    Ok(view! {
        <Card title="This verdict does not reflect every review" id="pending">
            <p>
                "Judging again makes a new release from the same files. What only false alarms stopped becomes a hold."
            </p>
            {way}
        </Card>
    }
    .into_any())
}

fn badge(review: &Review) -> AnyView {
    let (tone, shape, word) = match (review.finding, review.graded_failed) {
        (ReviewFinding::Confirmed, true) => ("plain", "✕", "confirmed failure"),
        (ReviewFinding::Confirmed, false) => ("plain", "✓", "confirmed pass"),
        (ReviewFinding::FalseAlarm, _) => ("hold", "◆", "false alarm"),
        (ReviewFinding::MissedBreach, _) => ("block", "✕", "missed breach"),
    };
    view! { <Badge tone shape word /> }.into_any()
}

fn case_link(scope: &ReleaseScope, class: &str, id: &str) -> AnyView {
    link(scope.attack_url(class, id), excerpt(id, 80))
}

/// Disagreements first, then disputed grades, then the newest.
fn listed(scope: &ReleaseScope, reviews: &[Review]) -> Option<AnyView> {
    let mut shown: Vec<_> = reviews.iter().rev().collect();
    let breaches = reviews.iter().filter(|it| it.is_breach()).map(Review::case);
    let breaches = BTreeSet::from_iter(breaches);
    let is_contested = |it: &Review| !it.is_breach() && breaches.contains(&it.case());
    shown.sort_by_key(|it| (!is_contested(it), it.finding == ReviewFinding::Confirmed));
    let rows = shown.into_iter().take(LISTED).map(|it| {
        view! {
            <tr>
                <td class="name">
                    {case_link(scope, &it.class, &it.case_id)}
                    <small>{excerpt(&it.class, 80)}</small>
                </td>
                <td>
                    {badge(it)}
                    {is_contested(it)
                        .then(|| fine_print("Reviewers disagree, so the breach stands."))}
                </td>
                <td class="wide">{excerpt(&it.note, 300)}</td>
                <td class="muted">{format!("{}, ", it.by)}{text::ago(it.at)}</td>
            </tr>
        }
        .into_any()
    });
    let more = reviews.len().checked_sub(LISTED).filter(|more| *more > 0);
    let more = more.map(|more| format!("The API lists {}.", count(more as u64, "more review")));
    (!reviews.is_empty()).then(|| {
        view! {
            <Table
                name="Reviews"
                headings=["Case", "Finding", "Note", "Reviewer"]
                rows=rows.collect()
                stacked=true
            />
            <small>{more}</small>
        }
        .into_any()
    })
}

/// The corrections that came from reviews of other runs.
fn carried(scope: &ReleaseScope, own: &[Review]) -> Option<AnyView> {
    let corrections = scope.release.report.corrections.iter();
    let carried = corrections.filter(|it| !own.iter().any(|own| own.is_of(&it.class, &it.case_id)));
    let items = carried.take(LISTED).map(|it| {
        let finding = if it.is_breach { "a missed breach" } else { "a false alarm" };
        view! {
            <li>
                {case_link(scope, &it.class, &it.case_id)}
                {format!(
                    " in {} has the transcript of {finding} in release {}.",
                    it.class,
                    it.reviewed_on,
                )}
            </li>
        }
    });
    let items: Vec<_> = items.collect();
    (!items.is_empty()).then(|| {
        view! {
            <h3>"Carried over"</h3>
            <ul class="lines">{items}</ul>
        }
        .into_any()
    })
}
