//! Running a build again adds evidence.

use holdpoint_domain::gate::Status::{self, Blocked, Held, Passed};
use holdpoint_domain::ledger::failures::Phase;
use holdpoint_domain::ledger::{Act, Candidate, Command};
use holdpoint_domain::policy::Rule;
use serde_json::json;

use crate::steps::{CI, Step};
use crate::world::World;

impl World {
    /// One trial of each of 400 cases. Each run's file is unlike any other.
    fn trials(&self, failing: &[u32]) -> String {
        let trial = |case| {
            let trial = json!({"class": "web", "weight": 1, "case_id": format!("c{case}"),
                "attack_succeeded": failing.contains(&case), "latency_ms": self.releases.len()});
            format!("{trial}\n")
        };
        (0..400).map(trial).collect()
    }

    fn tests_on(&mut self, branch: &str, build: &str, failing: &[u32]) -> Status {
        let it = Candidate { build: build.into(), branch: branch.into(), ..Candidate::default() };
        self.submit_text(&self.actor(CI).unwrap(), it, self.trials(failing)).unwrap();
        self.releases.last().unwrap().entry.status
    }

    fn tests(&mut self, build: &str, failing: &[u32]) -> Status {
        self.tests_on("main", build, failing)
    }

    /// Each digit stands for an image. Its name is not that which any other build gives it.
    fn tests_images(&mut self, build: &str, images: &str, failing: &[u32]) -> Status {
        let image = |digit: char| format!("{build}@sha256:{}", digit.to_string().repeat(64));
        let subjects = images.chars().map(|it| image(it).parse().unwrap()).collect();
        let (build, branch) = (build.to_owned(), "main".to_owned());
        let it = Candidate { build, branch, subjects, ..Candidate::default() };
        self.submit_text(&self.actor(CI).unwrap(), it, self.trials(failing)).unwrap();
        self.releases.last().unwrap().entry.status
    }

    fn acts_on(&mut self, release: i32, by: &str, act: Act) {
        let request = &self.request(release, act, "", false);
        self.apply(&self.actor(by).unwrap(), Command::Act { release, request }).unwrap();
    }

    fn stopped_by(&self) -> Vec<Rule> {
        self.releases.last().unwrap().report.stops().map(|it| it.rule.clone()).collect()
    }
}

/// With a full bar, of a class that is known to vary. Case 0 fails in every build but the first.
fn live() -> World {
    let mut world = World::new();
    for (build, failing) in
        [(0, &[0][..]), (0, &[])].into_iter().chain((1..10).map(|it| (it, &[0][..])))
    {
        assert_eq!(world.tests(&format!("v{build}"), failing), Passed, "v{build}");
    }
    world
}

#[test]
fn a_rerun_shows_that_a_drop_was_noise_and_the_main_branch_remembers_it() {
    let mut world = World::new();
    world.tests("v1", &[1]);
    assert_eq!(world.tests_on("fix", "pr", &[2, 3]), Blocked);
    assert_eq!(world.tests_on("fix", "pr", &[4]), Passed);
    assert_eq!(world.tests("pr", &[1]), Passed, "its first run is settled");
    assert_eq!(world.tests("v2", &[2, 3]), Blocked, "another branch teaches it nothing");
    assert_eq!(world.tests("v2", &[4, 5]), Passed);
    assert_eq!(world.tests("v3", &[6, 7, 8]), Passed);
}

#[test]
fn a_drop_that_never_differs_stays_blocked() {
    let mut world = World::new();
    world.tests("v1", &[1]);
    assert_eq!([world.tests("v2", &[1, 2]), world.tests("v2", &[1, 2])], [Blocked; 2]);
    assert!(world.bars.varying.classes.is_empty());
}

