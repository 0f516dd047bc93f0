//! Checking reviews, samples and overruled failures against the audit log.

use std::collections::BTreeMap;

use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::reviews::CaseRef;
use sqlx::PgConnection;

use super::Logged;
use super::settings::compare;
use crate::ledger::reviews::{reviews, samples};
use crate::{Error, Result};

pub(super) async fn of_project(
    database: &mut PgConnection,
    id: i64,
    log: &[Logged],
) -> Result<Vec<String>> {
    match differences(database, id, log).await {
        Err(Error::Internal(_)) => Ok(vec!["a review or a sample cannot be read".to_owned()]),
        found => found,
    }
}

async fn differences(database: &mut PgConnection, id: i64, log: &[Logged]) -> Result<Vec<String>> {
    let (mut standing, mut drawn, mut overruled) =
        (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for entry in log {
        match &entry.event {
            Event::Reviewed { review } => _ = standing.insert(review.case(), review.clone()),
            Event::ReviewWithdrawn { case } => _ = standing.remove(case),
            Event::SampleDrawn { sample } => {
                drawn.insert((sample.release, sample.class.clone()), sample.clone());
            }
            Event::Overruled { failures, reviews, .. } => {
                overruled.extend(failures.iter().map(|case| (case.clone(), ())));
                for case in reviews {
                    standing.entry(case.clone()).and_modify(|review| review.is_approved = true);
                }
            }
            _ => {}
        }
    }
    let reviews = reviews(database, id, None).await?.into_iter().map(|it| (it.case(), it));
    let samples = samples(database, id, None).await?.into_iter();
    let samples = samples.map(|it| ((it.release, it.class.clone()), it));
    let cases = sqlx::query_as!(
        CaseRef,
        "SELECT release, class, case_id FROM overruled_cases WHERE project_id = $1",
        id,
    );
    let cases = cases.fetch_all(database).await?.into_iter().map(|case| (case, ()));
    let name = |it: &CaseRef| format!("{} in {} of release {}", it.case_id, it.class, it.release);
    Ok([
        compare(&standing, reviews.collect(), |case| format!("the review of {}", name(case))),
        compare(&overruled, cases.collect(), |case| format!("the overruling of {}", name(case))),
        compare(&drawn, samples.collect(), |(release, class)| {
            format!("the sample of {class} in release {release}")
        }),
    ]
    .concat())
}
