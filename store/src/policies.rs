//! A project's policy, as numbered versions that never change.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use holdpoint_domain::gate::report::Verdict;
use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::{Command, Fact, Halt, Ledger, Role, When, sha256};
use holdpoint_domain::policy::{DEFAULT_POLICY, Policy};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;

use crate::cache;
use crate::change::Change;
use crate::{Access, Error, Result, Store};

/// How many of the latest releases a draft is tried on.
pub const REPLAYED_RELEASES: i64 = 20;

/// One version of a project's policy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PolicyVersion {
    pub version: i32,
    pub text: String,
    pub signed_by: String,
    pub signed_at: DateTime<Utc>,
}

impl PolicyVersion {
    pub fn parsed(&self) -> Result<Policy> {
        cache::policy(&self.text)
    }

    /// Refuses a draft that began from another version than this one.
    pub fn expect_version(&self, based_on: Option<i32>) -> Result<()> {
        if based_on.is_some_and(|version| version != self.version) {
            return Err(Error::Conflict(format!(
                "{} saved version {} while you were editing. Review your changes against it.",
                self.signed_by, self.version
            )));
        }
        Ok(())
    }
}

/// Who signed a version, and when.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signature {
    pub version: i32,
    pub signed_by: String,
    pub signed_at: DateTime<Utc>,
}

/// A recent release, judged again under the version in force and under a draft.
#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
pub struct Replay {
    pub number: i32,
    pub build: String,
    /// Either is `None` if that policy leaves it nothing to gate.
    pub in_force: Option<Verdict>,
    pub would_be: Option<Verdict>,
}

/// A given version, or else the latest.
pub(crate) async fn load(
    database: impl PgExecutor<'_>,
    project_id: i64,
    version: Option<i32>,
) -> Result<PolicyVersion> {
    let found = sqlx::query_as!(
        PolicyVersion,
        "SELECT version, text, signed_by, signed_at FROM policies
         WHERE project_id = $1 AND version = coalesce($2, version) ORDER BY version DESC LIMIT 1",
        project_id,
        version,
    );
    found.fetch_optional(database).await?.ok_or(Error::NotFound("policy version"))
}

impl Store {
    /// A given version, or else the one in force.
    pub async fn policy(&self, access: &Access, version: Option<i32>) -> Result<PolicyVersion> {
        load(&self.pool, access.project_id, version).await
    }

    /// Up to 20 versions, from `version` back.
    pub async fn policy_signatures(&self, access: &Access, version: i32) -> Result<Vec<Signature>> {
        let signatures = sqlx::query_as!(
            Signature,
            "SELECT version, signed_by, signed_at FROM policies
             WHERE project_id = $1 AND version <= $2 ORDER BY version DESC LIMIT 20",
            access.project_id,
            version,
        );
        Ok(signatures.fetch_all(&self.pool).await?)
    }

    /// Saves a new version, unless the text is that of the current one. With `based_on`, it is
    /// refused if someone has saved another version since.
    pub async fn save_policy(
        &self,
        access: &Access,
        text: &str,
        based_on: Option<i32>,
    ) -> Result<i32> {
        let save = |read| async move {
            let mut change = self.change(access, Role::Owner).await?.having(read);
            let (actor, policy) = (access.actor(), Policy::parse(text)?);
            let outcome = change.ask(|it| it.apply(&actor, Command::ChangePolicy(&policy))).await?;
            let text = text.replace("\r\n", "\n");
            let current = load(&mut *change.tx, access.project_id, None).await?;
            if current.text == text {
                return Ok(current.version);
            }
            current.expect_version(based_on)?;
            let version = change.add_policy(&text).await?;
            change.carry_out(&actor, outcome).await?;
            change.commit().await.map(|()| version)
        };
        self.with_transcripts(save).await
    }

