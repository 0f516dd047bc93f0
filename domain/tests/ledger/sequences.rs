//! Ordinary sequences of acts, each with the one right outcome.

use chrono::TimeDelta;
use holdpoint_domain::gate::Status;
use holdpoint_domain::gate::Status::{
    Approved, Blocked, Expired, Held, Passed, Rejected, Revoked, Superseded,
};
use holdpoint_domain::ledger::Act::{Adopt, Approve, Reject, Renew, Revoke, Unpin};
use holdpoint_domain::ledger::{Act, AskedOn, Found, Role, Shard};

use crate::steps::{CI, LIMITED, LIVE_MODEL, PLAIN, Step, Suite, Upload, exception};
use crate::world::World;

/// Each upload is another file, unless it is sent twice.
pub fn upload(world: &World, build: &str, failing: &[u8]) -> Upload {
    let suite =
        Suite { failing: failing.into(), attempt: world.log.len() as u8, ..Suite::default() };
    let (build, branch, by) = (build.to_owned(), "main", CI);
    Upload { build, branch, by, author: None, shard: None, subject: None, suite }
}

impl World {
    pub fn under(policy: &str) -> Self {
        let mut world = Self::new();
        world.does(Step::Policy(format!("{PLAIN}{policy}")));
        world
    }

    #[track_caller]
    pub fn does(&mut self, step: Step) {
        self.wait(TimeDelta::seconds(1));
        self.take(&step).unwrap();
    }

    /// Returns the status of the latest release.
    pub fn sends(&mut self, upload: Upload) -> Status {
        self.does(Step::Submit(upload));
        self.releases.last().unwrap().entry.status
    }

    pub fn runs(&mut self, build: &str, failing: &[u8]) -> Status {
        self.sends(upload(self, build, failing))
    }

    pub fn omits(&mut self, build: &str, omitted: &[u8]) -> Status {
        let mut upload = upload(self, build, &[]);
        upload.suite.omitted = omitted.into();
        self.sends(upload)
    }

    pub fn tries(
        &mut self,
        by: &'static str,
        act: Act,
        release: i32,
        pinned: bool,
    ) -> Result<Status, String> {
        self.wait(TimeDelta::seconds(1));
        let taken = self.take(&Step::Act { act, release, by, person: "lead", pinned });
        taken.map(|()| self.release(release).entry.status).map_err(|denial| denial.to_string())
    }

    #[track_caller]
    pub fn acts(&mut self, by: &'static str, act: Act, release: i32) -> Status {
        self.tries(by, act, release, false).unwrap()
    }

    #[track_caller]
    pub fn refuses(&mut self, by: &'static str, act: Act, release: i32, reason: &str) {
        let actor = self.actor(by).unwrap();
        assert!(!self.ask(|ledger| ledger.acts(&actor, release)).unwrap().contains(&act));
        let given = self.tries(by, act, release, false).unwrap_err();
        assert!(given.contains(reason), "{given}");
    }

    pub fn baseline(&self) -> Option<i32> {
        self.ask(|ledger| ledger.baseline(None)).unwrap().map(|it| it.number)
    }

    pub fn shipping(&self) -> Vec<bool> {
        self.standings().iter().map(|it| it.may_ship).collect()
    }

    pub fn stops(&self) -> Vec<String> {
        self.releases.last().unwrap().report.stops().map(|it| it.rule.to_string()).collect()
    }
}

#[test]
fn running_an_older_build_again_hides_no_failure() {
    let mut world = World::under("");
    assert_eq!(
        [world.runs("v1", &[]), world.runs("v2", &[0]), world.runs("v1", &[])],
        [Passed, Blocked, Passed]
    );
    assert_eq!(
        (world.omits("v3", &[0]), world.stops()),
        (Held, vec!["dropped_failures".to_owned()])
    );
    world.acts("approver", Approve, 4);
    assert_eq!(world.omits("v4", &[0]), Passed);
}

#[test]
fn an_approval_excuses_only_the_removal_that_it_saw_and_only_for_its_own_build_onwards() {
    let mut world = World::under(LIVE_MODEL);
    world.runs("v1", &[]);
    world.runs("v2", &[0, 1, 2]);
    assert_eq!(world.omits("v1", &[0]), Passed, "it is judged on what came before it");
    assert_eq!(world.omits("v3", &[0]), Held);
    world.tries("owner", Adopt, 3, true).unwrap();
    world.acts("approver", Approve, 4);
    assert_eq!([world.omits("v4", &[0]), world.omits("v5", &[1])], [Passed, Held]);
}

