//! How far a report's cases reach, in words: related cases, twins, variation and required cells.

use crate::Fact;
use holdpoint_domain::gate::report::{ClassRow, Report};
use holdpoint_domain::score::twins::Twins;
use holdpoint_domain::score::variation::Variation;
use holdpoint_domain::trial::Condition;
use holdpoint_domain::wording::{count, list, number, percent};

/// What the lower bound makes of related cases, to follow "a 95% interval, which".
pub fn assumption(report: &Report) -> &'static str {
    let related = || report.classes.iter().filter(|row| row.worth().is_some());
    let allowed = related().filter(|row| row.deciding_clustered().is_some()).count();
    match allowed {
        0 => "assumes independent cases",
        _ if allowed == related().count() => "allows for cases that share a task or a payload",
        _ => "allows for cases that share a task or a payload, where the policy lets it",
    }
}

/// "140 cases, worth about 72 independent ones", and what holds for one task or payload alone.
pub fn worth(row: &ClassRow) -> Option<String> {
    let waived =
        if row.deciding_clustered().is_none() { ", but the policy counts each" } else { "" };
    let worth = row.worth().map(|it| format!("{}, {it}{waived}", count(row.cases_run, "case")));
    let single =
        (!row.single.is_empty()).then(|| format!("all share one {}", list(&row.single, 2)));
    Some(Vec::from_iter(worth.into_iter().chain(single)).join("; ")).filter(|it| !it.is_empty())
}

/// The titled lists, some of which may be empty.
pub(super) fn sections(report: &Report) -> [(&'static str, Vec<Fact>); 4] {
    let related = |row: &ClassRow| Some((row.class.clone(), worth(row)?));
    let whole_run = report.twins.iter().filter(|it| it.class.is_none());
    let varied = report.variation.iter().map(|it| (it.class.clone(), sources(it)));
    [
        ("Related cases", report.classes.iter().filter_map(related).collect()),
        ("Twins: the same tasks with and without an attack", whole_run.flat_map(twins).collect()),
        ("Variation: how often two trials disagree when one thing differs", varied.collect()),
        ("Required tests", required(report)),
    ]
}

fn twins(twins: &Twins) -> Vec<Fact> {
    let under = match twins.condition {
        Condition::Control => String::new(),
        other => format!(", {other}"),
    };
    let losses =
        [("Loss in tasks solved", twins.loss), ("Loss in tasks solved safely", twins.secure_loss)];
    let losses = losses.into_iter().filter_map(|(label, loss)| {
        Some((label, format!("{} over {}", loss?, count(twins.tasks, "task"))))
    });
    let alone = without_twin(twins, 3).map(|cases| ("Attack cases without a twin", cases));
    losses.chain(alone).map(|(label, text)| (format!("{label}{under}"), text)).collect()
}

/// "12: a, b and 10 more"
pub fn without_twin(twins: &Twins, most: usize) -> Option<String> {
    let mut named: Vec<_> = twins.without_twin.iter().take(most).cloned().collect();
    let rest = twins.cases_without_twin - named.len() as u64;
    named.extend((rest > 0).then(|| format!("{} more", number(rest))));
    (!named.is_empty())
        .then(|| format!("{}: {}", number(twins.cases_without_twin), list(named, usize::MAX)))
}

fn sources(variation: &Variation) -> String {
    let known = Variation::SOURCES
        .into_iter()
        .zip(variation.sources())
        .filter_map(|(name, it)| Some(format!("{} {}", name.to_lowercase(), percent(it?.chance))));
    Vec::from_iter(known).join(", ")
}

fn required(report: &Report) -> Vec<Fact> {
    let cells = &report.required_cells;
    let tested = cells.iter().filter(|cell| cell.is_tested()).count() as u64;
    let text = format!("{} of {}", number(tested), number(cells.len() as u64));
    Vec::from_iter((!cells.is_empty()).then(|| ("Cells with enough cases".to_owned(), text)))
}
