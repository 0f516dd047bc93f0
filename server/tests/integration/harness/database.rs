//! A database for each test, in one PostgreSQL that lasts as long as the test run.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use holdpoint::postgres::DatabaseArgs;
use holdpoint_domain::ledger::Role;
use holdpoint_store::people::{NewToken, NewUser};
use holdpoint_store::{Principal, SecretKey, Store};
use sqlx::{AssertSqlSafe, Connection, Decode, PgConnection, Postgres, Type};

use super::{BINARY, Ran, Shell, block_on, data_dir, until};

/// Every seeded user's. Each has the email address `NAME@example.com`.
pub const PASSWORD: &str = "synthetic password";

pub const SECRET_KEY: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

/// Each with their project, and their role in it. The admin is no member.
const USERS: [(&str, &str, Option<Role>); 7] = [
    ("viewer", "agent", Some(Role::Viewer)),
    ("submitter", "agent", Some(Role::Submitter)),
    ("approver", "agent", Some(Role::Approver)),
    ("lead", "agent", Some(Role::Approver)),
    ("owner", "agent", Some(Role::Owner)),
    ("admin", "agent", None),
    ("outsider", "other", Some(Role::Owner)),
];

/// A server keeps PostgreSQL running until our end of its input closes, which the kernel does
/// however the test run ends.
const KEEPER: &str = r#""$0" serve --listen 127.0.0.1:0 --data-dir "$1" >"$1/out" 2>&1 &
    read -r _; kill $!; wait; rm -rf "$1""#;

static CLUSTER: LazyLock<Cluster> = LazyLock::new(Cluster::start);

struct Cluster {
    url: String,
    _keeper: Child,
}

impl Cluster {
    fn start() -> Self {
        let dir = data_dir();
        let private = DatabaseArgs::private(Some(dir.path().into()));
        let private = private.open().unwrap();
        let url = private.url().to_owned();
        for setting in ["fsync = off", "full_page_writes = off", "max_connections = 1000"] {
            execute(&url, &format!("ALTER SYSTEM SET {setting}"));
        }
        execute(&url, "SELECT pg_reload_conf()");
        execute(&url, "CREATE DATABASE seeded");
        Database::seeded_at(&url_of(&url, "seeded"));
        drop(private);

        let (dir, mut keeper) = (dir.keep(), Command::new("sh"));
        keeper.args(["-c", KEEPER, BINARY]).arg(&dir).env_remove("DATABASE_URL").process_group(0);
        let keeper = keeper.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        until("PostgreSQL", || block_on(PgConnection::connect(&url)).is_ok());
        Self { url, _keeper: keeper }
    }
}

async fn seed(url: &str) -> holdpoint_store::Result<()> {
    let (store, operator) = (Store::connect(url).await?, Principal::operator());
    let admin = operator.admin()?;
    for (project, label) in [("agent", "ci"), ("other", "other-ci")] {
        let access = store.add_project(&admin, project, false).await?;
        store.add_token(&access, NewToken { label, ..NewToken::default() }).await?;
    }
    for (name, project, role) in USERS {
        let (email, is_admin) = (format!("{name}@example.com"), role.is_none());
        let user = NewUser { name: name.into(), email, password: Some(PASSWORD.into()), is_admin };
        store.add_user(&admin, user).await?;
        let access = store.access(&operator, project).await?;
        if role.is_some() {
            store.set_member(&access, name, role).await?;
        }
        let token = NewToken { label: name, user: Some(name), ..NewToken::default() };
        store.add_token(&access, token).await?;
    }
    let token = NewToken { label: "installation", user: Some("admin"), ..NewToken::default() };
    store.add_admin_token(&admin, token).await?;
    store.unlocked(SecretKey::parse(&SECRET_KEY.into()).unwrap()).await?;
    store.close().await;
    Ok(())
}

fn url_of(cluster: &str, database: &str) -> String {
    cluster.replace("/postgres?", &format!("/{database}?"))
}

