//! Background work. No verdict waits for it: it only records, tells and tidies.

use std::time::Duration;

use holdpoint_store::{Error, Principal, Result};
use holdpoint_web::App;
use tokio::task::JoinSet;
use tower_sessions::ExpiredDeletion;

use crate::notify::Courier;

/// The jobs run until the set is dropped.
pub fn start(app: &App, courier: Courier, retention_days: Option<u16>) -> JoinSet<()> {
    let mut jobs = JoinSet::new();
    jobs.spawn(every(5, "expiring holds", app.clone(), |app| async move {
        app.store.expire_holds().await
    }));
    jobs.spawn(courier.run(app.clone()));
    jobs.spawn(every(5, "reminding approvers", app.clone(), |app| async move {
        app.store.remind().await
    }));
    jobs.spawn(every(30, "signing the audit log", app.clone(), |app| async move {
        for log in app.store.sign_logs().await? {
            tracing::error!(
                log,
                "an audit log was altered, and is not signed. Run `holdpoint verify`"
            );
        }
        Ok(())
    }));
    jobs.spawn(every(60, "preparing the home page", app.clone(), |app| async move {
        app.store.agents(&Principal::operator()).await.map(drop)
    }));
    jobs.spawn(every(3600, "warning of ending ratchets", app.clone(), |app| async move {
        app.store.warn_of_ending_ratchets().await
    }));
    jobs.spawn(every(3600, "tidying deliveries", app.clone(), |app| async move {
        app.store.forget_old_deliveries().await
    }));
    jobs.spawn(every(3600, "tidying sign-ins", app.clone(), |app| async move {
        app.store.sessions().delete_expired().await.map_err(Error::internal)?;
        app.store.forget_old_attempts().await
    }));
    jobs.spawn(every(600, "moving blocks to the object store", app.clone(), |app| async move {
        if let blocks @ 1.. = app.store.move_blocks_to_bucket().await? {
            tracing::info!(blocks, "moved every block to the object store");
        }
        Ok(())
    }));
    jobs.spawn(every(6 * 3600, "sweeping the object store", app.clone(), |app| async move {
        app.store.sweep_bucket().await.map(drop)
    }));
    if let Some(days) = retention_days {
        jobs.spawn(every(3600, "pruning releases", app.clone(), move |app| async move {
            let releases = app.store.prune(days).await?;
            tracing::info!(releases, days, "pruned old releases");
            Ok(())
        }));
    }
    jobs
}

async fn every<F: Future<Output = Result<()>>>(
    seconds: u64,
    name: &str,
    app: App,
    job: impl Fn(App) -> F,
) {
    loop {
        if let Err(error) = job(app.clone()).await {
            tracing::warn!(job = name, ?error, "a job failed, and will run again");
        }
        tokio::time::sleep(Duration::from_secs(seconds)).await;
    }
}
