//! Checking that what is stored is what happened: the audit chains are whole, the tables agree
//! with them, and the uploaded bytes still give each verdict.

pub(crate) mod chain;
mod experiments;
mod failures;
mod ledger;
mod release;
mod reviews;
mod settings;

use std::collections::{BTreeMap, BTreeSet};

use holdpoint_domain::ledger::audit::Event;

use crate::change::INSTALLATION;
use crate::{Admin, Result, Store};
use chain::Logged;

/// What `verify` found.
#[derive(Debug, Default)]
pub struct Verification {
    pub releases: u64,
    pub entries: u64,
    /// The releases whose files were dropped, so that their verdicts rest on their stored trials.
    pub pruned: u64,
    /// The signatures of the audit log could be checked.
    pub is_signed: bool,
    /// Each names what differs, and where.
    pub mismatches: Vec<String>,
    /// The unaltered releases of an earlier version that this one would judge differently.
    pub rejudged: Vec<String>,
}

impl Store {
    /// Works on one snapshot, so it can run beside a server.
    pub async fn verify(&self, _: &Admin) -> Result<Verification> {
        // Artifacts are read outside the snapshot, and must not vanish meanwhile.
        let _pause = self.pause_pruning().await?;
        let mut tx = self.snapshot().await?;
        let root = self.any_root(&mut tx).await?;
        let mut found = Verification { is_signed: root.is_some(), ..Verification::default() };
        let projects = sqlx::query!("SELECT id, name FROM projects ORDER BY id");
        let projects = projects.map(|row| (row.id, row.name)).fetch_all(&mut *tx).await?;
        let mut problems = Vec::new();
        let log = chain::read(&mut tx, INSTALLATION, &mut problems).await?;
        let mut unclaimed = BTreeSet::from_iter(projects.iter().map(|(_, name)| name));
        for entry in &log {
            if let Event::ProjectCreated { project } = &entry.event
                && !unclaimed.remove(project)
            {
                problems.push(format!("the project {project} is missing"));
            }
        }
        if let Some(root) = &root {
            Self::check_head(&mut tx, root, INSTALLATION, &mut problems).await?;
        }
        problems.extend(settings::accounts(&mut tx, &log).await?);
        problems.extend(settings::credentials(&mut tx, &log).await?);
        found.add("installation", &log, problems);

        for (id, name) in projects {
            let mut problems = Vec::new();
            let log = chain::read(&mut tx, id, &mut problems).await?;
            if let Some(root) = &root {
                Self::check_head(&mut tx, root, id, &mut problems).await?;
            }
            problems.extend(settings::of_project(&mut tx, id, &log).await?);
            problems.extend(experiments::of_project(&mut tx, id, &log).await?);
            problems.extend(reviews::of_project(&mut tx, id, &log).await?);
            problems.extend(self.verify_ledger(&mut tx, id, &log).await?);
            problems.extend(self.verify_failures(&mut tx, id, &log).await?);
            let numbers =
                sqlx::query_scalar!("SELECT number FROM releases WHERE project_id = $1", id);
            let numbers = numbers.fetch_all(&mut *tx).await?.into_iter();
            let mut releases: BTreeMap<i32, Vec<&Logged>> =
                numbers.map(|it| (it, Vec::new())).collect();
            for entry in &log {
                entry.event.release().inspect(|&it| releases.entry(it).or_default().push(entry));
            }
            for (number, entries) in releases {
                let (differences, today) =
                    self.verify_release(&mut tx, id, number, &entries).await?;
                found.rejudged.extend(today.map(|it| format!("{name}: release {number}: {it}")));
                problems.extend(differences.iter().map(|it| format!("release {number}: {it}")));
                found.releases += 1;
            }
            found.add(&name, &log, problems);
        }
        Ok(found)
    }
}

impl Verification {
    fn add(&mut self, place: &str, log: &[Logged], problems: Vec<String>) {
        self.entries += log.len() as u64;
        self.pruned +=
            log.iter().filter(|entry| matches!(entry.event, Event::Pruned { .. })).count() as u64;
        self.mismatches.extend(problems.iter().map(|problem| format!("{place}: {problem}")));
    }
}

/// The keys that two maps do not agree on.
fn differing<'a, K: Ord, V: PartialEq>(
    one: &'a BTreeMap<K, V>,
    other: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = &'a K> {
    let keys: BTreeSet<&K> = one.keys().chain(other.keys()).collect();
    keys.into_iter().filter(|key| one.get(key) != other.get(key))
}
