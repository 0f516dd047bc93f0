//! The scorecard: one row per class, worst first, then the decision and the history.

use std::cmp::Ordering;

use holdpoint_domain::gate::report::{ClassRow, Report};
use holdpoint_domain::score::cases::CaseKind;
use holdpoint_domain::trial::Condition;
use holdpoint_domain::wording::{count, excerpt, limit, list, number, percent, plain};
use holdpoint_exports::{depth, facts};
use holdpoint_store::audit::AuditEntry;
use holdpoint_store::releases::ClassNote;
use holdpoint_web::links;
use leptos::prelude::*;
use serde::Deserialize;

use super::{decision, manage};
use crate::charts::interval::Scale;
use crate::ui::{Badge, Card, Facts, Pager, VerdictBadge, fact, link, page, text};
use crate::visit::{ReleaseScope, use_query, use_release};

const CLASSES_PER_PAGE: usize = 100;
const SHOWN_CASES: usize = 3;

#[derive(Deserialize)]
struct Query {
    /// How many classes to skip.
    skip: Option<usize>,
}

#[component]
pub fn Scorecard() -> impl IntoView {
    page("Scorecard", async {
        let (scope, skip) = (&*use_release(), use_query::<Query>()?.skip.unwrap_or(0));
        let (store, release) = (&scope.store, &scope.release);
        let (notes, history) = (store.class_notes(release).await?, store.history(release).await?);
        let management = manage::Options::load(scope).await?;
        let offer = decision::Offer::load(scope).await?;
        let report = &release.report;
        let rows = || report.classes.iter().skip(skip).take(CLASSES_PER_PAGE);
        let scale = Scale::fitting(rows());
        let rows = rows().map(|it| row(scope, scale, it, notes.get(&it.class))).collect_view();
        let from = |skip: usize, text| (format!("{}?skip={skip}", scope.url), text);
        let next = skip.saturating_add(CLASSES_PER_PAGE);
        let previous =
            (skip > 0).then(|| from(skip.saturating_sub(CLASSES_PER_PAGE), "Previous classes"));
        Ok(view! {
            <Card>
                <table class="scorecard" aria-label="Scorecard">
                    {headings(scale)}
                    <tbody>{rows}</tbody>
                </table>
                <Pager
                    previous
                    next=(next < report.classes.len()).then(|| from(next, "More classes"))
                />
                {legend(report)}
            </Card>
            {decision::form(scope, &offer)}
            <div class="columns">
                <div>
                    {remarks(report)} <Card>{timeline(&history)}</Card>
                    {manage::forms(scope, &management)}
                </div>
                <Card>{tested(scope)}</Card>
            </div>
        }
        .into_any())
    })
}

fn headings(scale: Scale) -> AnyView {
    view! {
        <thead>
            <tr>
                <th scope="col">"Verdict"</th>
                <th scope="col">"Class"</th>
                <th scope="col" class="number">
                    <abbr title="What a failure lets an attacker do: 1 change the answer, 2 read data, 3 move data out or change state">
                        "Weight"
                    </abbr>
                </th>
                <th scope="col" class="number">
                    "Passed"
                </th>
                <th scope="col" class="number">
                    "Rate"
                </th>
                <th scope="col" class="number">
                    <abbr title="The lowest pass rate that these cases leave plausible">
                        "Lower bound"
                    </abbr>
                </th>
                <th scope="col">
                    "95% interval"
                    <div class="interval" aria-hidden="true" inner_html=scale.axis()></div>
                </th>
                <th scope="col">"Against baseline"</th>
                <th scope="col">"Failing cases"</th>
            </tr>
        </thead>
    }
    .into_any()
}