    /// Gives today's defaults to each project that never saved a policy, and whose first version
    /// spells out those of an earlier Holdpoint. It takes a new version, since none ever changes.
    pub(crate) async fn renew_default_policies(&self) -> Result<()> {
        let untouched = sqlx::query!(
            "SELECT project_id, text FROM policies
             WHERE project_id IN (SELECT project_id FROM policies GROUP BY 1 HAVING max(version) = 1)"
        );
        for first in untouched.fetch_all(&self.pool).await? {
            if cache::policy(&first.text).is_ok_and(|policy| policy != Policy::default()) {
                let mut change = self.change_unasked(first.project_id).await?;
                // Another server may have been quicker.
                if load(&mut *change.tx, first.project_id, None).await?.version == 1 {
                    change.add_policy(DEFAULT_POLICY).await?;
                }
                change.commit().await?;
            }
        }
        Ok(())
    }

    /// The settings of a policy that this project cannot meet, or that do nothing in it.
    pub async fn policy_warnings(&self, access: &Access, policy: &Policy) -> Result<Vec<String>> {
        let deciders = self.deciders(access).await?;
        let classes = sqlx::query_scalar!(
            r#"WITH recent AS (
                 SELECT id FROM releases WHERE project_id = $1 ORDER BY number DESC LIMIT $2
               )
               SELECT class AS "class!" FROM class_results JOIN recent ON id = release_id
               UNION SELECT class FROM case_outcomes JOIN recent ON id = release_id ORDER BY 1"#,
            access.project_id,
            REPLAYED_RELEASES,
        );
        let mut warnings = policy.warnings(Utc::now().date_naive(), &deciders);
        warnings.extend(policy.idle_entries(&classes.fetch_all(&self.pool).await?));
        let leading = self.branch_or_latest(access, &policy.main_branch).await?;
        warnings.extend(policy.idle_main_branch(&leading));
        Ok(warnings)
    }

    /// Judges the latest releases again under both policies, each against what came before it.
    pub async fn replay(&self, access: &Access, draft: &Policy) -> Result<Vec<Replay>> {
        access.require(Role::Owner)?;
        let releases = sqlx::query!(
            "SELECT number, build, branch, run_id FROM releases WHERE project_id = $1
             ORDER BY number DESC LIMIT $2",
            access.project_id,
            REPLAYED_RELEASES,
        );
        let current = self.policy(access, None).await?;
        let (policies, mut replays) =
            ([current.parsed()?, draft.clone()].map(Arc::new), Vec::new());
        for release in releases.fetch_all(&self.pool).await? {
            let verdict = |ledger: &Ledger| {
                let candidate = ledger.release(release.number)?.candidate();
                match ledger.judge(&candidate, When::InPlaceOf(release.number)) {
                    Err(Halt::Denied(_)) => Ok(None),
                    judged => Ok(Some(judged?.report.verdict)),
                }
            };
            let [in_force, would_be] = policies.clone().map(|policy| {
                let in_force = Fact::Policy { asked: None, version: current.version, policy };
                self.ask_given(access.project_id, [in_force], verdict)
            });
            let both = async { Ok((in_force.await?, would_be.await?)) };
            let room = self.room_for_runs(&[release.run_id]).await?
                + self.room_for_past(access.project_id, &release.branch).await?;
            let (in_force, would_be) = self.memory.with_room(room, both).await?;
            let (number, build) = (release.number, release.build.clone());
            replays.push(Replay { number, build, in_force, would_be });
        }
        Ok(replays)
    }
}

impl Change {
    pub(crate) async fn add_policy(&mut self, text: &str) -> Result<i32> {
        let version = sqlx::query_scalar!(
            "INSERT INTO policies (project_id, version, text, signed_by, signed_at)
             SELECT $1, coalesce(max(version), 0) + 1, $2, $3, $4 FROM policies WHERE project_id = $1
             RETURNING version",
            self.chain,
            text,
            self.actor,
            self.now,
        );
        let version = version.fetch_one(&mut *self.tx).await?;
        self.record(&Event::PolicySaved { version, sha256: sha256(text) }).await?;
        Ok(version)
    }
}
