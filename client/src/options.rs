//! `holdpoint options`: the reading options that a project keeps on a server.

use anyhow::{Result, ensure};
use holdpoint_domain::wording::visible_line;
use holdpoint_readers::{OptionFields, Options};
use reqwest::Method;

use crate::api::{ServerArgs, parse};
use crate::inputs::OptionArgs;
use crate::output::{print, tell};

/// Keep a project's reading options, so that submissions need not repeat them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  holdpoint options save --high safe --utility task_done --project support-agent
  holdpoint options show --project support-agent")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the saved options as flags
    #[command(after_help = "Example:\n  holdpoint options show --project support-agent")]
    Show(Box<ServerArgs>),
    /// Replace the saved options with these, with an owner's personal token
    #[command(after_help = "\
Example:
  holdpoint options save --map case_id=Test --map attack_succeeded=Leaked --project support-agent")]
    #[command(mut_arg("pin", |pin| pin.hide(true)))]
    Save {
        #[command(flatten)]
        options: Box<OptionArgs>,
        #[command(flatten)]
        server: Box<ServerArgs>,
    },
    /// Remove the saved options, with an owner's personal token
    #[command(after_help = "Example:\n  holdpoint options clear --project support-agent")]
    Clear(Box<ServerArgs>),
}

pub async fn run(args: &Args) -> Result<u8> {
    let none = Options::default();
    let (server, new) = match &args.command {
        Command::Show(server) => (server, None),
        Command::Clear(server) => (server, Some(&none)),
        Command::Save { options, server } => {
            ensure!(options.0 != none, "give an option to save, or use `holdpoint options clear`");
            (server, Some(&options.0))
        }
    };
    let client = server.connect(None).await?;
    let request = || match new {
        None => client.request(Method::GET, &["options"]),
        Some(new) => client.request(Method::PUT, &["options"]).json(&OptionFields::from(new)),
    };
    let saved = parse::<OptionFields>(&client.send(request).await?)?.options()?;
    if saved == none {
        tell(format!("{} has no saved reading options.", server.project));
        return Ok(0);
    }
    if new.is_some() {
        tell(format!(
            "Submissions to {} now take these options, unless they state their own:",
            server.project
        ));
    }
    print(visible_line(&saved.flags())).map(|()| 0)
}
