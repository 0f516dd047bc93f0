//! Checking one release against its audit entries and its uploaded bytes.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use futures_util::TryStreamExt;
use holdpoint_domain::gate::{RULES_VERSION, Results};
use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::{Fact, Ledger, Recount, Revocation, RunId, When};
use holdpoint_readers::{Options, Reader};
use ring::digest::{Context, SHA256};
use serde_json::{Value, json};
use sqlx::PgConnection;

use super::{Logged, differing};
use crate::ledger::{digests, load_report, ratchet};
use crate::releases::{Judgment, RecordedDecision, decisions, judgments};
use crate::runs::Upload;
use crate::{Error, Result, Store, policies};
use holdpoint_exports::Artifact;

/// A release as its audit entries tell it.
#[derive(Default)]
struct Told {
    status: Option<String>,
    accepted_at: Option<DateTime<Utc>>,
    digests: BTreeMap<String, String>,
    approvers: BTreeSet<String>,
    expires_at: Option<DateTime<Utc>>,
    is_renewed: bool,
    decisions: BTreeMap<String, RecordedDecision>,
    judgments: Vec<Judgment>,
    revocation: Option<Revocation>,
    /// Who started the gate from it, and why.
    start: (Option<String>, Option<String>),
    pruned_at: Option<DateTime<Utc>>,
    recounts: Vec<Recount>,
}

struct Stored {
    id: i64,
    project_id: i64,
    status: String,
    accepted_at: Option<DateTime<Utc>>,
    verdict: String,
    run_id: i64,
    policy_version: i32,
    rules_version: i32,
    options: String,
    corrections: Value,
    recounts: Value,
    started_by: Option<String>,
    start_reason: Option<String>,
    pruned_at: Option<DateTime<Utc>>,
}

impl Told {
    fn add(&mut self, Logged { actor, at, event, last_release }: &Logged) {
        if let Some(status) = event.status() {
            self.status = Some(status.to_string());
            self.accepted_at = status.is_accepted().then_some(*at);
        }
        let (by, at) = (actor.clone(), *at);
        match event.clone() {
            Event::Submitted { digests, approvers, expires_at, .. } => {
                (self.digests, self.expires_at) = (digests, expires_at);
                self.approvers.extend(approvers);
            }
            Event::Renewed { expires_at, .. } => {
                (self.expires_at, self.is_renewed) = (Some(expires_at), true)
            }
            Event::Shortened { expires_at, .. } => self.expires_at = Some(expires_at),
            Event::Revoked { reason, .. } => {
                self.revocation = Some(Revocation { by, at, reason, last_release: *last_release });
            }
            Event::Reassigned { added, removed, .. } => {
                self.approvers.retain(|name| Some(name) != removed.as_ref());
                self.approvers.insert(added);
            }
            Event::Decided { decision, .. } => {
                self.decisions.insert(by.clone(), RecordedDecision { by, at, decision });
            }
            Event::Judged { class, judgment, ticket, .. } => {
                self.judgments.push(Judgment { class, judgment, ticket, by, at });
            }
            Event::Started { reason, .. } => self.start = (Some(by), Some(reason)),
            Event::Recounted { recounts, .. } => self.recounts = recounts,
            Event::Pruned { .. } => self.pruned_at = Some(at),
            _ => {}
        }
    }
}

/// What reading a release's files again gave.
enum Recomputed {
    Same,
    /// Another verdict, or none.
    Other(String),
    /// Each names a file that is not what was uploaded.
    Altered(Vec<String>),
}

