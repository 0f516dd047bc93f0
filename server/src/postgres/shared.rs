//! Lets several processes share one private server: the first starts it and the last stops it.
//!
//! Both facts are kept in file locks, which the kernel releases however a process ends.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};

use super::cluster::{Cluster, open_lock};

const WATCH_INTERVAL: Duration = Duration::from_secs(1);

/// One process's claim on the server, which it also restarts should it die.
pub struct SharedServer {
    turns: Arc<Turns>,
    /// Locked, shared, by every process that uses the server.
    users: File,
    watcher: Option<(Sender<()>, JoinHandle<()>)>,
}

/// The cluster, for one process at a time.
struct Turns {
    cluster: Cluster,
    lock: PathBuf,
}

impl Turns {
    fn take(&self, work: impl FnOnce(&Cluster) -> Result<()>) -> Result<()> {
        let turn = open_lock(&self.lock)?;
        turn.lock()?;
        work(&self.cluster)
    }
}

impl SharedServer {
    pub fn join(data_dir: &Path) -> Result<Self> {
        fs::create_dir_all(data_dir)
            .with_context(|| format!("cannot create the data directory {}", data_dir.display()))?;
        let turns = Turns { cluster: Cluster::at(data_dir)?, lock: data_dir.join("turn.lock") };
        let users = open_lock(&data_dir.join("users.lock"))?;
        turns.take(|cluster| {
            users.lock_shared()?;
            cluster.ensure_running()
        })?;

        let turns = Arc::new(turns);
        let (stop, stopped) = mpsc::channel();
        let watched = Arc::clone(&turns);
        let watcher = thread::spawn(move || watch(&watched, &stopped));
        Ok(Self { turns, users, watcher: Some((stop, watcher)) })
    }

    pub fn url(&self) -> String {
        self.turns.cluster.url()
    }
}

fn watch(turns: &Turns, stopped: &Receiver<()>) {
    while stopped.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        let revived = turns.take(|cluster| {
            if cluster.is_alive()? {
                return Ok(());
            }
            tracing::warn!("PostgreSQL has stopped; starting it again");
            cluster.ensure_running()
        });
        if let Err(error) = revived {
            tracing::error!("{error:#}");
        }
    }
}

impl Drop for SharedServer {
    fn drop(&mut self) {
        if let Some((stop, watcher)) = self.watcher.take() {
            drop(stop);
            watcher.join().ok();
        }
        let left = self.turns.take(|cluster| {
            self.users.unlock()?;
            if self.users.try_lock().is_err() {
                return Ok(());
            }
            self.users.unlock()?;
            cluster.stop()
        });
        if let Err(error) = left {
            tracing::error!("{error:#}");
        }
    }
}
