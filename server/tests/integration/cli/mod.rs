//! The command line, alone or against a scripted server.

mod check;
mod client;
mod compare;
mod manual;
mod origin;
mod project_file;
mod recipes;
mod reference;
pub mod stand_in;
mod usage;
mod versions;