impl Store {
    /// What was altered, and apart from that, how this version would judge an earlier one's release.
    pub(super) async fn verify_release(
        &self,
        database: &mut PgConnection,
        project_id: i64,
        number: i32,
        entries: &[&Logged],
    ) -> Result<(Vec<String>, Option<String>)> {
        let stored = sqlx::query_as!(
            Stored,
            r#"SELECT r.id, r.project_id, r.status, r.accepted_at, r.verdict, r.run_id,
                 r.policy_version, r.rules_version, options, corrections, recounts, pruned_at,
                 r.started_by, r.start_reason
               FROM releases r JOIN runs ON runs.id = r.run_id
               WHERE r.project_id = $1 AND r.number = $2"#,
            project_id,
            number,
        );
        let Some(stored) = stored.fetch_optional(&mut *database).await? else {
            return Ok((vec!["it is in the audit log, but not stored".to_owned()], None));
        };
        let mut told = Told::default();
        entries.iter().for_each(|entry| told.add(entry));
        // Only the log can excuse missing files: anyone with SQL could set the column.
        let is_pruned = told.pruned_at.is_some();
        let mut problems = against_log(database, &stored, told).await?;
        if problems.is_empty()
            && json!(load_report(&self.caches, database, stored.id).await?.corrections)
                != stored.corrections
        {
            problems.push("its corrections differ from its report".to_owned());
        }
        if problems.is_empty() && !self.has_its_outcomes(database, &stored, number).await? {
            problems.push("its case outcomes differ from its trials".to_owned());
        }
        match self.evidence_blocks(stored.run_id).try_for_each(|_| async { Ok(()) }).await {
            Err(Error::Internal(why)) => problems.push(format!("its evidence is damaged: {why}")),
            read => read?,
        }
        let difference = match self.recompute(&stored, number, is_pruned).await {
            Ok(Recomputed::Same) => return Ok((problems, None)),
            Ok(Recomputed::Altered(files)) => return Ok(([problems, files].concat(), None)),
            Ok(Recomputed::Other(difference)) => difference,
            Err(away @ Error::Unavailable(_)) => return Err(away),
            Err(Error::Internal(why)) => {
                problems.push(format!("its verdict cannot be recomputed: {why}"));
                return Ok((problems, None));
            }
            Err(why) => format!("its verdict cannot be recomputed: {why}"),
        };
        // The digests vouch for what another version found, and for which version that was.
        if problems.is_empty() && stored.rules_version != RULES_VERSION {
            return Ok((problems, Some(difference)));
        }
        problems.push(difference);
        Ok((problems, None))
    }

    /// Bars and padding read a release's case outcomes, which no digest covers.
    async fn has_its_outcomes(
        &self,
        database: &mut PgConnection,
        stored: &Stored,
        number: i32,
    ) -> Result<bool> {
        let policy = policies::load(&mut *database, stored.project_id, Some(stored.policy_version));
        // A policy that cannot be read is reported with the verdict.
        let Ok(policy) = policy.await?.parsed() else { return Ok(true) };
        let run = self.run_of(stored.project_id, number).await?;
        let expected = self.heavy(move || Results::of_run(&run, &policy)).await?;
        Ok(ratchet::results(database, stored.project_id, number).await? == expected)
    }

    /// The stored files as an upload, or a sentence for each one that has changed.
    pub(super) async fn read_back(
        &self,
        run_id: i64,
        files: Vec<Artifact>,
    ) -> Result<Result<Upload, Vec<String>>> {
        let (mut upload, mut changed) = (Upload::default(), Vec::new());
        for file in files {
            let (mut hash, first) = (Context::new(&SHA256), upload.len());
            let bytes = self.artifact_bytes(run_id, file.position).inspect_ok(|it| hash.update(it));
            let is_whole = match upload.add_stored(&file.name, file.condition, bytes).await {
                Err(away @ Error::Unavailable(_)) => return Err(away),
                added => added.is_ok() && hex::encode(hash.finish()) == file.sha256,
            };
            upload.mark_from(first, file.shard, file.is_retried);
            upload.mark_added(first, file.addition);
            changed.extend((!is_whole).then(|| format!("the artifact {} was changed", file.name)));
        }
        Ok(if changed.is_empty() { Ok(upload) } else { Err(changed) })
    }

