//! The addresses of pages.

use holdpoint_domain::score::cases::CaseKind;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// Text as one part of a path or a query.
pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn project(name: &str) -> String {
    format!("/projects/{}", encode(name))
}

pub fn release(project_name: &str, number: i32) -> String {
    format!("{}/releases/{number}", project(project_name))
}

/// A case of the release at `release`.
pub fn case(release: &str, class: &str, id: &str, kind: CaseKind) -> String {
    let kind = if kind == CaseKind::Benign { "&kind=benign" } else { "" };
    format!("{release}/case?class={}&id={}{kind}", encode(class), encode(id))
}

/// Adds the parts of a query that are set to an address, which may have a query already.
pub fn with_query(address: &str, query: &impl Serialize) -> String {
    match serde_html_form::to_string(query).unwrap_or_default() {
        query if query.is_empty() => address.to_owned(),
        query => format!("{address}{}{query}", if address.contains('?') { '&' } else { '?' }),
    }
}

/// Where a person sets their password.
pub fn password(secret: &str) -> String {
    format!("/password?secret={secret}")
}
