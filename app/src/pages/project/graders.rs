//! How often each grader has been found wrong, release by release.

use holdpoint_domain::ledger::reviews::{Errors, TrackRecord};
use holdpoint_domain::stats::Rate;
use holdpoint_domain::wording::number;
use leptos::prelude::*;

use crate::ui::numbers::{blank, rate, row_name, supported};
use crate::ui::{Card, Grid, link, page};
use crate::visit::{ProjectScope, use_project};

/// A grader's whole record, and that of its latest releases.
const SHOWN_ROWS: usize = 31;

#[component]
pub fn Graders() -> impl IntoView {
    page("Graders", async {
        let scope = &*use_project();
        let records = scope.store.track_records(&scope.access).await?;
        let cards = records.chunk_by(|one, other| one.grader == other.grader).map(|records| {
            let rows = records.iter().take(SHOWN_ROWS).map(|it| row(scope, it)).collect();
            let headings = ["Release", ">False alarms", ">Missed breaches", ">Picked by hand"];
            let name = records[0].grader.clone();
            view! {
                <Card title=name.clone()>
                    <Grid name headings rows />
                </Card>
            }
            .into_any()
        });
        let cards = cards.collect_view();
        let about = match records.is_empty() {
            true => "No case has been reviewed yet. Start on a release's Reviews tab.",
            false => {
                "The rates are of the failures and the passes that were drawn at random. \
                 Cases picked by hand are counted apart, since they say nothing of the rest."
            }
        };
        Ok(view! {
            <p class="muted">{about}</p>
            {cards}
        })
    })
}

fn row(
    scope: &ProjectScope,
    TrackRecord { release, drawn, picked, .. }: &TrackRecord,
) -> Vec<AnyView> {
    let name = release.map_or("All releases".into_any(), |it| {
        link(format!("{}/reviews", scope.release_url(it)), format!("Release {it}"))
    });
    let Errors { failures_reviewed, false_alarms, passes_reviewed, missed_breaches } = *picked;
    let picked = match failures_reviewed + passes_reviewed {
        0 => blank(),
        all => {
            let wrong = format!("{} wrong", number(false_alarms + missed_breaches));
            supported("", (wrong, format!("of {}", number(all))))
        }
    };
    vec![
        row_name(name, None),
        rate(Rate::new(drawn.false_alarms, drawn.failures_reviewed)),
        rate(Rate::new(drawn.missed_breaches, drawn.passes_reviewed)),
        picked,
    ]
}
