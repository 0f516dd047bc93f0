//! What was typed into a form, kept to be shown again.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};

use holdpoint_domain::wording::excerpt;
use holdpoint_store::Error;
use serde::{Deserialize, Serialize};

use crate::Refusal;

/// The field with a form's random key, by which a repeat is known.
pub const ONCE: &str = "_once";
/// The start of the name of a field that holds what a form was opened on.
pub const SEEN: &str = "_seen:";
/// In such a form, this and a hash of what it was opened on follow each control's name. After Back,
/// a browser puts what was typed into the controls of the same name, but takes the hidden fields
/// from the new page. So old values come back only if nothing has changed.
pub const MARK: &str = "~~";
/// Fields that are never sent back to the browser outside their own form.
const SECRETS: [&str; 6] = ["password", "current", "new", "secret", "token", "address"];

/// A form's fields, as they were posted.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Draft {
    pub address: String,
    pub fields: Vec<(String, String)>,
}

impl Draft {
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.fields.iter().filter(move |(key, _)| key == name).map(|(_, value)| &**value)
    }

    /// Blank if the field is missing.
    pub fn value(&self, name: &str) -> &str {
        self.values(name).next().unwrap_or_default()
    }

    pub fn has(&self, name: &str, value: &str) -> bool {
        self.values(name).any(|it| it == value)
    }

    /// What `name` was when the form was opened, if the form says.
    pub fn seen(&self, name: &str) -> Option<&str> {
        let field = self.fields.iter().find(|(key, _)| key.strip_prefix(SEEN) == Some(name));
        field.map(|(_, value)| &**value)
    }

    /// Refuses a form that was opened before someone else changed one of these values. `what`
    /// says how things stand now.
    pub fn expect_unchanged(&self, now: &[(String, String)], what: &str) -> Result<(), Error> {
        let is_same =
            |(name, value): &(String, String)| self.seen(name).is_none_or(|it| it == value);
        if now.iter().all(is_same) { Ok(()) } else { Err(Self::outdated(what)) }
    }

    /// The refusal of such a form.
    pub fn outdated(what: &str) -> Error {
        Error::Conflict(format!(
            "Someone changed this after you opened the page: {}. Nothing was saved. Send the form \
             again if you still want to.",
            excerpt(what, 300)
        ))
    }

    pub fn without_secrets(mut self) -> Self {
        self.fields.retain(|(name, _)| !SECRETS.contains(&&**name));
        self
    }
}

/// A draft on its way back into its form.
#[derive(Default)]
pub struct Posted {
    draft: Draft,
    pub refusal: Option<Refusal>,
    is_placed: AtomicBool,
}

impl Posted {
    pub fn new(draft: Draft, refusal: Option<Refusal>) -> Self {
        Self { draft, refusal, is_placed: AtomicBool::new(false) }
    }

    /// True only for the first to ask, who must then show it.
    pub fn place(&self) -> bool {
        !self.is_placed.swap(true, Ordering::Relaxed)
    }
}

impl Deref for Posted {
    type Target = Draft;

    fn deref(&self) -> &Draft {
        &self.draft
    }
}
