//! The HTTP server: the dashboard, the API and the background jobs.

mod assets;
mod jobs;
mod router;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use holdpoint_app::web::{App, Site};
use holdpoint_store::Store;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

pub use router::routes;

/// How long requests under way may take once the server has been told to stop.
const GRACE: Duration = Duration::from_secs(25);

/// Where the server listens, and how it is reached.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Server")]
pub struct ServerArgs {
    /// The address and port to listen on
    #[arg(long, env = "HOLDPOINT_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:3000")]
    pub listen: String,

    /// The address in links, such as https://holdpoint.example.com [default: http://ADDR]
    #[arg(long, env = "HOLDPOINT_PUBLIC_URL", value_name = "URL")]
    pub public_url: Option<reqwest::Url>,
}

/// A server that has its port, and is not answering yet.
pub struct Server {
    listener: TcpListener,
    pub site: Site,
}

impl Server {
    pub async fn bind(args: &ServerArgs) -> Result<Self> {
        let listener = TcpListener::bind(&args.listen).await;
        let listener = listener.with_context(|| {
            format!("cannot listen on {}; choose another with --listen", args.listen)
        })?;
        let public_url = match (&args.public_url, listener.local_addr()?) {
            (Some(url), _) => {
                let is_origin = ["http", "https"].contains(&url.scheme()) && url.path() == "/";
                ensure!(is_origin, "--public-url must be an http(s) address without a path");
                url.origin().ascii_serialization()
            }
            (None, address) if address.ip().is_unspecified() => {
                format!("http://localhost:{}", address.port())
            }
            (None, address) => format!("http://{address}"),
        };
        Ok(Self {
            listener,
            site: Site { public_url, has_islands: assets::has_bundle(), ..Site::default() },
        })
    }

    /// Serves until `stop` ends, then lets the requests under way finish.
    pub async fn run(self, store: Store, stop: impl Future<Output = ()>) -> Result<()> {
        let app = App { store, site: Arc::new(self.site) };
        let _jobs = jobs::start(&app);
        let service = router::router(app).into_make_service_with_connect_info::<SocketAddr>();
        let (tell, told) = tokio::sync::oneshot::channel::<()>();
        let serving =
            axum::serve(self.listener, service).with_graceful_shutdown(async { _ = told.await });
        let deadline = async {
            stop.await;
            drop(tell);
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            served = serving => Ok(served?),
            () = deadline => Ok(()),
        }
    }
}

/// Ends on Ctrl-C, SIGTERM or SIGHUP, which from this call on no longer kill the process.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    let [mut interrupt, mut terminate, mut hangup] = [
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
        signal(SignalKind::hangup())?,
    ];
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}
