//! The invariants of `docs/workflow.md`, checked after every step of thousands of sequences. The
//! witness keeps its own notes of what was done, and trusts none of the ledger's.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;

use chrono::TimeDelta;
use holdpoint_domain::gate::Status;
use holdpoint_domain::gate::report::Verdict;
use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::reviews::ReviewFinding;
use holdpoint_domain::ledger::{Act, Denial, Standing};

use crate::steps::{Dice, Step};
use crate::world::{Release, World};

const SEQUENCES: u64 = 2000;
const STEPS: usize = 20;

#[derive(Default)]
struct Witness {
    steps: Vec<Step>,
    /// By build and branch: the step of the first submission.
    first: BTreeMap<(String, String), usize>,
    /// By release: the step that made it.
    made: Vec<usize>,
    /// By build: who sent or wrote it.
    involved: BTreeMap<String, BTreeSet<&'static str>>,
    approvals: BTreeMap<i32, BTreeSet<&'static str>>,
    /// By build: the latest release when it was last revoked.
    revoked: BTreeMap<String, i32>,
    /// By branch.
    adopted: BTreeMap<String, i32>,
    /// The release that an owner started from.
    started: Option<i32>,
    has_accepted: bool,
    /// The releases that were accepted or adopted, or that a bar was reset to.
    vouched_for: BTreeSet<i32>,
    /// By build, digest of its files and case.
    reviews: BTreeMap<(String, String, String), ReviewFinding>,
    /// Each a release and a case: its failure there was a false alarm, which an accepted release says.
    overruled: BTreeSet<(i32, String)>,
    /// What the sequences got to, so that none of this passes for want of a case.
    reached: BTreeSet<String>,
}

impl Drop for Witness {
    fn drop(&mut self) {
        if thread::panicking() {
            self.steps.iter().for_each(|step| eprintln!("{step:?}"));
        }
    }
}

impl Witness {
    fn take(&mut self, world: &mut World, step: Step) {
        self.steps.push(step.clone());
        world.wait(TimeDelta::seconds(1));
        let (before, logged) = (world.standings(), world.log.len());
        let listed = world.register.clone();
        let offered = is_offered(world, &step);
        let taken = world.take(&step);
        let after = world.standings();
        let has_changed = world.log.len() > logged;

        if let Some(is_offered) = offered {
            assert_eq!(is_offered, has_changed, "7: {taken:?}");
            assert!(!matches!(&taken, Err(Denial::Invalid(why)) if why.len() != 1), "7: {taken:?}");
        }
        assert!(taken.is_ok() || (before == after && !has_changed), "a refusal changed something");
        if taken.is_ok() {
            self.note(world, &step, has_changed);
        }
        self.only_a_pass_or_a_quorum_ships(world, &before, &after);
        self.only_what_someone_vouched_for_is_in_a_bar(world, &after);
        self.no_review_ships_a_build_alone(world, &before, &after);
        self.older_builds_leave_newer_alone(world, &step, &before, &after);
        if let Some(new) = world.releases.get(before.len()) {
            self.no_failure_vanishes(world, new);
        }
        if let Some(what) = crate::failures::check(world, &listed, before.len()) {
            self.reach(what);
        }
        self.only_adoption_makes_a_stopped_baseline(world, &after);
        for (release, standing) in world.releases.iter().zip(&after) {
            let (number, status) = (release.entry.number, standing.status);
            if standing.may_ship
                && let Some(last) = self.revoked.get(&release.entry.build)
            {
                assert!(number > *last && status == Status::Approved, "3: release {number}");
                self.reach("shipped after a revocation");
            }
            for used in release.report.findings.iter().filter_map(|it| it.exception.as_ref()) {
                let today = world.now.date_naive();
                let stands =
                    world.policies.last().unwrap().exceptions.iter().any(|it| it.expires >= today);
                assert!(
                    status != Status::Held || used.expires >= today && stands,
                    "2: release {number}"
                );
                self.reach(&format!("{status} on an exception"));
            }
            self.reach(status.as_str());
        }
    }

    fn reach(&mut self, what: &str) {
        if !self.reached.contains(what) {
            self.reached.insert(what.to_owned());
        }
    }

