//! The command line as a user runs it, and the private PostgreSQL behind it.

mod check;
mod client;
mod origin;
mod postgres;
mod recipes;
mod stand_in;
mod usage;
mod user;
