//! A look at a database that changes nothing, not even its schema.

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::{Connection, PgConnection};

use crate::backup::schema_version;
use crate::{MIGRATOR, Result, connect_options, vault};

pub struct Health {
    /// PostgreSQL's.
    pub version: String,
    pub encoding: String,
    /// Below zero after a later Holdpoint, and `None` before any.
    pub migrations_behind: Option<i64>,
    pub needed_keys: Vec<String>,
    /// Of this machine's.
    pub clock_ahead: TimeDelta,
}

impl Health {
    pub async fn of(url: &str) -> Result<Self> {
        let database = &mut PgConnection::connect_with(&connect_options(url)?).await?;
        let about = sqlx::query_as(
            "SELECT split_part(current_setting('server_version'), ' ', 1),
               current_setting('server_encoding'), clock_timestamp()",
        );
        let (version, encoding, now): (_, _, DateTime<Utc>) =
            about.fetch_one(&mut *database).await?;
        // Behind a pooler in transaction mode, a second client meets the first one's statements.
        let second = &mut PgConnection::connect_with(&connect_options(url)?).await?;
        sqlx::query("SELECT 1").execute(second).await?;
        let (clock_ahead, latest) =
            (now - Utc::now(), MIGRATOR.iter().last().map_or(0, |it| it.version));
        let migrations_behind = schema_version(database).await?.map(|own| latest - own);
        let needed_keys = vault::needed_keys(database).await?;
        Ok(Self { version, encoding, migrations_behind, needed_keys, clock_ahead })
    }
}
