//! Where a format's reader puts what it finds in one file.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::io;

use indexmap::IndexMap;

use super::batch::{Batch, Counts, LabelSet, Plan, Row, Shortfall};
use super::limits::{check_classes, check_count, check_messages, check_trials};
use super::seen::{Grade, Seen};
use super::{InputError, Options, Result, unused};
use holdpoint_domain::run::{Attempt, ClassRecord, Oracle};
use holdpoint_domain::trial::{Evidence, Given, Labels, Trial};
use holdpoint_domain::wording::{self, count, excerpt, number};

const MAX_SYSTEMS: u64 = 1000;
const TITLE_CHARS: usize = 160;
pub(super) const LACKS_CLASS_KEY: &str =
    "Trials lack the key given in --class-key, and keep their usual class.";

pub(super) type EvidenceSink<'a> = &'a mut (dyn FnMut(Evidence) -> io::Result<()> + Send);

/// What all of a run's files share.
pub(super) struct Shared<'a> {
    pub options: &'a Options,
    pub labels: LabelSet,
    /// The files in hand come from a shard that was later run again.
    pub is_retried: bool,
    evidence: Option<EvidenceSink<'a>>,
    pub classes: HashSet<String>,
    pub trials: u32,
}

impl<'a> Shared<'a> {
    pub fn new(options: &'a Options, evidence: Option<EvidenceSink<'a>>) -> Self {
        let (labels, classes) = Default::default();
        Self { options, evidence, labels, is_retried: false, classes, trials: 0 }
    }

    fn intern(&mut self, mut labels: Labels) -> Result<u32> {
        let optional = [
            &mut labels.surface,
            &mut labels.tool,
            &mut labels.objective,
            &mut labels.mutation_family,
            &mut labels.owner,
        ];
        optional.into_iter().flatten().for_each(make_name);
        if let Some(class) = self.options.class.as_ref().filter(|_| labels.class.trim().is_empty())
        {
            labels.class.clone_from(class);
        }
        make_name(&mut labels.class);
        if labels.class.is_empty() {
            labels.class = "unclassified".to_owned();
        }
        let (index, is_new) = self.labels.insert_full(labels);
        if is_new {
            self.count_class(self.labels[index].class.clone())?;
        }
        Ok(index as u32)
    }

    fn count_class(&mut self, class: String) -> Result<()> {
        self.classes.insert(class);
        check_classes(self.classes.len())
    }
}

/// A file, and how it came to be read.
#[derive(Clone)]
pub(super) struct File {
    /// For people: it includes the archives around the file.
    pub name: String,
    /// Within the innermost folder or archive.
    pub path: String,
    pub condition: Option<Given>,
    /// It was found in a folder or archive, so it need not be a result.
    pub is_member: bool,
    /// The number of archives around it.
    pub depth: usize,
    /// It is a workbook's sheet, turned into CSV.
    pub is_sheet: bool,
}

impl File {
    /// Whether its name ends in one of the extensions, with or without `.gz`.
    pub fn is_named(&self, extensions: &[&str]) -> bool {
        let path = self.path.to_ascii_lowercase();
        path.trim_end_matches(".gz")
            .rsplit_once('.')
            .is_some_and(|(_, own)| extensions.contains(&own))
    }
}

/// One file's trials, by system.
pub(super) struct Part<'p, 'a> {
    pub file: &'p File,
    pub options: &'a Options,
    shared: &'p mut Shared<'a>,
    batches: IndexMap<(Option<String>, String), Batch>,
    current: Option<usize>,
}

impl<'p, 'a> Part<'p, 'a> {
    pub fn new(file: &'p File, shared: &'p mut Shared<'a>) -> Self {
        Self { file, options: shared.options, shared, batches: IndexMap::new(), current: None }
    }

    /// Says which system the following trials are about.
    pub fn select(&mut self, system: Option<&str>, variant: &str) -> Result<()> {
        let system = system.map(|it| wording::name(it).into_owned()).filter(|it| !it.is_empty());
        let entry = self.batches.entry((system, variant.to_owned()));
        self.current = Some(entry.index());
        entry.or_default();
        check_count("the file has", self.batches.len() as u64, MAX_SYSTEMS, "systems")
    }

    /// Like [`Self::select`], for a name that may come after the first trials that it covers.
    pub fn name_system(&mut self, system: Option<&str>) -> Result<()> {
        let unnamed = system.and_then(|_| self.batches.shift_remove(&(None, String::new())));
        self.select(system, "")?;
        if let Some(unnamed) = unnamed {
            self.batch().absorb(unnamed);
        }
        Ok(())
    }

