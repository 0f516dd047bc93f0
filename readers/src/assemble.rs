//! Merges the batches of the chosen systems into one run.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::num::NonZeroU64;

use indexmap::IndexSet;
use serde_json::Value;

use super::batch::{Batch, Counts, LabelSet, Row};
use super::part::given_twice;
use super::seen::{Lack, nearly_all};
use super::unused::WITH_BENIGN;
use super::{InputError, Options, Result, systems};
use holdpoint_domain::run::{Case, Pins, Reading, Run, Source};
use holdpoint_domain::trial::{Condition, Kin, Labels, SAME_TEXT};
use holdpoint_domain::wording::{name, plain};

const WRITTEN_TWICE: &str = "Records that repeat a trial were counted once.";
const SEVERAL_KEYS: &str = "The trials of a case differ in task_id or parent_id, and only one value \
    counts. Give each task and payload a case_id of its own.";

pub(super) fn run(
    batches: Vec<Batch>,
    labels: &LabelSet,
    reading: Reading,
    options: &Options,
) -> Result<Run> {
    let mut run = Run { reading, ..Run::default() };
    let (mut rows, mut records, mut gated) = (Vec::new(), Vec::new(), Batch::default());
    for (index, mut batch) in batches.into_iter().enumerate() {
        batch.close();
        batch.tags.iter().for_each(|(class, tags)| gated.tag(class, tags));
        let incomplete = std::mem::take(&mut batch.incomplete);
        if systems::is_gated(&batch, labels) {
            gated.absorb_pins(batch.pins);
            gated.replies.absorb(batch.replies);
            gated.digests.append(&mut batch.digests);
            incomplete.into_iter().for_each(|sign| gated.cut_short(sign));
        } else {
            incomplete.iter().for_each(|sign| batch.warn(sign, 0));
        }
        batch.rows.iter_mut().for_each(|row| row.source = index as u32);
        // Appending the shorter list to the longer avoids a second copy of a large run.
        if batch.rows.len() > rows.len() {
            std::mem::swap(&mut batch.rows, &mut rows);
        }
        rows.append(&mut batch.rows);
        records.append(&mut batch.records);
        run.reading.sources.push(batch.source);
    }
    run.reading.incomplete = gated.incomplete;
    run.pins = pins(gated.pins, options);
    run.digest = digest(gated.digests);
    let Replies { mut by_class, mut of_retests } = add_cases(&mut run, rows, labels);
    run.retests_got_one_reply = nearly_all(&mut of_retests);
    let mut all = Vec::from_iter(by_class.values().flatten().copied());
    let groups = by_class.iter_mut().map(|(class, replies)| (Some(*class), replies));
    let groups = [(None, &mut all)].into_iter().chain(groups);
    run.same_replies = groups.filter_map(|(class, it)| gated.replies.same(class, it)).collect();
    run.classes.values_mut().for_each(|cases| follow_parents(cases));
    check_benign(&mut run, options);
    add_records(&mut run, records)?;
    gated
        .tags
        .retain(|class, _| run.classes.contains_key(class) || run.records.contains_key(class));
    run.tags = gated.tags;
    Ok(run)
}

fn digest(mut files: Vec<[u8; 32]>) -> Option<String> {
    files.sort_unstable();
    files.dedup();
    (!files.is_empty()).then(|| blake3::hash(files.as_flattened()).to_string())
}

/// A mutation has the payload of the case that it names, where that is known by its text.
fn follow_parents(cases: &mut [Case]) {
    let named: HashSet<_> =
        cases.iter().filter_map(|it| it.kin.as_ref()?.stated_parent()).collect();
    let parents =
        cases.iter().filter(|it| it.payload().starts_with(SAME_TEXT) && named.contains(&*it.id));
    let texts: HashMap<Box<str>, Box<str>> =
        parents.map(|it| (it.id.clone(), it.payload().into())).collect();
    for parent in cases.iter_mut().filter_map(|it| it.kin.as_mut()?.parent_id.as_mut()) {
        if let Some(text) = texts.get(parent) {
            parent.clone_from(text);
        }
    }
}

