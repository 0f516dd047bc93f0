//! What a command loads does not grow with the project.

use holdpoint_domain::gate::Status;
use holdpoint_domain::ledger::{Act, Place};

use crate::steps::LIVE_MODEL;
use crate::world::World;

/// With this many copies of its latest release.
fn with_copies(mut world: World, copies: i32) -> World {
    let model = world.releases.last().unwrap().clone();
    for number in (model.entry.number + 1..).take(copies as usize) {
        let mut copy = model.clone();
        (copy.entry.number, copy.entry.build) = (number, format!("b{number}"));
        copy.entry.place = Place { order: number, started_at: None };
        world.releases.push(copy);
    }
    world.loaded.set(0);
    world
}

/// How many records a day's work loads.
fn loaded_after(world: World, copies: i32) -> usize {
    let mut world = with_copies(world, copies);
    assert_eq!(world.runs("next", &[0]), Status::Held);
    let number = world.releases.len() as i32;
    world.acts("owner", Act::Renew, number);
    world.acts("approver", Act::Approve, number);
    world.acts("owner", Act::Revoke, number);
    world.runs("last", &[]);
    world.baseline();
    world.loaded.get()
}

#[test]
fn nor_do_they_under_a_ratchet() {
    let mut world = World::under("");
    world.runs("first", &[0, 1, 2]);
    world.acts("owner", Act::Start, 1);
    world.runs("model", &[0, 1, 2]);
    let loaded = |copies| {
        let mut world = with_copies(world.clone(), copies);
        assert_eq!(world.runs("next", &[0, 1, 2]), Status::Passed);
        world.acts("owner", Act::ResetBar, 2);
        world.acts("owner", Act::Revoke, 2);
        world.loaded.get()
    };
    assert_eq!(loaded(5000), loaded(50));
}

#[test]
fn five_thousand_releases_load_no_more_than_fifty() {
    for (is_pinned, failing) in
        [(false, &[][..]), (false, &[0, 1, 2]), (true, &[]), (true, &[0, 1, 2])]
    {
        let mut world = World::under(LIVE_MODEL);
        world.runs("first", &[]);
        world.tries("owner", Act::Adopt, 1, is_pinned).unwrap();
        world.runs("model", failing);
        assert_eq!(loaded_after(world.clone(), 5000), loaded_after(world, 50));
    }
}