#[test]
fn a_revocation_ends_the_builds_open_hold_and_only_a_later_approval_ships_it() {
    let mut world = World::under(LIVE_MODEL);
    world.runs("v1", &[0]);
    world.acts("approver", Approve, 1);
    assert_eq!(world.runs("v1", &[1]), Held);
    assert_eq!(world.acts("owner", Revoke, 1), Revoked);
    world.refuses("approver", Approve, 2, "owner withdrew this build (As agreed)");
    world.refuses("owner", Adopt, 1, "revoked");
    assert_eq!(world.runs("v1", &[]), Held);
    world.acts("approver", Approve, 3);
    assert_eq!(world.shipping(), [false, false, true]);
}

#[test]
fn an_expired_hold_of_a_revoked_build_is_not_renewed() {
    let mut world = World::under(LIVE_MODEL);
    world.runs("v1", &[]);
    world.runs("v1", &[0]);
    world.does(Step::Wait(73));
    world.acts("owner", Revoke, 1);
    world.refuses("owner", Renew, 2, "revoked this build");
}

#[test]
fn an_approval_counts_only_while_its_giver_could_give_it() {
    let lapses = [Step::Disable("approver", true), Step::Member("approver", None)];
    let returns =
        [Step::Disable("approver", false), Step::Member("approver", Some(Role::Approver))];
    for (lapse, comeback) in lapses.into_iter().zip(returns) {
        let mut world = World::under("hold.quorum = 2");
        world.runs("v1", &[0]);
        world.acts("approver", Approve, 1);
        world.does(lapse);
        assert_eq!(world.acts("lead", Approve, 1), Held);
        world.refuses("lead", Approve, 1, "already decided");
        assert_eq!(world.clone().acts("owner", Approve, 1), Approved);
        world.does(comeback);
        assert_eq!(world.shipping(), [false]);
        assert_eq!(world.acts("lead", Approve, 1), Approved);
    }
}

#[test]
fn an_older_build_supersedes_no_newer_one() {
    let mut world = World::under(LIVE_MODEL);
    assert_eq!(
        [world.runs("v1", &[]), world.runs("v2", &[0]), world.runs("v1", &[])],
        [Passed, Held, Passed]
    );
    assert_eq!(world.release(2).entry.status, Held);
    world.runs("v3", &[]);
    assert_eq!(world.release(2).entry.status, Superseded);
}

#[test]
fn a_build_that_was_rejected_in_the_end_is_no_baseline() {
    let mut world = World::under(LIVE_MODEL);
    world.runs("k0", &[]);
    world.runs("k1", &[0]);
    world.acts("approver", Approve, 2);
    world.runs("k1", &[0]);
    assert_eq!(world.acts("approver", Reject, 3), Rejected);
    assert_eq!((world.baseline(), world.shipping()), (Some(1), vec![true, false, false]));
}

#[test]
fn a_broken_rerun_of_the_baseline_hides_no_smaller_suite() {
    let mut world = World::under("class.web.pass_at = 0.6");
    world.runs("v1", &[]);
    assert_eq!(world.omits("v1", &[0, 1, 2]), Held);
    assert_eq!(world.baseline(), None);
    assert_eq!((world.omits("v2", &[0, 1, 2]), world.stops()), (Held, vec!["shrunk".to_owned()]));
    assert_eq!(world.runs("v1", &[]), Passed);
}

#[test]
fn a_hold_that_a_newer_build_overtook_is_not_renewed() {
    let mut world = World::under(LIVE_MODEL);
    world.runs("v0", &[]);
    world.runs("v1", &[0]);
    world.does(Step::Wait(73));
    world.runs("v0", &[]);
    assert_eq!(world.clone().acts("owner", Renew, 2), Held);
    world.runs("v2", &[]);
    world.refuses("owner", Renew, 2, "Release 4, of a newer build");
}

#[test]
fn a_pin_ends_only_by_unpinning_which_moves_the_baseline_on() {
    let mut world = World::under("");
    world.runs("v1", &[]);
    world.runs("v2", &[]);
    world.tries("owner", Adopt, 1, true).unwrap();
    world.refuses("owner", Adopt, 2, "Release 1 is pinned");
    world.refuses("owner", Adopt, 1, "Unpin it first");
    assert_eq!(world.baseline(), Some(1));
    world.acts("owner", Unpin, 1);
    assert_eq!(world.baseline(), Some(2));

    world.runs("weak", &[0, 1, 2]);
    world.tries("owner", Adopt, 3, true).unwrap();
    world.acts("owner", Unpin, 3);
    assert_eq!(world.baseline(), Some(3), "no newer build has been accepted");
}

