//! The store's side of the ledger: fetching what it asks for, and writing what it answers.

mod load;
pub(crate) mod ratchet;
pub(crate) mod reviews;
mod write;

use std::sync::Arc;

use chrono::{DateTime, Utc};
use holdpoint_domain::ledger::{
    Actor, Answer, Command, Fact, Halt, Ledger, Need, Role, SYSTEM, TokenLimits,
};
use sqlx::PgConnection;

pub(crate) use write::{Judged, Stored};

use crate::change::Change;
use crate::memo::Memo;
use crate::{Access, Result, Store};

/// Fetches what one project's ledger needs to answer questions. It goes stale with the first write.
#[derive(Debug)]
pub(crate) struct Fetcher {
    pub ledger: Ledger,
    memo: Memo,
}

impl Fetcher {
    /// The answer, if that takes no new lookup.
    pub fn recall<T>(&mut self, question: impl Fn(&Ledger) -> Answer<T>) -> Option<T> {
        loop {
            match question(&self.ledger) {
                Err(Halt::Needs(need)) => self.ledger.learn(Fact::clone(&*self.memo.recall(need)?)),
                answer => return answer.ok(),
            }
        }
    }

    pub async fn ask<T>(
        &mut self,
        database: &mut PgConnection,
        question: impl Fn(&Ledger) -> Answer<T>,
    ) -> Result<T> {
        loop {
            let need = match question(&self.ledger) {
                Ok(answer) => return Ok(answer),
                Err(Halt::Denied(denial)) => return Err(denial.into()),
                Err(Halt::Needs(need)) => need,
            };
            // Reports have a cache of their own.
            let fact = match self.memo.moment.is_none() || matches!(need, Need::Report(_)) {
                true => self.load(database, need).await?,
                false => {
                    let load = self.load(database, need.clone());
                    Arc::unwrap_or_clone(self.memo.get(need, load).await?)
                }
            };
            self.ledger.learn(fact);
        }
    }
}

/// Who acts when nobody does.
pub(crate) fn the_gate() -> Actor {
    let limits = TokenLimits::default();
    Actor { name: SYSTEM.to_owned(), is_person: false, role: Role::Owner, limits }
}

impl Change {
    pub(crate) fn fetcher(&self) -> Fetcher {
        let memo = Memo { caches: self.caches.clone(), project_id: self.chain, moment: None };
        Fetcher { ledger: Ledger::new(self.now), memo }
    }

    pub(crate) async fn ask<T>(&mut self, question: impl Fn(&Ledger) -> Answer<T>) -> Result<T> {
        self.fetcher().ask(&mut self.tx, question).await
    }

    pub(crate) async fn apply(&mut self, actor: &Actor, command: Command<'_>) -> Result<()> {
        let outcome = self.ask(|ledger| ledger.apply(actor, command)).await?;
        self.carry_out(outcome, Stored::Nothing).await
    }
}

impl Store {
    /// For reading, outside any lock. `now` is the database's.
    pub(crate) fn fetcher(&self, project_id: i64, now: DateTime<Utc>) -> Fetcher {
        self.fetcher_from(self.no_memo(project_id), now)
    }

    pub(crate) fn fetcher_from(&self, memo: Memo, now: DateTime<Utc>) -> Fetcher {
        Fetcher { ledger: Ledger::new(memo.moment.map_or(now, |it| it.now) - self.lag), memo }
    }

    /// Asks a project's ledger one question, outside any lock.
    pub(crate) async fn ask<T>(
        &self,
        project_id: i64,
        question: impl Fn(&Ledger) -> Answer<T>,
    ) -> Result<T> {
        let database = &mut *self.pool.acquire().await?;
        let now = sqlx::query_scalar!(r#"SELECT clock_timestamp() AS "now!""#);
        let now = now.fetch_one(&mut *database).await?;
        self.fetcher(project_id, now).ask(database, question).await
    }

    /// Carries out a command that comes with nothing else to store. The ledger checks who may, and
    /// the project's lock orders it against other commands and the expiry.
    pub async fn command(&self, access: &Access, command: Command<'_>) -> Result<()> {
        let mut change = self.change(access, Role::Viewer).await?;
        change.apply(&access.actor(), command).await?;
        change.commit().await
    }
}
