//! The `holdpoint` program: its command line, its HTTP server and its private database.

pub mod api;
pub mod cli;
pub mod demo;
pub mod notify;
mod oidc;
pub mod postgres;
pub mod serve;
