//! What the server signs: attestations, evidence and the heads of its audit chains.

mod evidence;
mod heads;
mod keys;
mod root;

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, Utc};
use holdpoint_domain::ledger::audit::{Event, UsedToken};
use holdpoint_domain::ledger::{Choice, Ledger, sha256};
use holdpoint_exports::signed::{Envelope, Signable, attest};
use holdpoint_exports::{Provenance, SignedPolicy};

use crate::releases::Release;
use crate::{Access, Result, Store, policies};

impl Store {
    /// The approvals that count, or that counted when the release was approved.
    pub(crate) async fn approvals(
        &self,
        release: &Release,
    ) -> Result<BTreeMap<String, DateTime<Utc>>> {
        let (mut approvals, is_open) = (BTreeMap::new(), release.open_hold().is_some());
        if release.hold.is_none() && release.start.is_none() {
            return Ok(approvals);
        }
        let entries = sqlx::query!(
            r#"SELECT actor, at, event FROM audit_entries WHERE chain = $1 AND release = $2
                 AND (starts_with(event, '{"action":"decided"') OR starts_with(event, '{"action":"started"'))
               ORDER BY number"#,
            release.project_id,
            release.number,
        );
        for entry in entries.fetch_all(&self.pool).await? {
            match serde_json::from_str(&entry.event)? {
                Event::Started { .. } => _ = approvals.insert(entry.actor, entry.at),
                Event::Decided { decision, lapsed, .. } if decision.decision == Choice::Approve => {
                    approvals.insert(entry.actor, entry.at);
                    approvals.retain(|name, _| !lapsed.contains(name));
                }
                _ => {}
            }
        }
        let still_counts = |name: &str| {
            release
                .open_hold()
                .is_some_and(|it| it.approver(name).is_ok_and(|it| it.has_approved()))
        };
        approvals.retain(
            |name, _| if is_open { still_counts(name) } else { release.status.is_accepted() },
        );
        Ok(approvals)
    }

    /// What the CI job that sent a release's run proved, as a sentence.
    pub async fn proved(&self, release: &Release) -> Result<Option<String>> {
        let token = sqlx::query_scalar!(
            r#"SELECT (event::json -> 'token')::text FROM audit_entries
               WHERE chain = $1 AND release = (SELECT min(number) FROM releases WHERE run_id = $2)
                 AND starts_with(event, '{"action":"submitted"') AND starts_with(actor, 'job of ')"#,
            release.project_id,
            release.run_id,
        );
        let token = async { Ok(token.fetch_optional(&self.pool).await?.flatten()) };
        let token = release.memo.get(("proved", release.number), token).await?;
        let token = token.as_deref().map(serde_json::from_str::<UsedToken>).transpose()?;
        Ok(token.and_then(|it| it.proof).map(|proof| proof.describe(&release.build)))
    }

    pub async fn provenance(&self, release: &Release) -> Result<Provenance> {
        let version = release.policy_version;
        let policy = policies::load(&self.pool, release.project_id, Some(version)).await?;
        let approved_at = self.approvals(release).await?;
        Ok(Provenance {
            branch: release.branch.clone(),
            policy: SignedPolicy {
                version,
                sha256: sha256(&policy.text),
                signed_by: policy.signed_by,
                signed_at: policy.signed_at,
            },
            approvers: approved_at.keys().cloned().collect(),
            approved_at,
            proved: self.proved(release).await?,
            subjects: release.subjects.clone(),
            files: self.artifacts(release).await?,
        })
    }

    /// Refused unless the release may ship from a branch that is deployed.
    /// `server` and `url` are where people find both.
    pub async fn attest(
        &self,
        access: &Access,
        release: &Release,
        [server, url]: [&str; 2],
        validity: Duration,
    ) -> Result<Envelope> {
        let key = self.root(&self.pool).await?.key_of(access.project())?;
        let provenance = self.provenance(release).await?;
        let sign = |ledger: &Ledger| {
            let signable = Signable {
                project: access.project(),
                build: &release.build,
                number: release.number,
                server,
                url,
                standing: &ledger.standing_to_sign(release.number)?,
                provenance: &provenance,
                report: &release.report,
            };
            Ok(attest(&signable, &key, ledger.now, validity)?)
        };
        self.ask(release.project_id, sign).await
    }
}
