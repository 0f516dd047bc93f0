//! A report as a document, such as a page or JUnit XML, and a verdict as a signed file.

pub mod charts;
mod csv;
pub mod depth;
pub mod facts;
mod failures;
mod html;
mod junit;
pub mod lineup;
mod markdown;
pub mod notify;
pub mod period;
mod provenance;
mod rates;
mod sarif;
pub mod signed;
#[cfg(test)]
mod tests;
pub mod transcript;

pub use self::csv::{csv, spreadsheet_text};
pub use failures::{failing_trial, failures_csv, regression_case};
pub use html::html;
pub use junit::junit;
pub(crate) use markdown::inert;
pub use markdown::markdown;
pub use provenance::{Artifact, Provenance, SignedPolicy};
pub use rates::rates_csv;
pub use sarif::sarif;

use holdpoint_domain::gate::Status;
use holdpoint_domain::gate::report::Report;

/// The release that a report belongs to. Away from a server, all of it is unknown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Context {
    pub project: Option<String>,
    pub number: Option<i32>,
    pub build: Option<String>,
    /// What became of the verdict: a hold may since have been approved, a pass revoked.
    pub status: Option<Status>,
    /// An owner started the gate from it.
    pub is_started: bool,
    pub url: Option<String>,
}

impl Context {
    pub fn status_of(&self, report: &Report) -> Status {
        self.status.unwrap_or(report.verdict.into())
    }

    /// "◆ Held: this build needs an approval before it ships"
    pub fn headline(&self, report: &Report) -> String {
        let status = self.status_of(report);
        let meaning = report.meaning_of(status, self.is_started);
        format!("{} {}: {meaning}", status.shape(), facts::capitalised(status))
    }

    /// What stands beside a pass: how much worse a class could have been.
    pub fn unnoticed(&self, report: &Report) -> Option<String> {
        report.unnoticed().filter(|_| self.status_of(report) == Status::Passed)
    }

    /// "support-agent · release 42 · build v2.14.0", as far as it is known.
    pub fn subject(&self) -> Option<String> {
        let number = self.number.map(|number| format!("release {number}"));
        let build = self.build.as_ref().map(|build| format!("build {build}"));
        let parts: Vec<_> = [self.project.clone(), number, build].into_iter().flatten().collect();
        (!parts.is_empty()).then(|| parts.join(" · "))
    }

    /// The release's address, if it is safe to follow.
    fn link(&self) -> Option<&str> {
        let plain = |it: char| it.is_ascii_graphic() && !"<>\"\\`".contains(it);
        let web = |url: &str| url.starts_with("https://") || url.starts_with("http://");
        self.url.as_deref().filter(|url| web(url) && url.chars().all(plain))
    }
}

/// Text that any markup can hold, once it is escaped.
fn printable(text: &str) -> String {
    // XML has no way to write these two.
    holdpoint_domain::wording::visible(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// Text for a drawing, between tags or in an attribute.
fn escape(text: &str) -> String {
    quick_xml::escape::escape(printable(text)).into_owned()
}

/// A label, and what there is to say under it.
pub type Fact = (String, String);
