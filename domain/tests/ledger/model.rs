//! A naive model of reviews, baselines, shipping and pruning. It keeps the acts that succeeded, and
//! works everything out again from them by brute force. Of the ledger it takes only which releases
//! were made, and their statuses, which the invariants check.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use holdpoint_domain::gate::Status;
use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::reviews::ReviewFinding;
use holdpoint_domain::ledger::{Act, Time};

use crate::steps::{Episode, RENAMED, Step, Upload};
use crate::world::World;

/// A class and a case.
pub type Case = (&'static str, String);

#[derive(Clone)]
pub struct Made {
    pub step: usize,
    pub build: String,
    pub branch: &'static str,
    /// The cases that failed, by the reviews as they stood then.
    pub failures: BTreeSet<Case>,
    pub is_pruned: bool,
    at: Time,
    /// The release that first had this very upload. Those that judge it again share it.
    upload: usize,
    /// By their text.
    files: BTreeMap<String, Vec<Episode>>,
    /// The step at which its first shard came.
    shards: Option<usize>,
    is_automatic: bool,
    /// The failures that reviewers know of and it lacks, each with the step since which they do.
    missed: BTreeMap<Case, usize>,
    /// It counts a failure that neither the grader nor any reviewer stands by.
    is_mistaken: bool,
}

struct Said {
    by: &'static str,
    release: usize,
    case: Case,
    finding: ReviewFinding,
}

#[derive(Default)]
pub struct Model {
    pub releases: Vec<Made>,
    /// By build and branch: the step of the first submission.
    pub first: BTreeMap<(String, &'static str), usize>,
    /// By build: the last step at which it was revoked.
    pub revoked: BTreeMap<String, usize>,
    /// By build and branch: the step of the first shard, and the uploads since.
    shards: BTreeMap<(String, &'static str), (usize, Vec<Upload>)>,
    /// Oldest first.
    reviews: Vec<Said>,
    policy: String,
    step: usize,
}

impl Made {
    /// A case's trials, each with its file.
    fn trials(&self, case: &Case) -> Vec<(&String, &Episode)> {
        let all = self.files.iter().flat_map(|(file, all)| all.iter().map(move |it| (file, it)));
        all.filter(|(_, it)| (it.class, &it.case) == (case.0, &case.1)).collect()
    }

    pub fn has_failed(&self, case: &Case) -> bool {
        self.trials(case).iter().any(|(_, it)| it.is_breach)
    }

    /// What a reviewer reads.
    fn shown(&self, case: &Case) -> Vec<(&String, &Episode)> {
        let trials = self.trials(case).into_iter();
        trials.filter(|(_, it)| it.is_breach == self.has_failed(case)).collect()
    }

    fn is_same_run(&self, other: &Self) -> bool {
        self.build == other.build && self.files.keys().eq(other.files.keys())
    }
}

impl Model {
    /// Takes in an act that succeeded, after which the log had these new entries.
    pub fn take(&mut self, world: &World, step: &Step, log: &[&Event]) {
        self.step += 1;
        match step {
            Step::Submit(upload) => self.submit(world, upload, log),
            Step::Discard { build, branch } => {
                self.shards.remove(&(build.clone(), branch));
                if !self.releases.iter().any(|it| it.build == *build && it.branch == *branch) {
                    self.first.remove(&(build.clone(), branch));
                }
            }
            &Step::Review { release, by, case, finding } => {
                let case = (world.class_of(release), format!("c{case}"));
                self.review(release as usize - 1, by, case, finding);
            }
            Step::Act { act: Act::Revoke, release, .. } => {
                self.revoked.insert(world.release(*release).entry.build.clone(), self.step);
            }
            Step::Policy(text) => self.policy.clone_from(text),
            _ => {}
        }
        for event in log {
            if let Event::Rejudged { of, .. } = event {
                let is_automatic = !matches!(step, Step::Act { act: Act::Rejudge, .. });
                self.add(world, Made { is_automatic, ..self.releases[*of as usize - 1].clone() });
            }
        }
        for index in 0..self.releases.len() {
            let (it, now) = (&self.releases[index], self.failures(&self.releases[index]));
            let since = |case: &Case| (case.clone(), *it.missed.get(case).unwrap_or(&self.step));
            let missed = now.difference(&it.failures).map(since).collect();
            let is_mistaken = it.failures.difference(&now).any(|case| !it.has_failed(case));
            (self.releases[index].missed, self.releases[index].is_mistaken) = (missed, is_mistaken);
        }
    }

    fn submit(&mut self, world: &World, upload: &Upload, log: &[&Event]) {
        let key = (upload.build.clone(), upload.branch);
        self.first.entry(key.clone()).or_insert(self.step);
        let (mut uploads, mut shards) = (vec![upload.clone()], None);
        if upload.shard.is_some() {
            let start = self.shards.get(&key).map(|it| it.0);
            let last = self.releases.iter().rfind(|it| start.is_some() && it.shards == start);
            if last.is_some_and(|it| it.is_pruned) {
                self.shards.remove(&key);
            }
            let (start, earlier) = self.shards.entry(key).or_insert((self.step, Vec::new()));
            earlier.push(upload.clone());
            (uploads, shards) = (earlier.clone(), Some(*start));
        }
        if log.iter().any(|it| matches!(it, Event::Submitted { .. })) {
            let made = Made {
                step: self.step,
                build: upload.build.clone(),
                branch: upload.branch,
                failures: BTreeSet::new(),
                is_pruned: false,
                at: world.now,
                upload: self.releases.len(),
                files: uploads.iter().map(|it| (it.text(), it.episodes())).collect(),
                shards,
                is_automatic: false,
                missed: BTreeMap::new(),
                is_mistaken: false,
            };
            self.add(world, made);
        }
    }

    fn add(&mut self, world: &World, made: Made) {
        let (failures, missed) = (self.failures(&made), BTreeMap::new());
        self.releases.push(Made { step: self.step, at: world.now, failures, missed, ..made });
    }

    fn review(
        &mut self,
        release: usize,
        by: &'static str,
        case: Case,
        finding: Option<ReviewFinding>,
    ) {
        let made = &self.releases[release];
        let bears = |it: &Said| made.shown(&case).iter().any(|trial| self.speaks(it, made, trial));
        let has_own = self.reviews.iter().any(|it| it.by == by && bears(it));
        let goes = |it: &Said| match finding {
            Some(_) => {
                (it.by, &it.case) == (by, &case) && self.releases[it.release].is_same_run(made)
            }
            None => bears(it) && (it.by == by || !has_own),
        };
        let mut goes = Vec::from_iter(self.reviews.iter().map(goes)).into_iter();
        self.reviews.retain(|_| goes.next() == Some(false));
        self.reviews.extend(finding.map(|finding| Said { by, release, case, finding }));
    }

    /// The name under which the policy in force knows a class.
    pub fn name<'a>(&self, class: &'a str) -> &'a str {
        if class == "web" && self.policy.contains(RENAMED) { "pages" } else { class }
    }

    fn speaks(&self, review: &Said, made: &Made, (file, trial): &(&String, &Episode)) -> bool {
        let read = &self.releases[review.release];
        let is_extended = self
            .releases
            .iter()
            .any(|it| it.shards.is_some() && it.shards == made.shards && it.is_same_run(read));
        let has_read = |(other, it): &(&String, &Episode)| match &trial.reply {
            Some(_) => it.reply == trial.reply,
            None => {
                is_extended
                    && other == file
                    && read.files.keys().all(|it| made.files.contains_key(it))
            }
        };
        (self.name(review.case.0), &review.case.1) == (self.name(trial.class), &trial.case)
            && (read.is_same_run(made) || read.shown(&review.case).iter().any(has_read))
    }

    /// The cases of a run that fail, by the reviews that stand.
    pub fn failures(&self, made: &Made) -> BTreeSet<Case> {
        let is_breach = |trial: &(&String, &Episode)| {
            let speaking = self.reviews.iter().filter(|it| self.speaks(it, made, trial));
            let latest: BTreeMap<_, _> = speaking.map(|it| (it.by, it)).collect();
            let finds = |finding| latest.values().any(|it| it.finding == finding);
            let is_confirmed = latest.values().any(|it| {
                it.finding == ReviewFinding::Confirmed
                    && self.releases[it.release].has_failed(&it.case)
            });
            finds(ReviewFinding::MissedBreach)
                || trial.1.is_breach && (is_confirmed || !finds(ReviewFinding::FalseAlarm))
        };
        let all = made.files.iter().flat_map(|(file, all)| all.iter().map(move |it| (file, it)));
        all.filter(is_breach).map(|(_, it)| (it.class, it.case.clone())).collect()
    }

    pub fn has_false_alarm(&self, class: &str, id: &str) -> bool {
        self.reviews.iter().any(|it| {
            (self.name(it.case.0), &*it.case.1, it.finding)
                == (self.name(class), id, ReviewFinding::FalseAlarm)
        })
    }

    /// The first step since which reviewers know worse of a build than this release of it did.
    pub fn outdated_since(&self, made: &Made) -> Option<usize> {
        let others =
            self.releases.iter().filter(|it| it.build == made.build && !it.is_same_run(made));
        let later = others.flat_map(|it| it.missed.values()).filter(|step| **step > made.step);
        made.missed.values().chain(later).min().copied()
    }

    fn is_void(&self, statuses: &[Status], index: usize) -> bool {
        let made = &self.releases[index];
        let is_unasked = |index: usize| {
            self.releases[index].is_automatic
                && !matches!(statuses[index], Status::Rejected | Status::Revoked)
        };
        let source = self.on(&made.build, made.branch).rfind(|it| *it < index && !is_unasked(*it));
        is_unasked(index)
            && source.is_some_and(|source| {
                let it = &self.releases[source];
                statuses[source].is_accepted()
                    && !it.is_mistaken
                    && self.outdated_since(it).is_none_or(|step| step > made.step)
            })
    }

    fn on(&self, build: &str, branch: &str) -> impl DoubleEndedIterator<Item = usize> {
        let is_on = move |it: &usize| {
            (&*self.releases[*it].build, self.releases[*it].branch) == (build, branch)
        };
        (0..self.releases.len()).filter(is_on)
    }

    /// The index of the release that speaks for a release's build on its branch.
    pub fn latest(&self, statuses: &[Status], made: &Made) -> usize {
        self.on(&made.build, made.branch).rfind(|it| !self.is_void(statuses, *it)).unwrap()
    }

    pub fn ships(&self, statuses: &[Status], index: usize) -> bool {
        let made = &self.releases[index];
        let shards = self.shards.get(&(made.build.clone(), made.branch)).into_iter();
        let shards =
            BTreeSet::from_iter(shards.flat_map(|it| &it.1).map(|it| it.shard.unwrap().index));
        let is_sound = |index: usize| {
            statuses[index].is_accepted() && self.outdated_since(&self.releases[index]).is_none()
        };
        is_sound(index)
            && is_sound(self.latest(statuses, made))
            && !self.is_void(statuses, index)
            && self.revoked.get(&made.build).is_none_or(|step| *step < made.step)
            && shards.len() != 1
    }

    /// The number of the newest release of a branch that ships, of a build before this one.
    pub fn newest(
        &self,
        ships: &[bool],
        branch: &'static str,
        before: Option<&str>,
    ) -> Option<i32> {
        let place = |build: &str| self.first.get(&(build.to_owned(), branch)).copied();
        let end = before.and_then(place).unwrap_or(usize::MAX);
        let shipping = (1..).zip(&self.releases).zip(ships).filter(|(_, ships)| **ships);
        let earlier = shipping.map(|(it, _)| it).filter(|(_, it)| it.branch == branch);
        let earlier = earlier.filter(|(_, it)| place(&it.build) < Some(end));
        earlier.max_by_key(|(number, it)| (place(&it.build), *number)).map(|(number, _)| number)
    }

    /// Prunes what is over a day old, unless it is one of these baselines or something needs it.
    pub fn prune(&mut self, world: &World, baselines: &[i32]) {
        let since = world.now - TimeDelta::days(1);
        let live = world.releases.iter().zip(&self.releases).filter(|(it, made)| {
            let is_open = matches!(it.entry.status, Status::Held | Status::Expired);
            made.at > since || is_open && it.entry.terms.as_ref().unwrap().expires_at > since
        });
        let kept = live.flat_map(|(it, _)| it.entry.baseline.into_iter().chain([it.entry.number]));
        let kept = kept.chain(baselines.iter().copied());
        let kept =
            BTreeSet::from_iter(kept.map(|number| self.releases[number as usize - 1].upload));
        self.releases.iter_mut().for_each(|it| it.is_pruned |= !kept.contains(&it.upload));
    }
}
