//! CI without a stored secret: the repositories that a project trusts, and their jobs' tokens.
//!
//! A trust is a row of `tokens`, so it is revoked, paced and logged as one. A job's token is not
//! stored: it is the trust's id and the job's proof, encrypted under the server's secret key.

use chrono::{DateTime, TimeDelta, Utc};
use holdpoint_domain::ledger::audit::{Event, UsedToken};
use holdpoint_domain::ledger::{Branches, Forge, Proof, Role, TokenLimits, typed};
use holdpoint_domain::wording::excerpt;
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::secrets;
use super::tokens::UNKNOWN;
use crate::access::Identity;
use crate::word::Word;
use crate::{Access, Error, Principal, Result, Store, policies};

const PREFIX: &str = "holdpoint_job_";
const LONGEST_JOB: TimeDelta = TimeDelta::hours(24);

/// A repository whose jobs may read the project, and submit to their own branches.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Trust {
    pub id: i64,
    #[serde(skip)]
    project_id: i64,
    pub label: String,
    pub forge: Forge,
    pub issuer: String,
    pub repository_id: i64,
    pub last_used_at: Option<DateTime<Utc>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTrust {
    pub forge: Forge,
    /// The repository's number, which GitLab calls the project ID.
    pub repository_id: i64,
    /// Its name in lists and in the audit log.
    pub label: Option<String>,
    /// Of a forge that you run yourself.
    pub issuer: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct JobToken {
    /// To send as a bearer token.
    pub secret: String,
    pub expires_at: DateTime<Utc>,
    pub proof: Proof,
}

impl Store {
    pub async fn trusts(&self, access: &Access) -> Result<Vec<Trust>> {
        access.require(Role::Owner)?;
        self.trusts_of(access.project()).await
    }

    async fn trusts_of(&self, project: &str) -> Result<Vec<Trust>> {
        let trusts = sqlx::query_as!(
            Trust,
            r#"SELECT t.id, p.id AS project_id, label, forge AS "forge!: Word<Forge>", issuer AS "issuer!",
                 repository_id AS "repository_id!", last_used_at
               FROM tokens t JOIN projects p ON p.id = project_id
               WHERE p.name = lower($1) AND issuer IS NOT NULL AND revoked_at IS NULL ORDER BY t.id"#,
            project,
        );
        Ok(trusts.fetch_all(&self.pool).await?)
    }

    /// Returns its id. Trusting a repository twice changes nothing.
    pub async fn add_trust(&self, access: &Access, trust: NewTrust) -> Result<i64> {
        let mut change = self.change_settings(access).await?;
        let NewTrust { forge, repository_id, label, issuer } = trust;
        let line = |what, text: &str| typed::line(what, text).map_err(Error::invalid);
        let issuer = line("issuer", issuer.as_deref().unwrap_or(forge.issuer()))?;
        let issuer = issuer.trim_end_matches('/').to_owned();
        let label = line("label", &label.unwrap_or(format!("{} {repository_id}", forge.title())))?;
        if !typed::is_link(&issuer) || repository_id < 1 {
            return Err(Error::invalid(
                "The issuer must be an https address, and the id a number.",
            ));
        }
        let known = sqlx::query!(
            "SELECT id, project_id, repository_id FROM tokens WHERE issuer = $1 AND revoked_at IS NULL",
            issuer
        );
        let known = known.fetch_all(&mut *change.tx).await?;
        let own = (Some(access.project_id), Some(repository_id));
        if let Some(same) = known.iter().find(|it| (it.project_id, it.repository_id) == own) {
            return Ok(same.id);
        }
        // The server will send requests there.
        let is_admin = access.principal().user().is_none_or(|user| user.is_admin);
        if issuer != forge.issuer() && known.is_empty() && !is_admin {
            return Err(Error::Forbidden(
                "No project here trusts that issuer yet, so an admin must be the first.".to_owned(),
            ));
        }
        let id = sqlx::query_scalar!(
            "INSERT INTO tokens (project_id, label, hash, created_at, forge, issuer, repository_id)
             VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING id",
            access.project_id,
            label,
            secrets::digest(&secrets::random("")),
            change.now,
            forge.as_str(),
            issuer,
            repository_id,
        );
        let id = id.fetch_one(&mut *change.tx).await?;
        change.finish(&Event::RepositoryTrusted { id, label, issuer, repository_id }).await?;
        Ok(id)
    }

    /// The trust that some claims appeal to. They need not have been checked yet, so the refusal
    /// is the same for a project that does not exist.
    pub async fn find_trust(&self, project: &str, claims: &Value) -> Result<Trust> {
        let issuer = claims["iss"].as_str().unwrap_or_default();
        let (forge, id) = Forge::repository(claims)
            .ok_or(Error::Unauthenticated("That is no ID token of a GitHub or GitLab job."))?;
        let mut trusts = self.trusts_of(project).await?.into_iter();
        let found =
            trusts.find(|it| (it.forge, &*it.issuer, it.repository_id) == (forge, issuer, id));
        found.ok_or_else(|| {
            // Nobody has vouched for the issuer, and this is to be pasted into a shell.
            let is_plain = issuer.starts_with("http")
                && issuer.len() <= 100
                && issuer.chars().all(|it| it.is_ascii_alphanumeric() || "-._:/".contains(it));
            let own = match issuer == forge.issuer() {
                true => String::new(),
                false => format!(" --issuer {}", if is_plain { issuer } else { "URL" }),
            };
            Error::Forbidden(format!(
                "The project does not trust the repository {id} at {}. An owner can run: \
                 holdpoint trust add {forge} {id}{own}",
                excerpt(issuer, 100)
            ))
        })
    }

    /// A token for the job whose claims these are. The trust's issuer has signed them.
    pub async fn admit_job(
        &self,
        trust: &Trust,
        claims: &Value,
        lasts: TimeDelta,
    ) -> Result<JobToken> {
        let policy = policies::load(&self.pool, trust.project_id, None).await?.parsed()?;
        let (proof, expires_at) =
            (trust.forge.proof(claims, &policy)?, Utc::now() + lasts.min(LONGEST_JOB));
        let sealed =
            self.key()?.seal(PREFIX, &serde_json::to_vec(&(trust.id, expires_at, &proof))?)?;
        self.note_use(trust.id).await;
        Ok(JobToken { secret: format!("{PREFIX}{sealed}"), expires_at, proof })
    }

    /// `None` for any other kind of token.
    pub(super) async fn job(&self, secret: &SecretString) -> Result<Option<Principal>> {
        let Some(sealed) = secret.expose_secret().strip_prefix(PREFIX) else { return Ok(None) };
        let opened = self.key().ok().and_then(|key| key.open(PREFIX, sealed)).ok_or(UNKNOWN)?;
        let (id, expires_at, proof): (i64, DateTime<Utc>, Proof) = serde_json::from_slice(&opened)?;
        let trust = sqlx::query!(
            "SELECT project_id, label FROM tokens WHERE id = $1 AND revoked_at IS NULL AND $2 > now()",
            id,
            expires_at,
        );
        let trust = trust.fetch_optional(&self.pool).await?.ok_or(UNKNOWN)?;
        let branches = Branches::only(&proof.branch).map_err(Error::Forbidden)?;
        Ok(Some(Principal(Identity::Token {
            token: UsedToken { id, label: trust.label, proof: Some(proof) }.into(),
            user: None,
            project_id: Some(trust.project_id.ok_or(UNKNOWN)?),
            limits: TokenLimits { branches, is_read_only: false },
        })))
    }
}
