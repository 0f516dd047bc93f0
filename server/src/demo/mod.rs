//! The demo: a labelled sample project to look around in.

pub mod data;
