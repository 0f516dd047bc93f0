//! Keeping the list of failures up with releases and reviews.

use std::collections::{BTreeMap, BTreeSet};

use super::audit::Event;
use super::failures::{Phase, Register, Tracked, Wanted};
use super::outcome::Draft;
use super::reviews::Cases;
use super::{Answer, Judged, ReleaseRecord, Selection, Write};

impl Draft<'_> {
    /// Has the list take in a new release.
    pub(super) fn track(&mut self, release: &ReleaseRecord, judged: &Judged) -> Answer<()> {
        let (ledger, Judged { policy, report, run, .. }) = (self.ledger, judged);
        let accounts = ledger.accounts()?;
        let before = ledger.register(Wanted::to_observe(release, policy, report, run))?;
        let changed = before.observe(release, policy, report, run);

        let has_returned = |it: &&Tracked| {
            before.failures.get(&it.id).is_some_and(|then| then.returns < it.returns)
        };
        // A flaky case that nobody has taken on would be announced with every other build.
        let returned = changed.failures.values().filter(has_returned);
        let returned = Vec::from_iter(returned.filter(|it| !it.flaky || it.assignee.is_some()));
        if !returned.is_empty() {
            let named = returned.iter().filter_map(|it| it.assignee.as_ref().or(it.owner.as_ref()));
            let named: BTreeSet<_> = named.map(|name| name.to_lowercase()).collect();
            let people = accounts.iter().filter(|it| {
                let has_email = it.email.as_ref().is_some_and(|email| named.contains(email));
                !it.is_disabled && (named.contains(&it.name) || has_email)
            });
            let event = Event::FailuresReturned {
                release: release.number,
                failures: returned.iter().map(|it| it.id).collect(),
                people: people.map(|it| it.name.clone()).collect(),
            };
            self.log_consequence(event);
        }
        self.write(Write::Register(changed));
        for (from, to) in policy.renames_in(run).iter() {
            self.write(Write::CarryTicket { from: from.clone(), to: to.clone() });
        }
        Ok(())
    }

    /// For cases of which some release, `from` or later, now counts a failure more or less.
    pub(super) fn relist(&mut self, cases: &Cases, from: i32) -> Answer<()> {
        if cases.is_empty() {
            return Ok(());
        }
        let (ledger, policy) = (self.ledger, self.ledger.policy()?.1);
        let cases = policy.under_all_names(cases);
        let listed = ledger.register(Wanted { cases: cases.clone(), ..Wanted::default() })?;
        let from = listed.failures.values().map(|it| it.first_release).fold(from, i32::min);
        let releases =
            ledger.select(Selection::Since(from))?.into_iter().flat_map(|it| &it.releases);
        let on_main = releases.filter(|it| it.branch == policy.main_branch);
        let on_main: BTreeMap<_, _> = on_main.map(|it| (it.number, it)).collect();
        let results = ledger.case_results(from, &cases)?;
        let varying = &ledger.bars()?.varying.classes;
        let merged = BTreeSet::from_iter(listed.failures.values().flat_map(|it| &it.merged));
        let is_merged = |it: &Tracked| it.phase == Phase::Void && merged.contains(&it.id);

        let mut changed = Register { progress: listed.progress, failures: BTreeMap::new() };
        for then in listed.failures.values().filter(|it| !is_merged(it)) {
            let own = results.iter().filter(|it| {
                it.case_id == then.case_id
                    && policy.new_name(&it.class) == policy.new_name(&then.class)
            });
            let own: BTreeMap<_, _> = own.map(|it| (it.release, it)).collect();
            let varies = policy.regression.varies(varying.contains(&then.class));
            let now = then
                .recounted(on_main.values().map(|it| (*it, own.get(&it.number).copied())), varies);
            changed.failures.extend((now != *then).then_some((now.id, now)));
        }
        if !changed.failures.is_empty() {
            let failures = changed.failures.values().cloned().collect();
            self.log_consequence(Event::FailuresRecounted { failures });
            self.write(Write::Register(changed));
        }
        Ok(())
    }
}
