//! A hold that rests on an exception ends with that exception.

use chrono::{NaiveDate, NaiveTime, TimeDelta};

use super::audit::Event;
use super::outcome::Draft;
use super::{Answer, Selection, Time, Write};
use crate::gate::report::Report;
use crate::gate::still_waives;
use crate::policy::Policy;

fn end_of(day: NaiveDate) -> Time {
    day.and_time(NaiveTime::MIN).and_utc() + TimeDelta::days(1)
}

/// When the first of a report's exceptions ends: on its own last day, or sooner if the policy in
/// force has shortened or withdrawn it. `None` if the report uses none.
pub(super) fn exceptions_end(report: &Report, policy: &Policy) -> Option<Time> {
    let ends = report.findings.iter().filter_map(|finding| {
        let used = finding.exception.as_ref()?;
        let standing = policy.exceptions.iter().filter(|it| still_waives(it, finding));
        let last_day = standing.map(|exception| exception.expires.min(used.expires)).max();
        Some(last_day.map_or(Time::MIN_UTC, end_of))
    });
    ends.min()
}

impl Draft<'_> {
    pub(super) fn end_with_exceptions(&mut self, policy: &Policy) -> Answer<()> {
        let ledger = self.ledger;
        for release in ledger.open_among(ledger.select(Selection::Held(None))?) {
            let mut release = release.clone();
            let has_authority = |terms: &&mut super::Terms| terms.named.values().any(|it| *it);
            let Some(terms) = release.terms.as_mut().filter(has_authority) else { continue };
            let end = exceptions_end(ledger.report(release.number)?, policy);
            let Some(end) = end.filter(|end| *end < terms.expires_at) else { continue };
            let expires_at = end.max(ledger.now);
            terms.expires_at = expires_at;
            self.log_consequence(Event::Shortened { release: release.number, expires_at });
            match expires_at == ledger.now {
                true => self.expire(&release, expires_at),
                false => self.write(Write::Update(release)),
            }
        }
        Ok(())
    }
}
