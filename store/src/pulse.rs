//! A cheap way for an open page to learn that it is out of date.

use std::sync::Arc;

use crate::cache::Key;
use crate::projects::Project;
use crate::releases::WaitingHold;
use crate::{Principal, Result, Store, User};

/// What every page tells a person besides its own subject.
#[derive(Debug, Default)]
pub struct Bearings {
    pub projects: Vec<Project>,
    /// The open holds that they can approve.
    pub waiting: Vec<WaitingHold>,
}

impl Store {
    /// It is looked up again only when their [`Self::pulse`] or their account has changed.
    pub async fn bearings(&self, principal: &Principal, pulse: &str) -> Result<Arc<Bearings>> {
        let Some(user) = principal.user() else { return Ok(Arc::default()) };
        let (key, now) =
            (Key::Lookup(0, format!("bearings {}", user.id)), format!("{pulse} {user:?}"));
        if let Some(known) =
            self.caches.get::<(String, Arc<Bearings>)>(&key).filter(|it| it.0 == now)
        {
            return Ok(known.1.clone());
        }
        let (projects, waiting) = (self.projects(principal).await?, self.waiting_for(user).await?);
        let size = 300 * (1 + projects.len() + waiting.len());
        let bearings = Arc::new(Bearings { projects, waiting });
        self.caches.insert(key, Arc::new((now, bearings.clone())), size);
        Ok(bearings)
    }

    /// A word that changes whenever anything happens in one of a user's projects, and when a hold
    /// there runs out of time.
    pub async fn pulse(&self, user: &User) -> Result<String> {
        let pulse = sqlx::query_scalar!(
            r#"WITH own AS (SELECT id FROM projects WHERE $2 OR id IN (
                 SELECT project_id FROM members WHERE user_id = $1))
               SELECT concat(
                 (SELECT concat(sum(number), '.', sum(chain)) FROM audit_heads JOIN own ON own.id = chain), '.',
                 (SELECT count(*) FROM releases r JOIN holds h ON h.release_id = r.id
                  WHERE r.status = 'held' AND h.expires_at <= clock_timestamp()
                    AND r.project_id IN (SELECT id FROM own))) AS "pulse!""#,
            user.id,
            user.is_admin,
        );
        Ok(pulse.fetch_one(&self.pool).await?)
    }
}
