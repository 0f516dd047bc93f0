//! The list of failures: ordinary sequences, and what holds of it after any.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use holdpoint_domain::gate::Status;
use holdpoint_domain::gate::Status::{Held, Passed};
use holdpoint_domain::gate::report::Verdict;
use holdpoint_domain::ledger::Act::{Adopt, Approve};
use holdpoint_domain::ledger::Command;
use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::failures::{Phase, Register, State, Tracked, TypedTriage};

use crate::model::{Case, Model};
use crate::sequences::upload;
use crate::steps::{Step, Upload};
use crate::world::World;

const STEADY: &str = "regression = 'any'\n";

/// Invariant 9, after a step that began with the list `before` and this many releases. Returns
/// what the step got to.
pub fn check(
    world: &World,
    model: &Model,
    before: &Register,
    releases: usize,
) -> Vec<&'static str> {
    let listed = || world.register.failures.values().filter(|it| it.phase != Phase::Void);
    let on_main = || model.releases.iter().filter(|it| it.branch == "main");
    let is_of = |it: &Tracked, (class, id): &Case| {
        (it.class == "mail") == (*class == "mail") && it.case_id == *id
    };
    let mut reached = Vec::new();
    if on_main().all(|it| !it.is_pruned) {
        let standing =
            BTreeSet::from_iter(on_main().flat_map(|it| &model.failures(it) & &it.failures));
        for case in &standing {
            let is_listed = listed().any(|it| is_of(it, case) && it.phase != Phase::Overruled);
            assert!(is_listed, "9: {case:?}");
        }
        for it in listed() {
            let was_graded = on_main().any(|made| {
                made.failures.iter().any(|case| is_of(it, case) && made.has_failed(case))
            });
            assert!(
                was_graded || standing.iter().any(|case| is_of(it, case)),
                "9: invented {it:?}"
            );
        }
    }
    for it in listed() {
        if it.phase == Phase::Overruled {
            assert!(model.has_false_alarm(&it.class, &it.case_id), "9: {it:?}");
            reached.push("an overruled failure");
        }
        let earlier = it.merged.iter().chain([&it.id]).filter_map(|id| before.failures.get(id));
        assert!(it.assignee.is_some() || earlier.clone().all(|then| then.assignee.is_none()), "9");
        reached.extend((!it.merged.is_empty()).then_some("a merged failure"));
    }
    let Some(new) = world.releases.get(releases).filter(|it| !it.entry.is_automatic) else {
        return reached;
    };
    let mut orders = world.releases.iter().filter(|it| it.entry.branch == "main");
    let is_newest = new.entry.branch == "main"
        && orders.all(|it| it.entry.place.order <= new.entry.place.order);
    for it in listed() {
        let case = new.run.case(&it.class, &it.case_id, false);
        let fails =
            new.report.class(&it.class).is_some_and(|row| row.failures.contains(&it.case_id));
        assert!(!(is_newest && fails) || it.is_failing(), "9: {it:?}");
        let Some(then) = before.failures.get(&it.id) else { continue };
        assert!(is_newest || it == then || fails && !then.is_failing(), "9: {it:?}");
        if then.is_failing() && it.fixed_in.is_some() && it.merged == then.merged {
            assert!(case.is_some() && !fails && new.entry.build != then.last_build, "9: {it:?}");
        }
        let had_it =
            new.baseline.iter().any(|(_, run)| run.case(&it.class, &it.case_id, false).is_some());
        if then.phase == Phase::Fixed
            && had_it
            && case.is_none()
            && new.run.classes.contains_key(&it.class)
        {
            let is_excused = world.releases.iter().any(|other| {
                matches!(other.entry.status, Status::Approved | Status::Revoked)
                    && other.run.case(&it.class, &it.case_id, false).is_none()
            });
            assert!(is_excused || new.report.verdict != Verdict::Pass, "9: {it:?}");
            reached.push("left out a fixed case");
        }
    }
    reached
}

impl World {
    pub fn states(&self) -> Vec<State> {
        self.register
            .failures
            .values()
            .filter(|it| it.phase != Phase::Void)
            .map(|it| it.clone().at(self.now).state)
            .collect()
    }

    fn leaves_out(&mut self, build: &str, branch: &'static str) -> Status {
        let mut upload = Upload { branch, ..upload(self, build, &[]) };
        upload.suite.omitted = vec![0];
        self.sends(upload)
    }

    fn triage(&mut self, by: &str, ids: &[i32], triage: &TypedTriage) -> Result<(), String> {
        let command = Command::Triage { failures: ids, triage };
        self.apply(&self.actor(by).unwrap(), command).map_err(|why| why.to_string())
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
    let mut world = World::under(&format!("{STEADY}{policy}"));
    world.runs("v1", &[0]);
    assert_eq!(world.runs("v2", &[]), Passed);
    assert_eq!(world.states(), [State::Fixed]);
    world
}

#[test]
fn a_failure_is_fixed_by_a_newer_build_of_the_main_branch_alone() {
    let mut world = World::under(STEADY);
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
    let mut world = World::under(STEADY);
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
