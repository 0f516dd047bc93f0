//! Bars and the start.

use holdpoint_domain::gate::Status::{Approved, Blocked, Held, Passed};
use holdpoint_domain::ledger::Act::{Adopt, Approve, Reject, ResetBar, Revoke, Start};

use crate::sequences::upload;
use crate::steps::{LIVE_MODEL, Upload};
use crate::world::World;

const WEAK: &[u8] = &[0, 1, 2, 3, 4];

impl World {
    /// The builds that the bar has results of.
    fn bar(&self) -> String {
        Vec::from_iter(self.bars.classes["web"].sources().map(|it| &*it.build)).join(" ")
    }

    fn passes(&mut self, failing: &[u8]) {
        assert_eq!(self.runs(&format!("v{}", self.releases.len() + 1), failing), Passed);
    }
}

fn started(runs: usize) -> World {
    let mut world = World::under(LIVE_MODEL);
    assert_eq!(world.runs("v1", WEAK), Blocked);
    assert_eq!(world.acts("owner", Start, 1), Approved);
    (1..runs).for_each(|_| world.passes(WEAK));
    world
}

#[test]
fn a_started_build_ships_and_so_do_builds_that_are_no_worse() {
    let mut world = started(10);
    assert_eq!(world.shipping(), [true; 10]);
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
    assert_eq!(world.bar(), "");
    world.refuses("owner", Start, 4, "has accepted a release");
}

#[test]
fn a_held_first_release_can_be_started_too() {
    let mut world = World::under("");
    assert_eq!(world.runs("v1", &[0]), Held);
    assert!(world.ask(|ledger| ledger.is_startable(1)).unwrap());
    assert_eq!(world.acts("owner", Start, 1), Approved);
    world.passes(&[0]);
}

#[test]
fn a_start_does_not_overrule_a_rejection() {
    let mut world = World::under("");
    world.runs("v1", &[0]);
    world.acts("approver", Reject, 1);
    assert_eq!(world.runs("v1", &[0]), Held);
    assert!(!world.ask(|ledger| ledger.is_startable(2)).unwrap());
    world.refuses("owner", Start, 2, "rejected this build in release 1");
    world.runs("v2", &[0]);
    assert_eq!(world.acts("owner", Start, 3), Approved);
}

#[test]
fn a_bar_takes_each_build_of_the_main_branch_and_the_same_files_once() {
    let mut world = started(2);
    world.runs("v2", WEAK);
    world.sends(Upload { branch: "fix", ..upload(&world, "pr", WEAK) });
    assert_eq!(world.runs("worse", &Vec::from_iter(0..11)), Held);
    assert_eq!(world.bar(), "v1 v2");
    world.acts("approver", Approve, 5);
    assert_eq!(world.bar(), "v1 v2 worse");
    assert!(world.standings()[4].meaning().contains("(worse than before"));
    world.acts("owner", Revoke, 5);
    let first = upload(&world, "v6", WEAK);
    world.sends(first.clone());
    world.sends(Upload { build: "copy".into(), ..first });
    assert_eq!((world.shipping()[6], &*world.bar()), (true, "v1 v2 v6"));
}

#[test]
fn the_bar_keeps_ten_builds_until_the_latest_five_beat_it() {
    let mut world = started(17);
    let first_ten = "v1 v2 v3 v4 v5 v6 v7 v8 v9 v10";
    assert_eq!(world.bar(), format!("{first_ten} v13 v14 v15 v16 v17"));
    world.passes(&[0]);
    assert!(world.bar().starts_with(first_ten), "one lucky build proves nothing");
    (0..2).for_each(|_| world.passes(&[0]));
    assert!(!world.bar().starts_with("v1 "), "{}", world.bar());
    (0..7).for_each(|_| world.passes(&[0]));
    assert_eq!(world.runs("back", WEAK), Blocked);

    world.acts("owner", ResetBar, 28);
    world.passes(WEAK);
    assert_eq!(world.bar(), "back v29");
    world.acts("owner", Adopt, 2);
    assert_eq!(world.bar(), "v2");
}
