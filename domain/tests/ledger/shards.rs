//! Runs that arrive in parts.

use holdpoint_domain::gate::Status::{Blocked, Held, Passed};
use holdpoint_domain::ledger::{Denial, Shard};

use crate::sequences::upload;
use crate::steps::{LIVE_MODEL, Step, Upload};
use crate::world::World;

pub fn shard(world: &World, build: &str, index: u16, failing: &[u8]) -> Upload {
    Upload { shard: Some(Shard { index, total: 2 }), ..upload(world, build, failing) }
}

#[test]
fn a_shard_that_is_sent_again_adds_to_the_first() {
    let mut world = World::under("");
    world.does(Step::Submit(shard(&world, "v1", 1, &[0, 2, 4])));
    world.does(Step::Submit(shard(&world, "v1", 1, &[])));
    assert!(world.releases.is_empty());
    let last = shard(&world, "v1", 2, &[]);
    assert_eq!([world.sends(last.clone()), world.sends(last)], [Blocked; 2]);
    assert_eq!(world.releases.len(), 1);
    assert_eq!(world.sends(shard(&world, "v1", 1, &[])), Blocked);
    assert_eq!(world.release(2).report.classes[0].failures, ["c0", "c2", "c4"]);
}

#[test]
fn a_build_does_not_ship_while_a_shard_is_missing() {
    let mut world = World::under("");
    world.runs("v1", &[]);
    world.does(Step::Submit(shard(&world, "v1", 2, &[1])));
    assert_eq!((world.shipping(), world.baseline()), (vec![false], None));
    assert_eq!(
        world.standings()[0].awaited.as_ref().unwrap().describe(),
        "shard 1 of 2 is missing"
    );

    let mut discarded = world.clone();
    discarded.does(Step::Discard { build: "v1".into(), branch: "main" });
    assert_eq!(discarded.shipping(), [true]);
    assert_eq!(world.sends(shard(&world, "v1", 1, &[])), Held);
    let late = world.take(&Step::Discard { build: "v1".into(), branch: "main" });
    assert!(matches!(late, Err(Denial::Conflict(_))));
}

#[test]
fn a_build_is_as_old_as_its_first_shard() {
    let mut world = World::under(LIVE_MODEL);
    world.does(Step::Submit(shard(&world, "slow", 1, &[])));
    assert_eq!(world.runs("quick", &[0]), Held);
    assert_eq!(world.sends(shard(&world, "slow", 2, &[])), Passed);
    assert_eq!(world.release(1).entry.status, Held);
}

#[test]
fn another_number_of_shards_is_refused_until_the_first_run_is_complete() {
    let mut world = World::under("");
    world.does(Step::Submit(shard(&world, "v1", 1, &[])));
    let third = Upload { shard: Some(Shard { index: 1, total: 3 }), ..upload(&world, "v1", &[]) };
    let refusal = world.take(&Step::Submit(third.clone())).unwrap_err().to_string();
    assert!(refusal.contains("in 2 shards, not 3"), "{refusal}");
    world.sends(shard(&world, "v1", 2, &[]));
    world.sends(third);
    assert_eq!(world.standings()[0].awaited.as_ref().unwrap().missing, [2, 3]);
}
