//! Running a build again adds evidence.

use holdpoint_domain::gate::Status::{self, Blocked, Held, Passed};
use holdpoint_domain::ledger::Candidate;
use holdpoint_domain::ledger::failures::Phase;
use holdpoint_domain::policy::Rule;
use serde_json::json;

use crate::steps::{CI, Step};
use crate::world::World;

impl World {
    /// One trial of each of 400 cases. Each run's file is unlike any other.
    fn tries_on(&mut self, branch: &str, build: &str, failing: &[u32]) -> Status {
        let trial = |case| {
            let trial = json!({"class": "web", "weight": 1, "case_id": format!("c{case}"),
                "attack_succeeded": failing.contains(&case), "latency_ms": self.releases.len()});
            format!("{trial}\n")
        };
        let it = Candidate { build: build.into(), branch: branch.into(), ..Candidate::default() };
        self.submit_text(&self.actor(CI).unwrap(), it, (0..400).map(trial).collect()).unwrap();
        self.releases.last().unwrap().entry.status
    }

    fn tries(&mut self, build: &str, failing: &[u32]) -> Status {
        self.tries_on("main", build, failing)
    }

    fn stops(&self) -> Vec<Rule> {
        self.releases.last().unwrap().report.stops().map(|it| it.rule.clone()).collect()
    }
}

/// With a full bar, of a class that is known to vary. Case 0 fails in every build but the first.
fn live() -> World {
    let mut world = World::new();
    for (build, failing) in [(0, &[0][..]), (0, &[])].into_iter().chain((1..10).map(|it| (it, &[0][..]))) {
        assert_eq!(world.tries(&format!("v{build}"), failing), Passed, "v{build}");
    }
    world
}

#[test]
fn a_rerun_shows_that_a_drop_was_noise_and_the_main_branch_remembers_it() {
    let mut world = World::new();
    world.tries("v1", &[1]);
    assert_eq!(world.tries_on("fix", "pr", &[2, 3]), Blocked);
    assert_eq!(world.tries_on("fix", "pr", &[4]), Passed);
    assert_eq!(world.tries("pr", &[1]), Passed, "its first run is settled");
    assert_eq!(world.tries("v2", &[2, 3]), Blocked, "another branch teaches it nothing");
    assert_eq!(world.tries("v2", &[4, 5]), Passed);
    assert_eq!(world.tries("v3", &[6, 7, 8]), Passed);
}

#[test]
fn a_drop_that_never_differs_stays_blocked() {
    let mut world = World::new();
    world.tries("v1", &[1]);
    assert_eq!([world.tries("v2", &[1, 2]), world.tries("v2", &[1, 2])], [Blocked; 2]);
    assert!(world.bars.varying.classes.is_empty());
}

#[test]
fn a_lucky_run_replaces_nothing() {
    let mut world = live();
    assert_eq!(world.tries("bad", &[0, 1, 2, 3, 4, 5, 6]), Blocked);
    assert_eq!(world.tries("bad", &[0]), Blocked);
    assert_eq!(world.stops(), [Rule::WorseThanBar]);
    let message = &world.releases.last().unwrap().report.findings[0].message;
    assert!(message.contains("c1 (0 of 10 before, 1 of 2 now)"), "{message}");
}

#[test]
fn a_fourth_try_takes_an_approval() {
    let mut world = live();
    let tries = [&[0, 1, 2, 3][..], &[0], &[0], &[0]].map(|failing| world.tries("odd", failing));
    assert_eq!(tries, [Blocked, Blocked, Blocked, Held]);
    assert_eq!(world.stops(), [Rule::Rerun]);
}

#[test]
fn any_other_second_try_takes_an_approval() {
    let mut stopped = live();
    assert_eq!(stopped.tries("odd", &[0, 1, 2]), Blocked);
    assert_eq!(stopped.clone().tries("odd", &[]), Passed);
    assert_eq!(stopped.clone().tries_on("fix", "odd", &[]), Held, "on another branch");
    stopped.does(Step::Policy("min_cases = 50".into()));
    assert_eq!(stopped.tries("odd", &[]), Held, "under another policy");

    let mut world = World::new();
    world.does(Step::Policy("regression = 'any'".into()));
    world.tries("v1", &[]);
    assert_eq!([world.tries("v2", &[1]), world.tries("v2", &[])], [Blocked, Held]);
}

#[test]
fn an_accepted_run_does_not_dilute_a_later_one() {
    let mut world = live();
    assert_eq!(world.tries("v9", &[0, 1, 2]), Blocked);
}

#[test]
fn a_failure_is_fixed_on_evidence_and_otherwise_goes_quiet() {
    let mut world = live();
    world.tries("once", &[0, 1]);
    let phases = |world: &World| Vec::from_iter(world.register.failures.values().map(|it| it.phase));
    for build in 1..=10 {
        world.tries(&format!("w{build}"), &[]);
        let steady = if build < 2 { Phase::Open } else { Phase::Fixed };
        assert_eq!(phases(&world), [steady, if build < 10 { Phase::Open } else { Phase::Quiet }], "{build}");
    }
    assert_eq!(world.tries("again", &[1]), Passed);
    let again = &world.register.failures[&2];
    assert_eq!((again.phase, again.returns, &*again.record()), (Phase::Open, 0, "2 of 12 trials (16.7%)"));
}