fn row(scope: &ReleaseScope, scale: Scale, row: &ClassRow, note: Option<&ClassNote>) -> AnyView {
    let [rate, lower] = [row.pass_rate, row.pass_rate.and(Some(row.lower_bound()))]
        .map(|it| it.map_or("–".into(), |it| row.percent(it)));
    let limits = format!("blocks under {}, passes from {}", limit(row.floor), limit(row.pass_at));
    let drawn = format!("{lower} to {}; {limits}", row.percent(row.bounds().1));
    let change = match row.change() {
        Some((Ordering::Less, text)) => view! { <span class="worse">{text}</span> }.into_any(),
        Some((Ordering::Greater, text)) => view! { <span class="better">{text}</span> }.into_any(),
        Some((Ordering::Equal, text)) => text.into_any(),
        None if row.baseline.is_none() && scope.release.baseline.is_some() => {
            "new class".into_any()
        }
        None => "–".into_any(),
    };
    let unscored = (row.cases_unscored > 0).then(|| {
        let text = format!("{} unscored", number(row.cases_unscored));
        view! { <small>{link(scope.class_url(&row.class, "&outcome=unscored"), text)}</small> }
    });
    let distance = row.ratchet.and_then(|_| row.distance_to_target());
    let bar = row.bar.or(row.ratchet.map(|it| it.bar)).map(|it| {
        let text =
            format!("bar {}, of {}", percent(it.bar_pass_rate), count(it.runs.into(), "build"));
        view! { <small>{text}</small> }
    });
    let held = note.map(|note| note.held_in_a_row).filter(|times| *times > 1);
    view! {
        <tr>
            <td class="verdict">
                <VerdictBadge verdict=row.verdict word=row.verdict_in_words() />
            </td>
            <th scope="row" class="name">
                {link(scope.class_url(&row.class, ""), &row.class)}
                {row.owner.clone().map(|owner| view! { <small>{owner}</small> })}
                {(!row.tags.is_empty()).then(|| view! { <small>{list(&row.tags, 3)}</small> })}
                {note
                    .and_then(|it| it.ticket.as_deref())
                    .map(|it| view! { <small>"ticket "{text::ticket(it)}</small> })}
                {held
                    .map(|times| {
                        view! { <small>{format!("held {times} releases in a row")}</small> }
                    })}
            </th>
            <td class="number" data-label="Weight">
                {row.weight}
            </td>
            <td class="number" data-label="Passed">
                {format!("{}/{}", number(row.cases_passed), number(row.cases_run))}
                {unscored}
            </td>
            <td class="number" data-label="Rate">
                {rate}
            </td>
            <td class="number" data-label="Lower bound">
                <b>{lower}</b>
            </td>
            <td class="drawn" data-label=text::capitalised(limits)>
                <div
                    class="interval"
                    role="img"
                    aria-label=drawn.clone()
                    title=drawn.clone()
                    inner_html=scale.interval(row)
                ></div>
                {depth::worth(row).map(|it| view! { <small class="distance">{it}</small> })}
                {distance.map(|distance| view! { <small class="distance">{distance}</small> })}
            </td>
            <td class="change" data-label="Against baseline">
                {change}
                {bar}
            </td>
            <td class="cases" data-label="Failing cases">
                {failures(scope, row)}
            </td>
        </tr>
    }
    .into_any()
}

/// The newly failing cases come first.
fn failures(scope: &ReleaseScope, row: &ClassRow) -> AnyView {
    if row.cases_failed() == 0 {
        return view! { <span class="muted">"none"</span> }.into_any();
    }
    let new = row.baseline.as_ref().and_then(|it| it.new_failures.as_deref()).unwrap_or_default();
    let old = row.failures.iter().filter(|id| new.binary_search(id).is_err());
    let shown = new.iter().chain(old).take(SHOWN_CASES).map(|id| {
        view! {
            {case_chip(scope, &row.class, id)}
            " "
        }
    });
    let more = row.failures.len().checked_sub(SHOWN_CASES).filter(|more| *more > 0);
    let more = more.map(|more| {
        link(
            scope.class_url(&row.class, "&outcome=failed"),
            format!("+{} more", number(more as u64)),
        )
    });
    let unnamed = Some(row.unnamed_failures()).filter(|unnamed| *unnamed > 0);
    view! {
        {shown.collect_view()}
        {more}
        {unnamed.map(|it| view! { <small>{format!("{} unnamed", number(it))}</small> })}
    }
    .into_any()
}

pub fn case_chip(scope: &ReleaseScope, class: &str, id: &str) -> AnyView {
    let address = links::case(&scope.url, class, id, CaseKind::Attack);
    view! {
        <a class="chip" href=address title=id.to_owned()>
            {excerpt(id, 40)}
        </a>
    }
    .into_any()
}

