//! Every rate of a report for a spreadsheet, one to a row.

use serde::Serialize;

use super::spreadsheet_text;
use holdpoint_domain::gate::report::Report;
use holdpoint_domain::policy::Metric;
use holdpoint_domain::stats::Rate;
use holdpoint_domain::trial::{Condition, Goal};

#[derive(Serialize)]
struct Row {
    condition: Condition,
    by: &'static str,
    name: Option<String>,
    goal: Option<Goal>,
    metric: Metric,
    k: u64,
    n: u64,
    rate: f64,
    lower: f64,
    upper: f64,
}

/// The metrics' rows and then the map's cells, whose `by` is `surface_and_goal`.
pub fn rates_csv(report: &Report) -> String {
    let rows = report.metrics.iter();
    let rows = rows.map(|it| (it.condition, it.by.as_str(), &it.name, None, &it.values));
    let cells = report.map.iter();
    let cells =
        cells.map(|it| (it.condition, "surface_and_goal", &it.surface, it.goal, &it.values));
    super::csv::write(rows.chain(cells).flat_map(|(condition, by, name, goal, values)| {
        Metric::ALL.iter().filter_map(move |&metric| {
            let Rate { k, n, rate, lower, upper } = values.rate(metric)?;
            let name = name.as_deref().map(spreadsheet_text);
            Some(Row { condition, by, name, goal, metric, k, n, rate, lower, upper })
        })
    }))
}
