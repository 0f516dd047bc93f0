//! What a form leads to.

use serde::{Deserialize, Serialize};

/// What follows a form that was accepted.
#[derive(Clone, Serialize, Deserialize)]
pub enum Done {
    /// A page, perhaps with a sentence that confirms what was done.
    GoTo(String, Option<String>),
    /// The form's own page, with a notice.
    Show(Notice),
    /// The form's own page, with all that was typed. Nothing has changed yet.
    Unfinished,
}

/// A confirmation at the top of a page.
#[derive(Clone, Serialize, Deserialize)]
pub struct Notice {
    pub text: String,
    /// Something to copy, which no other page shows.
    pub secret: Option<String>,
}

impl Done {
    pub fn at(address: impl Into<String>) -> Self {
        Self::GoTo(address.into(), None)
    }

    pub fn saying(text: impl Into<String>, address: impl Into<String>) -> Self {
        Self::GoTo(address.into(), Some(text.into()))
    }

    pub fn shown(text: impl Into<String>) -> Self {
        Self::Show(Notice { text: text.into(), secret: None })
    }

    /// `what` is the secret's name, such as "token".
    pub fn secret(what: &str, secret: &str) -> Self {
        let text = format!("Copy the {what} now: it is not shown again");
        Self::Show(Notice { text, secret: Some(secret.to_owned()) })
    }
}
