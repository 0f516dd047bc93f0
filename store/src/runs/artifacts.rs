//! The uploaded files, byte for byte.

use futures_util::Stream;
use holdpoint_domain::trial::Given;
use holdpoint_exports::Artifact;

use super::Upload;
use crate::objects::Block;
use crate::word::Word;
use crate::{Result, Store, blocking};

impl Store {
    pub(crate) async fn artifacts_of(&self, run_id: i64) -> Result<Vec<Artifact>> {
        let rows = sqlx::query!(
            r#"SELECT position, name, condition AS "condition: Word<Given>", size, sha256, shard,
                 is_retried, addition
               FROM artifacts WHERE run_id = $1 ORDER BY position"#,
            run_id,
        );
        let rows = rows.map(|row| Artifact {
            position: row.position,
            name: row.name,
            condition: row.condition.map(|word| word.0),
            size: row.size,
            sha256: row.sha256,
            shard: row.shard,
            is_retried: row.is_retried,
            addition: row.addition,
        });
        Ok(rows.fetch_all(&self.pool).await?)
    }

    /// Puts stored files into an upload, marked as they were. False if they have gone meanwhile.
    pub(crate) async fn restore_files(
        &self,
        upload: &mut Upload,
        run_id: i64,
        files: &[Artifact],
    ) -> Result<bool> {
        for file in files {
            let (first, bytes) = (upload.len(), self.artifact_bytes(run_id, file.position));
            if upload.add_stored(&file.name, file.condition, bytes).await? != file.size as u64 {
                return Ok(false);
            }
            upload.mark_from(first, file.shard, file.is_retried);
            upload.mark_added(first, file.addition);
        }
        Ok(true)
    }

    /// Block by block, so that a slow client holds no connection in between.
    pub(crate) fn artifact_bytes(
        &self,
        run_id: i64,
        position: i32,
    ) -> impl Stream<Item = Result<Vec<u8>>> + use<> {
        futures_util::stream::try_unfold((self.clone(), -1), move |(store, after)| async move {
            let next = sqlx::query!(
                "SELECT start, bytes, object FROM artifact_blocks
                 WHERE run_id = $1 AND position = $2 AND start > $3 ORDER BY start LIMIT 1",
                run_id,
                position,
                after,
            );
            let Some(row) = next.fetch_optional(&store.pool).await? else { return Ok(None) };
            let block = store.objects.read(Block { bytes: row.bytes, object: row.object }).await?;
            let bytes = blocking(move || zstd::decode_all(&*block)).await??;
            Ok(Some((bytes, (store, row.start))))
        })
    }
}
