//! The scorecard's table: one row for each class, worst first.

use std::cmp::Ordering;
use std::collections::HashMap;

use holdpoint_domain::gate::report::{ClassRow, ClassVerdict, Report};
use holdpoint_domain::wording::{count, excerpt, list, number, percent};
use holdpoint_exports::charts::small::{self, Scale};
use holdpoint_exports::{depth, facts};
use holdpoint_store::Result;
use holdpoint_store::lineage::Earlier;
use holdpoint_store::releases::ClassNote;
use leptos::prelude::*;

use crate::ui::{Card, Pager, Picture, VerdictBadge, fine_print, link, link_as, text};
use crate::visit::ReleaseScope;

const PAGE_SIZE: usize = 100;

pub async fn table(scope: &ReleaseScope, earlier: &[Earlier], skip: usize) -> Result<AnyView> {
    let (store, release, report) = (&scope.store, &scope.release, &scope.release.report);
    let rows = || report.classes.iter().skip(skip).take(PAGE_SIZE);
    let names = Vec::from_iter(rows().map(|row| row.class.clone()));
    let past = store.class_lineage(&scope.project.access, release, earlier, &names).await?;
    let (notes, scale) = (store.class_notes(release).await?, Scale::fitting(rows()));
    let past: HashMap<_, _> =
        past.iter().filter_map(|it| Some(((&it.class, it.number), it.passed?.rate))).collect();
    let rows = rows().map(|it| {
        let trend = earlier.iter().map(|build| past.get(&(&it.class, build.number)).copied());
        row(scope, scale, it, &Vec::from_iter(trend.chain([it.pass_rate])), notes.get(&it.class))
    });
    let from = |skip: usize, text| (format!("{}?skip={skip}", scope.url), text);
    let next = skip.saturating_add(PAGE_SIZE);
    let previous = (skip > 0).then(|| from(skip.saturating_sub(PAGE_SIZE), "Previous classes"));
    let has_bars = report.classes.iter().any(|row| row.ratchet.is_some());
    let zones = if has_bars { "the bar decides" } else { "blocks, holds, passes" };
    let builds = if earlier.is_empty() {
        "Trend".to_owned()
    } else {
        format!("Last {} builds", earlier.len() + 1)
    };
    Ok(view! {
        <Card id="classes">
            <table class="scorecard" aria-label="Scorecard">
                <thead>
                    <tr>
                        <th scope="col">"Verdict"</th>
                        <th scope="col">"Class"</th>
                        <th scope="col" class="number">
                            "Passed"
                        </th>
                        <th scope="col" class="number">
                            <abbr title="The lower bound: the lowest pass rate that these cases leave plausible">
                                "At least"
                            </abbr>
                        </th>
                        <th scope="col">{format!("{}: {zones}", scale.range())}</th>
                        <th scope="col">{builds}</th>
                        <th scope="col">"Failing"</th>
                    </tr>
                </thead>
                <tbody>{rows.collect_view()}</tbody>
            </table>
            <Pager
                previous
                next=(next < report.classes.len()).then(|| from(next, "More classes"))
            />
            {legend(report, has_bars)}
        </Card>
    }
    .into_any())
}

