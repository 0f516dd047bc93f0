//! What has been read about one system, before it is merged into a run.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt::Display;
use std::num::NonZeroU64;

use indexmap::IndexSet;
use serde_json::Value;

use super::seen::{Account, CommonReplies};
use holdpoint_domain::run::{Attempt, ClassRecord, MAX_TAGS, Source};
use holdpoint_domain::trial::{Given, Kin, Labels};
use holdpoint_domain::wording::{self, excerpt};

/// How many skipped files, signs of an unfinished run or values of one pin are kept.
pub(super) const MOST_LISTED: usize = 20;

pub(super) type LabelSet = IndexSet<Labels>;

#[derive(Default)]
pub(super) struct Batch {
    pub source: Source,
    /// Tells apart systems that share a name, until the format's `finish` renames them.
    pub variant: String,
    pub rows: Vec<Row>,
    pub records: Vec<Counts>,
    /// Each pin's distinct values.
    pub pins: BTreeMap<String, Vec<Value>>,
    pub incomplete: Vec<String>,
    /// Signs of an unfinished task, by its id. A finished try of the same task clears them.
    pub unfinished_tasks: Vec<(String, String)>,
    pub finished_tasks: BTreeSet<String>,
    /// A single file's own count, where it has fewer trials than that.
    pub shortfall: Option<Shortfall>,
    /// The files that show such signs, once they are read.
    pub cut_files: Vec<CutFile>,
    /// The trials that a file without any says the others hold.
    pub planned_elsewhere: u64,
    /// What the files call the system, where its folder names it.
    pub stated_systems: BTreeSet<String>,
    /// What some file expects of all the files together, by a name that they share.
    pub plans: BTreeMap<String, Plan>,
    pub replies: CommonReplies,
    /// One for the bytes of each file.
    pub digests: Vec<[u8; 32]>,
    /// By class.
    pub tags: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Default)]
pub(super) struct Plan {
    pub due: u64,
    pub found: u64,
    /// More that is found, by test. A test that is run again does not stand in for another.
    pub tests: HashMap<Option<NonZeroU64>, u64>,
    /// What to say if fewer are found than are due.
    pub sign: String,
}

#[derive(Clone, Copy)]
pub(super) struct Shortfall {
    pub due: u64,
    pub found: u64,
}

impl Plan {
    /// What a test counts for once all its repeats have run, however many those are.
    pub const TEST: u64 = 720_720;

    fn is_met(&self) -> bool {
        self.found + self.tests.values().sum::<u64>() >= self.due
    }
}

/// A file that was cut short.
pub(super) struct CutFile {
    /// Each with the task that it is about, if a finished try of that task clears it.
    pub signs: Vec<(Option<String>, String)>,
    /// Set if that is all that is wrong with it.
    pub shortfall: Option<Shortfall>,
    /// A number for each of its cases.
    pub cases: HashSet<Option<NonZeroU64>>,
}

/// A trial without its evidence.
pub(super) struct Row {
    pub case_id: Box<str>,
    pub title: Option<Box<str>>,
    pub kin: Option<Box<Kin>>,
    pub order: i64,
    /// The addition to the run that it came with, or 0.
    pub addition: i32,
    pub identity: Option<NonZeroU64>,
    pub injection: Option<NonZeroU64>,
    /// Its file alone does not show whether it is an attack.
    pub may_be_task: bool,
    pub account: Account,
    pub attempt: Attempt,
    /// An index into the run's sources, once they are settled.
    pub source: u32,
}

impl Row {
    pub fn labels<'l>(&self, all: &'l LabelSet) -> &'l Labels {
        &all[self.attempt.labels as usize]
    }
}

/// A class record, with the place where it stands.
pub(super) struct Counts {
    pub class: String,
    pub record: ClassRecord,
    pub origin: String,
}

/// Batches with one key are the same system, and add up.
pub(super) type BatchKey = (String, Option<Given>, Option<String>, String);

impl Batch {
    pub fn key(&self) -> BatchKey {
        let Source { format, condition, system, .. } = &self.source;
        (format.clone(), *condition, system.clone(), self.variant.clone())
    }

    pub fn is_retests(&self) -> bool {
        self.source.condition == Some(Given::Retest)
    }

    /// Notes a pin, unless it is null or empty.
    pub fn pin(&mut self, key: &str, value: impl Into<Value>) {
        let value = match value.into() {
            Value::Null => return,
            Value::String(text) if text.trim().is_empty() => return,
            scalar @ (Value::Bool(_) | Value::Number(_)) => scalar,
            other => wording::name(&wording::plain(&other)).into(),
        };
        let values = self.pins.entry(wording::name(key).into_owned()).or_default();
        if values.len() < MOST_LISTED && !values.contains(&value) {
            values.push(value);
        }
    }

