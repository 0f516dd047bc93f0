//! Filling the outbox, in the transaction of the change that is announced.

use chrono::{DateTime, Utc};
use holdpoint_domain::gate::Status;
use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::{Hold, Ledger, SYSTEM};
use holdpoint_exports::notify::forge::Pipeline;
use holdpoint_exports::notify::{Notice, Occasion, Person, Purpose, reminder_time};
use sqlx::types::Json;

use crate::change::Change;
use crate::releases::Release;
use crate::{Result, Store};

impl Change {
    /// Queues whatever an event calls for.
    pub(crate) async fn announce(
        &mut self,
        actor: &str,
        at: DateTime<Utc>,
        event: &Event,
    ) -> Result<()> {
        if let Event::ShardStored { build, is_first: true, .. }
        | Event::ShardsDiscarded { build, .. } = event
        {
            let latest =
                self.ask(|it| Ok(it.build(build)?.releases.last().map(|it| it.number))).await?;
            if let Some(number) = latest {
                self.queue_for_forges(number).await?;
            }
        }
        if let Event::FailuresReturned { release, failures, people } = event {
            return self.announce_return(*release, failures.len(), people).await;
        }
        if let Event::Triaged { failures, triage } = event
            && let Some(assignee) = triage.assignee.as_deref().filter(|it| *it != actor)
        {
            let (by, failures) = (actor.to_owned(), failures.len() as u64);
            sqlx::query!(
                "INSERT INTO deliveries (target_id, errand, recipient)
                 SELECT t.id, $2, name FROM targets t, users
                 WHERE project_id = $1 AND is_on AND kind = 'email' AND name = $3 AND email IS NOT NULL",
                self.chain,
                Json(Purpose::FailuresAssigned { by, failures }) as _,
                assignee,
            )
            .execute(&mut *self.tx)
            .await?;
        }
        let Some(number) = event.release() else { return Ok(()) };
        let is_one_of_a_quorum = matches!(event, Event::Decided { status: Status::Held, .. });
        if event.status().is_some() && !is_one_of_a_quorum
            || matches!(event, Event::Recounted { .. })
        {
            self.queue_for_forges(number).await?;
        }
        let Some(occasion) = Occasion::of(event) else { return Ok(()) };
        let (id, hold) = (self.release_id(number).await?, self.ask(|it| it.hold(number)).await?);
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

    /// One delivery for each channel, and one for each of these people who has an email address.
    async fn announce_return(
        &mut self,
        release: i32,
        failures: usize,
        people: &[String],
    ) -> Result<()> {
        sqlx::query!(
            "INSERT INTO deliveries (target_id, release, errand, recipient)
             SELECT t.id, $2, $3, name FROM targets t
             LEFT JOIN users ON kind = 'email' AND name = ANY($4) AND email IS NOT NULL
             WHERE project_id = $1 AND is_on AND (kind IN ('slack', 'webhook') OR name IS NOT NULL)",
            self.chain,
            release,
            Json(Purpose::FailuresReturned { release, failures: failures as u64 }) as _,
            people,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// A repeat makes no new release, but its pipeline still needs the status of the `repeated` one.
    pub(crate) async fn add_pipeline(
        &mut self,
        build: &str,
        pipeline: &Pipeline,
        repeated: Option<i32>,
    ) -> Result<()> {
        let added = sqlx::query!(
            "INSERT INTO pipelines VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
            self.chain,
            build,
            pipeline.id,
            pipeline.commit,
        );
        let is_new = added.execute(&mut *self.tx).await?.rows_affected() > 0;
        match repeated.filter(|_| is_new) {
            Some(number) => self.queue_for_forges(number).await,
            None => Ok(()),
        }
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
            Json(Purpose::CommitStatus) as _,
            Json(Purpose::Comment) as _,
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
        let readers = |ledger: &Ledger| {
            let build = ledger.build(&ledger.release(number)?.build)?;
            Ok(ledger.accounts()?.iter().filter_map(|it| Person::of(it, build)).collect::<Vec<_>>())
        };
        let people = self.ask(readers).await?.into_iter();
        let names: Vec<_> = people.filter(|it| notice.is_for(it, hold)).map(|it| it.name).collect();
        sqlx::query!(
            "INSERT INTO deliveries (target_id, release, errand, recipient)
             SELECT id, $2, $3, name FROM targets LEFT JOIN unnest($4::text[]) name ON kind = 'email'
             WHERE project_id = $1 AND is_on AND (kind IN ('slack', 'webhook') OR name IS NOT NULL)",
            self.chain,
            number,
            Json(Purpose::Notice(notice)) as _,
            &names,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }
}

impl Store {
    /// For an open hold that no message tells its approvers of: that fact, and what to do.
    pub async fn silence(&self, release: &Release, has_mail: bool) -> Result<Option<String>> {
        if release.waits_for.is_empty() {
            return Ok(None);
        }
        let is_told = sqlx::query_scalar!(
            r#"SELECT EXISTS (SELECT FROM targets WHERE project_id = $1 AND is_on AND (
                 kind IN ('slack', 'webhook') OR kind = 'email' AND $3 AND EXISTS (
                   SELECT FROM users WHERE name = ANY($2) AND email IS NOT NULL))) AS "is_told!""#,
            release.project_id,
            &release.waits_for,
            has_mail,
        );
        let is_told = async { Ok(is_told.fetch_one(&self.pool).await?) };
        let cause = match has_mail {
            true => "none of its approvers gets email from this project",
            false => "this server sends no email",
        };
        Ok((!*release.memo.get(("is told", release.number), is_told).await?).then(|| {
            format!("Nobody has been told of this hold, since {cause}. Send an approver its link.")
        }))
    }

    /// Reminds the approvers of each hold that has a quarter of its time left, once.
    pub async fn remind(&self) -> Result<()> {
        let projects = sqlx::query_scalar!(
            "SELECT DISTINCT project_id FROM reminders JOIN releases ON id = release_id
             WHERE due_at <= now()"
        );
        for project_id in projects.fetch_all(&self.pool).await? {
            let mut change = self.change_unasked(project_id).await?;
            let due = sqlx::query!(
                r#"DELETE FROM reminders USING releases r
                   WHERE r.id = release_id AND project_id = $1 AND due_at <= $2
                   RETURNING r.number, r.status = 'held' AS "is_held!""#,
                project_id,
                change.now,
            );
            for release in due.fetch_all(&mut *change.tx).await?.iter().filter(|it| it.is_held) {
                let hold = change.ask(|ledger| ledger.hold(release.number)).await?;
                let notice =
                    Notice::new(Occasion::Expiring, change.now, SYSTEM, hold.as_ref(), None);
                change.queue_notice(release.number, notice, hold.as_ref()).await?;
            }
            change.commit().await?;
        }
        Ok(())
    }
}
