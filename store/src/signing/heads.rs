//! Signing the audit chains' heads. A head is signed only if it follows from the one signed before,
//! so whoever rebuilds a chain, or drops its signature, never gets it signed again. Only a new
//! root key signs a chain as it stands.

use chrono::Utc;
use holdpoint_domain::ledger::audit;
use holdpoint_exports::signed::SignedHead;
use sqlx::PgConnection;

use super::root::Root;
use crate::change::INSTALLATION;
use crate::{Error, Result, Store};

const LOCK: i64 = i64::from_be_bytes(*b"hp heads");
const UNSIGNED: &str = "its audit log does not lead from the head that was last signed";

struct Chain {
    id: i64,
    /// Empty for the installation.
    project: String,
    number: i64,
    hash: String,
    signed: Option<SignedHead>,
}

/// The installation's comes first.
async fn chains(
    database: &mut PgConnection,
    only: Option<i64>,
    only_moved: bool,
) -> Result<Vec<Chain>> {
    let rows = sqlx::query!(
        r#"SELECT h.chain, name AS "name?", h.number, h.hash, s.number AS "signed?",
             s.hash AS "signed_hash?", signed_at AS "signed_at?", signature AS "signature?"
           FROM audit_heads h LEFT JOIN projects ON id = h.chain LEFT JOIN signed_heads s USING (chain)
           WHERE h.chain = coalesce($1, h.chain) AND (NOT $2 OR s.hash IS DISTINCT FROM h.hash)
           ORDER BY h.chain"#,
        only,
        only_moved,
    );
    let rows = rows.map(|row| Chain {
        signed: row.signed.map(|number| SignedHead {
            number,
            hash: row.signed_hash.unwrap_or_default(),
            signed_at: row.signed_at.unwrap_or_default(),
            signature: row.signature.unwrap_or_default(),
        }),
        id: row.chain,
        project: row.name.unwrap_or_default(),
        number: row.number,
        hash: row.hash,
    });
    Ok(rows.fetch_all(database).await?)
}

async fn lock(database: &mut PgConnection) -> Result<()> {
    sqlx::query("SELECT pg_advisory_xact_lock($1)").bind(LOCK).execute(database).await?;
    Ok(())
}

impl Chain {
    fn name(&self) -> String {
        if self.id == INSTALLATION { "the installation".to_owned() } else { self.project.clone() }
    }

    fn signed_by(&self, root: &Root) -> Result<Option<&SignedHead>> {
        let key = root.key_of(&self.project)?.public();
        Ok(self.signed.as_ref().filter(|head| head.is_signed_by(&key)))
    }

    /// Whether its project was created after the installation's log was last signed.
    async fn is_new(&self, database: &mut PgConnection, root: &Root) -> Result<bool> {
        let created = sqlx::query_scalar!(
            "SELECT min(number) FROM audit_entries WHERE chain = 0 AND starts_with(event, $1)",
            format!(r#"{{"action":"project_created","project":"{}""#, self.project),
        );
        let created = created.fetch_one(&mut *database).await?;
        let installation = chains(database, Some(INSTALLATION), false).await?;
        let signed = installation.first().map(|it| it.signed_by(root)).transpose()?.flatten();
        Ok(signed.is_some_and(|head| created > Some(head.number)))
    }

    /// Whether its entries lead from a head that the root has signed to the present one.
    async fn holds(&self, database: &mut PgConnection, root: &Root) -> Result<bool> {
        let (from, start) = match self.signed_by(root)? {
            Some(head) => (head.number, head.hash.clone()),
            None if self.signed.is_none() && self.is_new(database, root).await? => {
                (0, String::new())
            }
            None => return Ok(false),
        };
        let entries = sqlx::query!(
            "SELECT number, at, actor, event FROM audit_entries
             WHERE chain = $1 AND number > $2 AND number <= $3 ORDER BY number",
            self.id,
            from,
            self.number,
        );
        let entries = entries.fetch_all(database).await?.into_iter();
        let end = entries
            .fold(start, |hash, it| audit::chain(&hash, it.number, it.at, &it.actor, &it.event));
        Ok(end == self.hash)
    }

    async fn sign(&self, database: &mut PgConnection, root: &Root) -> Result<()> {
        let head = SignedHead::new(
            &root.key_of(&self.project)?,
            self.number,
            self.hash.clone(),
            Utc::now(),
        );
        sqlx::query!(
            "INSERT INTO signed_heads VALUES ($1, $2, $3, $4, $5) ON CONFLICT (chain)
             DO UPDATE SET number = $2, hash = $3, signed_at = $4, signature = $5",
            self.id,
            head.number,
            head.hash,
            head.signed_at,
            head.signature,
        )
        .execute(database)
        .await?;
        Ok(())
    }
}

pub(super) async fn sign_all(database: &mut PgConnection, root: &Root) -> Result<()> {
    lock(database).await?;
    for chain in chains(database, None, false).await? {
        chain.sign(database, root).await?;
    }
    Ok(())
}

impl Store {
    /// Signs each head that has moved. Returns the names of the logs that it would not sign.
    pub async fn sign_logs(&self) -> Result<Vec<String>> {
        let (mut tx, mut refused) = (self.pool.begin().await?, Vec::new());
        lock(&mut tx).await?;
        let moved = chains(&mut tx, None, true).await?;
        let Some(root) = self.any_root(&mut tx).await? else { return Ok(refused) };
        // The installation's goes last, since it tells which projects are new.
        for chain in moved.iter().rev() {
            match chain.holds(&mut tx, &root).await? {
                true => chain.sign(&mut tx, &root).await?,
                false => refused.push(chain.name()),
            }
        }
        tx.commit().await?;
        Ok(refused)
    }

    /// `None` without one, or without the secret key that opens it.
    pub(crate) async fn any_root(&self, database: &mut PgConnection) -> Result<Option<Root>> {
        match self.root(database).await {
            Err(Error::Conflict(_)) => Ok(None),
            found => found.map(Some),
        }
    }

    /// The names of the logs whose signatures do not hold, or cannot be checked.
    pub(super) async fn doubtful_logs(&self, database: &mut PgConnection) -> Result<Vec<String>> {
        lock(database).await?;
        let (root, mut doubtful) = (self.any_root(database).await?, Vec::new());
        for chain in chains(database, None, false).await? {
            match &root {
                Some(root) if chain.holds(database, root).await? => {}
                _ => doubtful.push(chain.name()),
            }
        }
        Ok(doubtful)
    }

    /// A chain's signed head. If the chain does not lead from it, that is added to `problems`.
    pub(crate) async fn check_head(
        database: &mut PgConnection,
        root: &Root,
        id: i64,
        problems: &mut Vec<String>,
    ) -> Result<Option<SignedHead>> {
        let Some(chain) = chains(database, Some(id), false).await?.pop() else { return Ok(None) };
        if !chain.holds(database, root).await? {
            problems.push(UNSIGNED.to_owned());
        }
        Ok(chain.signed)
    }
}