    /// Reads the artifacts again, and judges them as on the day of the submission.
    async fn recompute(&self, stored: &Stored, number: i32, is_pruned: bool) -> Result<Recomputed> {
        let run = if is_pruned {
            self.run_of(stored.project_id, number).await?
        } else {
            let files = self.artifacts_of(stored.run_id).await?;
            let upload = match self.read_back(stored.run_id, files).await? {
                Ok(upload) => upload,
                Err(changed) => return Ok(Recomputed::Altered(changed)),
            };
            let options: Options = serde_json::from_str(&stored.options)?;
            let run = self.heavy(move || upload.read(Reader::without_evidence(&options))).await??;
            run.corrected(serde_json::from_value(stored.corrections.clone())?).into()
        };
        let verdict = |ledger: &Ledger| {
            let candidate = ledger.release(number)?.candidate();
            Ok(ledger.judge(&candidate, When::AsFor(number))?.report.verdict)
        };
        let read_again = [Fact::Run(RunId(stored.run_id), run)];
        let now = self.ask_given(stored.project_id, read_again, verdict).await?;
        Ok(match &stored.verdict {
            then if now.as_str() == then => Recomputed::Same,
            then => {
                Recomputed::Other(format!("its files give the verdict {now}, but {then} is stored"))
            }
        })
    }
}

async fn against_log(
    database: &mut PgConnection,
    stored: &Stored,
    mut told: Told,
) -> Result<Vec<String>> {
    let Some(status) = told.status else {
        return Ok(vec!["the audit log does not record its submission".to_owned()]);
    };
    let mut problems = Vec::new();
    if status != stored.status {
        problems.push(format!("its status is {}, but the audit log says {status}", stored.status));
    } else if told.accepted_at != stored.accepted_at {
        problems.push("the time of its acceptance differs from the audit log".to_owned());
    }
    if json!(told.recounts) != stored.recounts {
        problems.push("what reviews say of it differs from the audit log".to_owned());
    }
    if told.start != (stored.started_by.clone(), stored.start_reason.clone()) {
        problems.push("its start differs from the audit log".to_owned());
    }
    let digests = digests::of_release(database, stored.id).await?;
    if told.pruned_at != stored.pruned_at {
        problems.push("its mark as pruned differs from the audit log".to_owned());
    }
    if told.pruned_at.is_some() {
        told.digests.insert(digests::EVIDENCE.to_owned(), String::new());
    }
    let changed = differing(&told.digests, &digests);
    problems.extend(changed.map(|name| format!("its {name} no longer matches the audit log")));

    let revocation = sqlx::query_as!(
        Revocation,
        "SELECT revoked_by AS by, revoked_at AS at, reason, last_release FROM revocations
         WHERE release_id = $1",
        stored.id,
    );
    if revocation.fetch_optional(&mut *database).await? != told.revocation {
        problems.push("its revocation differs from the audit log".to_owned());
    }
    let hold = sqlx::query!(
        r#"SELECT expires_at, is_renewed,
             ARRAY(SELECT name FROM hold_approvers WHERE release_id = $1) AS "names!"
           FROM holds WHERE release_id = $1"#,
        stored.id,
    );
    let hold = hold.map(|it| (it.expires_at, it.is_renewed, it.names.into_iter().collect()));
    let hold = hold.fetch_optional(&mut *database).await?;
    if hold != told.expires_at.map(|expires_at| (expires_at, told.is_renewed, told.approvers)) {
        problems.push("its hold's approvers or expiry differ from the audit log".to_owned());
    }
    match decisions::load(database, stored.id).await {
        Err(Error::Internal(_)) => problems.push("a decision on it cannot be read".to_owned()),
        decisions => {
            let decisions = decisions?.into_iter().map(|it| (it.by.clone(), it)).collect();
            let changed = differing(&told.decisions, &decisions);
            problems.extend(
                changed.map(|by| format!("the decision by {by} differs from the audit log")),
            );
        }
    }
    if judgments::load(database, stored.id).await? != told.judgments {
        problems.push("its judgments differ from the audit log".to_owned());
    }
    Ok(problems)
}