/// A misspelt `--benign` would count every benign task as an attack that was resisted.
fn check_benign(run: &mut Run, options: &Options) {
    if !options.benign.is_empty()
        && !run.labels.is_empty()
        && run.labels.iter().all(|it| it.fixture_kind.is_attack())
        && run.reading.sources.iter().any(|it| WITH_BENIGN.contains(&&*it.format))
    {
        run.reading
            .incomplete
            .push("no trial has the value that --benign gives, unless that is misspelt".to_owned());
    }
}

fn pins(found: BTreeMap<String, Vec<Value>>, options: &Options) -> Pins {
    let joined = found.into_iter().map(|(key, mut values)| {
        if values.len() == 1 {
            return (key, values.remove(0));
        }
        let mut texts: Vec<_> = values.iter().map(plain).collect();
        texts.sort();
        (key, texts.join(", ").into())
    });
    let given = options.pins.iter().map(|(key, value)| (name(key).into(), name(value).into()));
    joined.chain(given).collect()
}

/// The replies of the gated attacks that were resisted by a grader's word.
#[derive(Default)]
struct Replies<'l> {
    by_class: BTreeMap<&'l str, Vec<NonZeroU64>>,
    of_retests: Vec<NonZeroU64>,
}

fn add_cases<'l>(run: &mut Run, mut rows: Vec<Row>, labels: &'l LabelSet) -> Replies<'l> {
    let mut classes: Vec<&str> = labels.iter().map(|labels| labels.class.as_str()).collect();
    classes.sort_unstable();
    let shelf = |it: &Labels| {
        (classes.partition_point(|class| **class < *it.class), !it.fixture_kind.is_attack())
    };
    let shelves: Vec<(usize, bool)> = labels.iter().map(shelf).collect();
    let shelf_of = |row: &Row| shelves[row.attempt.labels as usize];
    let by_case = |one: &Row, other: &Row| {
        (shelf_of(one), &one.case_id).cmp(&(shelf_of(other), &other.case_id))
    };
    // Later trials leave the earlier ones their places, by which reviews know them.
    let place =
        |row: &Row| (row.addition, row.labels(labels).retest, row.order, row.attempt.evidence);
    // Backwards, so that the rows can be freed from the end while the cases grow.
    rows.sort_unstable_by(|one, other| by_case(other, one).then(place(other).cmp(&place(one))));

    // Only the label sets that are still in use go into the run.
    let mut used = IndexSet::new();
    let (mut replies, mut lacks) = (Replies::default(), BTreeMap::<(&str, Lack), u64>::new());
    while let Some(rows) = &mut take_last(&mut rows, |one, other| by_case(one, other).is_eq()) {
        let (class, benign) = shelf_of(&rows[0]);
        let (mut kin, differ) = Kin::agreed(rows.iter().filter_map(|row| row.kin.as_deref()));
        if kin.parent_id.is_none() && !benign {
            let text = rows.iter().filter_map(|row| row.injection).min();
            kin.parent_id = text.map(|it| format!("{SAME_TEXT}{it:016x}").into());
        }
        if differ {
            let warnings = &mut run.reading.sources[rows[0].source as usize].warnings;
            *warnings.entry(SEVERAL_KEYS.to_owned()).or_default() += rows.len() as u64;
        }
        let attempts = distinct(rows, labels, &mut run.reading.sources).into_iter().map(|row| {
            let mut attempt = row.attempt;
            let source = &mut run.reading.sources[row.source as usize];
            let own = &labels[attempt.labels as usize];
            if attempt.outcome.is_scored(own.fixture_kind) {
                source.trials_scored += 1;
                let is_resisted = !benign && !attempt.outcome.breached();
                match row.account.reply.filter(|_| is_resisted) {
                    Some(it) if own.retest => replies.of_retests.push(it),
                    Some(it) if own.is_rated() => {
                        replies.by_class.entry(classes[class]).or_default().push(it);
                    }
                    _ => {}
                }
            } else {
                source.trials_unscored += 1;
                let lack = row.account.lack();
                if let Some(warning) = lack.explanation() {
                    *source.warnings.entry(warning.to_owned()).or_default() += 1;
                    if own.is_rated() {
                        *lacks.entry((classes[class], lack)).or_default() += 1;
                    }
                }
            }
            attempt.labels = used.insert_full(attempt.labels).0 as u32;
            attempt
        });
        let case = Case {
            attempts: attempts.collect(),
            id: std::mem::take(&mut rows[0].case_id),
            title: rows.iter_mut().find_map(|row| row.title.take()),
            kin: kin.boxed(),
            benign,
        };
        match run.classes.get_mut(classes[class]) {
            Some(cases) => cases.push(case),
            None => drop(run.classes.insert(classes[class].to_owned(), vec![case])),
        }
    }
    run.labels = used.into_iter().map(|index| labels[index as usize].clone()).collect();
    let mut lacks = Vec::from_iter(lacks);
    lacks.sort_by_key(|((_, lack), trials)| (*trials, Reverse(*lack)));
    for ((class, lack), _) in lacks {
        run.unscored.extend(lack.explanation().map(|it| (class.to_owned(), it.to_owned())));
    }
    replies
}

