//! Opening a hold, and what an owner can do to one.

use std::time::Duration;

use chrono::{DateTime, Utc};
use holdpoint_domain::audit::{Event, instant};
use holdpoint_domain::policy::Policy;
use holdpoint_domain::report::Report;
use holdpoint_domain::workflow::{Approver, Hold, Role, Status, typed};
use sqlx::PgConnection;

use super::Release;
use crate::change::Change;
use crate::people::{User, deciders};
use crate::{Access, Error, Result, Store, policies};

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

pub(crate) async fn load(database: &mut PgConnection, release_id: i64) -> Result<Option<Hold>> {
    let hold = sqlx::query!(
        "SELECT quorum, expires_at, is_renewed FROM holds WHERE release_id = $1",
        release_id
    );
    let Some(hold) = hold.fetch_optional(&mut *database).await? else { return Ok(None) };
    let approvers = sqlx::query_as!(
        Approver,
        r#"SELECT name AS "name!", is_authority AS "is_authority!", has_role AS "has_role!",
             is_barred AS "is_barred!", has_decided AS "has_decided!"
           FROM approver_standings WHERE release_id = $1 ORDER BY name"#,
        release_id,
    );
    Ok(Some(Hold {
        approvers: approvers.fetch_all(database).await?,
        quorum: hold.quorum.unsigned_abs(),
        expires_at: hold.expires_at,
        renewed: hold.is_renewed,
    }))
}

impl Release {
    /// Its hold, or why there is nothing to decide.
    pub fn open_hold(&self) -> Result<&Hold> {
        self.hold.as_ref().filter(|_| self.status == Status::Held).ok_or_else(|| {
            let (status, meaning) = (self.status, self.meaning());
            Error::Conflict(format!("This release has no open hold. It is {status}: {meaning}."))
        })
    }

    /// Its hold, if it is open or expired and has not been renewed yet. Nobody is asked to decide
    /// without the evidence.
    pub fn renewable_hold(&self) -> Option<&Hold> {
        let is_live =
            matches!(self.status, Status::Held | Status::Expired) && self.latest == self.number;
        self.hold.as_ref().filter(|hold| is_live && !hold.renewed && !self.is_pruned)
    }
}

impl Change {
    /// Returns the people whom it names, and when it expires.
    pub(super) async fn open_hold(
        &mut self,
        release_id: i64,
        policy: &Policy,
        report: &Report,
    ) -> Result<(Vec<String>, Option<DateTime<Utc>>)> {
        let deciders = deciders(&mut *self.tx, self.chain).await?;
        let (names, authorities): (Vec<_>, Vec<_>) =
            Hold::names(policy, report, &deciders).into_iter().unzip();
        let expires_at = sqlx::query_scalar!(
            "WITH named AS (INSERT INTO hold_approvers SELECT $1, * FROM unnest($5::text[], $6::boolean[]))
             INSERT INTO holds VALUES ($1, $2, $3, $4) RETURNING expires_at",
            release_id,
            policy.hold.quorum as i32,
            policy.hold.allow_self_approval,
            self.now + policy.hold.expires_after,
            &names,
            &authorities,
        );
        let expires_at = expires_at.fetch_one(&mut *self.tx).await?;
        Ok((names, Some(expires_at)))
    }
}

impl Store {
    /// The open holds that a person can approve, soonest expiry first.
    pub async fn waiting_for(&self, user: &User) -> Result<Vec<WaitingHold>> {
        let holds = sqlx::query_as!(
            WaitingHold,
            "SELECT p.name AS project, number, build, branch, stopped_by, expires_at
             FROM releases r JOIN holds h ON h.release_id = r.id JOIN projects p ON p.id = project_id
             JOIN approver_standings a ON a.release_id = r.id
             WHERE status = 'held' AND expires_at > clock_timestamp()
               AND a.name = $1 AND has_role AND NOT is_barred AND NOT has_decided
             ORDER BY expires_at LIMIT 100",
            user.name,
        );
        Ok(holds.fetch_all(&self.pool).await?)
    }

