//! The small `holdpoint`: every command that needs no database.

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use holdpoint_client::{AFTER_HELP, block_on, completions, doctor, evidence};

/// The release gate for LLM agents under prompt injection
///
/// This is the small client. `serve`, `demo`, `admin`, `backup` and `restore` are in the full program.
#[derive(Parser)]
#[command(name = "holdpoint", version, after_help = AFTER_HELP, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Shared(Box<holdpoint_client::Command>),
    /// Check an evidence bundle, and recompute its verdict
    #[command(
        after_help = "Example:\n  holdpoint verify --bundle evidence.zip --key signing-key.pem"
    )]
    #[command(mut_arg("bundle", |it| it.required(true)))]
    Verify(evidence::BundleArgs),
    Doctor(doctor::Args),
    Completions(completions::Args),
}

fn main() -> ExitCode {
    holdpoint_client::main(|cli: Cli| match cli.command {
        Command::Shared(command) => command.run(),
        Command::Verify(args) => evidence::verify(&args),
        Command::Doctor(args) => block_on(doctor::run(&args, Vec::new())),
        Command::Completions(args) => completions::run::<Cli>(&args),
    })
}
