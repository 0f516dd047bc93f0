//! Filling the outbox, in the transaction of the change that is announced.

use chrono::{DateTime, Utc};
use holdpoint_domain::audit::Event;
use holdpoint_domain::notify::{Errand, Notice, Occasion, Person, reminder_time};
use holdpoint_domain::workflow::{Hold, Status};
use sqlx::types::Json;

use crate::change::{Change, SYSTEM};
use crate::releases::holds;
use crate::{Result, Store};

impl Change {
    /// Queues whatever an event calls for.
    pub(crate) async fn announce(
        &mut self,
        actor: &str,
        at: DateTime<Utc>,
        event: &Event,
    ) -> Result<()> {
        let Some(number) = event.release() else { return Ok(()) };
        let is_one_of_a_quorum = matches!(event, Event::Decided { status: Status::Held, .. });
        if event.status().is_some() && !is_one_of_a_quorum {
            self.queue_for_forges(number).await?;
        }
        let Some(occasion) = Occasion::of(event) else { return Ok(()) };
        let (id, hold) = self.hold_of(number).await?;
        if let (Occasion::Opened | Occasion::Renewed, Some(hold)) = (occasion, &hold) {
            sqlx::query!(
                "INSERT INTO reminders VALUES ($1, $2) ON CONFLICT (release_id) DO UPDATE SET due_at = $2",
                id,
                reminder_time(at, hold.expires_at),
            )
            .execute(&mut *self.tx)
            .await?;
        }
        let only = if let Event::Reassigned { added, .. } = event { Some(&**added) } else { None };
        let notice = Notice::new(occasion, at, actor, hold.as_ref(), only);
        self.queue_notice(number, notice, hold.as_ref()).await
    }

    async fn hold_of(&mut self, number: i32) -> Result<(i64, Option<Hold>)> {
        let id = sqlx::query_scalar!(
            "SELECT id FROM releases WHERE project_id = $1 AND number = $2",
            self.chain,
            number,
        );
        let id = id.fetch_one(&mut *self.tx).await?;
        Ok((id, holds::load(&mut self.tx, id).await?))
    }

    /// The build's status, and the comment of each pull request that the build has been part of.
    async fn queue_for_forges(&mut self, number: i32) -> Result<()> {
        sqlx::query!(
            "INSERT INTO deliveries (target_id, release, errand)
             SELECT t.id, e.release, e.errand
             FROM targets t, (
               SELECT 1 AS turn, $2::integer AS release, $3::jsonb AS errand
               UNION ALL
               SELECT 2, max(same.number), $4::jsonb
               FROM releases r JOIN releases same USING (project_id, build)
               WHERE project_id = $1 AND r.number = $2 AND same.pull_request IS NOT NULL
               GROUP BY same.pull_request
             ) e
             WHERE t.project_id = $1 AND is_on AND kind IN ('github', 'gitlab') ORDER BY turn",
            self.chain,
            number,
            Json(Errand::CommitStatus) as _,
            Json(Errand::Comment) as _,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// One delivery for each channel, and one for each person with an email address.
    async fn queue_notice(
        &mut self,
        number: i32,
        notice: Notice,
        hold: Option<&Hold>,
    ) -> Result<()> {
        let people = sqlx::query_as!(
            Person,
            r#"SELECT u.name, m.role IS NOT DISTINCT FROM 'owner' AS "is_owner!",
                 (u.name = r.submitted_by OR lower(r.author) IN (u.name, u.email)) IS TRUE AS "is_submitter!"
               FROM users u JOIN releases r ON r.project_id = $1 AND r.number = $2
               LEFT JOIN members m ON m.project_id = $1 AND m.user_id = u.id
               WHERE u.email IS NOT NULL AND NOT is_disabled AND (is_admin OR m.role IS NOT NULL)
               ORDER BY u.name"#,
            self.chain,
            number,
        );
        let people = people.fetch_all(&mut *self.tx).await?.into_iter();
        let names: Vec<_> = people.filter(|it| notice.is_for(it, hold)).map(|it| it.name).collect();
        sqlx::query!(
            "INSERT INTO deliveries (target_id, release, errand, recipient)
             SELECT id, $2, $3, name FROM targets LEFT JOIN unnest($4::text[]) name ON kind = 'email'
             WHERE project_id = $1 AND is_on AND (kind IN ('slack', 'webhook') OR name IS NOT NULL)",
            self.chain,
            number,
            Json(Errand::Notice(notice)) as _,
            &names,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }
}

impl Store {
    /// Reminds the approvers of each hold that has a quarter of its time left, once.
    pub async fn remind(&self) -> Result<()> {
        let projects = sqlx::query_scalar!(
            "SELECT DISTINCT project_id FROM reminders JOIN releases ON id = release_id
             WHERE due_at <= now()"
        );
        for project_id in projects.fetch_all(&self.pool).await? {
            let mut change =
                self.lock(self.pool.begin().await?, project_id, SYSTEM.to_owned()).await?;
            let due = sqlx::query!(
                r#"DELETE FROM reminders USING releases r
                   WHERE r.id = release_id AND project_id = $1 AND due_at <= $2
                   RETURNING r.id, r.number, r.status = 'held' AS "is_held!""#,
                project_id,
                change.now,
            );
            for release in due.fetch_all(&mut *change.tx).await?.iter().filter(|it| it.is_held) {
                let hold = holds::load(&mut change.tx, release.id).await?;
                let notice =
                    Notice::new(Occasion::Expiring, change.now, SYSTEM, hold.as_ref(), None);
                change.queue_notice(release.number, notice, hold.as_ref()).await?;
            }
            change.commit().await?;
        }
        Ok(())
    }
}
