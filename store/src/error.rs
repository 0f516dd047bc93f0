//! Every way in which a use case can fail. Pages and the API each translate it in one place.

use holdpoint_domain::ledger::Denial;
use holdpoint_domain::policy::PolicyError;
use holdpoint_readers::InputError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each message is a sentence for the person who asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Unauthenticated(&'static str),
    #[error("{0}")]
    Forbidden(String),
    /// Also for what the caller may not see.
    #[error("There is no such {0}.")]
    NotFound(&'static str),
    #[error("{0}")]
    Conflict(String),
    #[error("The file has been dropped under the retention setting. Its SHA-256 is kept.")]
    Pruned,
    /// Everything that is wrong with what was typed.
    #[error("{}", .0.join(" "))]
    Invalid(Vec<String>),
    #[error(transparent)]
    Input(#[from] InputError),
    #[error("The policy is not valid: {0}")]
    Policy(#[from] PolicyError),
    #[error("{0}")]
    TooLarge(String),
    #[error("Too many attempts. Try again in {} minutes.", .seconds.div_ceil(60))]
    RateLimited { seconds: u64 },
    #[error(
        "This token has sent more than the limit of {per_minute} requests a minute. Slow down."
    )]
    TooFast { per_minute: u32, seconds: u64 },
    #[error("The {} is not available, or has no room left. Try again shortly.", storage(.0))]
    Unavailable(#[source] Cause),
    #[error("The job's issuer did not give this server its keys. Try again shortly.")]
    IssuerAway,
    #[error("Something went wrong on the server. Its log has the cause.")]
    Internal(#[source] Cause),
}

const POOLED: &str = "A connection pooler mixes up this program's prepared statements. Put it in \
    session mode or, from PgBouncer 1.21, set its max_prepared_statements.";

type Cause = Box<dyn std::error::Error + Send + Sync>;

fn storage(cause: &Cause) -> &'static str {
    if cause.is::<object_store::Error>() {
        "object store"
    } else if cause.is::<std::io::Error>() {
        "server's temporary folder"
    } else {
        "database"
    }
}

impl Error {
    pub fn invalid(problem: impl Into<String>) -> Self {
        Self::Invalid(vec![problem.into()])
    }

    pub fn internal(cause: impl Into<Cause>) -> Self {
        Self::Internal(cause.into())
    }
}

impl From<Denial> for Error {
    fn from(denial: Denial) -> Self {
        match denial {
            Denial::Forbidden(reason) => Self::Forbidden(reason),
            Denial::Conflict(reason) => Self::Conflict(reason),
            Denial::Invalid(problems) => Self::Invalid(problems),
            Denial::NotFound(what) => Self::NotFound(what),
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls};
        let cause = match &error {
            Database(cause) => cause,
            Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed => {
                return Self::Unavailable(error.into());
            }
            _ => return Self::internal(error),
        };
        let code = cause.code().unwrap_or_default();
        let taken = |what| Self::Conflict(format!("That {what} is already taken."));
        match (cause.constraint(), &*code, code.get(..2)) {
            (Some("user_name_taken"), ..) => taken("user name"),
            (Some("email_taken"), ..) => taken("email address"),
            (Some("project_name_taken"), ..) => taken("project name"),
            (_, "22021", _) => Self::invalid("Names cannot hold a NUL character."),
            // A prepared statement is there twice, or gone.
            (_, "42P05" | "26000", _) => Self::Conflict(POOLED.to_owned()),
            // A database that its administrator has closed to connections.
            (_, "55000", _) => Self::Unavailable(error.into()),
            // A lost connection, exhausted resources, a shutdown, or a failing disk.
            (.., Some("08" | "53" | "57" | "58")) => Self::Unavailable(error.into()),
            _ => Self::internal(error),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        match error.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => Self::Unavailable(error.into()),
            _ => Self::internal(error),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(error)
    }
}
