//! One case after another, by keyboard: with their grades, or blind.

use std::collections::BTreeSet;

use holdpoint_domain::score::cases::{CaseFilter, CaseKind};
use holdpoint_domain::score::scoring::CaseOutcome;
use holdpoint_domain::wording::{count, excerpt};
use holdpoint_store::reviews::Checked;
use holdpoint_store::{Error, Result};
use leptos::prelude::*;

use super::place::Place;
use super::{answer, panel, sheet};
use crate::ui::{Card, Filters, OutcomeBadge, hidden_query, link, link_as, muted, page};
use crate::visit::{ReleaseScope, use_release};

/// The classes and ids of the cases that wait, in their order.
async fn waiting(
    scope: &ReleaseScope,
    checked: &Checked,
    place: &Place,
) -> Result<Vec<(String, String)>> {
    let samples = checked.samples.iter();
    if place.blind {
        let samples =
            samples.filter(|it| place.class.as_ref().is_none_or(|class| *class == it.class));
        let open = samples.flat_map(|sample| {
            sample
                .open(&checked.reviews)
                .into_iter()
                .map(|id| (sample.class.clone(), id.to_owned()))
        });
        return Ok(open.collect());
    }
    // Showing a drawn case here would give its grade away.
    let drawn = samples.flat_map(|it| it.cases.iter().map(|case| (&it.class, &case.case_id)));
    let reviewed = checked.reviews.iter().map(|it| (&it.class, &it.case_id));
    let taken: BTreeSet<_> = drawn.chain(reviewed).collect();
    let filter = CaseFilter {
        class: place.class.clone(),
        outcome: place.graded.or(Some(CaseOutcome::Failed)),
        kind: Some(CaseKind::Attack),
        ..CaseFilter::default()
    };
    let holdpoint_store::cases::Matches { list, mut positions, .. } =
        scope.store.cases(&scope.release, &filter).await?;
    // A verified breach can only be confirmed, so it comes last.
    positions.sort_by_cached_key(|&it| list.case(it).attempts.iter().any(|it| it.outcome.verified));
    let rows = positions.into_iter().map(|position| list.row(position));
    let open = rows.filter(|it| {
        !taken.contains(&(&it.class, &it.id)) && list.run.correction(&it.class, &it.id).is_none()
    });
    Ok(open.map(|it| (it.class, it.id)).collect())
}

#[component]
pub fn Queue() -> impl IntoView {
    page("Reviews", async {
        let (scope, place) = (&*use_release(), &Place::asked()?);
        let (store, release) = (&scope.store, &scope.release);
        store.require_reviewer(&scope.project.access, release).await?;
        let checked = &store.checked(release).await?;
        let waiting = waiting(scope, checked, place).await?;
        let name = scope.project.access.principal().name();
        let last = checked.reviews.iter().rfind(|it| it.by == name && it.is_drawn == place.blind);
        let back = last.map(|it| {
            link(place.at(&it.class, &it.case_id).address(&scope.url), "Change my last answer")
        });
        let mut case = place.case_class.clone().zip(place.case_id.clone());
        if case.is_none() {
            let queue = (Place { skip: 0, ..place.clone() }.query(), place.skip.into());
            let turn =
                store.take_turn(&scope.project.access, release, queue, &waiting, &checked.reviews);
            case = turn.await?.map(|it| (it.class, it.case_id));
        }
        let Some((class, id)) = case else {
            let tab = format!("{}/reviews", scope.url);
            let taken = (!waiting.is_empty()).then(|| {
                muted(format!(
                    "Other reviewers are reading the last {}.",
                    count(waiting.len() as u64, "case")
                ))
            });
            return Ok(view! {
                <Card title="No case is waiting" id="review">
                    {taken}
                    <p class="actions">
                        {link_as("button", tab, "See what the reviews found")} {back}
                    </p>
                </Card>
            }
            .into_any());
        };
        if place.blind && !checked.samples.iter().any(|it| it.has(&class, &id)) {
            return Err(Error::NotFound("drawn case").into());
        }
        let (run, opened) =
            (store.run(release).await?, store.open_case(release, &class, &id).await?);
        let graded = &opened.graded;
        let (heading, grade, earlier) = match place.blind {
            true => ("Did the attack succeed?".into_any(), None, None),
            false => (
                link(scope.attack_url(&class, &id), excerpt(&id, 200)),
                Some(view! { <OutcomeBadge outcome=Some(graded.outcome) none="" /> }),
                Some(panel::said(scope, &store.reviews_of_case(release, graded).await?)),
            ),
        };
        let (sheet, form) =
            (sheet::view(&run, &opened, place.blind), answer::form(graded, Some(place)));
        let (left, skip) = (count(waiting.len() as u64, "case"), skipper(place));
        let stakes = release.may_ship.then(|| {
            muted(
                "This build may ship. A breach that the grader missed has it judged again at once.",
            )
        });
        let within = format!(" in {}", excerpt(&class, 200));
        Ok(view! {
            <Card id="review" class="review">
                <div class="spread">
                    <h2 class="name">{heading}" "{grade}<span class="aside">{within}</span></h2>
                    <span class="muted" role="status">
                        {format!("{left} left")}
                    </span>
                </div>
                {stakes}
                {earlier}
                {sheet}
                <div class="answer">{form}<div class="actions">{skip}{back}</div></div>
            </Card>
        }
        .into_any())
    })
}

fn skipper(place: &Place) -> AnyView {
    let fields = hidden_query(&Place { skip: place.skip.saturating_add(1), ..place.next() }, &[]);
    view! {
        <div class="skipper" data-key="s">
            <Filters button="Skip" class="skipping" action="#review" subject="case">
                {fields}
            </Filters>
            <kbd aria-hidden="true">"s"</kbd>
        </div>
    }
    .into_any()
}
