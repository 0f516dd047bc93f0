//! What becomes of a verdict: statuses, holds, baselines and shards, and whether a build may ship.
//!
//! A [`Ledger`] is a project's records at one moment. It answers questions, and turns a
//! [`Command`] into the writes and audit entries that carry it out. It starts empty: an answer that
//! needs a record which it lacks is a [`Need`], which the caller fetches before asking again.
//! [`Ledger::judge`] is the one way from a run to a verdict. `CONTRIBUTING.md` states the
//! invariants that the ledger keeps.

mod actor;
mod acts;
mod adding;
pub mod audit;
mod bar_change;
mod bars;
mod baseline;
mod command;
mod decision;
mod denial;
mod exceptions;
mod facts;
pub mod failures;
mod groups;
mod hash;
mod hold;
mod holding;
mod judging;
mod outcome;
mod proof;
mod records;
mod recounting;
mod rejudging;
pub mod requests;
mod retention;
mod reviewing;
pub mod reviews;
mod sharding;
mod standing;
mod start;
mod subject;
mod submit;
pub mod target_kind;
mod tracking;
mod triaging;
pub mod typed;

pub use actor::{
    Actor, Branches, Job, Role, SIGN_ON_LASTS, SYSTEM, TOKENS_OUTLAST_SIGN_ON, TokenLimits,
};
pub use acts::Act;
pub use bar_change::BarChange;
pub use baseline::Baseline;
pub use command::Command;
pub use decision::{Choice, Decision, Requirements};
pub use denial::Denial;
pub use facts::{Among, Answer, Fact, Halt, Judged, Ledger, Need, Project, Selection, Span};
pub use groups::GroupRole;
pub use hash::sha256;
pub use hold::{Approver, Hold, Refusal, held_streaks};
pub use judging::When;
pub use outcome::{Logged, Outcome, Sequel, Write};
pub use proof::{Forge, Proof, is_commit};
pub use records::{
    Account, Adoption, AdoptionKind, Awaited, Build, Candidate, CaseResult, ClassRecord,
    Contributor, MAX_SHARDS, Part, Place, Recent, RecentFailure, Recount, RecountKind,
    ReleaseRecord, Revocation, RunId, Shard, ShardSet, Start, Terms, Time,
};
pub use standing::{AskedOn, Elsewhere, Found, Standing};
pub use start::start_command;
pub use subject::{Subject, Subjects};
pub use submit::Intake;
