//! Holdpoint's rules. A build's results flow through the modules in this order:
//!
//! 1. A [`run`] holds each [`trial`] that the readers found in the build's files.
//! 2. [`score`] turns trials into cases and rates, as the [`policy`] says.
//! 3. [`gate`] turns those into a report with a verdict.
//! 4. [`ledger`] turns verdicts, people's acts and time into the answer to "may this build ship?"
//!
//! Each uses only those before it, with [`stats`] and [`wording`]. A [`rehearsal`] puts simulated
//! builds through the gate, to find how often it errs. Nothing here touches a database,
//! the network, the file system or the clock. Callers pass in values and dates, and get values back.

pub mod gate;
pub mod ledger;
pub mod policy;
pub mod rehearsal;
pub mod run;
pub mod score;
pub mod stats;
pub mod trial;
pub mod wording;
