//! The signing keys. Each project's is derived from one root and the project's name, so a signature
//! for one project is worth nothing for another.

use holdpoint_domain::ledger::audit::Event;
use sqlx::PgExecutor;

use super::root::{Root, key};
use crate::change::{Change, INSTALLATION};
use crate::{Admin, Error, Result, Store};

const PURPOSE: &str = "signing key";

impl Store {
    /// As PEM, the one that signs now first. Any name has keys, so this tells nobody which projects
    /// there are. The last are those with which earlier versions signed for every project.
    pub async fn public_keys(&self, project: &str) -> Result<String> {
        self.root(&self.pool).await?;
        let rows = sqlx::query!(
            "SELECT public_pem, secret, sealed_with, is_root FROM signing_keys ORDER BY id DESC"
        );
        let (mut pem, project) = (String::new(), project.trim().to_lowercase());
        for row in rows.fetch_all(&self.pool).await? {
            if !row.is_root {
                pem += &row.public_pem;
            } else if let Ok(secret) = self.unseal(&row.sealed_with, PURPOSE, &row.secret) {
                pem += &Root::new(&secret).key_of(&project)?.public_pem();
            }
        }
        Ok(pem)
    }

    /// The one in use.
    pub(crate) async fn root(&self, database: impl PgExecutor<'_>) -> Result<Root> {
        self.key()?;
        let row = sqlx::query!(
            "SELECT secret, sealed_with FROM signing_keys WHERE is_root ORDER BY id DESC LIMIT 1"
        );
        let none =
            "There is no signing key yet. A server makes it when it starts with its secret key.";
        let row = row.fetch_optional(database).await?.ok_or(Error::Conflict(none.to_owned()))?;
        Ok(Root::new(&self.unseal(&row.sealed_with, PURPOSE, &row.secret)?))
    }

    /// Gives every project a new key. Returns the logs whose signatures did not hold until now.
    pub async fn rotate_signing_key(
        &self,
        admin: &Admin,
        withdraws_earlier: bool,
    ) -> Result<Vec<String>> {
        let mut change = self.change_installation(&admin.0).await?;
        let doubtful = self.doubtful_logs(&mut change.tx).await?;
        self.add_root(change, withdraws_earlier, doubtful.clone()).await.map(|()| doubtful)
    }

    pub(crate) async fn add_first_signing_key(&self) -> Result<()> {
        let mut change = self.change_unasked(INSTALLATION).await?;
        let newest = sqlx::query!("SELECT is_root, sealed_with FROM signing_keys ORDER BY id DESC");
        let (newest, own) =
            (newest.fetch_optional(&mut *change.tx).await?, self.key()?.fingerprint());
        // A server that was given the wrong secret key must not replace the right one's work.
        match newest.is_none_or(|it| !it.is_root && it.sealed_with == own) {
            true => self.add_root(change, false, Vec::new()).await,
            false => Ok(()),
        }
    }

    async fn add_root(
        &self,
        mut change: Change,
        withdraws_earlier: bool,
        doubtful_logs: Vec<String>,
    ) -> Result<()> {
        let secret = rand::random::<[u8; 32]>();
        let own = key(&secret)?;
        let fingerprint = own.fingerprint();
        sqlx::query!(
            "WITH withdrawn AS (DELETE FROM signing_keys WHERE $5)
             INSERT INTO signing_keys (fingerprint, public_pem, secret, sealed_with, is_root)
             VALUES ($1, $2, $3, $4, true)",
            fingerprint,
            own.public_pem(),
            self.key()?.seal(PURPOSE, &secret)?,
            self.key()?.fingerprint(),
            withdraws_earlier,
        )
        .execute(&mut *change.tx)
        .await?;
        change
            .record(&Event::SigningKeyAdded { fingerprint, withdraws_earlier, doubtful_logs })
            .await?;
        super::heads::sign_all(&mut change.tx, &Root::new(&secret)).await?;
        change.commit().await
    }
}
