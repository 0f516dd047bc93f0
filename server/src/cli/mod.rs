//! The command line: the client's commands, and those that need the database.

mod admin;
mod backup;
mod database;
mod demo;
mod doctor;
mod serve;
mod verify;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use holdpoint_client::{AFTER_HELP, block_on, completions};

/// The release gate for LLM agents under prompt injection
#[derive(Parser)]
#[command(name = "holdpoint", version, after_help = AFTER_HELP, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Client(Box<holdpoint_client::Command>),
    Serve(Box<serve::Args>),
    Demo(Box<demo::Args>),
    Admin(admin::Args),
    Backup(backup::BackupArgs),
    Restore(backup::RestoreArgs),
    Verify(verify::Args),
    Doctor(doctor::Args),
    Completions(completions::Args),
}

impl Command {
    fn run(self) -> Result<u8> {
        match self {
            Self::Client(command) => command.run(),
            Self::Serve(args) => serve::run(&args),
            Self::Demo(args) => demo::run(&args),
            Self::Admin(args) => admin::run(&args),
            Self::Backup(args) => backup::backup(&args),
            Self::Restore(args) => backup::restore(&args),
            Self::Verify(args) => verify::run(&args),
            Self::Doctor(args) => doctor::run(&args),
            Self::Completions(args) => completions::run::<Cli>(&args),
        }
    }
}

pub fn main() -> ExitCode {
    holdpoint_client::main(|cli: Cli| cli.command.run())
}
