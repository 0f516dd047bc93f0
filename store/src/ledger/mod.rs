//! The store's side of the ledger: fetching what it asks for, and writing what it answers.

pub(crate) mod digests;
pub(crate) mod failures;
mod load;
pub(crate) mod ratchet;
mod results;
pub(crate) mod reviews;
pub(crate) mod transcripts;
mod write;

use std::fmt;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use holdpoint_domain::ledger::{
    Actor, Answer, Command, Fact, Halt, Ledger, Need, Outcome, Role, Sequel,
};
use sqlx::PgConnection;
use tokio::task::block_in_place;

pub(crate) use results::load_report;
use transcripts::Transcripts;

use crate::change::Change;
use crate::memo::Memo;

use crate::{Access, Result, Store};

/// Fetches what one project's ledger needs to answer questions. It goes stale with the first write.
pub(crate) struct Fetcher {
    pub ledger: Ledger,
    memo: Memo,
    transcripts: Transcripts,
    /// The ledger has a run, so a question may keep it busy.
    is_heavy: bool,
}

impl fmt::Debug for Fetcher {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.memo.fmt(out)
    }
}

impl Fetcher {
    pub fn learn(&mut self, fact: Fact) {
        self.is_heavy |= matches!(fact, Fact::Run(..) | Fact::Results(..));
        self.ledger.learn(fact);
    }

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
            let ask = || question(&self.ledger);
            let need = match if self.is_heavy { block_in_place(ask) } else { ask() } {
                Ok(answer) => return Ok(answer),
                Err(Halt::Denied(denial)) => return Err(denial.into()),
                Err(Halt::Needs(need)) => need,
                Err(Halt::Learns(fact)) => {
                    self.learn(*fact);
                    continue;
                }
            };
            // Reports have a cache of their own.
            let fact = match self.memo.moment.is_none() || matches!(need, Need::Report(_)) {
                true => self.load(database, need).await?,
                false => {
                    let load = self.load(database, need.clone());
                    Arc::unwrap_or_clone(self.memo.get(need, load).await?)
                }
            };
            self.learn(fact);
        }
    }
}

impl Change {
    pub(crate) fn fetcher(&self) -> Fetcher {
        let memo = Memo { caches: self.caches.clone(), project_id: self.chain, moment: None };
        let transcripts = Transcripts::Only(self.read.clone());
        Fetcher { ledger: Ledger::new(self.now), memo, transcripts, is_heavy: false }
    }

    pub(crate) async fn ask<T>(&mut self, question: impl Fn(&Ledger) -> Answer<T>) -> Result<T> {
        self.fetcher().ask(&mut self.tx, question).await
    }

    /// Returns the numbers of the releases that it made.
    pub(crate) async fn apply(&mut self, actor: &Actor, command: Command<'_>) -> Result<Vec<i32>> {
        let outcome = self.ask(|ledger| ledger.apply(actor, command)).await?;
        self.carry_out(actor, outcome).await
    }

    /// Stores an outcome and its sequels. Returns the numbers of the releases that they made.
    pub(crate) async fn carry_out(
        &mut self,
        actor: &Actor,
        mut outcome: Outcome,
    ) -> Result<Vec<i32>> {
        let mut made = Vec::new();
        loop {
            made.extend(self.store(outcome.writes, outcome.log).await?);
            let Some(sequel) = &outcome.sequel else { return Ok(made) };
            let mut next = self.ask(|ledger| ledger.apply(actor, Command::Resume(sequel))).await;
            if let (Err(error), Sequel::Rejudge { builds }) = (&mut next, sequel) {
                self.widen(error, builds).await?;
            }
            outcome = next?;
        }
    }
}

impl Store {
    /// For reading, outside any lock. `now` is the database's.
    pub(crate) fn fetcher(&self, project_id: i64, now: DateTime<Utc>) -> Fetcher {
        self.fetcher_from(self.no_memo(project_id), now)
    }

    pub(crate) fn fetcher_from(&self, memo: Memo, now: DateTime<Utc>) -> Fetcher {
        let ledger = Ledger::new(memo.moment.map_or(now, |it| it.now) - self.lag);
        let transcripts = Transcripts::Stored(self.objects.clone());
        Fetcher { ledger, memo, transcripts, is_heavy: false }
    }

    /// Asks a project's ledger one question, outside any lock.
    pub(crate) async fn ask<T>(
        &self,
        project_id: i64,
        question: impl Fn(&Ledger) -> Answer<T>,
    ) -> Result<T> {
        self.ask_given(project_id, [], question).await
    }

    /// The same, with some facts in place of those that are stored.
    pub(crate) async fn ask_given<T, const N: usize>(
        &self,
        project_id: i64,
        facts: [Fact; N],
        question: impl Fn(&Ledger) -> Answer<T>,
    ) -> Result<T> {
        let database = &mut *self.pool.acquire().await?;
        let now = sqlx::query_scalar!(r#"SELECT clock_timestamp() AS "now!""#);
        let mut fetcher = self.fetcher(project_id, now.fetch_one(&mut *database).await?);
        facts.into_iter().for_each(|fact| fetcher.learn(fact));
        fetcher.ask(database, question).await
    }

    /// Carries out a command that comes with nothing else to store. The ledger checks who may, and
    /// the project's lock orders it against other commands and the expiry.
    pub async fn command(&self, access: &Access, command: Command<'_>) -> Result<()> {
        let mut change = self.change(access, Role::Viewer).await?;
        change.apply(&access.actor(), command).await?;
        change.commit().await
    }
}