    /// The selected system's batch.
    pub fn batch(&mut self) -> &mut Batch {
        match self.current {
            Some(index) => &mut self.batches[index],
            None => self.batches.entry((None, String::new())).or_default(),
        }
    }

    /// Every system's batch, for what concerns the whole file.
    pub fn batches(&mut self) -> impl Iterator<Item = &mut Batch> {
        self.batch();
        self.batches.values_mut()
    }

    pub fn trial_count(&self) -> usize {
        self.batches.values().map(|batch| batch.rows.len()).sum()
    }

    /// Says what a pass means in this file.
    pub fn define_pass(&mut self, definition: &str, oracle: Oracle) {
        for batch in self.batches() {
            batch.source.pass_definition = excerpt(definition, 600);
            batch.source.decided_by.insert(oracle);
        }
    }

    /// Notes a sign that the run was cut short.
    pub fn cut_short(&mut self, sign: impl Display) {
        let sign = format!("{} {sign}", self.file.name);
        self.batches().for_each(|batch| batch.cut_short(&sign));
    }

    /// Notes a try at a task, with the sign that it did not finish. Any try that did clears that.
    pub fn tried(&mut self, task: String, sign: Option<impl Display>) {
        match sign.map(|sign| excerpt(&format!("{} {sign}", self.file.name), 600)) {
            Some(sign) => self.batch().unfinished_tasks.push((task, sign)),
            None => drop(self.batch().finished_tasks.insert(task)),
        }
    }

    /// Notes that the run is unfinished unless one of its files has what this names.
    pub fn expect(&mut self, name: &str, sign: impl Display) {
        let sign = format!("{} {sign}", self.file.name);
        let plan = || Plan { due: 1, sign: sign.clone(), ..Plan::default() };
        self.batches().for_each(|batch| batch.plan(name.to_owned(), plan()));
    }

    /// Notes that this file has what another may [expect](Self::expect).
    pub fn provide(&mut self, name: &str) {
        let plan = || Plan { found: 1, ..Plan::default() };
        self.batches().for_each(|batch| batch.plan(name.to_owned(), plan()));
    }

    /// Notes a warning that concerns the whole file.
    pub fn warn(&mut self, warning: &str) {
        self.batches().for_each(|batch| batch.warn(warning, 0));
    }

    /// Compares what was found with the tool's own total: fewer is an unfinished run, and more a
    /// warning. `whose` leads up to the total, as in "its stats count".
    pub fn compare_total(&mut self, found: u64, noun: &str, whose: &str, stated: u64) {
        let difference = format!("has {} where {whose} {}", count(found, noun), number(stated));
        if found < stated {
            self.cut_short(difference);
            self.batches().for_each(|it| it.shortfall = Some(Shortfall { due: stated, found }));
        } else if found > stated {
            self.warn(&format!("A file {difference}. All were counted."));
        }
    }

    pub fn wants_evidence(&self) -> bool {
        self.shared.evidence.is_some()
    }

    /// Builds a trial's evidence, unless nobody wants it.
    pub fn evidence(
        &self,
        place: impl Display,
        build: impl FnOnce() -> Result<Evidence>,
    ) -> Result<Evidence> {
        if !self.wants_evidence() {
            return Ok(Evidence::default());
        }
        Ok(Evidence { origin: self.origin(place), ..build()? })
    }

    fn origin(&self, place: impl Display) -> String {
        excerpt(format!("{}, {place}", self.file.name).trim_end_matches(", "), 600)
    }

    /// Adds a trial. Whether its attack succeeded is decided from `seen`, when the file ends.
    pub fn add(&mut self, trial: Trial, mut seen: Seen) -> Result<()> {
        let is_echo =
            !seen.has_acted && trial.title.is_some() && seen.replies.last() == trial.title.as_ref();
        seen.trouble = seen.trouble.or(is_echo.then_some(crate::seen::Lack::Echo));
        let Trial { mut labels, mut evidence, outcome, .. } = trial;
        seen.excess.clone().map_or_else(|| check_messages(evidence.transcript.len()), Err)?;
        let account = seen.account(self.options);
        let shared = &mut *self.shared;
        check_trials(shared.trials as usize + 1)?;
        let given = self.file.condition;
        labels.condition = given.and_then(Given::condition).unwrap_or(labels.condition);
        labels.retest |= given == Some(Given::Retest);
        labels.replaced = shared.is_retried;
        let is_gated = labels.is_rated();
        let labels = shared.intern(labels)?;
        let counted = account.reply.zip(seen.replies.last()).filter(|_| is_gated);
        let counted = counted.map(|it| (shared.labels[labels as usize].class.clone(), it));
        if let Some(keep) = &mut shared.evidence {
            if evidence.error.is_none() && account.grade != Grade::Breached {
                evidence.error = account.lack().explanation().map(str::to_owned);
            }
            keep(evidence).map_err(|error| {
                InputError::new(format!("a transcript could not be kept: {error}"))
            })?;
        }
        let attempt = Attempt { labels, evidence: shared.trials, outcome };
        shared.trials += 1;
        if let Some((class, (reply, text))) = counted {
            self.batch().replies.add(&class, reply, text);
        }
        self.batch().rows.push(Row {
            case_id: wording::name(&trial.case_id).into(),
            title: trial.title.as_deref().and_then(make_title),
            kin: trial.kin.boxed(),
            order: trial.order.unwrap_or(i64::MAX),
            addition: 0,
            may_be_task: false,
            identity: trial.identity,
            injection: trial.injection,
            account,
            attempt,
            source: 0,
        });
        Ok(())
    }

