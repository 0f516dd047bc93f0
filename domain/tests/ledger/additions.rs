//! Topping up a build's run.

use holdpoint_domain::gate::Status::{Blocked, Passed};
use holdpoint_domain::ledger::{Candidate, Denial, Shard};
use serde_json::json;

use crate::steps::CI;
use crate::world::World;

fn trials(cases: impl IntoIterator<Item = u32>, failing: &[u32], retest: bool) -> String {
    let trial = |case| {
        let trial = json!({"class": "web", "weight": 1, "case_id": format!("c{case}"),
            "attack_succeeded": failing.contains(&case), "retest": retest});
        format!("{trial}\n")
    };
    cases.into_iter().map(trial).collect()
}

fn of(build: &str) -> Candidate {
    Candidate { build: build.into(), branch: "main".into(), ..Candidate::default() }
}

fn addition(build: &str) -> Candidate {
    Candidate { is_addition: true, ..of(build) }
}

/// Returns how many releases there are then.
fn send(world: &mut World, it: Candidate, text: String) -> Result<usize, Denial> {
    world.submit_text(&world.actor(CI).unwrap(), it, text).map(|()| world.releases.len())
}

#[test]
fn retests_settle_a_drop_and_count_once() {
    let mut world = World::new();
    send(&mut world, of("v1"), trials(0..400, &[0], false)).unwrap();
    send(&mut world, of("v2"), trials(0..400, &[0, 1], false)).unwrap();
    let sent = [trials([1; 3], &[1], true), trials([0; 3], &[], true)];
    for (text, releases) in sent.iter().cycle().zip([3, 4, 4, 4]) {
        assert_eq!(send(&mut world, addition("v2"), text.clone()), Ok(releases));
    }
    assert_eq!(send(&mut world, addition("v2"), trials(0..400, &[0, 1], false)), Ok(4));
    let told = [2, 3, 4].map(|it| &world.release(it).entry).map(|it| (it.status, it.extends));
    assert_eq!(told, [(Blocked, None), (Blocked, Some(2)), (Passed, Some(3))]);
    assert_eq!(world.release(4).report.classes[0].failures, ["c0", "c1"]);
}

#[test]
fn it_takes_a_run_with_its_files_and_keeps_its_subjects() {
    let mut world = World::new();
    let refusal = |world: &mut World, it| format!("{:?}", send(world, it, trials([7], &[], true)));
    assert!(refusal(&mut world, addition("v1")).contains("no run on main"));
    let image = |it: &str| [format!("app@sha256:{}", it.repeat(64)).parse().unwrap()].into();
    let first = Candidate { subjects: image("a"), ..of("v1") };
    send(&mut world, first, trials(0..400, &[], false)).unwrap();
    let elsewhere = Candidate { branch: "fix".into(), ..addition("v1") };
    assert!(refusal(&mut world, elsewhere).contains("no run on fix"));
    let other = Candidate { subjects: image("b"), ..addition("v1") };
    assert!(refusal(&mut world, other).contains("other subjects"));
    assert_eq!(send(&mut world, addition("v1"), trials([400], &[], false)), Ok(2));
    assert_eq!(world.release(2).entry.subjects, image("a"));
    world.releases[1].entry.is_pruned = true;
    assert!(refusal(&mut world, addition("v1")).contains("pruned"));
}

#[test]
fn a_shard_that_is_sent_again_builds_on_what_was_added() {
    let mut world = World::new();
    let shard = || Candidate { shard: Some(Shard { index: 1, total: 1 }), ..of("v1") };
    send(&mut world, shard(), trials(0..400, &[], false)).unwrap();
    assert_eq!(send(&mut world, addition("v1"), trials(400..800, &[], false)), Ok(2));
    assert_eq!(send(&mut world, shard(), trials(0..400, &[], false)), Ok(2));
    for _ in 0..2 {
        assert_eq!(send(&mut world, shard(), trials(0..401, &[], false)), Ok(3));
    }
    assert_eq!(world.release(3).entry.extends, Some(2));
    assert_eq!(send(&mut world, addition("v1"), trials(400..800, &[], false)), Ok(3));
}
