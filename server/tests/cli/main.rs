//! The command line as a user runs it, and the private PostgreSQL behind it.

mod postgres;
