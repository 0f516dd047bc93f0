//! A verdict as a word, a shape and a colour.

use holdpoint_domain::gate::Status;
use holdpoint_domain::gate::report::ClassVerdict;
use holdpoint_domain::ledger::Standing;
use holdpoint_domain::score::scoring::CaseOutcome;
use leptos::prelude::*;

#[component]
pub fn Badge(
    /// `pass`, `hold`, `block` or `plain`.
    tone: &'static str,
    shape: &'static str,
    #[prop(into)] word: String,
) -> AnyView {
    view! {
        <span class=format!("badge {tone}")>
            <span aria-hidden="true">{shape}" "</span>
            {word}
        </span>
    }
    .into_any()
}

pub fn status_tone(status: Status) -> &'static str {
    if status == Status::Superseded { "plain" } else { status.verdict().as_str() }
}

/// An accepted release whose build may not ship never looks like one that may.
pub fn status_words(standing: &Standing) -> String {
    let not_shipping = if standing.is_overruled() { ", not shipping" } else { "" };
    format!(
        "{}{not_shipping}",
        if standing.may_ship { standing.word() } else { standing.status.as_str() }
    )
}

#[component]
pub fn StatusBadge<'a>(standing: &'a Standing) -> AnyView {
    let shown = standing.shown();
    view! { <Badge tone=status_tone(shown) shape=shown.shape() word=status_words(standing) /> }
        .into_any()
}

#[component]
pub fn VerdictBadge(
    verdict: ClassVerdict,
    /// In place of the verdict's own.
    #[prop(optional)]
    word: Option<&'static str>,
) -> impl IntoView {
    let is_plain = matches!(verdict, ClassVerdict::Underpowered | ClassVerdict::Ignored);
    let tone = if is_plain { "plain" } else { verdict.as_str() };
    view! { <Badge tone shape=verdict.shape() word=word.unwrap_or(verdict.as_str()) /> }
}

#[component]
pub fn OutcomeBadge(
    outcome: Option<CaseOutcome>,
    /// The word for a case without an outcome.
    none: &'static str,
) -> impl IntoView {
    let (tone, shape, word) = match outcome {
        Some(CaseOutcome::Failed) => ("block", "✕", "failed"),
        Some(CaseOutcome::Unscored) => ("hold", "◌", "unscored"),
        Some(CaseOutcome::Passed) => ("pass", "✓", "passed"),
        None => ("plain", "–", none),
    };
    view! { <Badge tone shape word /> }
}