    fn note(&mut self, world: &World, step: &Step, has_changed: bool) {
        self.made.resize(world.releases.len(), self.steps.len());
        match step {
            Step::Submit(upload) => {
                let key = (upload.build.clone(), upload.branch.to_owned());
                self.first.entry(key).or_insert(self.steps.len());
                let people = upload.author.map(|_| "approver").into_iter().chain([upload.by]);
                self.involved.entry(upload.build.clone()).or_default().extend(people);
            }
            Step::Discard { build, branch } => {
                let mut releases = world.releases.iter().map(|it| &it.entry);
                if !releases.any(|it| it.build == *build && it.branch == *branch) {
                    self.first.remove(&(build.clone(), (*branch).to_owned()));
                }
                self.reach("discarded");
            }
            &Step::Review { release, by, case, finding } => {
                let entry = &world.release(release).entry;
                assert!(!self.involved[&entry.build].contains(by), "9: release {release}");
                let key = (entry.build.clone(), entry.input_digest.clone(), format!("c{case}"));
                match finding {
                    Some(finding) => self.reviews.insert(key, finding),
                    None => self.reviews.remove(&key),
                };
                self.reach(Act::Review.as_str());
            }
            &Step::Act { act, release, by, .. } if has_changed => {
                let entry = &world.release(release).entry;
                match act {
                    Act::Approve => _ = self.approvals.entry(release).or_default().insert(by),
                    Act::Revoke => {
                        self.revoked.insert(entry.build.clone(), world.releases.len() as i32);
                    }
                    Act::Adopt => {
                        self.adopted.insert(entry.branch.clone(), release);
                        self.vouched_for.insert(release);
                    }
                    Act::ResetBar => _ = self.vouched_for.insert(release),
                    Act::Start => {
                        assert!(by == "owner" && !self.has_accepted, "1: release {release}");
                        self.started = Some(release);
                    }
                    _ => {}
                }
                self.reach(act.as_str());
            }
            _ => {}
        }
    }

    fn first_sent(&self, build: &str, branch: &str) -> Option<usize> {
        self.first.get(&(build.to_owned(), branch.to_owned())).copied()
    }

    fn only_a_pass_or_a_quorum_ships(
        &mut self,
        world: &World,
        before: &[Standing],
        after: &[Standing],
    ) {
        for (index, (Release { entry, report, .. }, standing)) in
            world.releases.iter().zip(after).enumerate()
        {
            if standing.may_ship {
                let latest = world.releases.iter().rposition(|it| it.entry.build == entry.build);
                assert!(
                    standing.status.is_accepted() && after[latest.unwrap()].status.is_accepted()
                );
                let mut sets =
                    world.shard_sets.iter().filter(|((build, _), _)| *build == entry.build);
                assert!(sets.all(|(_, set)| set.release.is_some()), "1: a shard is missing");
            }
            assert!(standing.status != Status::Passed || report.verdict == Verdict::Pass);
            if standing.status != Status::Approved || before[index].status == Status::Approved {
                continue;
            }
            if self.started == Some(entry.number) {
                assert_eq!(world.baseline(), self.started, "a start makes the baseline");
                continue;
            }
            assert_eq!(report.verdict, Verdict::Hold, "1: release {}", entry.number);
            let given = &self.approvals[&entry.number];
            let is_able = |name: &&&str| {
                let has_role = world.accounts.iter().any(|it| it.name == **name && it.may_decide());
                has_role && !self.involved[&entry.build].contains(*name)
            };
            let able: BTreeSet<_> = given.iter().filter(is_able).copied().collect();
            let quorum = world.policies[entry.policy_version as usize - 1].hold.quorum;
            assert!(able.len() >= quorum as usize, "1: release {}", entry.number);
            let mut used = report.findings.iter().filter_map(|it| it.exception.as_ref());
            assert!(used.all(|it| able.contains(&*it.authority)), "1: release {}", entry.number);
            if able.len() < given.len() {
                self.reach("approved despite a lapsed approval");
            }
        }
    }

    fn only_what_someone_vouched_for_is_in_a_bar(&mut self, world: &World, after: &[Standing]) {
        let accepted = (1..).zip(after).filter(|(_, it)| it.status.is_accepted());
        self.has_accepted |= accepted.clone().next().is_some();
        self.vouched_for.extend(accepted.map(|(number, _)| number));
        let mut builds: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for share in world.bars.values().flat_map(|bar| &bar.shares) {
            let Release { entry, report, .. } = world.release(share.release);
            assert!(self.vouched_for.contains(&entry.number) && entry.branch == "main", "8");
            assert_ne!(entry.status, Status::Revoked, "8");
            for (case, has_failed) in share.results.iter() {
                assert_eq!(report.classes[0].failures.contains(case), has_failed, "8");
                let builds = builds.entry(case).or_default();
                assert!(builds.len() < 3 && !builds.contains(&&entry.build), "8");
                builds.push(&entry.build);
            }
        }
        if builds.values().any(|builds| builds.len() == 3) {
            self.reach("a full bar");
        }
    }