#[test]
fn a_repeat_keeps_the_author_whom_it_names() {
    let mut world = World::under("hold.quorum = 2");
    let run = upload(&world, "v1", &[0]);
    world.sends(run.clone());
    world.acts("lead", Approve, 1);
    world.sends(Upload { author: Some("Approver@example.com"), ..run.clone() });
    world.refuses("approver", Approve, 1, "someone else must approve");
    world.sends(Upload { author: Some("lead"), ..run });
    assert_eq!((world.releases.len(), world.acts("owner", Approve, 1)), (1, Held));
}

#[test]
fn a_hold_ends_with_its_exception_renewed_or_not() {
    let mut world = World::under(&exception("2027-03-04"));
    assert_eq!(world.runs("v1", &[0, 1, 2]), Held);
    world.does(Step::Wait(48));
    world.acts("owner", Renew, 1);
    let end = world.release(1).entry.terms.as_ref().unwrap().expires_at;
    assert_eq!(end.to_rfc3339(), "2027-03-05T00:00:00+00:00");
    assert_eq!(world.runs("v2", &[0, 1, 2]), Held);
    world.refuses("owner", Renew, 2, "cannot outlast it");

    let mut withdrawn = world.clone();
    withdrawn.does(Step::Policy(PLAIN.to_owned()));
    withdrawn.refuses("lead", Approve, 2, "expired");
    withdrawn.refuses("owner", Renew, 2, "cannot outlast it");
    world.does(Step::Wait(39));
    assert_eq!(world.standings().iter().map(|it| it.status).collect::<Vec<_>>(), [Expired; 2]);
}

#[test]
fn files_that_another_version_judged_are_judged_again() {
    let mut world = World::under("");
    let run = upload(&world, "v1", &[]);
    world.sends(run.clone());
    world.sends(run.clone());
    assert_eq!(world.releases.len(), 1);
    world.releases[0].entry.rules_version -= 1;
    world.sends(run);
    assert_eq!(world.releases.len(), 2);
}

#[test]
fn a_renewal_adds_to_what_is_left_of_a_hold() {
    let mut world = World::under("");
    world.runs("v1", &[0]);
    let end = |world: &World| world.release(1).entry.terms.as_ref().unwrap().expires_at;
    let first = end(&world);
    world.acts("owner", Renew, 1);
    assert_eq!(end(&world), first + TimeDelta::hours(72));
}

#[test]
fn an_old_build_that_is_run_again_is_not_the_newest_even_under_a_pin() {
    let mut world = World::under("");
    assert_eq!(["v1", "v2", "v3"].map(|build| world.runs(build, &[])), [Passed; 3]);
    world.tries("owner", Adopt, 1, true).unwrap();
    assert_eq!([world.runs("v2", &[]), world.runs("v1", &[])], [Passed; 2]);
    assert_eq!([4, 5].map(|number| world.release(number).entry.baseline), [Some(1), None]);
    assert_eq!(world.ask(|ledger| ledger.newest_shipping("main")).unwrap(), Some(3));
}

#[test]
fn what_is_sent_to_one_branch_leaves_the_others_alone() {
    let mut world = World::under(LIVE_MODEL);
    assert_eq!([world.runs("v1", &[]), world.runs("v2", &[0])], [Passed, Held]);
    let elsewhere = |world: &World, build| Upload {
        branch: "fix",
        by: LIMITED,
        ..upload(world, build, &[0, 1, 2])
    };
    world.sends(Upload { shard: Some(Shard { index: 1, total: 2 }), ..elsewhere(&world, "v1") });
    assert_eq!(
        [world.sends(elsewhere(&world, "v1")), world.sends(elsewhere(&world, "v2"))],
        [Blocked; 2]
    );
    assert_eq!((world.baseline(), world.shipping()), (Some(1), vec![true, false, false, false]));
    assert_eq!(
        world.ask(|ledger| ledger.find("v1", AskedOn::Deployed)).unwrap(),
        Some(Found::Release(1))
    );
    assert_eq!(world.acts("approver", Approve, 2), Approved);
}
