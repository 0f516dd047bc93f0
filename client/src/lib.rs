//! The commands that need no database. Each is a module whose `run` returns the exit code.

pub mod api;
mod attest;
mod brief;
mod check;
mod compare;
pub mod completions;
pub mod doctor;
pub mod evidence;
mod experiment;
mod help;
mod init;
mod inputs;
pub mod manage;
mod next;
mod options;
mod origin;
mod output;
mod patterns;
mod plan;
mod policy;
mod project_file;
mod release;
mod report;
mod scorecard;
mod sending;
mod start;
mod status;
mod submit;
mod upload;
mod waiting;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

pub use output::{print, tell};

const EXIT_BAD_INPUT: u8 = 2;
const EXIT_NO_ANSWER: u8 = 4;

pub const AFTER_HELP: &str = "\
Examples:
  holdpoint check results.json     Score a run, with no server
  holdpoint init results/          Write holdpoint.toml, so that later commands need no flags

Exit codes:
  0  the build may ship
  1  it may not
  2  bad input or usage
  3  it is held for an approval
  4  the server could not be reached, or refused the token";

#[derive(Subcommand)]
pub enum Command {
    Init(init::Args),
    Check(check::Args),
    Compare(compare::Args),
    Submit(submit::Args),
    Upload(upload::Args),
    Status(status::Args),
    Next(next::Args),
    Experiment(experiment::Args),
    Start(start::Args),
    Policy(policy::Args),
    Options(options::Args),
    Plan(plan::Args),
    Attest(attest::Args),
    VerifyAttestation(attest::VerifyArgs),
    Evidence(evidence::Args),
    Report(report::Args),
    #[command(flatten)]
    Manage(Box<manage::Command>),
}

impl Command {
    pub fn run(self) -> Result<u8> {
        match self {
            Self::Init(args) => init::run(&args),
            Self::Check(args) => check::run(&args),
            Self::Compare(args) => compare::run(&args),
            Self::Submit(args) => block_on(submit::run(&args)),
            Self::Upload(args) => block_on(upload::run(&args)),
            Self::Status(args) => block_on(status::run(&args)),
            Self::Next(args) => next::run(&args),
            Self::Experiment(args) => block_on(experiment::run(&args)),
            Self::Start(args) => block_on(start::run(&args)),
            Self::Policy(args) => policy::run(&args),
            Self::Options(args) => block_on(options::run(&args)),
            Self::Plan(args) => plan::run(&args),
            Self::Attest(args) => block_on(attest::run(&args)),
            Self::VerifyAttestation(args) => attest::verify(&args),
            Self::Evidence(args) => block_on(evidence::run(&args)),
            Self::Report(args) => block_on(report::run(&args)),
            Self::Manage(command) => block_on(command.run()).map(|()| 0),
        }
    }
}

/// Reads the command line, with the project file's values as its defaults, and runs it.
pub fn main<C: Parser>(run: impl FnOnce(C) -> Result<u8>) -> ExitCode {
    let parsed = project_file::apply(help::grouped(C::command())).map(|mut command| {
        let cli = C::from_arg_matches(&command.get_matches_mut());
        cli.unwrap_or_else(|error| error.format(&mut command).exit())
    });
    ExitCode::from(parsed.and_then(run).unwrap_or_else(|error| {
        tell(format!("error: {error:#}"));
        match error.downcast_ref::<api::Failure>() {
            Some(failure) if !failure.is_bad_input() => EXIT_NO_ANSWER,
            _ => EXIT_BAD_INPUT,
        }
    }))
}

/// Runs an asynchronous command. The others never pay for a runtime or for TLS.
pub fn block_on<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    #[expect(deprecated, reason = "the database driver brings ring, and one TLS stack is enough")]
    let provider = rustls::crypto::ring::default_provider();
    provider.install_default().ok();
    tokio::runtime::Runtime::new()?.block_on(command)
}
