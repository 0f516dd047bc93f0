//! What was checked besides the classes, and what the run leaves open.

use std::collections::BTreeMap;

use holdpoint_domain::gate::report::Report;
use holdpoint_domain::policy::{Action, Rule};
use holdpoint_domain::wording::{count, excerpt, number};
use holdpoint_exports::facts;
use leptos::prelude::*;

use super::map;
use crate::ui::numbers::{figure, row, row_name, text_cell};
use crate::ui::{Badge, Card, Table, fine_print, folded, link, muted, ruled, text};
use crate::visit::ReleaseScope;

const SHOWN_RULES: usize = 30;
const SHOWN_NOTES: usize = 3;
const FOLDED_NOTES: usize = 50;

/// A row for each of the policy's gates, and for whatever else stops the run as a whole.
pub fn table(report: &Report) -> AnyView {
    let mut fired = BTreeMap::new();
    for finding in report.findings.iter().filter(|it| it.class.is_none()) {
        fired.entry(finding.rule.clone()).or_insert(finding.action);
    }
    let mut rules = Vec::from_iter(report.limits.iter().map(|it| {
        let action = fired.remove(&Rule::Gate(it.name.clone()));
        (action, it.subject.clone(), Some(it.name.clone()), it.figure.clone(), it.limit.clone())
    }));
    let others = fired.into_iter().filter(|it| it.1 != Action::Note);
    rules.extend(others.map(|(rule, action)| {
        (
            Some(action),
            text::capitalised(rule.gist()),
            None,
            Some("found".to_owned()),
            "none".to_owned(),
        )
    }));
    rules.sort_by_key(|(action, _, _, figure, _)| {
        (action.filter(|it| *it != Action::Note).is_none(), figure.is_none(), *action)
    });
    let more = rules.len().checked_sub(SHOWN_RULES).filter(|more| *more > 0);
    let rows = Vec::from_iter(rules.into_iter().take(SHOWN_RULES).map(
        |(action, subject, name, value, limit)| {
            let (tone, shape, word) = match (action, &value) {
                (Some(Action::Block), _) => ("block", "✕", "block"),
                (Some(Action::Hold), _) => ("hold", "◆", "hold"),
                (_, None) => ("plain", "–", "no data"),
                (Some(Action::Note), _) => ("below", "✓", "excused"),
                (None, _) => ("pass", "✓", "pass"),
            };
            let verdict = text_cell(view! { <Badge tone shape word /> });
            row([
                verdict,
                row_name(subject, name),
                figure(value.unwrap_or("–".to_owned())),
                figure(limit),
            ])
        },
    ));
    let headings = ["Verdict", "Rule", ">This build", ">Limit"];
    let otherwise = muted("No limit on the whole run stopped it.");
    let more =
        more.map(|more| fine_print(format!("The JSON report has {} more.", number(more as u64))));
    view! {
        <Card id="rules" title="Release rules">
            <Table name="Release rules" headings rows otherwise stacked=true />
            {more}
        </Card>
    }
    .into_any()
}

pub fn blind_spots(scope: &ReleaseScope) -> AnyView {
    let report = &*scope.release.report;
    let item = |text: &str, more: Option<(&str, &str)>| {
        let more = more.map(|(path, text)| link(format!("{}/{path}", scope.url), text));
        view! { <li>{text::prose(&excerpt(text, 2000))}" "{more}</li> }.into_any()
    };
    let untested = Some(map::untested(report)).filter(|it| it.0 > 0).map(|(untested, all)| {
        if untested == all {
            return item("It does not name both the surface and the goal of any attack, so nobody can see what it leaves untested.", None);
        }
        let text = format!(
            "{} of {} pairs of a surface and a goal were never attacked.",
            number(untested),
            number(all)
        );
        item(&text, Some(("attacks#map", "See which")))
    });
    let warnings = report.reading.sources.iter().flat_map(facts::warnings).map(text::capitalised);
    let first = report.finding(&Rule::NoUtility).map(|it| it.message.clone());
    let notes =
        first.into_iter().chain(report.unnoticed()).chain(warnings).chain(facts::notes(report));
    let mut shown = Vec::from_iter(notes.take(FOLDED_NOTES).map(|it| item(&it, None)));
    let later = shown.split_off(shown.len().min(SHOWN_NOTES));
    shown.extend(untested);
    let later =
        (!later.is_empty()).then(|| folded(count(later.len() as u64, "more note"), ruled(later)));
    view! {
        <Card id="notes" title="What this run cannot tell you">
            {shown
                .is_empty()
                .then(|| view! { <p>"It says nothing of attacks that its suite lacks."</p> })}
            <ul class="lines">{shown}</ul>
            {later}
        </Card>
    }
    .into_any()
}
