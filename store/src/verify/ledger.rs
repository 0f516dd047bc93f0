//! Checking what the ledger keeps beside its releases: contributors, shards and bars.

use std::collections::BTreeMap;

use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::sha256;
use holdpoint_readers::Options;
use sqlx::PgConnection;

use super::Logged;
use super::settings::compare;
use crate::ledger::ratchet::bars_text;
use crate::runs::input_digest;
use crate::{Result, Store};

/// A set's number of shards, and each part's shard and digest.
type Shards = (i32, Vec<(i32, String)>);

#[derive(Default)]
struct Told {
    contributors: BTreeMap<(String, String), bool>,
    shards: BTreeMap<(String, String), Shards>,
    /// Their digest.
    bars: Option<String>,
}

impl Told {
    fn add(&mut self, entry: &Logged) {
        match entry.event.clone() {
            Event::Credited { build, name, is_author, .. } => {
                self.contributors.insert((build, name), is_author);
            }
            Event::ShardStored { build, branch, shard, total, digest, is_first } => {
                let set = self.shards.entry((build, branch)).or_default();
                if is_first {
                    *set = (total.into(), Vec::new());
                }
                set.1.push((shard.into(), digest));
            }
            Event::ShardsDiscarded { build, branch } => _ = self.shards.remove(&(build, branch)),
            Event::BarsChanged { sha256, .. } | Event::BarReset { sha256, .. } => {
                self.bars = Some(sha256);
            }
            _ => {}
        }
    }
}

impl Store {
    pub(super) async fn verify_ledger(
        &self,
        database: &mut PgConnection,
        id: i64,
        log: &[Logged],
    ) -> Result<Vec<String>> {
        let mut told = Told::default();
        log.iter().for_each(|entry| told.add(entry));
        let contributors = sqlx::query!(
            "SELECT build, name, is_author FROM contributors WHERE project_id = $1",
            id
        );
        let contributors = contributors.map(|row| ((row.build, row.name), row.is_author));
        let contributors = contributors.fetch_all(&mut *database).await?;
        let sets = sqlx::query!(
            r#"SELECT build, branch, total, array_agg(shard ORDER BY id) AS "shards!",
                 array_agg(digest ORDER BY id) AS "digests!"
               FROM shard_sets JOIN shard_parts USING (project_id, build, branch)
               WHERE project_id = $1 GROUP BY build, branch, total"#,
            id,
        );
        let sets = sets.map(|it| {
            ((it.build, it.branch), (it.total, it.shards.into_iter().zip(it.digests).collect()))
        });
        let sets = sets.fetch_all(&mut *database).await?;
        let bars_differ = bars_text(database, id).await?.map(sha256) != told.bars;
        Ok([
            Vec::from_iter(bars_differ.then(|| "its bars differ from the audit log".to_owned())),
            compare(&told.contributors, contributors, |(build, name)| {
                format!("the part of {name} in the build {build}")
            }),
            compare(&told.shards, sets, |(build, _)| format!("the list of shards of {build}")),
            self.waiting_files(database, id).await?,
        ]
        .concat())
    }

    /// The files of the shards that no release has yet.
    async fn waiting_files(&self, database: &mut PgConnection, id: i64) -> Result<Vec<String>> {
        let parts = sqlx::query!(
            "SELECT build, shard, digest, run_id, options
             FROM shard_sets JOIN shard_parts USING (project_id, build, branch)
             WHERE project_id = $1 AND release IS NULL",
            id,
        );
        let mut problems = Vec::new();
        for part in parts.fetch_all(&mut *database).await? {
            let run_id = part.run_id.unwrap_or_default();
            let files = self.artifacts_of(run_id).await?;
            let options: Options = serde_json::from_str(&part.options).unwrap_or_default();
            let is_whole = input_digest(&files, &options)? == part.digest
                && self.read_back(run_id, files).await?.is_ok();
            // Files are read outside the snapshot, and go once the last shard has come.
            let is_gone = sqlx::query!("SELECT id FROM runs WHERE id = $1", run_id);
            let is_gone =
                part.run_id.is_some() && is_gone.fetch_optional(&self.pool).await?.is_none();
            if !is_whole && !is_gone {
                problems.push(format!("shard {} of {} was changed", part.shard, part.build));
            }
        }
        Ok(problems)
    }
}
