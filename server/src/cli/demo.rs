//! `holdpoint demo`

use anyhow::Result;
use holdpoint_domain::wording::list;

use super::database::with_store;
use crate::demo::{self, ACCOUNTS, PASSWORD};
use crate::postgres::DatabaseArgs;
use crate::serve::{Server, ServerArgs, start_logging, stop_signal};
use holdpoint_client::{print, tell};

/// Run the dashboard on synthetic sample projects, apart from your own data
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdpoint demo --open")]
pub struct Args {
    /// Open it in the browser
    #[arg(long)]
    open: bool,
    /// The demo keeps its own folder in here [default: the platform's data directory]
    #[arg(long, env = "HOLDPOINT_DATA_DIR", value_name = "DIR")]
    data_dir: Option<std::path::PathBuf>,
    #[command(flatten)]
    server: ServerArgs,
}

pub fn run(args: &Args) -> Result<u8> {
    start_logging(args.server.log_format, "warn");
    // Never DATABASE_URL: accounts with a known password must stay out of a real installation.
    let real = DatabaseArgs::private(args.data_dir.clone());
    let own = DatabaseArgs::private(Some(real.data_dir()?.join("demo")));
    with_store(&own, async |store, admin| {
        let mut stop = std::pin::pin!(stop_signal()?);
        let mut server = Server::bind(&args.server).await?;
        tell("Preparing the sample projects…");
        tokio::select! {
            seeded = demo::seed(store, admin) => seeded?,
            () = &mut stop => return Ok(0),
        }
        let names = list(ACCOUNTS.map(|(name, _)| name), usize::MAX);
        let hint = format!("The demo's accounts are {names}. Each has the password {PASSWORD}");
        let url = server.site.public_url.clone();
        print(format!(
            "Holdpoint's demo is listening at {url}\n{hint}\nA hold is waiting for approver. Ctrl-C stops it."
        ))?;
        server.site.sign_in_hint = Some(hint);
        if args.open && open::that_detached(&url).is_err() {
            tell("No browser could be opened: go to that address yourself.");
        }
        server.run(own.unlock(store).await?, stop).await.map(|()| 0)
    })
}