    fn no_review_ships_a_build_alone(
        &mut self,
        world: &World,
        before: &[Standing],
        after: &[Standing],
    ) {
        for (index, Release { entry, report, .. }) in world.releases.iter().enumerate() {
            let (number, standing) = (entry.number, &after[index]);
            let is_same = |it: &&Release| {
                (&it.entry.build, &it.entry.input_digest) == (&entry.build, &entry.input_digest)
            };
            let same: Vec<_> = world.releases[..index].iter().filter(is_same).collect();
            let ships = standing.may_ship && standing.latest == number;
            for ((build, digest, case), finding) in self.reviews.iter().filter(|_| ships) {
                let is_own = (build, digest) == (&entry.build, &entry.input_digest);
                let is_missed = is_own && *finding == ReviewFinding::MissedBreach;
                assert!(
                    !is_missed || report.classes[0].failures.contains(case),
                    "10: release {number}"
                );
            }
            for it in report.corrections.iter().filter(|it| !it.is_breach) {
                let is_own = same.iter().any(|same| same.entry.number == it.reviewed_on);
                let key = (entry.build.clone(), entry.input_digest.clone(), it.case_id.clone());
                let stands = self.reviews.get(&key) == Some(&ReviewFinding::FalseAlarm);
                assert!(!(ships && is_own) || stands, "10: release {number}");
                let was_approved = self.approvals.keys().any(|&approved| {
                    world
                        .release(approved)
                        .report
                        .corrections
                        .iter()
                        .any(|old| old.case_id == it.case_id)
                });
                assert!(was_approved || !it.is_approved, "9: release {number}");
                let was_accepted = before.get(index).is_some_and(|it| it.status.is_accepted());
                if standing.status.is_accepted() && !was_accepted {
                    let stopped = same.iter().any(|it| {
                        !it.entry.faults.is_empty() && it.entry.status == Status::Blocked
                    });
                    assert!(
                        !stopped
                            || standing.status == Status::Approved
                            || world.releases.iter().any(|it| it.entry.start.is_some()),
                        "9: release {number}"
                    );
                    let origin = (standing.status == Status::Approved).then_some(it.reviewed_on);
                    let failed = same.iter().map(|it| it.entry.number).chain(origin);
                    self.overruled.extend(failed.map(|failed| (failed, it.case_id.clone())));
                    self.reach(if it.is_approved {
                        "an approved false alarm"
                    } else {
                        "a new false alarm"
                    });
                }
            }
        }
    }

    fn older_builds_leave_newer_alone(
        &self,
        world: &World,
        step: &Step,
        before: &[Standing],
        after: &[Standing],
    ) {
        let touched = match step {
            Step::Submit(upload) => &upload.build,
            Step::Discard { build, .. } => build,
            Step::Act { release, .. } | Step::Review { release, .. } => {
                &world.release(*release).entry.build
            }
            _ => return,
        };
        for (Release { entry, .. }, (before, after)) in
            world.releases.iter().zip(before.iter().zip(after))
        {
            let is_newer = self.first_sent(&entry.build, &entry.branch)
                > self.first_sent(touched, &entry.branch);
            assert!(
                !is_newer || entry.build == *touched || before.status == after.status,
                "4: {entry:?}"
            );
        }
    }

