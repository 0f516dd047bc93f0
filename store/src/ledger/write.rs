//! Storing what a ledger has decided.

use std::collections::BTreeSet;
use std::sync::Arc;

use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::{
    Adoption, AdoptionKind, Decision, Judged, Logged, ReleaseRecord, RunId, Write,
};
use sqlx::types::Json;

use super::digests;
use crate::Result;
use crate::change::Change;

impl Change {
    /// Returns the number of the release that is new, if there is one.
    pub(super) async fn store(
        &mut self,
        writes: Vec<Write>,
        log: Vec<Logged>,
    ) -> Result<Option<i32>> {
        let mut made = None;
        for write in writes {
            self.write(write).await?;
        }
        for Logged { actor, at, mut event } in log {
            if let Event::Submitted { release, digests, .. } = &mut event {
                let id = self.release_id(*made.insert(*release)).await?;
                *digests = digests::of_release(&mut self.tx, id).await?;
            }
            self.record_as(&actor, at, &event).await?;
        }
        Ok(made)
    }

    pub(crate) async fn release_id(&mut self, number: i32) -> Result<i64> {
        let id = sqlx::query_scalar!(
            "SELECT id FROM releases WHERE project_id = $1 AND number = $2",
            self.chain,
            number,
        );
        Ok(id.fetch_one(&mut *self.tx).await?)
    }

    async fn write(&mut self, write: Write) -> Result<()> {
        let query = match write {
            Write::Add(release, judged) => return self.add_release(&release, &judged).await,
            Write::Update(release) => return self.update_release(&release).await,
            Write::Prune(RunId(id)) => sqlx::query!(
                "WITH artifacts AS (DELETE FROM artifact_blocks WHERE run_id = $1),
                   evidence AS (DELETE FROM evidence_blocks WHERE run_id = $1)
                 UPDATE runs SET pruned_at = $2 WHERE id = $1",
                id,
                self.now,
            ),
            Write::Decision { release, decision } => return self.decide(release, &decision).await,
            Write::Adoption { branch, adoption } => return self.adopt(&branch, adoption).await,
            Write::Register(changed) => return self.write_register(changed).await,
            Write::Triage { failures, triage } => {
                return self.write_triage(&failures, &triage).await;
            }
            Write::CarryTicket { from, to } => sqlx::query!(
                "INSERT INTO class_tickets SELECT $1, $3, ticket FROM class_tickets
                 WHERE project_id = $1 AND class = $2 ON CONFLICT DO NOTHING",
                self.chain,
                from,
                to,
            ),
            Write::Review(write) => return self.write_review(write).await,
            Write::Judgment { release, class, judgment, ticket } => sqlx::query!(
                "INSERT INTO judgments (release_id, class, judgment, ticket, judged_by, judged_at)
                 VALUES ($1, $2, $3, $4, $5, $6)",
                self.release_id(release).await?,
                class,
                judgment,
                ticket,
                self.actor,
                self.now,
            ),
            Write::Ticket { classes, ticket } => sqlx::query!(
                "INSERT INTO class_tickets SELECT $1, unnest($2::text[]), $3
                 ON CONFLICT (project_id, class) DO UPDATE SET ticket = excluded.ticket",
                self.chain,
                &classes,
                ticket,
            ),
            Write::Contributor { build, contributor } => sqlx::query!(
                "INSERT INTO contributors VALUES ($1, $2, $3, $4, $5)",
                self.chain,
                build,
                contributor.name,
                contributor.is_author,
                self.now,
            ),
            Write::Bars(bars) => sqlx::query!(
                "INSERT INTO bars VALUES ($1, $2) ON CONFLICT (project_id) DO UPDATE SET bars = $2",
                self.chain,
                bars,
            ),
            Write::OpenShards { build, set } => sqlx::query!(
                "INSERT INTO shard_sets VALUES ($1, $2, $3, $4, $5, $6, $7, NULL, $8)",
                self.chain,
                build,
                set.branch,
                i32::from(set.total),
                set.options,
                set.order,
                set.started_at,
                &Vec::from_iter(set.subjects.into_iter().map(String::from)),
            ),
            Write::AddPart { build, branch, part, files } => sqlx::query!(
                "INSERT INTO shard_parts (project_id, build, branch, shard, digest, run_id)
                 VALUES ($1, $2, $3, $4, $5, $6)",
                self.chain,
                build,
                branch,
                i32::from(part.index),
                part.digest,
                files.map(|RunId(id)| id),
            ),
            Write::CloseShards { build, branch, release } => {
                self.drop_shard_files(&build, &branch).await?;
                sqlx::query!(
                    "UPDATE shard_sets SET release = $4
                     WHERE project_id = $1 AND build = $2 AND branch = $3",
                    self.chain,
                    build,
                    branch,
                    release,
                )
            }
            Write::DropShards { build, branch } => {
                self.drop_shard_files(&build, &branch).await?;
                sqlx::query!(
                    "DELETE FROM shard_sets WHERE project_id = $1 AND build = $2 AND branch = $3",
                    self.chain,
                    build,
                    branch,
                )
            }
        };
        query.execute(&mut *self.tx).await?;
        Ok(())
    }

