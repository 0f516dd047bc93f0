//! The installation's signing keys, and what it signs with them.

mod evidence;

use std::time::Duration;

use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::sha256;
use holdpoint_domain::ledger::{Choice, Ledger, SYSTEM};
use holdpoint_exports::signed::{Envelope, Signable, SigningKey, attest};
use holdpoint_exports::{Provenance, SignedPolicy};

use crate::change::{Change, INSTALLATION};
use crate::releases::Release;
use crate::{Access, Admin, Error, Result, SecretKey, Store, policies};

const PURPOSE: &str = "signing key";

fn no_key() -> Error {
    Error::Conflict(
        "This server has no secret key, so it cannot sign. Its log says how to give it one.".into(),
    )
}

impl Change {
    async fn add_signing_key(
        &mut self,
        key: &SecretKey,
        withdraws_earlier: bool,
    ) -> Result<String> {
        let secret = rand::random::<[u8; 32]>();
        let signer = SigningKey::new(&secret).ok_or_else(|| Error::internal("no key came out"))?;
        let fingerprint = signer.fingerprint();
        sqlx::query!(
            "WITH withdrawn AS (DELETE FROM signing_keys WHERE $5)
             INSERT INTO signing_keys (fingerprint, public_pem, secret, sealed_with)
             VALUES ($1, $2, $3, $4)",
            fingerprint,
            signer.public_pem(),
            key.seal(PURPOSE, &secret)?,
            key.fingerprint(),
            withdraws_earlier,
        )
        .execute(&mut *self.tx)
        .await?;
        let added = Event::SigningKeyAdded { fingerprint: fingerprint.clone(), withdraws_earlier };
        self.record(&added).await.map(|()| fingerprint)
    }
}

impl Store {
    /// As PEM, the one that signs now first.
    pub async fn public_keys(&self) -> Result<String> {
        let pem = sqlx::query_scalar!(
            "SELECT string_agg(public_pem, '' ORDER BY id DESC) FROM signing_keys"
        );
        pem.fetch_one(&self.pool).await?.ok_or_else(no_key)
    }

    /// Signs with a new key from now on, and returns its fingerprint.
    pub async fn rotate_signing_key(
        &self,
        admin: &Admin,
        withdraws_earlier: bool,
    ) -> Result<String> {
        let (key, mut change) =
            (self.key.as_ref().ok_or_else(no_key)?, self.change_installation(&admin.0).await?);
        let fingerprint = change.add_signing_key(key, withdraws_earlier).await?;
        change.commit().await.map(|()| fingerprint)
    }

    pub(crate) async fn add_first_signing_key(&self) -> Result<()> {
        let mut change = self.lock(self.pool.begin().await?, INSTALLATION, SYSTEM.into()).await?;
        let any = sqlx::query!("SELECT id FROM signing_keys LIMIT 1");
        if any.fetch_optional(&mut *change.tx).await?.is_none() {
            change.add_signing_key(self.key.as_ref().ok_or_else(no_key)?, false).await?;
        }
        change.commit().await
    }

    async fn signing_key(&self) -> Result<SigningKey> {
        let row =
            sqlx::query!("SELECT secret, sealed_with FROM signing_keys ORDER BY id DESC LIMIT 1");
        let row = row.fetch_optional(&self.pool).await?.ok_or_else(no_key)?;
        let secret = self.unseal(&row.sealed_with, PURPOSE, &row.secret)?;
        SigningKey::new(&secret).ok_or_else(|| Error::internal("the signing key is no key"))
    }

    pub async fn provenance(&self, release: &Release) -> Result<Provenance> {
        let version = release.policy_version;
        let policy = policies::load(&self.pool, release.project_id, Some(version)).await?;
        let approvals =
            release.decisions.iter().filter(|it| it.decision.decision == Choice::Approve);
        let approved = approvals.map(|it| &it.by);
        Ok(Provenance {
            branch: release.branch.clone(),
            policy: SignedPolicy {
                version,
                sha256: sha256(&policy.text),
                signed_by: policy.signed_by,
                signed_at: policy.signed_at,
            },
            approvers: approved.chain(release.start.iter().map(|it| &it.by)).cloned().collect(),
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
        let (key, provenance) = (self.signing_key().await?, self.provenance(release).await?);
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
