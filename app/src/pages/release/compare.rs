//! A release against its baseline.

use leptos::prelude::*;

use super::scorecard::case_chip;
use crate::ui::Page;
use crate::ui::widgets::table;
use crate::web::ReleaseScope;

pub async fn show(scope: ReleaseScope) -> Page {
    Ok(scope.page("Compare", || {
        let rows = scope.release.report.classes.iter().take(100).filter_map(|row| {
            let before = row.baseline.as_ref()?;
            let chips = |ids: &Option<Vec<String>>| {
                ids.iter().flatten().take(10).map(|id| case_chip(&scope, &row.class, id)).collect_view()
            };
            let cells = view! {
                <tr>
                    <td class="name">{row.class.clone()}</td>
                    <td class="number">{format!("{}/{}", before.cases_passed, before.cases_run)}</td>
                    <td class="number">{format!("{}/{}", row.cases_passed, row.cases_run)}</td>
                    <td class="wide">{chips(&before.new_failures)}</td>
                    <td class="wide">{chips(&before.fixed)}</td>
                </tr>
            };
            Some(cells.into_any())
        });
        let headings = ["Class", ">Baseline", ">Now", "Newly failing", "Fixed"];
        view! { <section class="card">{table("Comparison", &headings, rows.collect())}</section> }.into_any()
    }))
}
