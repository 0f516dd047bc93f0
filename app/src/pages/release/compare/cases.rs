//! The five lists of cases. Each case opens with both releases' transcripts side by side.

use holdpoint_domain::gate::changes::{CaseChange, Change};
use holdpoint_domain::score::cases::CaseKind;
use holdpoint_domain::wording::{excerpt, list, number};
use holdpoint_store::releases::Release;
use holdpoint_web::links;
use leptos::prelude::*;

use super::{Comparison, Query};
use crate::ui::text::{capitalised, spaced};
use crate::ui::{Missing, Pager, link};

const PREVIEW: usize = 16;
const PAGE_SIZE: usize = 200;

fn meaning(change: Change) -> &'static str {
    match change {
        Change::NewlyFailing => "passed there, and fail here",
        Change::Fixed => "failed there, and pass here",
        Change::StillFailing => "fail in both",
        Change::Added => "scored only here; ✕ marks those that fail",
        Change::Removed => "absent or unscored here; ✕ marks those that failed there",
    }
}

pub fn view(comparison: &Comparison, other: &Release) -> AnyView {
    let query = &comparison.query;
    let counted = comparison.classes.iter().filter(|class| class.cases.is_none());
    let counted = list(counted.map(|class| &class.class), 3);
    let advice =
        "One side or both have only counts. Trials, each with a `case_id`, would fill these lists.";
    if comparison.classes.iter().all(|class| class.cases.is_none()) {
        return view! { <Missing advice /> }.into_any();
    }
    let shown = Change::ALL.iter().filter(|it| query.list.is_none_or(|list| list == **it));
    let is_narrowed = query.class.is_some() || query.list.is_some();
    let everything = is_narrowed.then(|| {
        let class = query.class.as_ref().map(|class| format!("Only {}. ", excerpt(class, 200)));
        view! {
            " "
            {class}
            {link(comparison.address(Query::default(), "cases"), "Show every list and class")}
        }
    });
    view! {
        <p>"A case opens with both transcripts side by side."{everything}</p>
        {shown.map(|&change| one_list(comparison, other, change)).collect_view()}
        {(!counted.is_empty())
            .then(|| {
                view! {
                    <small>{format!("Left out, since a side has only counts: {counted}.")}</small>
                }
            })}
    }
    .into_any()
}

fn one_list(comparison: &Comparison, other: &Release, change: Change) -> AnyView {
    let query = &comparison.query;
    let classes = comparison.classes.iter();
    let classes = classes.filter(|it| query.class.as_ref().is_none_or(|class| *class == it.class));
    let cases =
        classes.flat_map(|it| it.cases.iter().flatten().map(move |case| (&*it.class, case)));
    let mut cases: Vec<_> = cases.filter(|(_, case)| case.change == change).collect();
    cases.sort_by_key(|(_, case)| !case.failing);

    let from = |skip| Query { list: Some(change), skip_cases: Some(skip), ..query.clone() };
    let from = |skip| comparison.address(from(skip), "cases");
    let (skip, size) = match query.list {
        Some(_) => (query.skip_cases.unwrap_or(0).min(cases.len()), PAGE_SIZE),
        None => (0, PREVIEW),
    };
    let end = cases.len().min(skip + size);
    let more = match query.list {
        None => (end < cases.len()).then(|| view! { <p>{link(from(0), format!("Show all {}", number(cases.len() as u64)))}</p> }).into_any(),
        Some(_) => view! {
            <Pager
                previous=(skip > 0).then(|| (from(skip.saturating_sub(size)), "Previous cases"))
                next=(end < cases.len()).then(|| (from(end), "More cases"))
            />
        }.into_any(),
    };
    let groups = cases[skip..end].chunk_by(|a, b| a.0 == b.0).map(|group| {
        let chips = group.iter().map(|(class, case)| chip(comparison, other, class, case));
        view! {
            <p>
                <span class="muted">{group[0].0.to_owned()}</span>
                {chips.collect_view()}
            </p>
        }
    });
    view! {
        <section class="changed" id=change.as_str()>
            <div>
                <h3>
                    {format!("{}: {}", capitalised(spaced(change)), number(cases.len() as u64))}
                </h3>
                <small>{meaning(change)}</small>
            </div>
            <div>{groups.collect_view()}{more}</div>
        </section>
    }
    .into_any()
}

fn chip(comparison: &Comparison, other: &Release, class: &str, case: &CaseChange) -> AnyView {
    let address = links::case(&comparison.scope.url, class, &case.id, CaseKind::Attack);
    let address = format!("{address}&against={}", other.number);
    let is_marked = case.failing && matches!(case.change, Change::Added | Change::Removed);
    let text = format!("{}{}", if is_marked { "✕ " } else { "" }, excerpt(&case.id, 70));
    view! {
        " "
        <a class="chip" href=address>
            {text}
        </a>
    }
    .into_any()
}
