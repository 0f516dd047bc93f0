//! A submission: files in, a release or a waiting shard out, or nothing stored at all.

use std::sync::Arc;

use holdpoint_domain::ledger::{
    Awaited, Candidate, Command, Fact, Intake, Ledger, RunId, Shard, Subject, Subjects, typed,
};
use holdpoint_domain::trial::Given;
use holdpoint_domain::wording::excerpt;
use holdpoint_exports::notify::forge::Pipeline;
use holdpoint_readers::Options;

use super::Release;
use crate::ledger::transcripts::grade;
use crate::memory::room_to_read;
use crate::runs::{self, Ingested, Packed, Upload, digest_of};
use crate::{Access, Error, Result, Store};

/// What a submitter sends. The policy and the baseline are not theirs to choose.
#[derive(Default)]
pub struct Submission {
    pub build: String,
    /// The policy's main branch, unless given.
    pub branch: Option<String>,
    /// The people behind the build, by user name or email address, the main one first.
    pub authors: Vec<String>,
    pub pull_request: Option<i32>,
    /// The files are this part of the run.
    pub shard: Option<Shard>,
    /// The files are to join those of the build's latest run on the branch.
    pub is_addition: bool,
    pub subjects: Subjects,
    /// The GitLab pipeline that it comes from.
    pub pipeline: Option<Pipeline>,
    pub options: Options,
    pub upload: Upload,
}

impl Submission {
    /// Whether the files are a run by themselves.
    pub fn is_whole(&self) -> bool {
        self.shard.is_none() && !self.is_addition
    }
}

pub struct Submitted {
    pub release: Release,
    /// The same files were already there for this build and branch, under this policy and these rules.
    pub is_repeat: bool,
}

/// What came of a submission.
pub enum Received {
    Release(Box<Submitted>),
    /// It is a shard, and others are still missing.
    Shard(Awaited),
}

/// A submission once its words are checked.
pub(super) struct Sent {
    pub candidate: Candidate,
    pub options: Arc<Options>,
    pub upload: Arc<Upload>,
    pipeline: Option<Pipeline>,
    /// Some of the options are the project's.
    takes_saved: bool,
    /// Of the files that it is added to.
    earlier_bytes: u64,
}

impl Sent {
    /// A refusal may be due to an option that the submitter never typed.
    fn explain(&self, mut error: Error) -> Error {
        if let Error::Input(refusal) = &mut error
            && self.takes_saved
        {
            let flags = excerpt(&self.options.flags(), 600);
            refusal.message +=
                &format!(". With the project's saved options, it was read with {flags}");
        }
        error
    }
}

/// What is ready to be stored, for the intake that the ledger foresaw.
pub(super) enum Staged {
    Nothing,
    /// The files of a shard or an addition, unread.
    Part(Packed),
    Run(Box<Ingested>),
}

impl Store {
    /// Submits a whole run, or one shard. The slow steps come before the project's lock is taken,
    /// so they are done again if another submission has changed what this one amounts to.
    pub async fn receive(&self, access: &Access, submission: Submission) -> Result<Received> {
        let mut sent = self.check(access, submission).await?;
        if sent.upload.is_empty() {
            return Err(Error::invalid("Add at least one file of results."));
        }
        // Any shard may turn out to be the last, which reads them all.
        let shards = sent.candidate.shard.map_or(1, |it| u64::from(it.total));
        let room = room_to_read((sent.upload.size() + sent.earlier_bytes) * shards)
            + self.room_for_past(access.project_id, &sent.candidate.branch).await?;
        let job = self.take_in(access, &mut sent);
        let received = self.memory.in_turn(access.project_id, room, job).await;
        received.map_err(|error| sent.explain(error))
    }

    /// What a submission of files with these SHA-256 hashes would give, if that is a repeat.
    pub async fn repeat(
        &self,
        access: &Access,
        submission: Submission,
        files: &[(Option<Given>, String)],
    ) -> Result<Release> {
        let mut sent = self
            .check(access, Submission { shard: None, is_addition: false, ..submission })
            .await?;
        let files = files.iter().map(|(condition, hash)| (*condition, hash.as_str()));
        sent.candidate.digest = digest_of(files.collect(), &sent.options)?;
        let actor = access.actor();
        let intake = self.ask(access.project_id, |it| it.intake(&actor, &sent.candidate)).await?;
        if let Intake::Repeat(_) = intake
            && let Some(Received::Release(submitted)) =
                self.store(access, &sent, &intake, Staged::Nothing).await?
        {
            return Ok(submitted.release);
        }
        Err(Error::NotFound("submission"))
    }

    async fn take_in(&self, access: &Access, sent: &mut Sent) -> Result<Received> {
        let (actor, mut incomplete) = (access.actor(), None);
        loop {
            let upload = sent.upload.clone();
            let own = match sent.candidate.shard.is_some() || sent.candidate.is_addition {
                true => Staged::Part(self.heavy(move || upload.pack()).await??),
                false => Staged::run(&upload, &sent.options).await?,
            };
            sent.candidate.digest = own.digest(&sent.options)?;
            let intake = |ledger: &Ledger| ledger.intake(&actor, &sent.candidate);
            let intake = self.ask(access.project_id, intake).await?;
            let staged = match (&intake, sent.candidate.shard) {
                (Intake::Repeat(_), _) => {
                    drop(own);
                    Some(Staged::Nothing)
                }
                (_, Some(shard)) => self.stage_shard(access, sent, shard, &intake, own).await?,
                _ if sent.candidate.is_addition => {
                    self.stage_addition(access, sent, &intake).await?
                }
                (_, None) => Some(own),
            };
            let Some(staged) = staged else {
                if incomplete.replace(intake.clone()) == Some(intake) {
                    return Err(Error::internal("the stored files of a run are not whole"));
                }
                continue;
            };
            if let Some(received) = self.store(access, sent, &intake, staged).await? {
                return Ok(received);
            }
        }
    }