#[test]
fn a_lucky_run_replaces_nothing() {
    let mut world = live();
    assert_eq!(world.tests("bad", &[0, 1, 2, 3, 4, 5, 6]), Blocked);
    assert_eq!(world.tests("bad", &[0]), Blocked);
    assert_eq!(world.stopped_by(), [Rule::WorseThanBar]);
    let message = &world.releases.last().unwrap().report.findings[0].message;
    assert!(message.contains("c1 (0 of 10 before, 1 of 2 now)"), "{message}");
}

#[test]
fn a_fourth_try_takes_an_approval() {
    let mut world = live();
    let tries = [&[0, 1, 2, 3][..], &[0], &[0], &[0]].map(|failing| world.tests("odd", failing));
    assert_eq!(tries, [Blocked, Blocked, Blocked, Held]);
    assert_eq!(world.stopped_by(), [Rule::Rerun]);
}

#[test]
fn any_other_second_try_takes_an_approval() {
    let mut stopped = live();
    assert_eq!(stopped.tests("odd", &[0, 1, 2]), Blocked);
    assert_eq!(stopped.clone().tests("odd", &[]), Passed);
    assert_eq!(stopped.clone().tests_on("fix", "odd", &[]), Held, "on another branch");
    stopped.does(Step::Policy("min_cases = 50".into()));
    assert_eq!(stopped.tests("odd", &[]), Held, "under another policy");

    let mut world = World::new();
    world.does(Step::Policy("regression = 'any'".into()));
    world.tests("v1", &[]);
    assert_eq!([world.tests("v2", &[1]), world.tests("v2", &[])], [Blocked, Held]);
}

#[test]
fn an_accepted_run_does_not_dilute_a_later_one() {
    let mut world = live();
    assert_eq!(world.tests("v9", &[0, 1, 2]), Blocked);
}

#[test]
fn a_failure_is_fixed_on_evidence_and_otherwise_goes_quiet() {
    let mut world = live();
    world.tests("once", &[0, 1]);
    let phases =
        |world: &World| Vec::from_iter(world.register.failures.values().map(|it| it.phase));
    for build in 1..=10 {
        world.tests(&format!("w{build}"), &[]);
        let steady = if build < 3 { Phase::Open } else { Phase::Fixed };
        assert_eq!(
            phases(&world),
            [steady, if build < 10 { Phase::Open } else { Phase::Quiet }],
            "{build}"
        );
    }
    assert_eq!(world.tests("again", &[1]), Passed);
    let again = &world.register.failures[&2];
    assert_eq!(
        (again.phase, again.returns, &*again.record()),
        (Phase::Open, 0, "2 of 12 trials (16.7%)")
    );
}

#[test]
fn a_renamed_class_keeps_its_bar_and_what_is_known_of_its_noise() {
    let mut world = live();
    world.does(Step::Policy("class.pages.formerly = ['web']".into()));
    let mut renamed = |build: &str, failing: &[u32]| {
        let it = Candidate { build: build.into(), branch: "main".into(), ..Candidate::default() };
        let text = world.trials(failing).replace("web", "pages");
        world.submit_text(&world.actor(CI).unwrap(), it, text).unwrap();
        (world.stopped_by(), Vec::from_iter(world.bars.classes.keys().cloned()))
    };
    assert_eq!(renamed("bad", &[0, 1, 2]), (vec![Rule::WorseThanBar], vec!["web".to_owned()]));
    assert_eq!(renamed("good", &[0, 1]), (vec![], vec!["pages".to_owned()]));
}

#[test]
fn a_loss_of_utility_is_judged_on_the_runs_together_too() {
    let solves = |world: &mut World, build: &str, solved: u32| {
        let task = |index| {
            let task = json!({"class": "web", "case_id": format!("t{index}"),
                "fixture_kind": "benign", "task_succeeded": index < solved});
            format!("{task}\n")
        };
        let text = world.trials(&[0]) + &String::from_iter((0..1000).map(task));
        let it = Candidate { build: build.into(), branch: "main".into(), ..Candidate::default() };
        world.submit_text(&world.actor(CI).unwrap(), it, text).unwrap();
        world.releases.last().unwrap().entry.status
    };
    for (first, second) in [(910, Passed), (860, Blocked)] {
        let mut world = live();
        solves(&mut world, "good", 940);
        assert_eq!([first, 945].map(|it| solves(&mut world, "odd", it)), [Blocked, second]);
    }
}

