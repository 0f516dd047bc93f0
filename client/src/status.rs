//! `holdpoint status`: the deploy job's question.

use std::time::Duration;

use anyhow::Result;

use crate::api::ServerArgs;
use crate::origin::{self, Origin};
use crate::output::OutputArgs;
use crate::waiting::{Question, State};

/// Ask a server whether a build may ship
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  holdpoint status --project support-agent --build v2.14.0 --wait 1h && ./deploy

In a pull request's or a merge queue's job, it asks about that job's own branch.

Exit codes: 0 may ship, 1 may not or was never submitted, 3 held, 2 bad usage, 4 no answer.")]
pub struct Args {
    #[command(flatten)]
    build: BuildArgs,
    #[command(flatten)]
    output: OutputArgs,
}

// A build, as a deploy job asks about it.
#[derive(clap::Args)]
pub struct BuildArgs {
    /// The commit or version [default: from GitHub's or GitLab's variables, else git]
    #[arg(long, value_parser = origin::not_blank)]
    build: Option<String>,
    /// Accept only a release of this branch [default: the main branch and the release branches]
    #[arg(long, value_name = "NAME", value_parser = origin::not_blank)]
    pub branch: Option<String>,
    /// While the build is held or shards are missing, wait this long, such as 30m
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    wait: Option<Duration>,
    #[command(flatten)]
    server: ServerArgs,
}

impl BuildArgs {
    /// Asks, and waits. Returns the question too, with what the server has of the build.
    pub async fn ask(&self, usual_branch: Option<String>) -> Result<(Question, State)> {
        let client = self.server.connect(self.wait).await?;
        let build = self.build.clone().map_or_else(|| Origin::detect().build(), Ok)?;
        // A pull request from a deployed branch is filed under another name.
        let usual_branch =
            usual_branch.map(|own| client.proof.as_ref().map_or(own, |it| it.branch.clone()));
        let branch = self.branch.clone().or(usual_branch);
        let question = Question { client, release: None, build, branch };
        let state = question.wait(question.ask().await?, self.wait).await?;
        Ok((question, state))
    }
}

pub async fn run(args: &Args) -> Result<u8> {
    let (question, state) = args.build.ask(Origin::proposed_branch()).await?;
    state.show(&question, &args.output)
}
