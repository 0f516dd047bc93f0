//! Holdpoint's rules: input formats, statistics, the policy, the gate and holds.
//!
//! Nothing here touches a database, the network, the file system or the clock. Callers pass in
//! readers and dates, and get values back.

pub mod audit;
pub mod breakdown;
pub mod cases;
pub mod changes;
pub mod curve;
pub mod exports;
pub mod formats;
pub mod frontier;
pub mod gate;
pub mod metrics;
pub mod notify;
pub mod policy;
pub mod report;
pub mod run;
pub mod scoring;
pub mod stats;
pub mod trial;
pub mod wording;
pub mod workflow;
