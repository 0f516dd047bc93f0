//! Holds across projects: those that wait for a person, and those that time has ended.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use holdpoint_domain::ledger::{Fact, Ledger};

use crate::{Result, Store, User};

/// How many of a person's holds are listed, and how many are looked at in one go.
const MOST_WAITING: usize = 100;

/// An open hold that a person can approve.
#[derive(Clone, Debug)]
pub struct WaitingHold {
    pub project: String,
    pub number: i32,
    pub build: String,
    pub branch: String,
    pub stopped_by: Vec<String>,
    pub expires_at: DateTime<Utc>,
}

impl Store {
    /// The open holds that a person can approve, soonest expiry first.
    pub async fn waiting_for(&self, user: &User) -> Result<Vec<WaitingHold>> {
        let (database, mut waiting) = (&mut *self.pool.acquire().await?, Vec::new());
        for skip in (0..).step_by(MOST_WAITING) {
            let named = sqlx::query!(
                r#"SELECT project_id, (SELECT name FROM projects WHERE id = project_id) AS "project!",
                     number, build, branch, stopped_by, expires_at, now() AS "now!"
                   FROM holds JOIN releases ON id = release_id JOIN hold_approvers USING (release_id)
                   WHERE expires_at > now() AND status = 'held' AND name = $1
                   ORDER BY expires_at OFFSET $2 LIMIT $3"#,
                user.name,
                skip,
                MOST_WAITING as i64,
            );
            let (named, mut ledgers) = (named.fetch_all(&mut *database).await?, BTreeMap::new());
            for it in &named {
                let fetcher = ledgers.entry(it.project_id);
                let fetcher = fetcher.or_insert_with(|| self.fetcher(it.project_id, it.now));
                fetcher.ledger.learn(Fact::BuildOf(it.number, Some(it.build.clone())));
                let others = named.iter().filter(|other| other.project_id == it.project_id);
                let ids: Vec<_> = others.map(|other| other.build.clone()).collect();
                let waits = |ledger: &Ledger| ledger.builds(&ids).and(ledger.waits_for(it.number));
                if fetcher.ask(database, waits).await?.contains(&user.name) {
                    waiting.push(WaitingHold {
                        project: it.project.clone(),
                        number: it.number,
                        build: it.build.clone(),
                        branch: it.branch.clone(),
                        stopped_by: it.stopped_by.clone(),
                        expires_at: it.expires_at,
                    });
                }
            }
            if named.len() < MOST_WAITING || waiting.len() >= MOST_WAITING {
                break;
            }
        }
        waiting.truncate(MOST_WAITING);
        Ok(waiting)
    }

    pub(crate) async fn expire_in(&self, project_id: i64) -> Result<()> {
        self.change_unasked(project_id).await?.commit().await
    }

    /// Records the expiries that nobody has come across yet.
    pub async fn expire_holds(&self) -> Result<()> {
        let projects = sqlx::query_scalar!(
            "SELECT DISTINCT project_id FROM releases JOIN holds ON release_id = id
             WHERE status = 'held' AND expires_at <= now()"
        );
        for project_id in projects.fetch_all(&self.pool).await? {
            self.expire_in(project_id).await?;
        }
        Ok(())
    }
}
