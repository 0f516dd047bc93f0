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

impl Denial {
    pub fn stale_sign_on() -> Self {
        Self::Forbidden(
            "That takes a single sign-on from the last twelve hours. Open Holdpoint in a browser, \
             and sign on again."
                .to_owned(),
        )
    }
}
