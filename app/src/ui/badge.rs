//! A verdict as a word, a shape and a colour.

use holdpoint_domain::gate::Status;
use holdpoint_domain::gate::report::ClassVerdict;
use holdpoint_domain::ledger::Standing;
use holdpoint_domain::score::scoring::CaseOutcome;
use holdpoint_domain::wording::list;
use leptos::prelude::*;

#[component]
pub fn Badge(
    /// `pass`, `hold`, `block`, `plain`, or `below` for what may ship although it is below target.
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

/// Green is only for a build that passed and meets its targets.
pub fn standing_tone(standing: &Standing) -> &'static str {
    match standing.shown() {
        Status::Superseded => "plain",
        Status::Approved => "below",
        Status::Passed if standing.caveat.is_some() => "below",
        status => status.verdict().as_str(),
    }
}

/// A row of outcomes, each a tone and its name.
#[component]
pub fn Strip(cells: Vec<(&'static str, String)>) -> impl IntoView {
    let name = list(cells.iter().map(|it| &it.1), usize::MAX);
    let cells = cells.into_iter().map(|(tone, name)| view! { <i class=tone title=name></i> });
    (!name.is_empty()).then(|| {
        view! {
            <span class="cells" role="img" aria-label=name>
                {cells.collect_view()}
            </span>
        }
    })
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
    view! { <Badge tone=standing_tone(standing) shape=shown.shape() word=status_words(standing) /> }
        .into_any()
}

#[component]
pub fn VerdictBadge(
    verdict: ClassVerdict,
    /// In place of the verdict's own, for a pass that is only the ratchet's.
    #[prop(optional)]
    word: Option<&'static str>,
) -> impl IntoView {
    let is_plain = matches!(verdict, ClassVerdict::Underpowered | ClassVerdict::Ignored);
    let is_excused = word.is_some_and(|word| word != verdict.as_str());
    let tone = if is_excused {
        "below"
    } else if is_plain {
        "plain"
    } else {
        verdict.as_str()
    };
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