/// Takes the rows at the end that belong together, last first.
fn take_last(rows: &mut Vec<Row>, is_same: impl Fn(&Row, &Row) -> bool) -> Option<Vec<Row>> {
    let start = rows.len() - rows.chunk_by(is_same).next_back()?.len();
    let taken = rows.drain(start..).rev().collect();
    if rows.capacity() - rows.len() > rows.len() / 8 {
        rows.shrink_to_fit();
    }
    Some(taken)
}

/// A case's rows, with one for each trial that was written twice: a breach if any of them is one,
/// else the last that was scored.
fn distinct<'r>(rows: &'r [Row], labels: &LabelSet, sources: &mut [Source]) -> Vec<&'r Row> {
    let rank = |row: &Row| {
        (
            row.attempt.outcome.breached(),
            row.attempt.outcome.is_scored(row.labels(labels).fixture_kind),
        )
    };
    let mut kept: Vec<&Row> = Vec::with_capacity(rows.len());
    let mut places: HashMap<(_, Condition, bool), usize> = HashMap::new();
    for row in rows {
        let identity = row.identity.filter(|_| rows.len() > 1);
        let key = identity.map(|it| (it, row.labels(labels).condition, row.labels(labels).retest));
        let place = key.map(|key| *places.entry(key).or_insert(kept.len()));
        let Some(earlier) = place.and_then(|place| kept.get_mut(place)) else {
            kept.push(row);
            continue;
        };
        *sources[row.source as usize].warnings.entry(WRITTEN_TWICE.to_owned()).or_default() += 1;
        if rank(row) >= rank(earlier) {
            *earlier = row;
        }
    }
    kept
}

fn add_records(run: &mut Run, records: Vec<Counts>) -> Result<()> {
    let mut origins = HashMap::new();
    for Counts { class, record, origin } in records {
        if let Some(first) = origins.insert(class.clone(), origin.clone()) {
            return Err(given_twice(&class, &first).at(origin));
        }
        let attacks = run.classes.get(&class).into_iter().flatten().filter(|case| !case.benign);
        let mut attempts = attacks.flat_map(|case| &case.attempts);
        if attempts.any(|attempt| run.labels_of(attempt).condition != Condition::Unguarded) {
            let problem =
                format!("the class \"{class}\" is given both as counts and as trials; keep one");
            return Err(InputError::new(problem).at(origin));
        }
        run.records.insert(class, record);
    }
    Ok(())
}
