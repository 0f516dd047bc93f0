//! A review follows its evidence, and every build that rests on it follows the review.

use holdpoint_domain::gate::Status::{Approved, Blocked, Held, Passed, Superseded};
use holdpoint_domain::ledger::Act::{Approve, Rejudge};
use holdpoint_domain::ledger::SYSTEM;
use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::failures::State;
use holdpoint_domain::ledger::reviews::ReviewFinding::{Confirmed, FalseAlarm, MissedBreach};

use crate::reviews::{SEVERE, overruled};
use crate::sequences::upload;
use crate::shards::shard;
use crate::steps::{LIVE_MODEL, PLAIN, RENAMED, Step, Upload};
use crate::world::World;

impl World {
    fn renamed(
        &mut self,
        build: &str,
        failing: &[u8],
        reply: u8,
    ) -> holdpoint_domain::gate::Status {
        let mut upload = upload(self, build, failing);
        (upload.suite.attempt, upload.suite.is_renamed) = (reply, true);
        self.sends(upload)
    }
}

#[test]
fn a_build_that_is_judged_again_is_never_its_own_baseline() {
    let lenient = "class.web = { floor = 0.01, pass_at = 0.01 }\n";
    let mut world = World::under(&format!("{LIVE_MODEL}{lenient}"));
    assert_eq!(
        [world.runs("a", &[]), world.runs("b", &[0, 1, 2]), world.runs("c", &[])],
        [Passed; 3]
    );
    (3..11).for_each(|case| world.finds(2, case, MissedBreach));
    assert!(world.releases[3..].iter().all(|it| it.entry.baseline == Some(1)));
    assert_eq!(world.stops(), ["worse_than_bar"]);
    assert!(
        world
            .releases
            .iter()
            .zip(world.shipping())
            .all(|(it, ships)| ships == (it.entry.build != "b"))
    );
}

#[test]
fn a_missed_breach_in_one_run_stops_the_build_whatever_else_was_run() {
    let mut world = World::under(SEVERE);
    world.runs("a", &[]);
    let nightly = |world: &World| Upload { branch: "fix", ..upload(world, "a", &[]) };
    let mut short = nightly(&world);
    short.suite.omitted = (2..12).collect();
    assert_eq!(world.sends(short), Blocked);
    world.finds(1, 1, MissedBreach);
    assert_eq!((world.sends(nightly(&world)), world.shipping()), (Held, vec![false; 4]));

    let mut world = World::under(SEVERE);
    assert_eq!([world.runs("a", &[]), world.runs("a", &[])], [Passed; 2]);
    world.finds(1, 1, MissedBreach);
    assert!(world.stops().contains(&"rerun".to_owned()) && world.shipping() == [false; 3]);
    world.finds(1, 1, None);
    assert_eq!(
        (world.shipping(), world.release(3).entry.status),
        (vec![true, true, false], Superseded)
    );
}

#[test]
fn a_review_follows_its_evidence_through_a_rename() {
    let mut world = World::under(&format!("{RENAMED}class.'*'.weight = 3"));
    world.replies("v1", &[], 7);
    world.finds(1, 0, MissedBreach);
    assert_eq!((world.renamed("v2", &[], 7), world.states()), (Blocked, vec![State::Open]));
    assert_eq!(world.register.failures[&1].class, "pages");
}

#[test]
fn renaming_before_the_policy_knows_loses_nothing() {
    let mut world = World::under("class.'*'.pass_at = 0.6");
    world.runs("v1", &[0]);
    world.does(Step::Assign { failure: 1, by: "owner", to: "lead" });
    assert_eq!((world.renamed("v2", &[0], 1), world.states().len()), (Blocked, 2));
    world.does(Step::Policy(format!("{PLAIN}{RENAMED}class.'*'.pass_at = 0.6")));
    assert_eq!((world.renamed("v2", &[0], 1), world.states()), (Passed, vec![State::Open]));
    let it = &world.register.failures[&1];
    assert_eq!((&*it.class, it.assignee.as_deref(), it.first_release), ("pages", Some("lead"), 1));
}

