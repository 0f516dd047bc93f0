//! The real binary on a real PostgreSQL, driven as people and CI jobs drive it.

pub mod harness;

mod agents;
mod analysis;
mod audit;
mod cli;
mod experiments;
mod failures;
mod faults;
mod forms;
mod jobs;
mod notify;
mod operations;
mod people;
mod postgres;
mod roles;
mod scripting;
mod signed;
mod workflow;