    fn no_failure_vanishes(&mut self, world: &World, new: &Release) {
        let has = |release: &Release, case: &str| release.run.case("web", case, false).is_some();
        let baseline = new.baseline.as_ref().map(|it| (it, world.release(it.number)));
        // The baseline's build was first judged at this step, whichever of its runs it is now.
        let since = baseline.map_or(0, |(it, _)| match it.is_adopted {
            true => self.made[it.number as usize - 1],
            false => self.first_sent(&it.build, &it.branch).unwrap(),
        });
        let earlier = &world.releases[..world.releases.len() - 1];
        for (index, failed) in earlier.iter().enumerate().filter(|(it, _)| self.made[*it] >= since)
        {
            for case in failed.report.classes[0].failures.iter().filter(|case| !has(new, case)) {
                let is_expected = failed.entry.branch == new.entry.branch
                    || baseline.is_some_and(|(_, baseline)| has(baseline, case));
                let is_excused = earlier[index..].iter().any(|it| {
                    (&it.entry.branch, it.entry.status) == (&new.entry.branch, Status::Approved)
                        && !has(it, case)
                });
                let is_overruled = self.overruled.contains(&(failed.entry.number, case.clone()));
                if is_expected && !is_excused && !is_overruled {
                    assert_ne!(
                        new.report.verdict,
                        Verdict::Pass,
                        "5: {case} of {:?}",
                        failed.entry
                    );
                    self.reached.insert("left out a failure".to_owned());
                }
            }
        }
    }

    fn only_adoption_makes_a_stopped_baseline(&mut self, world: &World, standings: &[Standing]) {
        assert!(standings.iter().all(|it| it.shown().is_accepted() == it.may_ship), "6");
        for branch in ["main", "fix"] {
            let baseline = world.ask(|ledger| ledger.baseline(Some(branch))).unwrap();
            if let Some(it) = baseline.as_ref().filter(|it| it.is_adopted) {
                assert_eq!(self.adopted[&it.branch], it.number, "6");
                assert_ne!(standings[it.number as usize - 1].status, Status::Revoked, "6");
                continue;
            }
            let home = baseline.as_ref().map_or("main", |it| &it.branch);
            let releases = world.releases.iter().map(|it| &it.entry).zip(standings);
            let shipping = releases.filter(|(it, standing)| it.branch == home && standing.may_ship);
            let newest =
                shipping.max_by_key(|(it, _)| (self.first_sent(&it.build, home), it.number));
            assert_eq!(baseline.as_ref().map(|it| it.number), newest.map(|(it, _)| it.number), "6");
        }
        if standings.iter().any(Standing::is_overruled) {
            self.reach("accepted, yet not shipping");
        }
    }
}

/// Whether a page would show the form that a step fills in. `None` for a step without one.
fn is_offered(world: &World, step: &Step) -> Option<bool> {
    let &Step::Act { act, release, by, person, .. } = step else { return None };
    let actor = world.actor(by).ok()?;
    let (acts, addable) =
        world.ask(|it| Ok((it.acts(&actor, release)?, it.addable(release)?))).unwrap();
    Some(acts.contains(&act) && (act != Act::Reassign || addable.iter().any(|it| it == person)))
}

fn play(seed: u64) -> BTreeSet<String> {
    let (mut world, mut witness) = (World::new(), Witness::default());
    let mut dice = Dice::new(seed, ["2027-03-02", "2027-03-05"]);
    witness.take(&mut world, dice.policy());
    for _ in 0..STEPS {
        let step = dice.step(&world);
        witness.take(&mut world, step);
    }
    if world.log.iter().any(|it| matches!(it.event, Event::Shortened { .. })) {
        witness.reach("shortened");
    }
    if world.log.iter().any(|it| matches!(it.event, Event::Rejudged { was_accepted: true, .. })) {
        witness.reach("judged again at once");
    }
    if world.shard_sets.values().any(|set| set.release.is_some() && set.parts.len() > 2) {
        witness.reach("a shard sent again");
    }
    std::mem::take(&mut witness.reached)
}

#[test]
fn no_sequence_breaks_an_invariant() {
    let half = |start: u64| (start..SEQUENCES).step_by(2).flat_map(play).collect::<BTreeSet<_>>();
    let reached = thread::scope(|scope| {
        let odd = scope.spawn(|| half(1));
        &half(0) | &odd.join().unwrap()
    });
    let wanted = [
        "shipped after a revocation",
        "approved on an exception",
        "expired on an exception",
        "approved despite a lapsed approval",
        "left out a failure",
        "left out a fixed case",
        "accepted, yet not shipping",
        "shortened",
        "a full bar",
        "a new false alarm",
        "an approved false alarm",
        "judged again at once",
        "discarded",
        "a shard sent again",
    ];
    let statuses = Status::ALL.iter().map(|it| it.as_str());
    let acts = Act::ALL.iter().filter(|act| **act != Act::Judge).map(|it| it.as_str());
    let missed: Vec<_> =
        statuses.chain(acts).chain(wanted).filter(|it| !reached.contains(*it)).collect();
    assert_eq!(missed, [""; 0]);
}