    async fn add_release(&mut self, release: &ReleaseRecord, judged: &Arc<Judged>) -> Result<()> {
        let stopped_by: BTreeSet<_> = judged.report.stops().map(|it| it.rule.to_string()).collect();
        let id = sqlx::query_scalar!(
            "INSERT INTO releases (project_id, number, build, branch, build_order, started_at,
               pull_request, run_id, input_digest, policy_version, rules_version, baseline,
               submitted_by, author, submitted_at, verdict, stopped_by, faults, status, accepted_at,
               below_target, subjects, extends, is_automatic, corrections)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17,
               $18, $19, $20, $21, $22, $23, $24, $25)
             RETURNING id",
            self.chain,
            release.number,
            release.build,
            release.branch,
            release.place.order,
            release.place.started_at,
            release.pull_request,
            release.run.0,
            release.input_digest,
            release.policy_version,
            release.rules_version,
            release.baseline,
            release.submitted_by,
            release.author,
            release.submitted_at,
            judged.report.verdict.as_str(),
            &Vec::from_iter(stopped_by),
            &release.faults.iter().map(ToString::to_string).collect::<Vec<_>>(),
            release.status.as_str(),
            release.accepted_at,
            release.below_target as i32,
            &Vec::from_iter(release.subjects.iter().map(ToString::to_string)),
            release.extends,
            release.is_automatic,
            Json(&judged.report.corrections) as _,
        );
        let id = id.fetch_one(&mut *self.tx).await?;
        self.insert_results(id, judged).await?;
        self.write_terms(id, release).await
    }

    async fn update_release(&mut self, release: &ReleaseRecord) -> Result<()> {
        let id = sqlx::query_scalar!(
            "UPDATE releases SET status = $3, accepted_at = $4, superseded_by = $5,
               started_by = $6, start_reason = $7, recounts = $8
             WHERE project_id = $1 AND number = $2 RETURNING id",
            self.chain,
            release.number,
            release.status.as_str(),
            release.accepted_at,
            release.superseded_by,
            release.start.as_ref().map(|start| &*start.by),
            release.start.as_ref().map(|start| &*start.reason),
            Json(&release.recounts) as _,
        );
        let id = id.fetch_one(&mut *self.tx).await?;
        if let Some(revocation) = &release.revocation {
            sqlx::query!(
                "INSERT INTO revocations VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
                id,
                revocation.by,
                revocation.at,
                revocation.reason,
                revocation.last_release,
            )
            .execute(&mut *self.tx)
            .await?;
        }
        self.write_terms(id, release).await
    }

    async fn write_terms(&mut self, id: i64, release: &ReleaseRecord) -> Result<()> {
        let Some(terms) = &release.terms else { return Ok(()) };
        let (names, authorities): (Vec<_>, Vec<_>) = terms.named.clone().into_iter().unzip();
        sqlx::query!(
            "WITH gone AS (DELETE FROM hold_approvers WHERE release_id = $1 AND name <> ALL($6)),
               named AS (INSERT INTO hold_approvers SELECT $1, * FROM unnest($6::text[], $7::boolean[])
                         ON CONFLICT DO NOTHING)
             INSERT INTO holds VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (release_id) DO UPDATE SET expires_at = $4, is_renewed = $5",
            id,
            terms.quorum as i32,
            terms.allow_self_approval,
            terms.expires_at,
            terms.is_renewed,
            &names,
            &authorities,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    async fn decide(&mut self, release: i32, decision: &Decision) -> Result<()> {
        let id = self.release_id(release).await?;
        sqlx::query!(
            "INSERT INTO decisions VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
             ON CONFLICT (release_id, decided_by) DO UPDATE SET decided_at = $3, decision = $4,
               note = $5, ticket = $6, accepted_cases = $7, judgments = $8",
            id,
            self.actor,
            self.now,
            decision.decision.as_str(),
            decision.note,
            decision.ticket,
            Json(&decision.accepted_cases) as _,
            Json(&decision.judgments) as _,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    async fn adopt(&mut self, branch: &str, adoption: Option<Adoption>) -> Result<()> {
        let query = match adoption {
            Some(Adoption { release, at, kind }) => sqlx::query!(
                "INSERT INTO adoptions VALUES ($1, $2, $3, $4, $5, $6)
                 ON CONFLICT (project_id, branch) DO UPDATE
                 SET number = $3, is_pinned = $4, adopted_at = $5, is_unpinned = $6",
                self.chain,
                branch,
                release,
                kind == AdoptionKind::Pinned,
                at,
                kind == AdoptionKind::Unpinned,
            ),
            None => sqlx::query!(
                "DELETE FROM adoptions WHERE project_id = $1 AND branch = $2",
                self.chain,
                branch,
            ),
        };
        query.execute(&mut *self.tx).await?;
        Ok(())
    }
}
