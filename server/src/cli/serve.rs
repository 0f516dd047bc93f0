//! `holdpoint serve`

use anyhow::Result;
use secrecy::ExposeSecret;

use super::database::with_store;
use crate::postgres::DatabaseArgs;
use crate::serve::{Server, ServerArgs, start_logging, stop_signal};
use holdpoint_client::print;

/// Run the dashboard and the API
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  holdpoint serve --listen 0.0.0.0:3000 --public-url https://holdpoint.example.com"
)]
pub struct Args {
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    database: DatabaseArgs,
}

pub fn run(args: &Args) -> Result<u8> {
    start_logging(args.server.log_format, "info");
    args.database.announce_if_new()?;
    with_store(&args.database, async |store, _| {
        let (stop, server) = (stop_signal()?, Server::bind(&args.server).await?);
        let store = args.database.unlock(store).await?;
        let url = &server.site.public_url;
        let setup = store.setup_secret().await?.map(|secret| {
            format!("\nCreate the first admin at {url}/setup?secret={}", secret.expose_secret())
        });
        print(format!("Holdpoint is listening at {url}{}", setup.unwrap_or_default()))?;
        server.run(store, stop).await.map(|()| 0)
    })
}