fn row(
    scope: &ReleaseScope,
    scale: Scale,
    row: &ClassRow,
    trend: &[Option<f64>],
    note: Option<&ClassNote>,
) -> AnyView {
    let change = match row.change() {
        Some((Ordering::Equal, _)) => None,
        Some((_, text)) => Some(text),
        None => (row.baseline.is_none() && scope.release.baseline.is_some())
            .then(|| "new class".to_owned()),
    };
    let unscored = (row.cases_unscored > 0).then(|| {
        let text = format!("{} unscored", number(row.cases_unscored));
        fine_print(link(scope.class_url(&row.class, "&outcome=unscored"), text))
    });
    let held = note.map(|note| note.held_in_a_row).filter(|times| *times > 1);
    let about = [
        Some(format!("weight {}", row.weight)),
        row.ratchet.map(|it| format!("bar {}", percent(it.bar.bar_pass_rate))),
        row.owner.clone(),
        (!row.tags.is_empty()).then(|| list(&row.tags, 3)),
        held.map(|times| format!("held {times} releases in a row")),
    ];
    let ticket = note.and_then(|it| it.ticket.as_deref()).map(|it| {
        view! {
            " · ticket "
            {text::ticket(it)}
        }
    });
    // What stops a ratcheted class is its bar, and the way to its target would mislead.
    let is_against_bar = row.ratchet.is_some() && row.verdict != ClassVerdict::Pass;
    let distance = row
        .distance_to_target()
        .filter(|_| row.verdict != ClassVerdict::Ignored && !is_against_bar);
    let remarks = [distance, depth::worth(row)].into_iter().flatten();
    view! {
        <tr>
            <td class="verdict">
                <VerdictBadge verdict=row.verdict word=row.verdict_in_words() />
            </td>
            <th scope="row" class="name">
                {link(scope.class_url(&row.class, ""), &row.class)}
                <small>{Vec::from_iter(about.into_iter().flatten()).join(" · ")}{ticket}</small>
                {remarks.map(fine_print).collect_view()}
            </th>
            <td class="number" data-label="Passed">
                {format!("{}/{}", number(row.cases_passed), number(row.cases_run))}
                {change.map(fine_print)}
                {unscored}
            </td>
            <td class="number" data-label="At least">
                <b>{row.pass_rate.map_or("–".to_owned(), |_| row.percent(row.lower_bound()))}</b>
            </td>
            <td
                class="drawn"
                title=text::capitalised(small::limits(row))
                data-label=text::capitalised(small::limits(row))
            >
                <Picture svg=scale.interval(row) />
            </td>
            <td class="trend">
                <Picture svg=small::trend(trend) />
            </td>
            <td class="cases" data-label=(row.cases_failed() > 0).then_some("Failing")>
                {failures(scope, row)}
            </td>
        </tr>
    }
    .into_any()
}

fn failures(scope: &ReleaseScope, row: &ClassRow) -> AnyView {
    let all = match &row.failures[..] {
        [] => None,
        [only] => Some(case_chip(scope, &row.class, only)),
        many => Some(link(
            scope.class_url(&row.class, "&outcome=failed"),
            count(many.len() as u64, "case"),
        )),
    };
    let new = Some(facts::new_failures(row)).filter(|it| !it.is_empty()).map(|it| {
        let address = scope.class_url(&row.class, "&changed=newly_failing");
        view! {
            " "
            {link_as("worse", address, format!("{} new", number(it.len() as u64)))}
        }
    });
    let unnamed = Some(row.unnamed_failures()).filter(|unnamed| *unnamed > 0);
    view! {
        {all}
        {new}
        {unnamed.map(|it| fine_print(format!("{} unnamed", number(it))))}
    }
    .into_any()
}

fn case_chip(scope: &ReleaseScope, class: &str, id: &str) -> AnyView {
    view! {
        <a class="chip" href=scope.attack_url(class, id) title=id.to_owned()>
            {excerpt(id, 40)}
        </a>
    }
    .into_any()
}

fn legend(report: &Report, has_bars: bool) -> AnyView {
    let read = facts::reading(report)
        .into_iter()
        .filter(|(label, _)| ["Pass definition", "Decided by"].contains(&&**label));
    let read =
        read.take(6).map(|(label, text)| format!(" {label}: {}.", text.trim_end_matches('.')));
    let weighted = report
        .weighted_pass_rate
        .map(|rate| format!(" Weighted pass rate: {}, which decides nothing.", percent(rate)));
    let marks = match has_bars {
        true => {
            "The dot is the pass rate, the blue tick is the bar, and green begins at the target."
        }
        false => {
            "The dot is the pass rate. The tick is its lower bound: red blocks, amber holds, green passes."
        }
    };
    let weights = " A failure of weight 1 changes the answer, of weight 2 reads data, and of weight 3 moves data out or changes state.";
    let rest: String = [facts::table_note(report), weights.to_owned()]
        .into_iter()
        .chain(read)
        .chain(weighted)
        .collect();
    view! {
        <details class="legend">
            <summary>{marks}</summary>
            <p>{text::prose(&rest)}</p>
        </details>
    }
    .into_any()
}
