//! The invariants of `CONTRIBUTING.md`, checked after every step of thousands of sequences. The
//! witness keeps its own notes of what was done, and asks the naive model what follows from them.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;

use chrono::TimeDelta;
use holdpoint_domain::gate::Status;
use holdpoint_domain::gate::report::Verdict;
use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::{Act, Denial, RecountKind, ReleaseRecord, Standing};

use crate::model::Model;
use crate::steps::{Dice, LIMITED, Step};
use crate::world::{Release, World};

const SEQUENCES: u64 = 2000;
const STEPS: usize = 20;

#[derive(Default)]
struct Witness {
    steps: Vec<Step>,
    model: Model,
    /// By build: who sent or wrote it.
    involved: BTreeMap<String, BTreeSet<&'static str>>,
    approvals: BTreeMap<i32, BTreeSet<&'static str>>,
    /// By branch.
    adopted: BTreeMap<String, i32>,
    /// The release that an owner started from.
    started: Option<i32>,
    /// The releases that were accepted or adopted, or that a bar was reset to.
    vouched_for: BTreeSet<i32>,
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
        let (listed, baseline) = (world.register.clone(), world.baseline());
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
            let log = Vec::from_iter(world.log[logged..].iter().map(|it| &it.event));
            self.model.take(world, &step, &log);
            self.note(world, &step, &before, has_changed);
        }
        self.only_a_pass_or_a_quorum_ships(world, &before, &after);
        self.only_what_someone_vouched_for_is_in_a_bar(world, &after);
        self.no_review_ships_a_build_alone(world, &before, &after);
        self.what_ships_is_what_the_model_says(world, &after);
        self.older_builds_leave_newer_alone(world, &step, &before, &after);
        if let Step::Submit(upload) = &step {
            let mut standings = world.releases.iter().zip(before.iter().zip(&after));
            let stays = |(it, (then, now)): (&Release, (&Standing, &Standing))| {
                it.entry.branch == upload.branch
                    || (then.status, then.may_ship) == (now.status, now.may_ship)
            };
            assert!(
                standings.all(stays) && (upload.branch == "main" || baseline == world.baseline()),
                "12"
            );
        }
        for new in &world.releases[before.len()..] {
            self.it_is_judged_on_what_came_before(world, new, &before);
            self.no_failure_vanishes(world, new);
        }
        for what in crate::failures::check(world, &self.model, &listed, before.len()) {
            self.reach(what);
        }
        self.only_adoption_makes_a_stopped_baseline(world, &after);
        for (index, (release, standing)) in world.releases.iter().zip(&after).enumerate() {
            let (number, status) = (release.entry.number, standing.status);
            if standing.may_ship
                && let Some(step) = self.model.revoked.get(&release.entry.build)
            {
                let is_later = self.model.releases[index].step > *step;
                assert!(is_later && status == Status::Approved, "3: release {number}");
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

    fn note(&mut self, world: &World, step: &Step, before: &[Standing], has_changed: bool) {
        match step {
            Step::Submit(upload) => {
                assert!(upload.by != LIMITED || upload.branch == "fix", "12");
                if let Some(subject) = upload.subject() {
                    let mut own = world.releases.iter().filter(|it| it.entry.build == upload.build);
                    assert!(own.any(|it| it.entry.subjects.contains(&subject.parse().unwrap())));
                }
                let people = upload.author.map(|_| "approver").into_iter().chain([upload.by]);
                self.involved.entry(upload.build.clone()).or_default().extend(people);
            }
            Step::Discard { .. } => self.reach("discarded"),
            &Step::Review { release, by, .. } => {
                let entry = &world.release(release).entry;
                assert!(!self.involved[&entry.build].contains(by), "10: release {release}");
                self.reach(Act::Review.as_str());
            }
            Step::Prune => {
                let baseline = |branch| world.ask(|it| it.baseline(Some(branch))).unwrap();
                let baselines = ["main", "fix"].into_iter().filter_map(baseline);
                self.model.prune(world, &Vec::from_iter(baselines.map(|it| it.number)));
                let pruned = world.releases.iter().map(|it| it.entry.is_pruned);
                assert!(pruned.eq(self.model.releases.iter().map(|it| it.is_pruned)));
            }
            &Step::Act { act, release, by, .. } if has_changed => {
                let entry = &world.release(release).entry;
                match act {
                    Act::Approve => _ = self.approvals.entry(release).or_default().insert(by),
                    Act::Adopt => {
                        self.adopted.insert(entry.branch.clone(), release);
                        self.vouched_for.insert(release);
                    }
                    Act::ResetBar => _ = self.vouched_for.insert(release),
                    Act::Start => {
                        let mut earlier = world.releases.iter().zip(before);
                        let is_first = earlier.all(|(it, then)| {
                            it.entry.branch != "main" || !then.status.is_accepted()
                        });
                        assert!(
                            by == "owner" && is_first && self.started.is_none(),
                            "1: release {release}"
                        );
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
        self.model
            .first
            .get(&(build.to_owned(), if branch == "main" { "main" } else { "fix" }))
            .copied()
    }

    fn only_a_pass_or_a_quorum_ships(
        &mut self,
        world: &World,
        before: &[Standing],
        after: &[Standing],
    ) {
        for (index, (release, standing)) in world.releases.iter().zip(after).enumerate() {
            let (entry, report) = (&release.entry, &release.report);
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
        self.vouched_for.extend(accepted.map(|(number, _)| number));
        for bar in world.bars.classes.values() {
            let builds = Vec::from_iter(bar.sources().map(|it| &it.build));
            assert_eq!(BTreeSet::from_iter(&builds).len(), builds.len(), "8");
            for build in &builds {
                let vouches = |it: &&ReleaseRecord| {
                    it.build == **build && it.branch == "main" && it.status != Status::Revoked
                };
                let mut vouched = self.vouched_for.iter().map(|it| &world.release(*it).entry);
                assert!(vouched.any(|it| vouches(&it)), "8: {build}");
            }
            if builds.len() == 3 {
                self.reach("a bar of three builds");
            }
        }
    }

    fn no_review_ships_a_build_alone(
        &mut self,
        world: &World,
        before: &[Standing],
        after: &[Standing],
    ) {
        for (index, release) in world.releases.iter().enumerate() {
            let (entry, status) = (&release.entry, after[index].status);
            let was_accepted = before.get(index).is_some_and(|it| it.status.is_accepted());
            for it in release.report.corrections.iter().filter(|it| !it.is_breach) {
                let has_it = |other: &i32| {
                    world
                        .release(*other)
                        .report
                        .corrections
                        .iter()
                        .any(|old| old.case_id == it.case_id)
                };
                assert!(self.approvals.keys().any(has_it) || !it.is_approved, "10: {entry:?}");
                if status.is_accepted() && !was_accepted {
                    let was_stopped = world.releases[..index].iter().zip(after).any(|(it, now)| {
                        let it = &it.entry;
                        (&it.build, &it.input_digest) == (&entry.build, &entry.input_digest)
                            && (it.status == Status::Blocked && !it.faults.is_empty())
                            && !(now.void || it.has(RecountKind::TakenBack))
                    });
                    let is_signed = status == Status::Approved || self.started.is_some();
                    assert!(!was_stopped || is_signed, "10: {entry:?}");
                    self.reach(if it.is_approved {
                        "an approved false alarm"
                    } else {
                        "a new false alarm"
                    });
                }
            }
        }
    }

    /// Invariants 1 and 11, for every release.
    fn what_ships_is_what_the_model_says(&mut self, world: &World, standings: &[Standing]) {
        let (model, mut reached) = (&self.model, Vec::new());
        let statuses = Vec::from_iter(standings.iter().map(|it| it.status));
        for (index, (made, standing)) in model.releases.iter().zip(standings).enumerate() {
            let rows = world.releases[index].report.classes.iter();
            let failures =
                rows.flat_map(|row| row.failures.iter().map(|id| (&*row.class, id.clone())));
            assert_eq!(BTreeSet::from_iter(failures), made.failures, "11: release {}", index + 1);
            // Without its transcripts, a release cannot be matched with a new review.
            if model.releases.iter().any(|it| it.build == made.build && it.is_pruned) {
                reached.push("pruned");
                continue;
            }
            assert_eq!(
                standing.may_ship,
                model.ships(&statuses, index),
                "11: release {}",
                index + 1
            );
            assert!(!standing.may_ship || model.failures(made).is_subset(&made.failures), "11");
            let latest = model.latest(&statuses, made);
            assert_eq!(standing.latest as usize, latest + 1);
            let is_stale = statuses[latest].is_accepted()
                && model.outdated_since(&model.releases[latest]).is_some();
            assert!(!is_stale || standings[latest].revocation.is_some(), "11: not judged again");
            reached.extend(standing.void.then_some("a mark taken back"));
        }
        reached.into_iter().for_each(|what| self.reach(what));
    }

    /// Invariant 13. `before` has the standings from before the step.
    fn it_is_judged_on_what_came_before(
        &mut self,
        world: &World,
        new: &Release,
        before: &[Standing],
    ) {
        let ReleaseRecord { build, branch, baseline, .. } = &new.entry;
        if let Some(baseline) = baseline.map(|number| &world.release(number).entry) {
            let own = self.first_sent(build, &baseline.branch).unwrap_or(usize::MAX);
            assert!(
                self.first_sent(&baseline.build, &baseline.branch) < Some(own),
                "13: {:?}",
                new.entry
            );
        }
        if !new.entry.is_automatic && self.adopted.is_empty() {
            let ships = Vec::from_iter(before.iter().map(|it| it.may_ship));
            let newest = |branch| self.model.newest(&ships, branch, Some(build));
            let own = (branch == "fix" && new.policy.keeps_baseline("fix")).then(|| newest("fix"));
            assert_eq!(*baseline, own.flatten().or(newest("main")), "13: {:?}", new.entry);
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
            // A review, and so its approval, follows its evidence to any build.
            Step::Act { act: Act::Approve, .. } if world.releases.len() > before.len() => return,
            Step::Act { release, .. } => &world.release(*release).entry.build,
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
        let (model, number) = (&self.model, new.entry.number as usize);
        let has = |release: &Release, (class, id): &(&str, String)| {
            let mut classes =
                release.run.classes.keys().filter(|it| model.name(it) == model.name(class));
            classes.any(|class| release.run.case(class, id, false).is_some())
        };
        let baseline = new.entry.baseline.map(|it| world.release(it));
        // The baseline's build was first judged at this step, whichever of its runs it is now.
        let since = baseline.map_or(0, |it| match self.adopted.get(&it.entry.branch) {
            Some(adopted) if *adopted == it.entry.number => {
                model.releases[*adopted as usize - 1].step
            }
            _ => self.first_sent(&it.entry.build, &it.entry.branch).unwrap(),
        });
        let (earlier, place) =
            (&world.releases[..number - 1], self.first_sent(&new.entry.build, &new.entry.branch));
        for (index, failed) in
            model.releases[..number - 1].iter().enumerate().filter(|(_, it)| it.step >= since)
        {
            let standing = &model.failures(failed) & &failed.failures;
            for case in standing.iter().filter(|case| !failed.is_pruned && !has(new, case)) {
                let is_expected = failed.branch == new.entry.branch
                    && self.first_sent(&failed.build, failed.branch) <= place
                    || baseline.is_some_and(|baseline| has(baseline, case));
                let is_excused = earlier[index..].iter().any(|it| {
                    (&it.entry.branch, it.entry.status) == (&new.entry.branch, Status::Approved)
                        && !has(it, case)
                });
                if is_expected && !is_excused {
                    assert_ne!(new.report.verdict, Verdict::Pass, "5: {case:?} of {}", index + 1);
                    self.reached.insert("left out a failure".to_owned());
                }
            }
        }
    }

    fn only_adoption_makes_a_stopped_baseline(&mut self, world: &World, standings: &[Standing]) {
        assert!(standings.iter().all(|it| it.shown().is_accepted() == it.may_ship), "6");
        let ships = Vec::from_iter(standings.iter().map(|it| it.may_ship));
        for branch in ["main", "fix"] {
            let baseline = world.ask(|ledger| ledger.baseline(Some(branch))).unwrap();
            if let Some(it) = baseline.as_ref().filter(|it| it.is_adopted) {
                assert_eq!(self.adopted[&it.branch], it.number, "6");
                assert_ne!(standings[it.number as usize - 1].status, Status::Revoked, "6");
                continue;
            }
            let home =
                if baseline.as_ref().is_some_and(|it| it.branch == "fix") { "fix" } else { "main" };
            assert_eq!(baseline.map(|it| it.number), self.model.newest(&ships, home, None), "6");
        }
        let shipping = world.ask(|ledger| ledger.newest_shipping("main")).unwrap();
        assert_eq!(shipping, self.model.newest(&ships, "main", None));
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
        "a bar of three builds",
        "a new false alarm",
        "an approved false alarm",
        "judged again at once",
        "a mark taken back",
        "an overruled failure",
        "a merged failure",
        "pruned",
        "discarded",
        "a shard sent again",
    ];
    let statuses = Status::ALL.iter().map(|it| it.as_str());
    let acts = Act::ALL.iter().filter(|act| **act != Act::Judge).map(|it| it.as_str());
    let missed: Vec<_> =
        statuses.chain(acts).chain(wanted).filter(|it| !reached.contains(*it)).collect();
    assert_eq!(missed, [""; 0]);
}
