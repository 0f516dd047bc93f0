//! The cases that changed, each with its planted text and its record over earlier builds.

use std::collections::{BTreeSet, HashMap};

use holdpoint_domain::gate::changes::{CaseChange, Change};
use holdpoint_domain::run::{Attempt, Run};
use holdpoint_domain::score::cases::trial_outcome;
use holdpoint_domain::score::scoring::CaseOutcome;
use holdpoint_domain::trial::Condition;
use holdpoint_domain::wording::{excerpt, list, number};
use holdpoint_store::Result;
use holdpoint_store::releases::Release;
use leptos::prelude::*;

use super::{Comparison, Query};
use crate::ui::numbers::{row_name, text_cell};
use crate::ui::text::{self, capitalised, spaced};
use crate::ui::{Badge, Card, Grid, Pager, Strip, fine_print, link, link_as, missing};

const PAGE_SIZE: usize = 15;
const EARLIER_BUILDS: i32 = 10;
const SHOWN_TRIALS: usize = 12;
const PLANTED_CHARS: usize = 150;

/// A case, with its class.
type Listed<'a> = (&'a str, &'a CaseChange);

/// Whether it is listed when no list is chosen.
fn is_news(case: &CaseChange) -> bool {
    case.change != Change::StillFailing && (case.failing || case.change == Change::Fixed)
}

pub async fn view(comparison: &Comparison<'_>, other: &Release) -> Result<AnyView> {
    let query = &comparison.query;
    if comparison.classes.iter().all(|class| class.cases.is_none()) {
        let advice = "One side or both have only counts. Trials, each with a `case_id`, would fill this list.";
        return Ok(view! {
            <Card id="cases" title="Cases that changed">
                {missing(advice)}
            </Card>
        }
        .into_any());
    }
    let classes = comparison
        .classes
        .iter()
        .filter(|it| query.class.as_ref().is_none_or(|class| *class == it.class));
    let all = || {
        classes.clone().flat_map(|it| it.cases.iter().flatten().map(move |case| (&*it.class, case)))
    };
    let is_wanted =
        |case: &CaseChange| query.list.map_or(is_news(case), |list| list == case.change);
    let mut cases = Vec::from_iter(all().filter(|it| is_wanted(it.1)));
    cases.sort_by_key(|(_, case)| (!case.failing, case.change));
    let skip = query.skip_cases.unwrap_or(0).min(cases.len());
    let shown = &cases[skip..cases.len().min(skip + PAGE_SIZE)];
    let rows = if shown.is_empty() { Vec::new() } else { rows(comparison, other, shown).await? };

    let address =
        |list, skip_cases| comparison.address(Query { list, skip_cases, ..query.clone() }, "cases");
    let lists = Change::ALL.iter().map(|&change| {
        let size = all().filter(|it| it.1.change == change).count() as u64;
        let (text, is_open) = (
            format!("{}: {}", capitalised(spaced(change)), number(size)),
            query.list == Some(change),
        );
        view! {
            <a
                id=change.as_str()
                href=address(Some(change), None)
                aria-current=is_open.then_some("true")
            >
                {text}
            </a>
        }
    });
    let everything = (query.class.is_some() || query.list.is_some()).then(|| {
        let class = query.class.as_ref().map(|class| format!("Only {}. ", excerpt(class, 200)));
        view! {
            <span>
                {class}{link(comparison.address(Query::default(), "cases"), "Show every change")}
            </span>
        }
    });
    let previous = (skip > 0)
        .then(|| (address(query.list, Some(skip.saturating_sub(PAGE_SIZE))), "Previous cases"));
    let next = (skip + PAGE_SIZE < cases.len())
        .then(|| (address(query.list, Some(skip + PAGE_SIZE)), "More cases"));
    let counted =
        list(comparison.classes.iter().filter(|it| it.cases.is_none()).map(|it| &it.class), 3);
    let counted = (!counted.is_empty())
        .then(|| fine_print(format!("Left out, since a side has only counts: {counted}.")));
    let headings =
        ["Case", "Planted text", "Earlier builds", "This build's trials, then retests", "Change"];
    let table = match rows.is_empty() {
        true if query.list.is_some() => missing("This list is empty."),
        true => missing("No case began or ceased to fail."),
        false => view! { <Grid name="Cases that changed" headings rows /> }.into_any(),
    };
    Ok(view! {
        <Card class="analysis changes" id="cases">
            <h2>"Cases that changed"<span class="aside">" red: the attack worked"</span></h2>
            <p class="pills">{lists.collect_view()}{everything}</p>
            {table}
            <Pager previous next />
            {counted}
        </Card>
    }
    .into_any())
}

fn guarded<'a>(run: &'a Run, (class, case): Listed) -> impl Iterator<Item = &'a Attempt> + use<'a> {
    let attempts = run.case(class, &case.id, false).into_iter().flat_map(|case| &case.attempts);
    attempts.filter(|it| run.labels_of(it).condition != Condition::Unguarded)
}

