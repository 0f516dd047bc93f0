//! Running an installation: its API description, backups, retention, sign-on, proxies and metrics.

mod backup;
mod bucket;
mod monitoring;
mod openapi;
mod pooler;
mod provider;
mod retention;
mod serving;
mod sign_on;
mod upgrade;
mod upgrade_0_2;

use chrono::TimeDelta;
use futures_util::stream;
use holdpoint_store::releases::Submission;
use holdpoint_store::{Error, Principal, Store};

use crate::harness::{Database, block_on, trials};

const TRANSCRIPT: &str = "A synthetic transcript";

/// Works on a database's store as it would have `days` ago.
pub fn with_store<T>(database: &Database, days: i64, work: impl AsyncFnOnce(&Store) -> T) -> T {
    block_on(async {
        let store = Store::connect(&database.url).await.unwrap();
        let done = work(&store.backdated(TimeDelta::days(days))).await;
        store.close().await;
        done
    })
}

/// Submits a run with transcripts to the project `agent`, `days` ago.
pub fn submit_earlier(database: &Database, days: i64, build: &str, branch: &str, failing: usize) {
    let run = trials("email", failing).replace('}', &format!(r#","transcript":"{TRANSCRIPT}"}}"#));
    with_store(database, days, async |store| {
        let (build, branch) = (build.to_owned(), Some(branch.to_owned()));
        let mut submission = Submission { build, branch, ..Submission::default() };
        let bytes = stream::iter([Ok::<_, Error>(run.into_bytes())]);
        submission.upload.add("run.jsonl", None, bytes).await.unwrap();
        let access = store.access(&Principal::operator(), "agent").await.unwrap();
        store.receive(&access, submission).await.unwrap();
    });
}

/// Closes a database to connections, and ends those that it has.
pub fn shut_out(database: &Database) {
    let (name, outside) =
        (database.value::<String>("SELECT current_database()::text"), Database::empty());
    outside.execute(&format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false"));
    outside.execute(&format!(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '{name}'"
    ));
}