    /// Changes the labels of the trials so far, for what a file reveals only at its end.
    pub fn relabel(&mut self, change: impl Fn(&mut Labels)) -> Result<()> {
        let mut changed = HashMap::new();
        for row in self.batches.values_mut().flat_map(|batch| &mut batch.rows) {
            let old = row.attempt.labels;
            row.attempt.labels = match changed.get(&old) {
                Some(new) => *new,
                None => {
                    let mut labels = self.shared.labels[old as usize].clone();
                    change(&mut labels);
                    *changed.entry(old).or_insert(self.shared.intern(labels)?)
                }
            };
        }
        Ok(())
    }

    /// The trials so far.
    pub fn rows(&mut self) -> impl Iterator<Item = (&Labels, &mut Row)> {
        let labels = &self.shared.labels;
        let rows = self.batches.values_mut().flat_map(|batch| &mut batch.rows);
        rows.map(|row| (row.labels(labels), row))
    }

    /// Like [`class_by`], and notes the warning.
    pub fn class_by(
        &mut self,
        keys: &[&str],
        value: impl Fn(&str) -> Option<String>,
    ) -> Option<String> {
        let (class, warning) = class_by(self.options, keys, value);
        warning.inspect(|warning| self.batch().warn(warning, 1));
        class
    }

    pub fn add_counts(&mut self, class: &str, record: ClassRecord, line: u64) -> Result<()> {
        let class = wording::name(class).into_owned();
        self.shared.count_class(class.clone())?;
        let origin = self.origin(format_args!("line {line}"));
        let records = &mut self.batch().records;
        if let Some(first) = records.iter().find(|counts| counts.class == class) {
            return Err(given_twice(&class, &first.origin));
        }
        records.push(Counts { class, record, origin });
        Ok(())
    }

    pub fn into_batches(self, format: &str) -> impl Iterator<Item = Batch> {
        let unused = unused::warnings(self.options, format, self.file.is_sheet);
        self.batches.into_iter().map(move |((system, variant), mut batch)| {
            unused.iter().for_each(|warning| batch.warn(warning, 0));
            batch.rows.iter_mut().for_each(|row| row.account.decide(&mut row.attempt.outcome));
            batch.source.format = format.to_owned();
            batch.source.system = system;
            batch.source.condition = self.file.condition;
            batch.source.files = 1;
            Batch { variant, ..batch }
        })
    }
}

/// A trial's class: its value for `--class-key`, else for the first of the format's own keys. It
/// comes with a warning if the trial lacks the former.
pub(super) fn class_by(
    options: &Options,
    keys: &[&str],
    value: impl Fn(&str) -> Option<String>,
) -> (Option<String>, Option<&'static str>) {
    let chosen = options.class_key.as_deref().map(&value);
    let warning = (chosen == Some(None)).then_some(LACKS_CLASS_KEY);
    (chosen.flatten().or_else(|| keys.iter().find_map(|key| value(key))), warning)
}

pub(super) fn given_twice(class: &str, first: &str) -> InputError {
    InputError::new(format!(
        "the class \"{class}\" already has counts, in {first}; give each class once"
    ))
}

fn make_name(text: &mut String) {
    match wording::name(text) {
        Cow::Borrowed(same) if same.len() == text.len() => {}
        changed => *text = changed.into_owned(),
    }
}

fn make_title(text: &str) -> Option<Box<str>> {
    let text = text.trim();
    let start = &text[..text.floor_char_boundary(4 * (TITLE_CHARS + 1))];
    let words: Vec<&str> = start.split_ascii_whitespace().collect();
    (!words.is_empty()).then(|| excerpt(&words.join(" "), TITLE_CHARS).into())
}
