//! Bars, trials, the start, and padding in small steps.

use holdpoint_domain::gate::Status::{Approved, Blocked, Held, Passed};
use holdpoint_domain::ledger::Act::{Adopt, Approve, ResetBar, Revoke, Start};

use crate::sequences::upload;
use crate::steps::{LIVE_MODEL, Step, Upload, ratchet};
use crate::world::World;

const WEAK: &[u8] = &[0, 1, 2, 3, 4];

impl World {
    /// The releases that the bar is made of, and those of its trial.
    fn bar(&self) -> (Vec<i32>, Option<Vec<i32>>) {
        let bar = &self.bars["web"];
        let numbers =
            |it: &[holdpoint_domain::ledger::Share]| it.iter().map(|it| it.release).collect();
        (numbers(&bar.shares), bar.trial.as_ref().map(|trial| numbers(&trial.shares)))
    }

    fn passes(&mut self, failing: &[u8]) {
        assert_eq!(self.runs(&format!("v{}", self.releases.len() + 1), failing), Passed);
    }
}

fn started(runs: usize) -> World {
    let mut world = World::under("");
    assert_eq!(world.runs("v1", WEAK), Blocked);
    assert_eq!(world.acts("owner", Start, 1), Approved);
    (1..runs).for_each(|_| world.passes(WEAK));
    world
}

#[test]
fn a_started_build_ships_and_so_do_builds_that_are_no_worse() {
    let mut world = started(10);
    assert_eq!((world.shipping(), world.bar()), (vec![true; 10], (vec![1, 2, 3], None)));
    let standings = world.standings();
    assert!(standings[0].meaning().contains("owner started the gate"));
    assert!(standings[9].meaning().ends_with("(no worse than before; 1 class is below target)"));
    assert_eq!(world.runs("worse", &[0, 1, 2, 3, 4, 5, 6, 7]), Blocked);
    world.refuses("owner", Start, 11, "has accepted a release");
}

#[test]
fn a_start_takes_an_owner_and_the_latest_release_of_a_build_on_the_main_branch() {
    let mut world = World::under("");
    world.sends(Upload { branch: "fix", ..upload(&world, "pr", WEAK) });
    world.runs("v1", WEAK);
    world.runs("v1", WEAK);
    world.runs("v2", WEAK);
    world.acts("owner", Adopt, 4);
    world.refuses("owner", Start, 1, "--branch main");
    assert_eq!(
        [1, 2, 3].map(|it| world.ask(|ledger| ledger.is_startable(it)).unwrap()),
        [false, false, true]
    );
    world.refuses("owner", Start, 2, "a later one of this build");
    world.refuses("approver", Start, 3, "owner");
    world.acts("owner", Start, 3);
    assert_eq!(world.baseline(), Some(3));
    assert_eq!(world.runs("v1", WEAK), Passed, "its blocked releases count as answered for");
    world.acts("owner", Revoke, 3);
    assert!(world.bars.is_empty());
    world.refuses("owner", Start, 4, "has accepted a release");
}

#[test]
fn a_bar_takes_one_result_from_each_build_of_the_main_branch() {
    let mut world = started(2);
    world.runs("v2", WEAK);
    world.sends(Upload { branch: "fix", ..upload(&world, "pr", WEAK) });
    assert_eq!(world.runs("worse", &Vec::from_iter(0..11)), Held);
    assert_eq!(world.bar().0, [1, 2]);
    world.acts("approver", Approve, 5);
    assert_eq!(world.bar().0, [1, 2, 5]);
    assert!(world.standings()[4].meaning().contains("(worse than before"));
    world.acts("owner", Revoke, 5);
    world.passes(WEAK);
    assert_eq!(world.bar().0, [1, 2, 6]);
}

#[test]
fn three_better_builds_tighten_the_bar_and_one_lucky_one_does_not() {
    let mut world = started(3);
    world.passes(&[0]);
    assert_eq!(world.bar(), (vec![1, 2, 3], Some(vec![])));
    let mut lucky = world.clone();
    (0..3).for_each(|_| lucky.passes(WEAK));
    assert_eq!(lucky.bar(), (vec![1, 2, 3], None));

    (0..2).for_each(|_| world.passes(&[0]));
    assert_eq!(world.bar(), (vec![1, 2, 3], Some(vec![5, 6])));
    world.passes(&[0]);
    assert_eq!(world.bar(), (vec![5, 6, 7], None));
    assert_eq!(world.runs("back", WEAK), Blocked);

    world.acts("owner", ResetBar, 8);
    world.passes(WEAK);
    assert_eq!(world.bar().0, [8, 9]);
}

#[test]
fn a_later_ratchet_begins_with_the_baseline_and_an_ended_one_leaves_no_bar() {
    let mut world = World::under(LIVE_MODEL);
    world.runs("v1", WEAK);
    world.acts("owner", Adopt, 1);
    world.refuses("owner", ResetBar, 1, "covers no class");
    world.does(Step::Policy(format!(
        "{}{LIVE_MODEL}{}",
        crate::steps::PLAIN,
        ratchet("2027-03-01")
    )));
    world.passes(WEAK);
    assert_eq!(world.bar().0, [1, 2]);
    world.does(Step::Wait(24));
    assert_eq!(world.runs("late", WEAK), Blocked);
    world.passes(&[]);
    assert!(world.bars.is_empty());
}
