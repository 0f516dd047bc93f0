//! Holdpoint's PostgreSQL storage: one function per use case, each with its permission check and
//! its transaction.
//!
//! Nothing of a project can be reached without an [`Access`], which only [`Store::access`] makes.

mod access;
pub mod analysis;
pub mod audit;
pub mod backup;
mod cache;
pub mod cases;
pub mod census;
mod change;
mod error;
pub mod experiments;
pub mod failures;
mod health;
mod ledger;
pub mod lineage;
mod memo;
mod memory;
pub mod notify;
mod objects;
mod options;
pub mod overview;
pub mod people;
pub mod policies;
pub mod portfolio;
pub mod projects;
mod pulse;
mod receipts;
mod rehearsal;
pub mod releases;
pub mod reviews;
pub mod runs;
mod signing;
pub mod temporary;
mod trying;
mod upgrade;
mod vault;
pub mod verify;
mod word;

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::Connection;
use sqlx::migrate::Migrator;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{PgConnection, PgPool};
use tokio::sync::Semaphore;
pub use tower_sessions_sqlx_store::PostgresStore as Sessions;

pub use access::{Access, Admin, Principal, User};
pub use error::{Error, Result};
pub use health::Health;
pub use memory::DEFAULT_MEBIBYTES;
pub use objects::Bucket;
pub use pulse::Bearings;
pub use vault::SecretKey;

/// Whoever runs it takes [`lock_schema`] first: its own lock lasts for a session, which a
/// connection pooler may hand to someone else.
static MIGRATOR: Migrator = Migrator { locking: false, ..sqlx::migrate!("../migrations") };
const SCHEMA_LOCK: i64 = i64::from_be_bytes(*b"hp table");

/// How many uploads, searches and replays are worked on at once. The rest wait their turn.
const HEAVY_JOBS: usize = 2;
/// A connection that was in use this recently is trusted to be alive.
const FRESH_CONNECTION: Duration = Duration::from_millis(5);
/// Each password hash takes 19 MiB while it runs.
const PASSWORD_JOBS: usize = 4;

/// A handle on the database, cheap to clone.
#[derive(Clone)]
pub struct Store {
    pool: PgPool,
    caches: Arc<cache::Caches>,
    memory: Arc<memory::Memory>,
    objects: objects::Objects,
    heavy_jobs: Arc<Semaphore>,
    password_jobs: Arc<Semaphore>,

    /// How far this handle's clock runs behind the database's.
    lag: TimeDelta,
    /// Without one, nothing is signed, and a target's secrets are stored as they are.
    key: Option<Arc<SecretKey>>,
}

fn connect_options(url: &str) -> Result<PgConnectOptions> {
    // PgBouncer refuses this parameter, and since PostgreSQL 12 floats are exact without it.
    Ok(url.parse::<PgConnectOptions>()?.extra_float_digits(None))
}

/// Until the end of the transaction.
async fn lock_schema(tx: &mut PgConnection) -> Result<()> {
    sqlx::query("SELECT pg_advisory_xact_lock($1)").bind(SCHEMA_LOCK).execute(tx).await?;
    Ok(())
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub async fn connect(url: &str) -> Result<Self> {
        // A page makes several queries, and a ping before each would double its round trips.
        let options = PgPoolOptions::new().max_connections(16).test_before_acquire(false);
        let options = options.before_acquire(|connection, about| {
            Box::pin(async move {
                if about.idle_for > FRESH_CONNECTION {
                    connection.ping().await?;
                }
                Ok(true)
            })
        });
        let options = options.acquire_timeout(Duration::from_secs(5));
        let pool = options.connect_with(connect_options(url)?).await?;
        let mut tx = pool.begin().await?;
        lock_schema(&mut tx).await?;
        MIGRATOR.run(&mut *tx).await.map_err(Error::internal)?;
        tx.commit().await?;
        let (caches, memory) = memory::divide(DEFAULT_MEBIBYTES);
        let store = Self {
            pool,
            caches,
            memory,
            objects: objects::Objects::default(),
            heavy_jobs: Arc::new(Semaphore::new(HEAVY_JOBS)),
            password_jobs: Arc::new(Semaphore::new(PASSWORD_JOBS)),

            lag: TimeDelta::zero(),
            key: None,
        };
        store.sessions().migrate().await?;
        store.list_failures_again().await?;
        store.renew_default_policies().await?;
        Ok(store)
    }

    /// A handle that acts in the past, by which the demo gets its month of history.
    pub fn backdated(&self, lag: TimeDelta) -> Self {
        Self { lag, ..self.clone() }
    }

    fn now(&self) -> DateTime<Utc> {
        Utc::now() - self.lag
    }

    /// A transaction that only reads, and sees one moment.
    async fn snapshot(&self) -> Result<sqlx::PgTransaction<'static>> {
        Ok(self.pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?)
    }

    pub fn sessions(&self) -> Sessions {
        Sessions::new(self.pool.clone())
    }

    /// Succeeds if the database answers.
    pub async fn ping(&self) -> Result<()> {
        sqlx::query("SELECT 1").execute(&self.pool).await?;
        Ok(())
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }

    /// Runs long work off the async threads, a few jobs at a time.
    async fn heavy<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        in_turn(&self.heavy_jobs, work).await
    }
}

/// The job keeps its permit even if the request that asked for it goes away.
async fn in_turn<T: Send + 'static>(
    permits: &Arc<Semaphore>,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let permit = permits.clone().acquire_owned().await.map_err(Error::internal)?;
    blocking(move || (work(), drop(permit)).0).await
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)
}
