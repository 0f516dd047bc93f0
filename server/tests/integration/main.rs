//! The real binary on a real PostgreSQL, driven as people and CI jobs drive it.

pub mod harness;

mod analysis;
mod cli;
mod notify;
mod operations;
mod postgres;
mod roles;
mod workflow;
