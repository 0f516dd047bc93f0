//! Restoring, in one transaction: the schema as it was then, the rows, and the migrations since.

use std::io::{self, BufRead, BufReader, Read, Seek};

use chrono::{DateTime, Utc};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use super::catalogue::{self, MIGRATIONS, Table, quoted};
use super::{END_OF_TABLE, FORMAT, Header};
use crate::{Error, MIGRATOR, Result, connect_options, lock_schema, vault};

/// The tables that have rows once a server has started, even if nobody has used it.
const BOOKKEEPING: [&str; 7] = [
    "signed_heads",
    "audit_entries",
    "audit_heads",
    "object_folder",
    "setup_links",
    "sign_in_attempts",
    "signing_keys",
];
const BATCH_BYTES: usize = 1 << 20;
const MAX_HEADER_BYTES: u64 = 1 << 20;

/// What a restored backup was.
#[derive(Debug)]
pub struct Restored {
    pub taken_at: DateTime<Utc>,
    /// Tables in it that no migration makes.
    pub left_out: Vec<String>,
    /// The fingerprints of the keys that its secrets need.
    pub needed_keys: Vec<String>,
}

/// Fills an empty installation from a backup of this or any earlier release, or changes nothing.
pub async fn restore(database_url: &str, mut file: impl Read + Seek) -> Result<Restored> {
    // The checksum comes last, so read to the end before believing any of it.
    zstd::stream::copy_decode(&mut file, io::sink()).map_err(|_| damaged())?;
    file.rewind()?;
    let mut lines = BufReader::new(zstd::Decoder::new(file)?);
    let header = read_header(&mut lines)?;

    let mut database = PgConnection::connect_with(&connect_options(database_url)?).await?;
    let mut tx = database.begin().await?;
    lock_schema(&mut tx).await?;
    clear(&mut tx).await?;
    MIGRATOR.run_to(header.schema, &mut *tx).await.map_err(Error::internal)?;
    let left_out = load(&mut tx, &header, &mut lines).await?;
    MIGRATOR.run(&mut *tx).await.map_err(Error::internal)?;
    let needed_keys = vault::needed_keys(&mut tx).await?;
    tx.commit().await?;
    Ok(Restored { taken_at: header.taken_at, left_out, needed_keys })
}

fn damaged() -> Error {
    Error::invalid("The file is cut short or damaged, or is not a Holdpoint backup.")
}

fn read_header(lines: &mut impl BufRead) -> Result<Header> {
    let mut line = Vec::new();
    lines.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line)?;
    let header: serde_json::Value = serde_json::from_slice(&line).map_err(|_| damaged())?;
    let format = header["holdpoint_backup"].as_u64().ok_or_else(damaged)?;
    let is_known = |schema| MIGRATOR.version_exists(schema);
    if format > FORMAT.into() || header["schema"].as_i64().is_some_and(|it| !is_known(it)) {
        return Err(Error::invalid(format!(
            "The backup comes from a later Holdpoint, version {}. Restore it with that one.",
            header["version"].as_str().unwrap_or("unknown")
        )));
    }
    serde_json::from_value(header).map_err(|_| damaged())
}

async fn execute(database: &mut PgConnection, statement: String) -> Result<u64> {
    Ok(sqlx::raw_sql(AssertSqlSafe(statement)).execute(database).await?.rows_affected())
}

/// Refuses a database that holds anything, and drops the schema of an unused installation.
async fn clear(database: &mut PgConnection) -> Result<()> {
    let tables = catalogue::tables(database).await?;
    let mut names: Vec<_> = tables.iter().map(|table| quoted(&table.name)).collect();
    // A first look takes no lock, so that a mistake does not stall an installation in use.
    require_empty(database, &tables).await?;
    if catalogue::schema_version(database).await?.is_some() {
        names.push(MIGRATIONS.to_owned());
        execute(database, format!("LOCK {}", names.join(", "))).await?;
        require_empty(database, &tables).await?;
        execute(database, format!("DROP TABLE {} CASCADE", names.join(", "))).await?;
    }
    Ok(())
}

async fn require_empty(database: &mut PgConnection, tables: &[Table]) -> Result<()> {
    for Table { name, .. } in tables.iter().filter(|it| !BOOKKEEPING.contains(&&*it.name)) {
        if execute(database, format!("SELECT FROM {} LIMIT 1", quoted(name))).await? > 0 {
            return Err(Error::Conflict(format!(
                "The installation is not empty: its table {name} has rows. Restore into a new \
                 --data-dir, or a new database."
            )));
        }
    }
    Ok(())
}

/// Returns the names of the tables that it left out.
async fn load(
    database: &mut PgConnection,
    header: &Header,
    lines: &mut impl BufRead,
) -> Result<Vec<String>> {
    let known = catalogue::tables(database).await?;
    // Without them the tables load in any order, and adding them again checks every row.
    let (drops, additions): (Vec<_>, Vec<_>) =
        catalogue::foreign_keys(database).await?.into_iter().unzip();
    execute(database, drops.join(";")).await?;
    let mut left_out = Vec::new();
    for table in &header.tables {
        if known.iter().any(|it| it.name == table.name) {
            copy_in(database, table, lines).await?;
        } else {
            while !read_rows(lines, &mut Vec::new())? {}
            left_out.push(table.name.clone());
        }
    }
    if !lines.fill_buf()?.is_empty() {
        return Err(damaged());
    }
    execute(database, additions.join(";")).await?;
    for (sequence, last) in &header.sequences {
        let set = sqlx::query("SELECT setval(to_regclass($1), $2)");
        set.bind(quoted(sequence)).bind(last).execute(&mut *database).await?;
    }
    execute(database, known.iter().map(|it| format!("ANALYZE {};", quoted(&it.name))).collect())
        .await?;
    Ok(left_out)
}

async fn copy_in(
    database: &mut PgConnection,
    table: &Table,
    lines: &mut impl BufRead,
) -> Result<()> {
    // A migration may have put rows there, which the backup has too.
    execute(database, format!("TRUNCATE {}", quoted(&table.name))).await?;
    let mut copy = database.copy_in_raw(&format!("COPY {table} FROM STDIN")).await?;
    let (mut rows, mut is_last) = (Vec::new(), false);
    while !is_last {
        rows.clear();
        is_last = read_rows(lines, &mut rows)?;
        copy.send(&*rows).await?;
    }
    copy.finish().await?;
    Ok(())
}

/// Reads a batch of a table's rows, and says whether it was the last.
fn read_rows(lines: &mut impl BufRead, rows: &mut Vec<u8>) -> Result<bool> {
    while rows.len() < BATCH_BYTES {
        let start = rows.len();
        if lines.read_until(b'\n', rows)? == 0 {
            return Err(damaged());
        }
        if &rows[start..] == END_OF_TABLE {
            rows.truncate(start);
            return Ok(true);
        }
    }
    Ok(false)
}
