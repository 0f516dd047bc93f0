//! Putting added files together with those of the run that they top up.

use holdpoint_domain::ledger::Intake;
use holdpoint_domain::wording::excerpt;
use holdpoint_readers::Options;

use super::submit::{Sent, Staged};
use crate::runs::Upload;
use crate::{Access, Error, Result, Store};

impl Store {
    /// How a build's latest run on a branch was read, and the size of its files. The ledger says
    /// later which run an addition joins.
    pub(super) async fn latest_reading(
        &self,
        access: &Access,
        build: &str,
        branch: &str,
    ) -> Result<(Options, u64)> {
        let row = sqlx::query!(
            r#"SELECT options, (SELECT sum(size) FROM artifacts WHERE run_id = runs.id)::bigint AS size
               FROM releases JOIN runs ON runs.id = run_id
               WHERE project_id = $1 AND build = $2 AND branch = $3 ORDER BY number DESC LIMIT 1"#,
            access.project_id,
            build,
            branch,
        );
        let Some(row) = row.fetch_optional(&self.pool).await? else {
            return Ok(Default::default());
        };
        Ok((serde_json::from_str(&row.options)?, row.size.unwrap_or(0) as u64))
    }

    /// Reads the old files and the new as one run. `None` if stored files went away meanwhile.
    pub(super) async fn stage_addition(
        &self,
        access: &Access,
        sent: &Sent,
        intake: &Intake,
    ) -> Result<Option<Staged>> {
        let Intake::New { extends: Some(number), .. } = intake else {
            return Err(Error::internal("an addition has no run"));
        };
        let base = sqlx::query!(
            "SELECT run_id, options FROM releases JOIN runs ON runs.id = run_id
             WHERE project_id = $1 AND number = $2",
            access.project_id,
            number,
        );
        let base = base.fetch_one(&self.pool).await?;
        // Other options could read the old files more kindly.
        let options: Options = serde_json::from_str(&base.options)?;
        if options != *sent.options {
            let flags = Some(excerpt(&options.flags(), 600)).filter(|it| !it.is_empty());
            return Err(Error::Conflict(format!(
                "Release {number} was read with {}, and an addition is read like its run. Leave \
                 out the other options and pins.",
                flags.as_deref().unwrap_or("no options")
            )));
        }
        let (mut whole, files) = (Upload::default(), self.artifacts_of(base.run_id).await?);
        if files.is_empty() || !self.restore_files(&mut whole, base.run_id, &files).await? {
            return Ok(None);
        }
        if intake.adds_part() {
            whole.add_all(&sent.upload)?;
            let last = files.iter().filter_map(|file| file.addition).max().unwrap_or(0);
            whole.mark_added(files.len(), Some(last + 1));
        }
        Staged::run(&whole, &sent.options).await.map(Some)
    }
}
