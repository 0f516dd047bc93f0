//! Classes that have a new name, and how what was known under the old one follows them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::{ClassPolicy, Policy};
use crate::run::{Case, ClassRecord, Run};

/// Each old name, with its new one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Renames(BTreeMap<String, String>);

impl Policy {
    fn former_names(&self) -> impl Iterator<Item = (&str, &str)> {
        self.classes.iter().flat_map(|(name, class)| {
            class.formerly.iter().map(move |old| (old.as_str(), name.as_str()))
        })
    }

    /// The name that a class has been given since, or else its own.
    pub fn new_name<'a>(&'a self, class: &'a str) -> &'a str {
        self.former_names().find(|(old, _)| *old == class).map_or(class, |(_, new)| new)
    }

    /// Every name that a class has had or been given, the newest first.
    pub fn names_of<'a>(&'a self, class: &'a str) -> impl Iterator<Item = &'a str> {
        let name = self.new_name(class);
        let former = self.former_names().filter(move |(_, new)| *new == name);
        [name].into_iter().chain(former.map(|(old, _)| old))
    }

    /// The same cases, under every name of their classes.
    pub fn under_all_names(
        &self,
        cases: &BTreeMap<String, BTreeSet<String>>,
    ) -> BTreeMap<String, BTreeSet<String>> {
        let mut all: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (class, ids) in cases {
            for name in self.names_of(class) {
                all.entry(name.to_owned()).or_default().extend(ids.iter().cloned());
            }
        }
        all
    }

    /// The renames that a suite has made: it `has` the new name, and no longer the old one. So the
    /// policy can be saved before the suite changes.
    pub fn renames(&self, has: impl Fn(&str) -> bool) -> Renames {
        let made = self.former_names().filter(|(old, new)| has(new) && !has(old));
        Renames(made.map(|(old, new)| (old.to_owned(), new.to_owned())).collect())
    }

    pub fn renames_in(&self, run: &Run) -> Renames {
        self.renames(|class| {
            let mut cases = run.classes.get(class).into_iter().flatten();
            run.records.contains_key(class) || cases.any(|case| !case.benign)
        })
    }
}

/// Why a class cannot have these former names, given every class that has any.
pub(super) fn fault(name: &str, all: &[(&str, &ClassPolicy)], old: &String) -> Option<String> {
    let claims = all.iter().filter(|(_, class)| class.formerly.contains(old));
    if name.contains('*') || old.contains('*') {
        Some(format!("class {name}: formerly takes exact names on both sides, not patterns"))
    } else if old == name {
        Some(format!("class {name} cannot be its own former name"))
    } else if all.iter().any(|(other, _)| other == old) {
        Some(format!("class {old} is renamed twice: list all its names under {name} alone"))
    } else if claims.count() > 1 {
        Some(format!("only one class can be formerly {old}"))
    } else {
        None
    }
}

impl Renames {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What a class is called now.
    pub fn name<'a>(&'a self, class: &'a str) -> &'a str {
        self.0.get(class).map_or(class, String::as_str)
    }

    /// Old, then new.
    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    /// Moves each old name's value to the new name. Where that has one already, `merge` adds it.
    pub fn carry<V>(&self, by_class: &mut BTreeMap<String, V>, merge: impl Fn(&mut V, V)) {
        for (old, new) in &self.0 {
            let Some(moved) = by_class.remove(old) else { continue };
            match by_class.get_mut(new) {
                Some(known) => merge(known, moved),
                None => _ = by_class.insert(new.clone(), moved),
            }
        }
    }

    /// An earlier run under the new names.
    pub fn applied_to<'a>(&self, run: &'a Run) -> Cow<'a, Run> {
        // Counts and trials cannot be added up, so such classes keep their names.
        let is_mixed = |new: &String| {
            let olds = self.0.iter().filter(|(_, it)| *it == new).map(|(old, _)| old);
            let names = Vec::from_iter(olds.chain([new]));
            names.iter().any(|name| run.records.contains_key(*name))
                && names.iter().any(|name| run.classes.contains_key(*name))
        };
        let mut own = self.clone();
        own.0.retain(|old, new| {
            (run.classes.contains_key(old) || run.records.contains_key(old)) && !is_mixed(new)
        });
        if own.is_empty() {
            return Cow::Borrowed(run);
        }
        let mut run = run.clone();
        own.carry(&mut run.classes, merge_cases);
        own.carry(&mut run.records, merge_records);
        for labels in &mut run.labels {
            if let Some(new) = own.0.get(&labels.class) {
                labels.class.clone_from(new);
            }
        }
        Cow::Owned(run)
    }
}

/// Cases of the same id become one, with the trials of both.
fn merge_cases(cases: &mut Vec<Case>, more: Vec<Case>) {
    cases.extend(more);
    cases.sort_by(|a, b| (a.benign, &a.id).cmp(&(b.benign, &b.id)));
    cases.dedup_by(|later, kept| {
        let is_same = (later.benign, &later.id) == (kept.benign, &kept.id);
        if is_same {
            kept.attempts = [&*kept.attempts, &*later.attempts].concat().into();
        }
        is_same
    });
}

fn merge_records(record: &mut ClassRecord, more: ClassRecord) {
    record.cases_run += more.cases_run;
    record.cases_passed += more.cases_passed;
    record.weight = record.weight.max(more.weight);
    record.failures.extend(more.failures);
}