    /// Gives an open or expired hold a new period from now, once: the policy's, or a shorter one.
    pub async fn renew(
        &self,
        access: &Access,
        number: i32,
        reason: &str,
        period: Option<Duration>,
    ) -> Result<()> {
        let mut change = self.change(access, Role::Owner).await?;
        let release = self.load_release(&mut change.tx, access.project_id, number).await?;
        let is_overtaken = sqlx::query_scalar!(
            r#"SELECT EXISTS (SELECT FROM releases WHERE project_id = $1 AND branch = $2
                 AND number > $3 AND accepted_at IS NOT NULL) AS "exists!""#,
            access.project_id,
            release.branch,
            number,
        );
        let is_overtaken = is_overtaken.fetch_one(&mut *change.tx).await?;
        let hold = release.renewable_hold().filter(|_| !is_overtaken).ok_or_else(|| {
            let rule = "A hold can be renewed once, while it is open or expired, has its \
                        transcripts, and no later release has taken its place. Submit a new run \
                        of the build instead.";
            Error::Conflict(rule.to_owned())
        })?;
        let reason = typed::text("reason", reason).map_err(Error::invalid)?;
        let policy =
            policies::load(&mut *change.tx, change.chain, Some(release.policy_version)).await?;
        let longest = policy.parsed()?.hold.expires_after;
        if period.is_some_and(|period| period > longest) {
            let longest = humantime::format_duration(longest);
            return Err(Error::invalid(format!("A renewal can be for at most {longest}.")));
        }
        let expires_at = change.now + period.unwrap_or(longest);
        if expires_at <= hold.expires_at.max(change.now) {
            let current = instant(hold.expires_at);
            return Err(Error::invalid(format!(
                "That would not extend the hold, which runs to {current}."
            )));
        }
        let expires_at = sqlx::query_scalar!(
            "UPDATE holds SET expires_at = $2, is_renewed = true WHERE release_id = $1 RETURNING expires_at",
            release.id,
            expires_at,
        );
        let expires_at = expires_at.fetch_one(&mut *change.tx).await?;
        change.set_status(number, Status::Held).await?;
        change.finish(&Event::Renewed { release: number, reason, expires_at }).await
    }

    /// Names another approver on an open hold, beside the others or in place of one.
    pub async fn reassign(
        &self,
        access: &Access,
        number: i32,
        add: &str,
        remove: Option<&str>,
    ) -> Result<()> {
        let mut change = self.change(access, Role::Owner).await?;
        let release = self.load_release(&mut change.tx, access.project_id, number).await?;
        let hold = release.open_hold()?;
        let added = add.trim().to_lowercase();
        let removed = remove.map(|name| name.trim().to_lowercase());
        let is_decider = deciders(&mut *change.tx, access.project_id).await?.contains(&added);
        let problem = match removed.as_deref().map(|name| hold.approver(name)) {
            _ if !is_decider => {
                Some("Only an approver or owner of the project can be added to a hold.")
            }
            _ if hold.approver(&added).is_ok() => Some("The hold already names that person."),
            Some(Err(_)) => Some("The hold does not name the person to be replaced."),
            Some(Ok(Approver { has_decided: true, .. })) => {
                Some("That person has already decided.")
            }
            Some(Ok(Approver { is_authority: true, .. })) => {
                Some("An exception's authority can be changed only in the policy.")
            }
            _ => None,
        };
        problem.map_or(Ok(()), |problem| Err(Error::invalid(problem)))?;
        sqlx::query!(
            "WITH gone AS (DELETE FROM hold_approvers WHERE release_id = $1 AND name = $3)
             INSERT INTO hold_approvers VALUES ($1, $2, false)",
            release.id,
            added,
            removed,
        )
        .execute(&mut *change.tx)
        .await?;
        change.finish(&Event::Reassigned { release: number, added, removed }).await
    }
}
