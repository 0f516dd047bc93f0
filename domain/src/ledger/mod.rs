//! What becomes of a verdict: statuses, holds, baselines and shards, and whether a build may ship.
//!
//! A [`Ledger`] is a project's records at one moment. It answers questions, and turns a
//! [`Command`] into the writes and audit entries that carry it out. It starts empty: an answer that
//! needs a record which it lacks is a [`Need`], which the caller fetches before asking again.
//! `docs/workflow.md` states the invariants that it keeps.

mod actor;
mod acts;
pub mod audit;
mod bars;
mod baseline;
mod command;
mod decision;
mod exceptions;
mod facts;
pub mod failures;
mod groups;
mod growth;
mod history;
mod hold;
mod holding;
mod ratchet;
mod records;
pub mod requests;
pub mod reviews;
mod shards;
mod standing;
mod start;
mod subject;
mod submit;
pub mod target_kind;
pub mod typed;

pub use actor::{Actor, Branches, Role, TokenLimits};
pub use acts::Act;
pub use bars::{BarChange, Bars, ClassBar, Share, Trial};
pub use baseline::Baseline;
pub use command::{Command, Logged, Outcome, SYSTEM, Write};
pub use decision::{Choice, Decision, Requirements};
pub use facts::{Answer, Denial, Fact, Halt, Ledger, Need, Selection};
pub use groups::GroupRole;
pub use growth::Recent;
pub use history::held_streaks;
pub use hold::{Approver, Hold, Refusal};
pub use records::{
    Account, Adoption, Build, ClassRecord, Contributor, Entry, Failure, Place, Revocation, Tenure,
    Terms, Time,
};
pub use shards::{Awaited, MAX_SHARDS, Part, Shard, ShardSet};
pub use standing::Standing;
pub use start::{Start, start_command};
pub use subject::{Subject, Subjects};
pub use submit::{Brief, Candidate, Intake};

use crate::gate::Status;
