//! The list of failures: ordinary sequences, and what holds of it after any.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use holdpoint_domain::gate::Status;
use holdpoint_domain::gate::Status::{Held, Passed};
use holdpoint_domain::gate::report::Verdict;
use holdpoint_domain::ledger::Act::{Adopt, Approve};
use holdpoint_domain::ledger::Command;
use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::failures::{Register, State, TypedTriage};

use crate::sequences::upload;
use crate::steps::{LIVE_MODEL, Step, Upload};
use crate::world::World;

/// Invariant 9, after a step that began with the list `before` and this many releases.
pub fn check(world: &World, before: &Register, releases: usize) -> Option<&'static str> {
    let listed = || world.register.failures.values();
    let on_main = || world.releases.iter().filter(|it| it.entry.branch == "main");
    let failed = on_main().flat_map(|it| &it.report.classes[0].failures);
    assert_eq!(BTreeSet::from_iter(failed), listed().map(|it| &it.case_id).collect(), "9");
    let new = world.releases.get(releases)?;
    let is_newest = new.entry.branch == "main"
        && on_main().all(|it| it.entry.place.order <= new.entry.place.order);
    let mut reached = None;
    for it in listed() {
        let (case, then) = (new.run.case("web", &it.case_id, false), before.failures.get(&it.id));
        let fails = new.report.classes[0].failures.contains(&it.case_id);
        assert!(!(is_newest && fails) || it.is_failing(), "9: {it:?}");
        let Some(then) = then else { continue };
        // Any build may take back its own failure, if that was a false alarm.
        let is_taken_back = new.entry.build == then.last_build
            && new.run.correction("web", &it.case_id).is_some_and(|it| !it.is_breach);
        assert!(is_newest || is_taken_back || it == then, "9: {it:?}");
        assert_eq!((&it.assignee, it.first_release), (&then.assignee, then.first_release), "9");
        let never_returned = is_taken_back && it.returns + 1 == then.returns;
        if then.is_failing() && it.fixed_in.is_some() && !never_returned {
            assert!(case.is_some() && !fails && new.entry.build != then.last_build, "9: {it:?}");
        }
        let baseline = new.baseline.as_ref().map(|it| &world.release(it.number).run);
        if then.fixed_in.is_some()
            && case.is_none()
            && baseline.is_some_and(|run| run.case("web", &it.case_id, false).is_some())
        {
            let is_excused = world.releases.iter().any(|other| {
                matches!(other.entry.status, Status::Approved | Status::Revoked)
                    && other.run.case("web", &it.case_id, false).is_none()
            });
            let is_removed = then.clone().at(world.now).state == State::Removed;
            assert!(is_excused || is_removed || new.report.verdict != Verdict::Pass, "9: {it:?}");
            reached = Some("left out a fixed case");
        }
    }
    reached
}

impl World {
    fn states(&self) -> Vec<State> {
        self.register.failures.values().map(|it| it.clone().at(self.now).state).collect()
    }

    fn leaves_out(&mut self, build: &str, branch: &'static str) -> Status {
        let mut upload = Upload { branch, ..upload(self, build, &[]) };
        upload.suite.omitted = vec![0];
        self.sends(upload)
    }

    fn triage(&mut self, by: &str, ids: &[i32], triage: &TypedTriage) -> Result<(), String> {
        let command = Command::Triage { failures: ids, triage };
        self.apply(&self.actor(by).unwrap(), command, None).map_err(|why| why.to_string())
    }

    /// The people who were told of each return.
    fn told(&self) -> Vec<Vec<String>> {
        let told = self.log.iter().filter_map(|it| match &it.event {
            Event::FailuresReturned { people, .. } => Some(people.clone()),
            _ => None,
        });
        told.collect()
    }
}

fn fixed(policy: &str) -> World {
    let mut world = World::under(&format!("{LIVE_MODEL}{policy}"));
    world.runs("v1", &[0]);
    assert_eq!(world.runs("v2", &[]), Passed);
    assert_eq!(world.states(), [State::Fixed]);
    world
}

