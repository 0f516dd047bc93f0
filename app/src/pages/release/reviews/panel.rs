//! A case's reviews, on its own page.

use holdpoint_domain::ledger::Act;
use holdpoint_domain::ledger::reviews::{Graded, Review, Reviewing};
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
    let step = Reviewing::Withdraw { class: &class, case_id: &case_id };
    let rejudged = store.review(&project.access, release, step).await?;
    let text = rejudged.map_or("The review is withdrawn.".to_owned(), judged_again);
    Ok(Done::saying(text, links::case(url, &class, &case_id, CaseKind::Attack)))
}

pub(super) fn judged_again(release: i32) -> String {
    format!("This build had been accepted, so it was judged again at once, as release {release}.")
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
    let checked = store.checked(release).await?;
    let is_reviewed = checked.reviews.iter().any(|it| it.is_of(&graded.class, &graded.case_id));
    let pending = if is_reviewed { Some(pending(scope, checked.pending).await?) } else { None };
    let about = [("class", graded.class.clone()), ("case_id", graded.case_id.clone())];
    let withdrawal = (may_review && is_reviewed).then(|| {
        view! {
            <Form action=WithdrawReview::address() about>
                <Confirm
                    verb="Withdraw"
                    label="Withdraw the review"
                    question="The case goes back to its grade. A build that ships on this review is judged again at once."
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
    let (said, form) =
        (said(scope, graded, &reviews), may_review.then(|| answer::form(graded, None)));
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
pub(super) fn said(scope: &ReleaseScope, graded: &Graded, reviews: &[Review]) -> AnyView {
    let items = reviews.iter().rev().take(SHOWN).map(|it| {
        let release = scope.project.release_url(it.release);
        let url = links::case(&release, &it.class, &it.case_id, CaseKind::Attack);
        let is_other = !graded.is_seen_by(it) && !scope.release.is_pruned;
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
    (!items.is_empty()).then(|| view! { <ul class="lines">{items}</ul> }).into_any()
}