    async fn check(&self, access: &Access, submission: Submission) -> Result<Sent> {
        access.require_submitter()?;
        let Submission { build, branch, authors, shard, subjects, options, upload, .. } =
            submission;
        Subject::check_count(&subjects).map_err(Error::invalid)?;
        let line = |what, typed: &str| typed::line(what, typed).map_err(Error::invalid);
        let build = line("build id", &build)?;
        let proof = access.principal().token().and_then(|token| token.proof.as_ref());
        let branch = match (branch, proof) {
            (stated, Some(proof)) => line("branch", &proof.branch_for(stated))?,
            (Some(branch), None) => line("branch", &branch)?,
            (None, None) => self.policy(access, None).await?.parsed()?.main_branch,
        };
        Ledger::may_submit(&access.actor(), &branch)?;
        let mut authors = authors.iter().map(|author| line("author", author));
        let stated = options;
        let (usual, earlier_bytes) = match submission.is_addition {
            true => self.latest_reading(access, &build, &branch).await?,
            false => (self.saved_options(access).await?, 0),
        };
        let options = stated.clone().or(usual);
        let takes_saved = options != stated && !submission.is_addition;
        let mut candidate = Candidate {
            build,
            branch,
            author: authors.next().transpose()?,
            co_authors: authors.collect::<Result<_>>()?,
            pull_request: submission.pull_request,
            options: serde_json::to_string(&options)?,
            shard,
            is_addition: submission.is_addition,
            subjects,
            ..Candidate::default()
        };
        proof.map(|proof| proof.settle(&mut candidate)).transpose()?;
        Ok(Sent {
            candidate,
            options: options.into(),
            upload: upload.into(),
            pipeline: submission.pipeline,
            takes_saved,
            earlier_bytes,
        })
    }

    /// `None` if the intake is no longer the one foreseen, or reviews have come to dispute other
    /// cases. Nothing is stored then.
    async fn store(
        &self,
        access: &Access,
        sent: &Sent,
        foreseen: &Intake,
        mut staged: Staged,
    ) -> Result<Option<Received>> {
        match &mut staged {
            Staged::Nothing => {}
            Staged::Part(files) => files.send(self).await?,
            Staged::Run(ingested) => ingested.send(self).await?,
        }
        let (actor, mut tx) = (access.actor(), self.pool.begin().await?);
        let (run_id, run) = match staged {
            Staged::Nothing => (None, None),
            Staged::Part(files) => {
                (Some(files.insert(&mut tx, &sent.options, &[], 0).await?), None)
            }
            Staged::Run(ingested) => {
                let (id, run) = ingested.insert(&mut tx, &sent.options).await?;
                (Some(id), Some(run))
            }
        };
        let candidate = &Candidate { run: run_id.map(RunId), ..sent.candidate.clone() };
        let (mut facts, mut disputed) = (Vec::new(), None);
        if let Some((id, run)) = run_id.zip(run) {
            let mut fetcher = self.fetcher(access.project_id, self.now());
            let cases = fetcher.ask(&mut tx, Ledger::disputed_cases).await?;
            let graded = grade(&mut *tx, &self.objects, (id, &run), &cases).await?;
            self.caches.insert(runs::key(id, &[])?, run.clone(), run.footprint());
            facts.push(Fact::Graded(cases.clone(), vec![(RunId(id), graded)]));
            facts.push(Fact::Run(RunId(id), run));
            disputed = Some(cases);
        }
        let mut change = self.change_in(tx, access).await?;
        let mut fetcher = change.fetcher();
        facts.into_iter().for_each(|fact| fetcher.learn(fact));
        let intake = fetcher.ask(&mut change.tx, |it| it.intake(&actor, candidate)).await?;
        if !intake.is_like(foreseen) {
            return Ok(None);
        }
        if let Some(cases) = disputed
            && cases != fetcher.ask(&mut change.tx, Ledger::disputed_cases).await?
        {
            return Ok(None);
        }
        let submit = |ledger: &Ledger| ledger.apply(&actor, Command::Submit(candidate));
        let outcome = fetcher.ask(&mut change.tx, submit).await?;
        drop(fetcher);
        let repeated = if let Intake::Repeat(number) = intake { Some(number) } else { None };
        if let Some(pipeline) = &sent.pipeline {
            change.add_pipeline(&candidate.build, pipeline, repeated).await?;
        }
        let Some(number) = change.carry_out(&actor, outcome).await?.pop().or(repeated) else {
            if let Some(run_id) = run_id {
                change.drop_unless_part(run_id).await?;
            }
            let awaited = change.awaited(candidate).await?;
            change.check_shards_fit(&awaited).await?;
            return change.commit().await.map(|()| Some(Received::Shard(awaited)));
        };
        change.commit().await?;
        let (release, is_repeat) = (self.release(access, number).await?, repeated.is_some());
        Ok(Some(Received::Release(Box::new(Submitted { release, is_repeat }))))
    }
}

impl Staged {
    pub async fn run(upload: &Upload, options: &Arc<Options>) -> Result<Self> {
        Ok(Self::Run(Box::new(upload.ingest(options).await?)))
    }

    fn digest(&self, options: &Options) -> Result<String> {
        match self {
            Self::Nothing => Ok(String::new()),
            Self::Part(files) => files.digest(options),
            Self::Run(ingested) => ingested.files.digest(options),
        }
    }
}
