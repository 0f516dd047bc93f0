//! Whose certificates are believed.

use std::path::PathBuf;

use anyhow::{Context, Result};
use reqwest::{Certificate, ClientBuilder, redirect};

#[derive(Clone, Default, clap::Args)]
pub struct TrustArgs {
    /// A PEM file of certificate authorities to trust besides the system's
    #[arg(long, env = "HOLDPOINT_CA_FILE", value_name = "FILE", global = true)]
    ca_file: Option<PathBuf>,
}

/// The authorities that are trusted besides the system's.
#[derive(Clone, Default)]
pub struct Trust {
    pub pem: Option<Vec<u8>>,
    roots: Vec<Certificate>,
}

impl TrustArgs {
    /// For a command without the flag.
    pub fn from_env() -> Self {
        Self {
            ca_file: std::env::var_os("HOLDPOINT_CA_FILE")
                .filter(|it| !it.is_empty())
                .map(Into::into),
        }
    }

    pub fn load(&self) -> Result<Trust> {
        let Some(path) = &self.ca_file else { return Ok(Trust::default()) };
        let pem = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let roots = Certificate::from_pem_bundle(&pem).ok().filter(|roots| !roots.is_empty());
        let roots =
            roots.with_context(|| format!("{} holds no PEM certificate", path.display()))?;
        Ok(Trust { pem: Some(pem), roots })
    }
}

impl Trust {
    /// For a client that follows no redirect, and obeys `HTTPS_PROXY` and `NO_PROXY`.
    pub fn client(&self, needs_tls: bool) -> ClientBuilder {
        let client = reqwest::Client::builder()
            .user_agent(concat!("holdpoint/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none());
        match needs_tls {
            true => client.tls_certs_merge(self.roots.clone()),
            // Bare containers have no certificate store, and loading it would fail there.
            false => client.tls_certs_only(self.roots.clone()),
        }
    }
}
