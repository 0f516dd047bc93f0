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
        Ok(self.take_pulse(user.id, None).await?.unwrap_or_default())
    }

    /// A session never changes hands, since signing in makes a new one.
    pub fn remember_session(&self, session: &str, user: &User) {
        self.caches.insert(session_key(session), Arc::new((user.id, user.session_epoch)), 0);
    }

    /// The pulse of a session that is remembered, in one query. `None` if it is not, or has ended.
    pub async fn pulse_of_session(&self, session: &str) -> Result<Option<String>> {
        match self.caches.get::<(i64, i32)>(&session_key(session)).as_deref() {
            Some(&(user_id, epoch)) => self.take_pulse(user_id, Some((session, epoch))).await,
            None => Ok(None),
        }
    }

    async fn take_pulse(
        &self,
        user_id: i64,
        session: Option<(&str, i32)>,
    ) -> Result<Option<String>> {
        // The macro cannot check this, as no migration makes the table of sessions.
        let pulse = sqlx::query_scalar(
            "WITH own AS (
               SELECT p.id FROM projects p, users u WHERE u.id = $1 AND (is_admin OR p.id IN (
                 SELECT project_id FROM members WHERE user_id = $1)))
             SELECT concat(
               (SELECT concat(sum(number), '.', sum(chain)) FROM audit_heads JOIN own ON id = chain), '.',
               (SELECT count(*) FROM releases r JOIN holds h ON h.release_id = r.id
                WHERE r.status = 'held' AND h.expires_at <= now()
                  AND r.project_id IN (SELECT id FROM own)))
             FROM users WHERE id = $1 AND ($2::text IS NULL OR session_epoch = $3 AND NOT is_disabled
               AND EXISTS (SELECT FROM tower_sessions.session WHERE id = $2 AND expiry_date > now()))",
        );
        let (session, epoch) = session.unzip();
        Ok(pulse.bind(user_id).bind(session).bind(epoch).fetch_optional(&self.pool).await?)
    }
}

fn session_key(session: &str) -> Key {
    Key::Lookup(0, format!("session {session}"))
}
