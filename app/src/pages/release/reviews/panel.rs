//! A case's reviews, on its own page.

use std::collections::{BTreeMap, BTreeSet};

use holdpoint_domain::ledger::reviews::{Review, Reviewing};
use holdpoint_domain::ledger::{Act, Role};
use holdpoint_domain::score::cases::CaseKind;
use holdpoint_store::{Error, Result};
use holdpoint_web::links;
use leptos::prelude::*;

use super::{answer, badge, pending};
use crate::Refusal;
use crate::ui::{Card, Confirm, Form, link, text};
use crate::visit::{Address, Done, ReleaseScope, use_release};

const SHOWN: usize = 5;

#[server(prefix = "/projects/{project}/releases/{number}", endpoint = "reviews/withdraw")]
pub async fn withdraw_review(
    #[server(default)] class: String,
    #[server(default)] case_id: String,
) -> Result<Done, Refusal> {
    let ReleaseScope { store, project, release, url } = &*use_release();
    store.require_reviewer(&project.access, release).await?;
    let graded = &store.open_case(release, &class, &case_id).await?.graded;
    let rejudged = store.review(&project.access, release, Reviewing::Withdraw(graded)).await?;
    let text = format!("The review is withdrawn. {}", rejudged.sentence().unwrap_or_default());
    Ok(Done::saying(text, links::case(url, &class, &case_id, CaseKind::Attack)))
}

/// Nothing for a benign task, or where there is no review to show and none to give.
pub async fn panel(
    scope: &ReleaseScope,
    class: &str,
    id: &str,
    kind: Option<CaseKind>,
) -> Result<AnyView> {
    let (store, release) = (&scope.store, &scope.release);
    let graded = &match store.open_case(release, class, id).await {
        Ok(opened) if kind != Some(CaseKind::Benign) => opened.graded,
        Ok(_) | Err(Error::NotFound(_)) => return Ok(().into_any()),
        Err(error) => return Err(error),
    };
    let reviews = store.reviews_of_case(release, graded).await?;
    let may_review = store.denial(&scope.project.access, release, Act::Review).await?.is_none();
    if reviews.is_empty() && !may_review {
        return Ok(().into_any());
    }
    let (access, bearing) = (&scope.project.access, || reviews.iter().filter(|(_, bears)| *bears));
    let is_reviewed = bearing().next().is_some();
    let pending = pending(scope, is_reviewed && store.checked(release).await?.is_pending).await?;
    let is_own = bearing().any(|(it, _)| it.by == access.principal().name());
    let label = if is_own { "Withdraw my review" } else { "Withdraw every review" };
    let may_withdraw = is_own || is_reviewed && access.has(Role::Owner);
    let about = [("class", graded.class.clone()), ("case_id", graded.case_id.clone())];
    let withdrawal = (may_review && may_withdraw).then(|| {
        view! {
            <Form action=WithdrawReview::address() about>
                <Confirm
                    verb="Withdraw"
                    label
                    question="Every build that rests on this evidence follows at once."
                />
            </Form>
        }
        .into_any()
    });
    let corrected =
        release.report.corrections.iter().any(|it| it.class == class && it.case_id == id);
    let corrected = corrected.then(|| {
        let text =
            format!("It was graded as {}. This release counts it as reviewed.", graded.outcome);
        view! { <p>{text}</p> }
    });
    let (said, form) = (said(scope, &reviews), may_review.then(|| answer::form(graded, None)));
    Ok(view! {
        <Card title="Review" id="review">
            {corrected}
            {said}
            {withdrawal}
            {form}
        </Card>
        {pending}
    }
    .into_any())
}

/// The latest reviews of a case on any release, each with whether it saw this transcript.
pub(super) fn said(scope: &ReleaseScope, reviews: &[(Review, bool)]) -> AnyView {
    let bearing = reviews.iter().filter(|(_, bears)| *bears);
    let latest = BTreeMap::from_iter(bearing.map(|(it, _)| (&it.by, it.is_breach())));
    let disagreement = (BTreeSet::from_iter(latest.values()).len() > 1).then(|| {
        view! {
            <p class="warning">
                <b>"Reviewers disagree. "</b>
                "The breach stands until one of them changes their answer, or an owner withdraws the reviews."
            </p>
        }
    });
    let items = reviews.iter().rev().take(SHOWN).map(|(it, bears)| {
        let release = scope.project.release_url(it.release);
        let url = links::case(&release, &it.class, &it.case_id, CaseKind::Attack);
        let is_other = !bears && !scope.release.is_pruned;
        view! {
            <li>
                {badge(it)} {format!(" {} ", it.note)}
                <small>
                    {format!("{}, ", it.by)} {text::ago(it.at)} ", on "
                    {link(url, format!("release {}", it.release))}
                    {is_other.then_some(". That was a different transcript.")}
                </small>
            </li>
        }
    });
    let items: Vec<_> = items.collect();
    (!items.is_empty())
        .then(|| {
            view! {
                {disagreement}
                <ul class="lines">{items}</ul>
            }
        })
        .into_any()
}