#[test]
fn a_failure_is_fixed_by_a_newer_build_of_the_main_branch_alone() {
    let mut world = World::under(LIVE_MODEL);
    world.runs("v1", &[]);
    world.runs("v2", &[0]);
    world.runs("v1", &[]);
    world.sends(Upload { branch: "fix", ..upload(&world, "pr", &[1]) });
    world.leaves_out("v3", "main");
    assert_eq!(world.states(), [State::Open]);
    world.runs("v4", &[0]);
    world.runs("v4", &[]);
    assert!(world.register.failures[&1].flaky && world.states() == [State::Open]);
    world.runs("v5", &[]);
    let it = &world.register.failures[&1];
    assert_eq!((&*it.first_build, it.last_release, it.fixed_in), ("v2", 6, Some(8)));
}

#[test]
fn a_return_is_told_to_the_assignee_or_else_the_owner_and_a_flaky_one_only_if_assigned() {
    let mut world = fixed("class.web.owner = 'Lead@example.com'\n");
    world.runs("v3", &[0]);
    assert_eq!(world.states(), [State::BackAgain]);
    for (build, failing) in [("v4", &[][..]), ("v5", &[0]), ("v6", &[])] {
        world.runs(build, failing);
    }
    world.does(Step::Assign { failure: 1, by: "owner", to: "approver" });
    world.runs("v7", &[0]);
    assert_eq!(world.told(), [["lead"], ["approver"]]);
}

#[test]
fn dropping_a_fixed_case_takes_one_approval() {
    for is_pinned in [false, true] {
        let mut world = fixed("");
        world.runs("v3", &[]);
        world.tries("owner", Adopt, 3, is_pinned).unwrap();
        assert_eq!(world.leaves_out("pr", "fix"), Held);
        assert_eq!(world.leaves_out("v4", "main"), Held);
        assert_eq!(world.release(5).report.stops().count(), 1);
        assert_eq!(world.states(), [State::Fixed]);
        world.acts("approver", Approve, 5);
        assert_eq!(world.leaves_out("v5", "main"), Passed);
        assert_eq!(world.states(), [State::Removed]);
        world.runs("v6", &[0]);
        assert_eq!(world.states(), [State::BackAgain]);
    }
}

#[test]
fn an_acceptance_takes_an_approver_and_a_reason_and_ends_on_its_day() {
    let mut world = World::under(LIVE_MODEL);
    world.runs("v1", &[0, 1]);
    let accept = |day: &str, comment: &str| TypedTriage {
        accepted_until: Some(day.to_owned()),
        comment: Some(comment.to_owned()),
        ..TypedTriage::default()
    };
    let stranger = TypedTriage { assignee: Some("stranger".into()), ..TypedTriage::default() };
    for (by, ids, triage, why) in [
        ("ci", &[1][..], accept("2027-03-02", "Known"), "role approver"),
        ("lead", &[1], accept("2027-03-02", " "), "why"),
        ("lead", &[1], accept("2027-02-28", "Known"), "from today"),
        ("lead", &[1], accept("2029-01-01", "Known"), "a year"),
        ("lead", &[1, 3], accept("2027-03-02", "Known"), "no such failure"),
        ("lead", &[], accept("2027-03-02", "Known"), "at least one"),
        ("lead", &[1], stranger, "no member"),
        ("lead", &[1], TypedTriage::default(), "Give an assignee"),
    ] {
        let given = world.triage(by, ids, &triage).unwrap_err();
        assert!(given.contains(why), "{given}");
    }
    world.triage("lead", &[1, 2, 1], &accept("2027-03-02", "Known")).unwrap();
    world.runs("v2", &[0]);
    assert!(world.triage("lead", &[2], &accept("2027-03-02", "Known")).is_err());
    world.wait(TimeDelta::days(1));
    world.runs("v3", &[0, 1]);
    assert_eq!(world.states(), [State::Accepted, State::BackAgain]);
    world.wait(TimeDelta::days(1));
    assert_eq!(world.states(), [State::Open, State::BackAgain]);
}