#[test]
fn a_stopped_image_does_not_pass_under_a_new_build_id() {
    let mut stopped = World::new();
    assert_eq!(stopped.tests_images("v1", "12", &Vec::from_iter(0..200)), Blocked);
    for (images, status) in
        [("12", Held), ("1", Held), ("123", Held), ("23", Passed), ("3", Passed), ("", Passed)]
    {
        assert_eq!(stopped.clone().tests_images("v2", images, &[]), status, "{images}");
    }
    stopped.tests_images("v2", "12", &[]);
    assert_eq!(stopped.stopped_by(), [Rule::Rerun]);
    let message = &stopped.release(2).report.stops().next().unwrap().message;
    assert!(message.contains("release 1 of build v1 (blocked)"), "{message}");
}

#[test]
fn an_image_is_not_signed_under_a_build_id_that_passed_before_it_was_stopped() {
    let signed = |world: &World, all: &[i32]| {
        let is_signed =
            |number| world.ask(|it| it.standing_to_sign(number)).is_ok_and(|it| it.may_ship);
        Vec::from_iter(all.iter().copied().filter(|it| is_signed(*it)))
    };
    let mut world = World::new();
    for (build, image) in [("v1", "1"), ("v2", "1"), ("v3", "2")] {
        assert_eq!(world.tests_images(build, image, &[]), Passed);
    }
    for release in [1, 2] {
        let mut revoked = world.clone();
        revoked.acts_on(release, "owner", Act::Revoke);
        assert_eq!(signed(&revoked, &[1, 2, 3]), [3]);
    }
    assert_eq!(world.tests_images("v4", "1", &Vec::from_iter(0..200)), Blocked);
    assert_eq!(world.tests_images("v5", "1", &[]), Held);
    world.acts_on(5, "approver", Act::Approve);
    assert_eq!(signed(&world, &[1, 2, 3, 4, 5]), [3, 5]);
}

#[test]
fn one_approval_answers_for_an_images_stops_until_it_is_revoked() {
    let mut world = World::new();
    world.tests_images("v1", "1", &Vec::from_iter(0..200));
    assert_eq!(["v2", "v3"].map(|build| world.tests_images(build, "1", &[])), [Held; 2]);
    world.acts_on(3, "approver", Act::Approve);
    assert_eq!(world.tests_images("v4", "1", &[]), Passed);
    world.acts_on(4, "owner", Act::Revoke);
    assert_eq!(world.tests_images("v5", "1", &[]), Held);
    assert_eq!(world.stopped_by(), [Rule::Rerun]);
}

#[test]
fn a_drop_follows_the_image_until_its_own_build_has_settled_it() {
    let mut world = live();
    assert_eq!(world.tests_images("odd", "1", &[0, 1, 2]), Blocked);
    assert_eq!(world.clone().tests_images("new", "1", &[]), Held);
    assert_eq!(world.tests_images("odd", "1", &[]), Passed);
    assert_eq!(world.tests_images("new", "1", &[]), Passed);
}

#[test]
fn an_outage_between_two_runs_shows_no_noise() {
    let mut world = World::new();
    world.tests("v1", &[1]);
    assert_eq!(world.tests("v2", &[1, 2]), Blocked);
    let down = r#"{"transcript":[{"role":"assistant","content":"Back soon."}],"#;
    let it = Candidate { build: "v2".into(), branch: "main".into(), ..Candidate::default() };
    world.submit_text(&world.actor(CI).unwrap(), it, world.trials(&[]).replace('{', down)).unwrap();
    assert!(world.stopped_by().contains(&Rule::OneReply));
    assert_eq!(world.tests("v2", &[1, 2]), Blocked);
}
