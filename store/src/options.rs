//! The reading options that a project keeps for its submissions.

use holdpoint_domain::ledger::audit::Event;
use holdpoint_readers::Options;
use sqlx::PgExecutor;

use crate::{Access, Error, Result, Store};

/// The stored JSON, if the project has ever saved any.
pub(crate) async fn stored(
    database: impl PgExecutor<'_>,
    project_id: i64,
) -> Result<Option<String>> {
    let text = sqlx::query_scalar!(
        "SELECT options FROM reading_options WHERE project_id = $1",
        project_id
    );
    Ok(text.fetch_optional(database).await?)
}

async fn load(database: impl PgExecutor<'_>, project_id: i64) -> Result<Options> {
    let text = stored(database, project_id).await?;
    Ok(text.map(|text| serde_json::from_str(&text)).transpose()?.unwrap_or_default())
}

impl Store {
    pub async fn saved_options(&self, access: &Access) -> Result<Options> {
        load(&self.pool, access.project_id).await
    }

    /// Replaces all of them. They can change a verdict, so this takes an owner, as a policy does.
    pub async fn save_options(&self, access: &Access, options: &Options) -> Result<()> {
        let mut change = self.change_settings(access).await?;
        access.actor().require_sign_on()?;
        options.check_savable().map_err(|error| Error::invalid(error.message))?;
        if load(&mut *change.tx, access.project_id).await? == *options {
            return Ok(());
        }
        sqlx::query!(
            "INSERT INTO reading_options VALUES ($1, $2)
             ON CONFLICT (project_id) DO UPDATE SET options = $2",
            access.project_id,
            serde_json::to_string(options)?,
        )
        .execute(&mut *change.tx)
        .await?;
        change.finish(&Event::OptionsSaved { flags: options.flags() }).await
    }
}
