//! Reading an upload without storing it, so that its sender can check how it is read.

use holdpoint_domain::run::Run;
use holdpoint_readers::Reader;

use crate::memory::room_to_read;
use crate::releases::Submission;
use crate::{Access, Result, Store};

impl Store {
    /// Gives the submission back, with the run that it would make.
    pub async fn try_reading(
        &self,
        access: &Access,
        submission: Submission,
    ) -> Result<(Submission, Run)> {
        access.require_submitter()?;
        let options = submission.options.clone().or(self.saved_options(access).await?);
        let room = room_to_read(submission.upload.size());
        let read = move || {
            let run = submission.upload.read(Reader::without_evidence(&options))?;
            Ok((submission, run))
        };
        self.memory.with_room(room, async { self.heavy(read).await? }).await
    }
}
