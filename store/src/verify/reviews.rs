//! Checking reviews and samples against the audit log.

use std::collections::BTreeMap;

use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::reviews::{CaseRef, Review, ReviewScope};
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
    let (mut standing, mut drawn) = (BTreeMap::<CaseRef, BTreeMap<_, _>>::new(), BTreeMap::new());
    for entry in log {
        match &entry.event {
            Event::Reviewed { review, keeps_others } => {
                let of_case = standing.entry(review.case()).or_default();
                of_case.retain(|_, _| *keeps_others);
                of_case.insert(review.by.clone(), review.clone());
            }
            Event::ReviewWithdrawn { case, by } => {
                let of_case = standing.entry(case.clone()).or_default();
                of_case.retain(|name, _| by.as_ref().is_some_and(|by| by != name));
            }
            Event::SampleDrawn { sample } => {
                drawn.insert((sample.release, sample.class.clone()), sample.clone());
            }
            Event::Overruled { reviews, .. } => {
                for case in reviews {
                    let of_case = standing.entry(case.clone()).or_default().values_mut();
                    of_case.filter(|it| !it.is_breach()).for_each(|it| it.is_approved = true);
                }
            }
            _ => {}
        }
    }
    let by_reviewer = |it: Review| ((it.case(), it.by.clone()), it);
    let standing =
        standing.into_values().flat_map(BTreeMap::into_values).map(by_reviewer).collect();
    let reviews = reviews(database, id, &ReviewScope::All).await?.into_iter().map(by_reviewer);
    let samples = samples(database, id, None).await?.into_iter();
    let samples = samples.map(|it| ((it.release, it.class.clone()), it));
    let name = |it: &CaseRef| format!("{} in {} of release {}", it.case_id, it.class, it.release);
    Ok([
        compare(&standing, reviews.collect(), |(case, _)| format!("the review of {}", name(case))),
        compare(&drawn, samples.collect(), |(release, class)| {
            format!("the sample of {class} in release {release}")
        }),
    ]
    .concat())
}
