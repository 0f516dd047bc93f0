//! The HTTP server: the dashboard, the API and the background jobs.

mod assets;
mod connections;
mod jobs;
mod logs;
mod metrics;
mod proxy;
mod router;
mod sign_on;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use holdpoint_client::api::TrustArgs;
use holdpoint_store::{DEFAULT_MEBIBYTES, Store};
use holdpoint_web::{App, MAX_STALL, Site};
use ipnet::IpNet;
use secrecy::SecretString;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

pub use logs::{LogFormat, start_logging};
pub use router::routes;
use sign_on::{Provider, SignOnArgs};

use crate::notify::{Courier, NotifyArgs};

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

    /// The reverse proxies whose X-Forwarded-For is believed, as addresses or networks
    #[arg(long, env = "HOLDPOINT_TRUSTED_PROXIES", value_name = "NETWORKS", value_delimiter = ',')]
    #[arg(value_parser = proxy::parse_network)]
    trusted_proxies: Vec<IpNet>,

    /// Drop the transcripts and uploaded files of releases older than this [default: keep them]
    #[arg(long, env = "HOLDPOINT_RETENTION_DAYS", value_name = "DAYS")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    retention_days: Option<u16>,

    /// Serve /metrics to whoever sends this bearer token. Prefer the variable
    #[arg(long, env = "HOLDPOINT_METRICS_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    metrics_token: Option<SecretString>,

    /// The most requests that one token may send this server in a minute
    #[arg(long, env = "HOLDPOINT_API_RATE", value_name = "REQUESTS", default_value = "30000")]
    api_rate: NonZeroU32,

    /// The memory for caches and for the work under way, in MiB and at least 64. Work past it waits its turn
    #[arg(long, env = "HOLDPOINT_MEMORY", value_name = "MIB", default_value_t = DEFAULT_MEBIBYTES)]
    #[arg(value_parser = clap::value_parser!(u32).range(64..=1 << 20))]
    memory: u32,

    #[command(flatten)]
    trust: TrustArgs,

    /// How to write the log. HOLDPOINT_LOG sets its level
    #[arg(long, env = "HOLDPOINT_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,

    #[command(flatten)]
    sign_on: SignOnArgs,

    #[command(flatten)]
    notify: NotifyArgs,
}

/// A server that has its port, and is not answering yet.
pub struct Server {
    listener: TcpListener,
    args: ServerArgs,
    provider: Option<Provider>,
    courier: Courier,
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
        let trust = args.trust.load()?;
        let provider = Provider::new(&args.sign_on, &public_url, &trust)?;
        let courier = Courier::new(&args.notify, trust)?;
        let site = Site {
            public_url,
            has_islands: assets::has_bundle(),
            has_sign_on: provider.is_some(),
            has_mail: courier.has_mail(),
            ..Site::default()
        };
        Ok(Self { listener, args: args.clone(), provider, courier, site })
    }

    /// Serves until `stop` ends, then lets the requests under way finish.
    pub async fn run(self, store: Store, stop: impl Future<Output = ()>) -> Result<()> {
        store.catch_up().await?;
        let app = App { store: store.with_memory(self.args.memory), site: Arc::new(self.site) };
        let _jobs = jobs::start(&app, self.courier, self.args.retention_days);
        let router = router::router(app, &self.args, self.provider)?;
        tracing::info!(address = %self.listener.local_addr()?, "serving");
        let open = connections::accept(self.listener, router, MAX_STALL, stop).await;
        tracing::info!("stopping, once the requests under way have finished");
        if tokio::time::timeout(GRACE, open.shutdown()).await.is_err() {
            tracing::warn!("cutting off the requests that are left");
        }
        Ok(())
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