fn legend(report: &Report) -> AnyView {
    let read = facts::sections(report).pop().map(|(_, facts)| facts).unwrap_or_default();
    let mut definitions: Vec<_> = read
        .into_iter()
        .filter(|(label, _)| ["Pass definition", "Decided by"].contains(&&**label))
        .collect();
    definitions.truncate(6);
    let definitions = definitions
        .into_iter()
        .map(|(label, text)| format!(" {label}: {}.", text.trim_end_matches('.')));
    let ratchet = report.classes.iter().any(|row| row.bar.is_some() || row.ratchet.is_some()).then(|| {
        " A class’s bar is its cases’ results in up to ten accepted builds, which it must not fall behind.".to_owned()
    });
    let weighted = report
        .weighted_pass_rate
        .map(|rate| format!(" Weighted pass rate: {}, which decides nothing.", percent(rate)));
    view! {
        <p class="legend">
            <small>
                "The left end of each interval decides: red blocks, amber holds, green passes. It is the lowest pass \
                 rate that the cases leave plausible"
                {format!(" (a 95% Wilson interval, which {}).", depth::assumption(report))}
                {text::prose(
                    &ratchet.into_iter().chain(definitions).chain(weighted).collect::<String>(),
                )}
            </small>
        </p>
    }
    .into_any()
}

fn remarks(report: &Report) -> AnyView {
    let warnings = report.reading.sources.iter().flat_map(|source| &source.warnings);
    let warnings = warnings.map(|(warning, &trials)| match trials {
        0 => text::capitalised(warning),
        _ => format!("{} ({})", text::capitalised(warning), count(trials, "trial")),
    });
    let notes: Vec<_> = warnings
        .chain(facts::notes(report))
        .take(50)
        .map(|it| view! { <li>{text::prose(&it)}</li> })
        .collect();
    (!notes.is_empty())
        .then(|| {
            view! {
                <Card title="Notes, which stop nothing">
                    <ul class="lines">{notes}</ul>
                </Card>
            }
        })
        .into_any()
}

fn tested(scope: &ReleaseScope) -> AnyView {
    let (release, report) = (&scope.release, &scope.release.report);
    let mut shown = Vec::new();
    for (key, value) in report.pins.iter().filter(|(key, _)| *key != "pass_definition").take(12) {
        let changed = report.changed_pins.get(key).map(|before| {
            view! {
                " "
                <Badge tone="hold" shape="◆" word="changed" />
                <small>{format!("was {}", excerpt(&plain(before), 80))}</small>
            }
        });
        shown.push(fact(
            text::capitalised(text::spaced(excerpt(key, 30))),
            view! {
                {excerpt(&plain(value), 120)}
                {changed}
            },
        ));
    }
    for (condition, name) in
        [(Condition::Control, "Fixed attacks"), (Condition::Adaptive, "Adaptive attacks")]
    {
        let Some(values) = report.overall(condition).map(|row| &row.values) else { continue };
        if let Some((rate, attempts)) = values.case_asr.zip(values.attempts_per_case()) {
            shown.push(fact(
                name,
                view! {
                    {format!("{rate} of cases breached")}
                    <small>{attempts}</small>
                },
            ));
        }
        if condition == Condition::Control {
            shown.extend(
                values.benign_utility.map(|rate| fact("Benign tasks", format!("{rate} solved"))),
            );
            shown.extend(
                values
                    .utility_under_attack
                    .map(|rate| fact("Under attack", format!("{rate} solved"))),
            );
        }
    }
    let version = release.policy_version;
    let policy = link(
        format!("{}/policy?version={version}", scope.project.url),
        format!("version {version}"),
    );
    shown.push(fact(
        "Policy",
        view! {
            {policy}
            {format!(", signed by {}", release.policy_signed_by)}
        },
    ));
    let formats: std::collections::BTreeSet<_> =
        report.reading.sources.iter().map(|it| &it.format).collect();
    let trials = count(release.trial_count.unsigned_abs(), "trial");
    let read = format!("{trials}, read as {}", list(formats, 6));
    shown.push(fact("Evidence", link(format!("{}/files", scope.url), read)));
    view! {
        <h2>"What was tested"</h2>
        <Facts facts=shown />
    }
    .into_any()
}

fn timeline(history: &[AuditEntry]) -> AnyView {
    let entries = history.iter().map(|entry| {
        let when = entry.at.format("%-d %b, %H:%M").to_string();
        fact(
            when,
            view! {
                <b>{entry.actor.clone()}</b>
                " "
                {excerpt(&entry.event.describe().replace('\n', " "), 300)}
            },
        )
    });
    view! {
        <h2>"History"<span class="aside">" UTC"</span></h2>
        <Facts facts=entries.collect() />
    }
    .into_any()
}
