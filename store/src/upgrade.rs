//! What an upgrade leaves to the program, because SQL cannot work it out.

use std::collections::BTreeMap;

use holdpoint_domain::ledger::{Actor, Command};
use serde::Deserialize;

use crate::change::Read;
use crate::ledger::ratchet::bars_text;
use crate::verify::chain;
use crate::{Result, Store, policies};

/// By class: the releases that a bar of version 0.2.0 was made of.
fn releases_in_bars(text: &str) -> Result<BTreeMap<String, Vec<i32>>> {
    #[derive(Deserialize)]
    struct Bar {
        #[serde(default)]
        shares: Vec<Share>,
    }
    #[derive(Deserialize)]
    struct Share {
        release: i32,
    }
    let bars: BTreeMap<String, Bar> = serde_json::from_str(text)?;
    let releases = |bar: Bar| bar.shares.iter().map(|share| share.release).collect();
    Ok(bars.into_iter().map(|(class, bar)| (class, releases(bar))).collect())
}

impl Store {
    /// Makes the list of failures of each project that has releases and no list. It tells nobody.
    pub(crate) async fn list_failures_again(&self) -> Result<()> {
        let projects = sqlx::query_scalar!(
            "SELECT id FROM projects WHERE EXISTS (SELECT FROM releases WHERE project_id = projects.id)
               AND id NOT IN (SELECT project_id FROM failure_lists)"
        );
        for id in projects.fetch_all(&self.pool).await? {
            let mut change = self.change_unasked(id).await?;
            let log = chain::read(&mut change.tx, id, &mut Vec::new()).await?;
            let list = self.failures_by_log(&mut change.tx, id, &log).await?;
            change.write_register(list).await?;
            change.commit().await?;
        }
        Ok(())
    }

    /// Brings the releases that earlier versions stored into line with today's rules. A server does
    /// this before it answers anything.
    pub async fn catch_up(&self) -> Result<()> {
        let projects = sqlx::query!(
            "SELECT id FROM projects WHERE lacks_recounts OR lacks_bars OR id IN (
               SELECT project_id FROM releases WHERE status = 'held' AND rules_version = 1)"
        );
        for project in projects.fetch_all(&self.pool).await? {
            self.with_transcripts(|read| self.catch_up_in(project.id, read)).await?;
        }
        Ok(())
    }

    async fn catch_up_in(&self, id: i64, read: Read) -> Result<()> {
        let (mut change, actor) = (self.change_unasked(id).await?.having(read), Actor::the_gate());
        // Another server may have been quicker.
        let project = sqlx::query!(
            "WITH cleared AS (
                   UPDATE projects SET lacks_recounts = false, lacks_bars = false WHERE id = $1
                 ) SELECT lacks_recounts, lacks_bars FROM projects WHERE id = $1",
            id
        );
        let project = project.fetch_one(&mut *change.tx).await?;
        if project.lacks_bars {
            let had = bars_text(&mut change.tx, id).await?;
            let had = had.as_deref().map(releases_in_bars).transpose()?.unwrap_or_default();
            change.apply(&actor, Command::FillBars(&had)).await?;
        }
        // Version 0.1.0 let a hold outlast its exception.
        let policy = policies::load(&mut *change.tx, id, None).await?.parsed()?;
        change.apply(&actor, Command::ChangePolicy(&policy)).await?;
        // Version 0.2.0 applied a review only to the builds that came after it.
        if project.lacks_recounts {
            change.apply(&actor, Command::Recount).await?;
        }
        change.commit().await
    }
}
