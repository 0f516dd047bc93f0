//! The S3-compatible store for uploads and transcripts, if there is one.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use holdpoint_client::api::TrustArgs;
use holdpoint_store::Bucket;
use object_store::aws::AmazonS3Builder;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{Certificate, ClientOptions, RetryConfig};

use super::DatabaseArgs;

impl DatabaseArgs {
    /// It is not contacted. Its address and credentials come from the `AWS_` variables. Call it
    /// within `block_on`, which sets up TLS.
    pub fn bucket(&self) -> Result<Option<Bucket>> {
        let Some(url) = self.object_store.as_ref().filter(|it| !it.is_empty()) else {
            return Ok(None);
        };
        let place = url.strip_prefix("s3://").map(|it| it.split_once('/').unwrap_or((it, "")));
        let (name, folder) = place
            .filter(|(name, _)| !name.is_empty())
            .context("--object-store must be s3://BUCKET or s3://BUCKET/FOLDER")?;
        // A client tries again by itself, and should not wait minutes for its answer.
        let retry_timeout = Duration::from_secs(20);
        let retry = RetryConfig { max_retries: 3, retry_timeout, ..RetryConfig::default() };
        let mut options = ClientOptions::new();
        for certificate in
            Certificate::from_pem_bundle(&TrustArgs::from_env().load()?.pem.unwrap_or_default())?
        {
            options = options.with_root_certificate(certificate);
        }
        // `from_env` would forget the certificates, or they its settings.
        let settings = std::env::vars().filter(|(name, _)| name.starts_with("AWS_"));
        let settings =
            settings.filter_map(|(name, it)| Some((name.to_ascii_lowercase().parse().ok()?, it)));
        let bucket = AmazonS3Builder::new().with_client_options(options).with_retry(retry);
        let bucket = settings.fold(bucket, |it, (name, value)| it.with_config(name, value));
        let bucket = bucket.with_bucket_name(name);
        // Google's and Alibaba's S3 interfaces lack the bulk call, and a sweep deletes one by one.
        let bucket = bucket.with_disable_bulk_delete(true).build();
        let bucket = bucket.context("--object-store cannot be used; check the AWS_ variables")?;
        Ok(Some(Arc::new(PrefixStore::new(bucket, Path::parse(folder).context("--object-store")?))))
    }
}
