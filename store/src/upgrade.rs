//! What an upgrade leaves to the program, because SQL cannot work it out.

use holdpoint_domain::ledger::{Actor, Command, SYSTEM};

use crate::verify::chain;
use crate::{Result, Store, policies};

impl Store {
    /// Makes the list of failures of each project that has releases and no list. It tells nobody.
    pub(crate) async fn list_failures_again(&self) -> Result<()> {
        let projects = sqlx::query_scalar!(
            "SELECT id FROM projects WHERE EXISTS (SELECT FROM releases WHERE project_id = projects.id)
               AND id NOT IN (SELECT project_id FROM failure_lists)"
        );
        for id in projects.fetch_all(&self.pool).await? {
            let mut change = self.lock(self.pool.begin().await?, id, SYSTEM.to_owned()).await?;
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
            "SELECT id, lacks_recounts FROM projects WHERE lacks_recounts OR id IN (
               SELECT project_id FROM releases WHERE status = 'held' AND rules_version = 1)"
        );
        for project in projects.fetch_all(&self.pool).await? {
            let (id, actor) = (project.id, Actor::the_gate());
            let mut change = self.lock(self.pool.begin().await?, id, SYSTEM.to_owned()).await?;
            // Version 0.1.0 let a hold outlast its exception.
            let policy = policies::load(&mut *change.tx, id, None).await?.parsed()?;
            change.apply(&actor, Command::ChangePolicy(&policy)).await?;
            // Version 0.2.0 applied a review only to the builds that came after it.
            if project.lacks_recounts {
                change.apply(&actor, Command::Recount).await?;
                sqlx::query!("UPDATE projects SET lacks_recounts = false WHERE id = $1", id)
                    .execute(&mut *change.tx)
                    .await?;
            }
            change.commit().await?;
        }
        Ok(())
    }
}