#[track_caller]
fn execute(url: &str, sql: &str) -> u64 {
    let done = block_on(async {
        let mut connection = PgConnection::connect(url).await?;
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await
    });
    done.expect(sql).rows_affected()
}

/// A test's own database. It goes with its last clone.
#[derive(Clone)]
pub struct Database {
    pub url: String,
    name: Option<Arc<Name>>,
}

struct Name(String);

impl Drop for Name {
    fn drop(&mut self) {
        execute(&CLUSTER.url, &format!("DROP DATABASE {} WITH (FORCE)", self.0));
    }
}

impl Database {
    /// The project `agent` has a `viewer`, a `submitter`, the approvers `approver` and `lead`, an
    /// `owner`, and the CI token `ci`. The project `other` has the owner `outsider` and the CI
    /// token `other-ci`. There is an `admin`, and every user has a token. The
    /// admin has a second one, `installation`.
    pub fn seeded() -> Self {
        Self::from_template("seeded")
    }

    /// Seeds a database of another PostgreSQL, for a test that stops or kills it.
    pub fn seeded_at(url: &str) -> Self {
        block_on(seed(url)).unwrap();
        let database = Self { url: url.to_owned(), name: None };
        database.name_tokens();
        database
    }

    /// Makes each token what [`Self::token`] gives for its label.
    pub fn name_tokens(&self) {
        self.execute(
            "UPDATE tokens SET hash = encode(sha256(('synthetic-' || label)::bytea), 'hex')",
        );
    }

    /// Without even a schema.
    pub fn empty() -> Self {
        Self::from_template("template0")
    }

    /// A copy of this one, to which nothing may be connected.
    pub fn copy(&self) -> Self {
        Self::from_template(&self.name.as_ref().unwrap().0)
    }

    fn from_template(template: &str) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("test_{}", COUNT.fetch_add(1, Ordering::Relaxed));
        execute(&CLUSTER.url, &format!("CREATE DATABASE {name} TEMPLATE {template}"));
        Self { url: url_of(&CLUSTER.url, &name), name: Some(Arc::new(Name(name))) }
    }

    /// The token of a seeded user, or `ci` or `other-ci`.
    pub fn token(name: &str) -> String {
        format!("synthetic-{name}")
    }

    /// Runs statements, and returns how many rows they touched.
    #[track_caller]
    pub fn execute(&self, sql: &str) -> u64 {
        execute(&self.url, sql)
    }

    /// The first column of a query's first row.
    #[track_caller]
    pub fn value<T>(&self, sql: &str) -> T
    where
        T: for<'r> Decode<'r, Postgres> + Type<Postgres> + Send + Unpin,
    {
        let found = block_on(async {
            let mut connection = PgConnection::connect(&self.url).await?;
            sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(&mut connection).await
        });
        found.expect(sql)
    }

    /// The rows of a table, which a `WHERE` may follow.
    #[track_caller]
    pub fn count(&self, rows: &str) -> i64 {
        self.value(&format!("SELECT count(*) FROM {rows}"))
    }

    /// Keeps every writer from a table until the result is dropped, to stage a race or a crash.
    pub fn lock(&self, table: &str) -> PgConnection {
        block_on(async {
            let mut connection = PgConnection::connect(&self.url).await.unwrap();
            let sql = format!("BEGIN; LOCK {table} IN EXCLUSIVE MODE");
            sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.unwrap();
            connection
        })
    }

    /// Waits until this many transactions are waiting for a lock.
    #[track_caller]
    pub fn until_blocked(&self, count: i64) {
        let blocked =
            "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        until("transactions to block", || self.count(blocked) >= count);
    }

    /// A shell whose commands use this database.
    pub fn shell(&self) -> Shell {
        Shell::new().with(&[("DATABASE_URL", &self.url), ("HOLDPOINT_SECRET_KEY", SECRET_KEY)])
    }

    pub fn verify(&self) -> Ran {
        self.shell().run("holdpoint verify")
    }
}