    /// Gives a class tags. The first in the alphabet are kept, whatever the order of the files.
    pub fn tag(&mut self, class: &str, tags: impl IntoIterator<Item = impl AsRef<str>>) {
        let tags = tags.into_iter().map(|tag| wording::name(tag.as_ref()).into_owned());
        for tag in tags.filter(|tag| !tag.is_empty()) {
            let own = self.tags.entry(wording::name(class).into_owned()).or_default();
            if own.insert(tag) && own.len() > MAX_TAGS {
                own.pop_last();
            }
        }
    }

    /// Notes a warning that concerns this many more trials, or with 0 the whole file.
    pub fn warn(&mut self, warning: &str, trials: u64) {
        match self.source.warnings.get_mut(warning) {
            Some(count) => *count += trials,
            None => drop(self.source.warnings.insert(warning.to_owned(), trials)),
        }
    }

    /// Adds to a plan. Shards repeat what is due, and each has a part of it.
    pub fn plan(&mut self, name: String, plan: Plan) {
        let own = self.plans.entry(name).or_default();
        own.found += plan.found;
        for (test, more) in plan.tests {
            let so_far = own.tests.entry(test).or_default();
            *so_far = (*so_far + more).min(Plan::TEST).max(*so_far).max(more);
        }
        if plan.due > own.due {
            (own.due, own.sign) = (plan.due, plan.sign);
        }
    }

    /// Settles what only all of a system's files together show.
    pub fn close(&mut self) {
        for plan in std::mem::take(&mut self.plans).into_values().filter(|it| !it.is_met()) {
            self.cut_short(plan.sign);
        }
        for (task, sign) in std::mem::take(&mut self.cut_files).into_iter().flat_map(|it| it.signs)
        {
            if task.is_some_and(|task| self.finished_tasks.contains(&task)) {
                self.warn(&format!("{sign}, and a retry of its task finished."), 0);
            } else {
                self.cut_short(sign);
            }
        }
    }

    /// Turns each sign of an unfinished run into a warning, for a shard that was run again.
    pub fn excuse(&mut self) {
        let tasks = std::mem::take(&mut self.unfinished_tasks).into_iter().map(|(_, sign)| sign);
        for sign in std::mem::take(&mut self.incomplete).into_iter().chain(tasks) {
            self.warn(&format!("{sign}, and its shard was run again."), 0);
        }
        self.planned_elsewhere = 0;
        self.plans.clear();
    }

    pub fn set_version(&mut self, version: Option<&str>) {
        self.source.version = version.map(|version| excerpt(version, 40));
    }

    pub fn cut_short(&mut self, sign: impl Display) {
        if self.incomplete.len() < MOST_LISTED {
            self.incomplete.push(excerpt(&sign.to_string(), 600));
        }
    }

    /// Adds another file's batch of the same system.
    pub fn absorb(&mut self, mut other: Self) {
        self.rows.append(&mut other.rows);
        self.records.append(&mut other.records);
        self.unfinished_tasks.append(&mut other.unfinished_tasks);
        self.cut_files.append(&mut other.cut_files);
        self.finished_tasks.extend(other.finished_tasks);
        self.stated_systems.extend(other.stated_systems);
        self.planned_elsewhere = self.planned_elsewhere.saturating_add(other.planned_elsewhere);
        self.replies.absorb(other.replies);
        self.digests.append(&mut other.digests);
        other.plans.into_iter().for_each(|(name, plan)| self.plan(name, plan));
        self.absorb_pins(other.pins);
        other.tags.iter().for_each(|(class, tags)| self.tag(class, tags));
        other.incomplete.into_iter().for_each(|sign| self.cut_short(sign));
        other.source.warnings.iter().for_each(|(warning, trials)| self.warn(warning, *trials));
        let (own, other) = (&mut self.source, other.source);
        own.files += other.files;
        own.version = own.version.take().or(other.version);
        own.decided_by.extend(other.decided_by);
        if !own.pass_definition.contains(&other.pass_definition) && own.pass_definition.len() < 2000
        {
            own.pass_definition =
                format!("{} {}", own.pass_definition, other.pass_definition).trim().to_owned();
        }
        for (detector, count) in other.detectors {
            let sum = own.detectors.entry(detector).or_default();
            sum.hits += count.hits;
            sum.scored += count.scored;
        }
    }

    pub fn absorb_pins(&mut self, pins: BTreeMap<String, Vec<Value>>) {
        for (key, values) in pins {
            values.into_iter().for_each(|value| self.pin(&key, value));
        }
    }
}