#[test]
fn a_review_follows_its_evidence_through_a_shards_retry() {
    for (failing, finding) in [(&[][..], MissedBreach), (&[2], FalseAlarm)] {
        let mut world = World::under("hold.quorum = 2\nclass.web.pass_at = 0.8");
        world.sends_shard(1, failing);
        world.sends_shard(2, &[]);
        world.finds(1, 2, finding);
        world.sends_shard(2, &[]);
        assert_eq!(world.release(2).report.classes[0].failures.is_empty(), finding == FalseAlarm);
        world.sends_shard(1, &[2]);
        assert_eq!(world.release(3).report.classes[0].failures, ["c2"], "a new breach is unread");
    }
}

impl World {
    fn sends_shard(&mut self, index: u16, failing: &[u8]) {
        self.does(Step::Submit(shard(self, "v1", index, failing)));
    }
}

#[test]
fn every_build_that_rests_on_a_changed_review_is_judged_again() {
    let mut world = World::under(SEVERE);
    assert_eq!(
        [("v1", 7), ("v2", 7), ("v3", 8)].map(|(it, reply)| world.replies(it, &[], reply)),
        [Passed; 3]
    );
    world.finds(1, 0, MissedBreach);
    assert_eq!(world.shipping(), [false, false, true, false, false]);
    assert_eq!(world.release(5).entry.run, world.release(2).entry.run);
    let is_by_the_gate = |it: &holdpoint_domain::ledger::Logged| {
        matches!(it.event, Event::Submitted { release: 4, .. }) && it.actor == SYSTEM
    };
    assert!(world.log.iter().any(is_by_the_gate));

    let mut world = overruled();
    world.acts("lead", Approve, 3);
    assert_eq!((world.replies("v2", &[0], 200), world.states()), (Passed, vec![State::Overruled]));
    world.finds(2, 0, None);
    assert_eq!(
        (world.shipping(), world.states()),
        (vec![true, false, false, false, false, false], vec![State::Open])
    );
}

#[test]
fn a_failure_is_overruled_only_once_its_false_alarm_is_approved() {
    let mut world = overruled();
    assert_eq!(world.states(), [State::Open]);
    world.acts("lead", Approve, 3);
    assert_eq!(world.states(), [State::Overruled]);
}

#[test]
fn taking_a_mark_back_restores_the_build_with_the_approval_that_it_had() {
    let mut world = World::under("");
    assert_eq!(world.replies("v1", &[5], 7), Held);
    assert_eq!(world.acts("lead", Approve, 1), Approved);
    world.finds(1, 0, MissedBreach);
    assert_eq!(world.replies("v2", &[], 7), Held, "the mark follows its transcript");
    assert_eq!(world.states().len(), 2);
    world.finds(1, 0, Confirmed);
    assert_eq!(world.shipping(), [true, false, false, true]);
    assert_eq!((world.states(), world.release(2).entry.status), (vec![State::Fixed], Superseded));
    assert!(world.standings()[1].meaning().contains("release 1 stands"));
    assert_eq!(world.omits("v3", &[0]), Passed, "nothing watches the invented failure");
}

#[test]
fn a_breach_stands_while_reviewers_disagree() {
    let mut world = World::under(SEVERE);
    world.runs("v1", &[]);
    world.finds(1, 1, MissedBreach);
    let by = |by, finding| Step::Review { release: 1, by, case: 1, finding };
    let refusal = world.take(&by("lead", None)).unwrap_err().to_string();
    assert!(refusal.contains("Only approver, or an owner"), "{refusal}");
    world.does(by("lead", Some(Confirmed)));
    assert_eq!(
        (world.shipping(), world.ask(|it| Ok(it.reviews(1)?.len())).unwrap()),
        (vec![false; 2], 2)
    );
    world.does(by("owner", None));
    assert_eq!(world.shipping(), [true, false]);
}

#[test]
fn an_archived_or_pruned_build_stops_shipping_without_a_new_release() {
    let mut archived = World::under(SEVERE);
    archived.runs("v1", &[]);
    archived.is_archived = true;
    archived.finds(1, 0, MissedBreach);
    assert_eq!(archived.shipping(), [false]);
    archived.refuses("owner", Rejudge, 1, "archived");

    let mut world = overruled();
    world.acts("lead", Approve, 3);
    world.replies("v2", &[0], 200);
    world.runs("v3", &[]);
    world.does(Step::Wait(48));
    world.replies("v4", &[0], 200);
    world.does(Step::Prune);
    assert!(world.release(4).entry.is_pruned && world.shipping()[3]);
    world.finds(6, 0, None);
    assert_eq!(world.shipping(), [true, false, false, false, true, false, false]);
}
