//! What a build was made into, such as a container image, named by its digest.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::typed;

const MAX_SUBJECTS: usize = 50;

/// Written `NAME@sha256:HEX`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String", inline)]
pub struct Subject {
    pub name: String,
    /// In lower case.
    pub sha256: String,
}

pub type Subjects = BTreeSet<Subject>;

impl Subject {
    pub fn digests(subjects: &Subjects) -> BTreeSet<String> {
        subjects.iter().map(|it| it.sha256.clone()).collect()
    }

    /// Whether two releases are for the same artifacts, under any names. To add one or leave one
    /// out changes nothing. To replace one may be a fix, though the others are as they were.
    pub fn are_same(digests: &BTreeSet<String>, subjects: &Subjects) -> bool {
        let others = Self::digests(subjects);
        !digests.is_disjoint(&others) && (digests.is_subset(&others) || others.is_subset(digests))
    }

    pub fn check_count(subjects: &Subjects) -> Result<(), String> {
        match subjects.len() <= MAX_SUBJECTS {
            true => Ok(()),
            false => Err(format!("A release can have at most {MAX_SUBJECTS} subjects.")),
        }
    }
}

impl FromStr for Subject {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_digest = |hex: &str| hex.len() == 64 && hex.bytes().all(|it| it.is_ascii_hexdigit());
        let parts = text.trim().rsplit_once("@sha256:").filter(|(_, hex)| is_digest(hex));
        let (name, hex) = parts.ok_or(
            "A subject is written NAME@sha256:HEX, with 64 hexadecimal digits. A tag will not do, \
             since it can be moved.",
        )?;
        Ok(Self { name: typed::line("subject's name", name)?, sha256: hex.to_ascii_lowercase() })
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}@sha256:{}", self.name, self.sha256)
    }
}

impl TryFrom<String> for Subject {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Subject> for String {
    fn from(subject: Subject) -> Self {
        subject.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_has_a_name_and_a_whole_digest() {
        let hex = "Ab".repeat(32);
        let read: Subject = format!(" host:5000/agent:v1@sha256:{hex} ").parse().unwrap();
        assert_eq!(read.to_string(), format!("host:5000/agent:v1@sha256:{}", "ab".repeat(32)));
        for bad in ["agent:v1", "agent@sha256:ab", &format!("@sha256:{hex}"), &format!("a@{hex}")] {
            assert!(bad.parse::<Subject>().is_err(), "{bad}");
        }
    }
}