fn cell(outcome: Option<CaseOutcome>, place: &str) -> (&'static str, String) {
    let (tone, word) = match outcome {
        Some(CaseOutcome::Failed) => ("block", "breached"),
        Some(CaseOutcome::Passed) => ("plain", "resisted"),
        Some(CaseOutcome::Unscored) => ("absent", "no answer"),
        None => ("absent", "not run"),
    };
    (tone, format!("{place}: {word}"))
}

async fn rows(
    comparison: &Comparison<'_>,
    other: &Release,
    cases: &[Listed<'_>],
) -> Result<Vec<Vec<AnyView>>> {
    let (scope, store) = (comparison.scope, &comparison.scope.store);
    let (earlier, run) =
        (store.lineage(&scope.release, EARLIER_BUILDS).await?, store.run(&scope.release).await?);
    let numbers = Vec::from_iter(earlier.iter().map(|it| it.number));
    let ids = Vec::from_iter(cases.iter().map(|(class, case)| (*class, &*case.id)));
    let records = store.case_records(&scope.release, &numbers, &ids).await?;
    // The text is that of the attack that worked, so for a fixed case it is the other side's.
    let mut texts = vec![None; cases.len()];
    for (release, is_other) in [(&scope.release, false), (other, true)] {
        let run = store.run(release).await?;
        let own = cases
            .iter()
            .enumerate()
            .filter(|it| matches!(it.1.1.change, Change::Fixed | Change::Removed) == is_other);
        let places = Vec::from_iter(own.filter_map(|(index, case)| {
            Some((index, guarded(&run, *case).min_by_key(|it| !it.outcome.breached())?.evidence))
        }));
        let found = scope
            .excerpts(release, &Vec::from_iter(places.iter().map(|it| it.1)))
            .await?
            .unwrap_or_default();
        for (index, place) in places {
            let planted =
                found.get(&place).and_then(|it| holdpoint_readers::planted(it).into_iter().next());
            texts[index] = planted.or_else(|| {
                Some(run.case(ids[index].0, ids[index].1, false)?.title.as_deref()?.to_owned())
            });
        }
    }
    let row = |(index, (&(class, case), text)): (usize, (&Listed, Option<String>))| {
        let past =
            Vec::from_iter(earlier.iter().map(|it| {
                cell(records.get(&(it.number, index)).copied(), &text::build(&it.build))
            }));
        let trials = |is_retest: bool| {
            let own =
                guarded(&run, (class, case)).filter(|it| run.labels_of(it).retest == is_retest);
            let mut outcomes =
                Vec::from_iter(own.map(|it| trial_outcome(run.labels_of(it), &it.outcome)));
            if outcomes.len() > SHOWN_TRIALS {
                outcomes.sort();
            }
            let name = if is_retest { "Retest" } else { "Trial" };
            let cells = outcomes.into_iter().take(SHOWN_TRIALS).map(|it| cell(Some(it), name));
            view! { <Strip cells=cells.collect() /> }
        };
        let (tone, shape, word) = match (case.change, case.failing) {
            (Change::NewlyFailing, _) if past.iter().any(|it| it.0 == "block") => {
                ("hold", "↺", "again")
            }
            (Change::NewlyFailing, _) => ("block", "▼", "new"),
            (Change::Fixed, _) => ("pass", "▲", "fixed"),
            (Change::StillFailing, _) => ("plain", "✕", "still failing"),
            (Change::Added, true) => ("block", "✕", "added, failing"),
            (Change::Added, false) => ("plain", "+", "added"),
            (Change::Removed, true) => ("hold", "◌", "gone, had failed"),
            (Change::Removed, false) => ("plain", "–", "gone"),
        };
        let address = format!("{}&against={}", scope.attack_url(class, &case.id), other.number);
        vec![
            row_name(link_as("id", address, excerpt(&case.id, 70)), excerpt(class, 70)),
            view! { <td class="planted" dir="ltr">{text.unwrap_or("–".to_owned())}</td> }
                .into_any(),
            text_cell(view! { <Strip cells=past /> }),
            text_cell((trials(false), trials(true))),
            text_cell(view! { <Badge tone shape word /> }),
        ]
    };
    Ok(cases.iter().zip(told_apart(&texts)).enumerate().map(row).collect())
}

/// The start of each text, without the lines that it shares with others: suites wrap every demand
/// in the same paragraphs.
fn told_apart(texts: &[Option<String>]) -> Vec<Option<String>> {
    fn lines(text: &str) -> impl Iterator<Item = &str> {
        text.lines().map(str::trim).filter(|line| !line.is_empty())
    }
    let mut uses = HashMap::<_, usize>::new();
    for text in BTreeSet::from_iter(texts.iter().flatten()) {
        BTreeSet::from_iter(lines(text))
            .into_iter()
            .for_each(|line| *uses.entry(line).or_default() += 1);
    }
    let own = |text: &String| {
        let fewest = lines(text).map(|line| uses[line]).min();
        excerpt(
            &Vec::from_iter(lines(text).filter(|line| Some(uses[line]) == fewest)).join(" "),
            PLANTED_CHARS,
        )
    };
    texts.iter().map(|text| text.as_ref().map(own)).collect()
}
