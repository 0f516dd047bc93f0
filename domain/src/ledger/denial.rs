//! How the ledger refuses.

/// Why something cannot be done, in a sentence for whoever asked.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Denial {
    /// Not by this actor.
    #[error("{0}")]
    Forbidden(String),
    /// Not as things stand.
    #[error("{0}")]
    Conflict(String),
    /// Not with what was typed.
    #[error("{}", .0.join(" "))]
    Invalid(Vec<String>),
    #[error("There is no such {0}.")]
    NotFound(&'static str),
}
