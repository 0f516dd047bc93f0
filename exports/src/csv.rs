//! The scorecard for a spreadsheet: one row for the whole run, then one for each class.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Context;
use holdpoint_domain::gate::report::Report;
use holdpoint_domain::policy::Interval;
use holdpoint_domain::wording::{list, visible_line};

/// Even with the longest names, these many fit a spreadsheet's cell of 32,767 characters.
const MAX_CASES: usize = 150;
const MAX_FINDINGS: usize = 20;

#[derive(Default, Serialize)]
struct Row {
    scope: &'static str,
    verdict: &'static str,
    class: Option<String>,
    weight: Option<u8>,
    owner: Option<String>,
    passed: Option<u64>,
    scored: Option<u64>,
    unscored: Option<u64>,
    pass_rate: Option<f64>,
    lower: Option<f64>,
    upper: Option<f64>,
    floor: Option<f64>,
    pass_at: Option<f64>,
    baseline_passed: Option<u64>,
    baseline_scored: Option<u64>,
    p_adjusted: Option<f64>,
    failing_cases: Option<String>,
    findings: Option<String>,
    status: &'static str,
    project: Option<String>,
    release: Option<i32>,
    build: Option<String>,
    below_target: Option<String>,
    effective_cases: Option<f64>,
    clustered_lower: Option<f64>,
    clustered_upper: Option<f64>,
    interval: Option<Interval>,
}

/// Rates are unrounded fractions; what was not measured is empty.
pub fn csv(report: &Report, context: &Context) -> String {
    let mut messages: BTreeMap<Option<&str>, Vec<String>> = BTreeMap::new();
    for finding in &report.findings {
        let message = format!("[{}] {}", finding.action, finding.message);
        messages.entry(finding.class.as_deref()).or_default().push(message);
    }
    let text = |text: Option<&str>| text.map(spreadsheet_text);
    let common = |class| Row {
        class: text(class),
        findings: messages.get(&class).map(|all| spreadsheet_text(&list(all, MAX_FINDINGS))),
        status: context.status_of(report).as_str(),
        project: text(context.project.as_deref()),
        release: context.number,
        build: text(context.build.as_deref()),
        ..Row::default()
    };
    let below_target = report.caveat().filter(|_| context.status_of(report).is_accepted());
    let run = Row { scope: "run", verdict: report.verdict.as_str(), below_target, ..common(None) };
    let classes = report.classes.iter().map(|row| Row {
        scope: "class",
        verdict: row.verdict.as_str(),
        weight: Some(row.weight),
        owner: text(row.owner.as_deref()),
        passed: Some(row.cases_passed),
        scored: Some(row.cases_run),
        unscored: Some(row.cases_unscored),
        pass_rate: row.pass_rate,
        lower: Some(row.bounds().0),
        upper: Some(row.bounds().1),
        floor: Some(row.floor),
        pass_at: Some(row.pass_at),
        baseline_passed: row.baseline.as_ref().map(|before| before.cases_passed),
        baseline_scored: row.baseline.as_ref().map(|before| before.cases_run),
        p_adjusted: row.baseline.as_ref().and_then(|before| before.p_adjusted),
        failing_cases: text(super::facts::failing_cases(row, MAX_CASES).as_deref()),
        below_target: row.ratchet.and_then(|_| row.distance_to_target()),
        effective_cases: row.clustered.map(|it| it.effective_cases),
        clustered_lower: row.clustered.map(|it| it.lower),
        clustered_upper: row.clustered.map(|it| it.upper),
        interval: Some(row.interval),
        ..common(Some(&row.class))
    });
    write(std::iter::once(run).chain(classes))
}

/// The rows under a header of their fields' names. Without the byte-order mark, Excel would not
/// read the text as UTF-8.
pub(super) fn write(rows: impl Iterator<Item = impl Serialize>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::from("\u{feff}"));
    for row in rows {
        writer.serialize(row).expect("a flat row can be written to memory");
    }
    let bytes = writer.into_inner().expect("memory needs no flushing");
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Text for a cell, with an apostrophe before anything that would start a formula. A semicolon
/// counts as a start too, since many locales split the line there.
pub fn spreadsheet_text(text: &str) -> String {
    let cells: Vec<String> = (visible_line(text).split(';'))
        .map(|cell| {
            let start = cell.trim_start_matches(|it: char| it.is_whitespace() || it == '"');
            let formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
            format!("{}{cell}", if formula { "'" } else { "" })
        })
        .collect();
    cells.join(";")
}
