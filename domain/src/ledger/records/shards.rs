//! A run that arrives in parts, from parallel jobs.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Place, Time};
use crate::ledger::{Subjects, sha256};
use crate::wording::{excerpt, list};

/// The most shards that a run can have.
pub const MAX_SHARDS: u16 = 256;

/// One of `total` parts, counted from 1. It is written `2/8`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    pub index: u16,
    pub total: u16,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |text: &str| text.trim().parse().ok();
        let shard =
            text.split_once('/').and_then(|(index, total)| number(index).zip(number(total)));
        match shard {
            Some((index @ 1.., total @ ..=MAX_SHARDS)) if index <= total => {
                Ok(Self { index, total })
            }
            _ => Err(format!(
                "A shard is written I/N, such as 2/8: I counts from 1 to N, and N is at most \
                 {MAX_SHARDS}."
            )),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.total)
    }
}

/// The shards of one build on one branch.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct ShardSet {
    pub branch: String,
    pub total: u16,
    /// How its files are read, as JSON.
    pub options: String,
    pub subjects: Subjects,
    /// The number that the project's next release was to get when the first shard came.
    pub order: i32,
    pub started_at: Time,
    /// In the order of their coming. A shard that was sent again with other contents has several.
    pub parts: Vec<Part>,
    /// The latest release that was made of them.
    pub release: Option<i32>,
}

/// What one upload of a shard held.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Part {
    pub index: u16,
    pub digest: String,
}

/// A run whose shards have not all come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AwaitedShards")]
pub struct Awaited {
    pub build: String,
    pub branch: String,
    pub total: u16,
    pub missing: Vec<u16>,
    pub started_at: Time,
}

impl Awaited {
    /// "shards 2 and 4 of 8 are missing"
    pub fn describe(&self) -> String {
        let (noun, verb) =
            if self.missing.len() == 1 { ("shard", "is") } else { ("shards", "are") };
        format!("{noun} {} of {} {verb} missing", list(&self.missing, 30), self.total)
    }

    /// What it means for the build, and what would clear it.
    pub fn sentence(&self) -> String {
        format!(
            "Build {} may not ship yet: on {}, {}. Upload the rest, or have an owner discard these \
             shards on the project's page.",
            excerpt(&self.build, 100),
            excerpt(&self.branch, 100),
            self.describe(),
        )
    }
}

impl ShardSet {
    fn missing(&self) -> impl Iterator<Item = u16> {
        (1..=self.total).filter(|index| !self.parts.iter().any(|part| part.index == *index))
    }

    pub fn is_complete(&self) -> bool {
        self.missing().next().is_none()
    }

    /// What it lacks, if anything. `build` is its build's id.
    pub fn awaited(&self, build: &str) -> Option<Awaited> {
        (!self.is_complete()).then(|| Awaited {
            build: build.to_owned(),
            branch: self.branch.clone(),
            total: self.total,
            missing: self.missing().collect(),
            started_at: self.started_at,
        })
    }

    pub(in crate::ledger) fn place(&self) -> Place {
        Place { order: self.order, started_at: Some(self.started_at) }
    }

    /// The same whichever shard came first.
    pub(in crate::ledger) fn digest(&self) -> String {
        let mut parts: Vec<_> = self.parts.iter().collect();
        parts.sort_by_key(|part| part.index);
        sha256(parts.iter().map(|it| format!("{} {}\n", it.index, it.digest)).collect::<String>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shard_counts_from_one_to_its_total() {
        assert_eq!(" 2 / 8 ".parse(), Ok(Shard { index: 2, total: 8 }));
        for bad in ["0/8", "9/8", "1/0", "2", "/", "1/257", "-1/2", "1/2/3"] {
            assert!(bad.parse::<Shard>().is_err(), "{bad}");
        }
    }
}
