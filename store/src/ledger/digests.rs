//! Fingerprints of what is stored with a release and never changes. They go into its audit
//! entry, and `verify` takes them again, so how one is computed must never change either.

use std::collections::BTreeMap;

use holdpoint_domain::ledger::sha256;
use sqlx::PgConnection;

use crate::Result;

/// The one digest that pruning a release changes: it becomes empty.
pub(crate) const EVIDENCE: &str = "evidence";

pub(crate) async fn of_release(
    database: &mut PgConnection,
    id: i64,
) -> Result<BTreeMap<String, String>> {
    let row = sqlx::query!(
        r#"SELECT number, build, branch, build_order, input_digest, policy_version, baseline,
             submitted_by, author, submitted_at, verdict, stopped_by, options,
             rules_version, faults, started_at, below_target, subjects, extends, is_automatic,
             (SELECT sha256(string_agg(convert_to(class, 'UTF8') || float8send(bar), '' ORDER BY class COLLATE "C"))
              FROM class_results WHERE release_id = $1) AS bars,
             (SELECT string_agg(concat_ws(' ', position, shard, is_retried, addition), E'\n' ORDER BY position)
              FROM artifacts WHERE run_id = r.run_id AND (shard IS NOT NULL OR is_retried OR addition IS NOT NULL)) AS shards,
             quorum AS "quorum?", allow_self_approval AS "allow_self_approval?",
             (SELECT sha256(convert_to(report, 'UTF8')) FROM reports WHERE release_id = $1) AS report,
             (SELECT history FROM reports WHERE release_id = $1) AS history,
             sha256(trials) AS trials,
             (SELECT sha256(string_agg(int8send(start) || coalesce(object, sha256(bytes)), '' ORDER BY start))
              FROM evidence_blocks WHERE run_id = r.run_id) AS evidence,
             (SELECT string_agg(concat_ws(' ', position, sha256, size, condition, name), E'\n' ORDER BY position)
              FROM artifacts WHERE run_id = r.run_id) AS artifacts,
             (SELECT string_agg(name, ' ' ORDER BY name COLLATE "C")
              FROM hold_approvers WHERE release_id = $1 AND is_authority) AS authorities,
             (SELECT sha256(convert_to(string_agg(
                concat_ws(E'\n', class, c.verdict, weight, cases_run, cases_passed, is_held,
                          array_to_string(failures, E'\t')), E'\n' ORDER BY class COLLATE "C"), 'UTF8'))
              FROM class_results c WHERE release_id = $1) AS classes
           FROM releases r JOIN runs ON runs.id = run_id LEFT JOIN holds ON release_id = r.id
           WHERE r.id = $1"#,
        id,
    );
    let row = row.fetch_one(database).await?;
    let submission = serde_json::to_vec(&(
        (row.number, row.build, row.branch, row.build_order, row.input_digest, row.options),
        (row.policy_version, row.baseline, row.history, row.verdict, row.stopped_by),
        (row.submitted_by, row.author, row.submitted_at.timestamp_micros()),
        (row.quorum, row.allow_self_approval, row.authorities),
    ))?;
    let hex = |digest: Option<Vec<u8>>| hex::encode(digest.unwrap_or_default());
    let digests = [
        ("submission", sha256(submission)),
        ("report", hex(row.report)),
        ("trials", hex(row.trials)),
        (EVIDENCE, hex(row.evidence)),
        ("class counts", hex(row.classes)),
        ("list of artifacts", sha256(row.artifacts.unwrap_or_default())),
    ];
    let mut digests = BTreeMap::from(digests.map(|(name, digest)| (name.to_owned(), digest)));
    // A release of the first version has none of this, and so no such digest.
    let started_at = row.started_at.map(|at| at.timestamp_micros());
    let later = (row.rules_version, row.faults, started_at, row.shards);
    if later != (1, None, None, None) {
        digests.insert("ledger entry".to_owned(), sha256(serde_json::to_vec(&later)?));
    }
    if row.below_target > 0 || row.bars.is_some() {
        let ratchet = format!("{} {}", row.below_target, hex(row.bars));
        digests.insert("standing under the ratchet".to_owned(), sha256(ratchet));
    }
    if !row.subjects.is_empty() {
        digests.insert("list of subjects".to_owned(), sha256(row.subjects.join("\n")));
    }
    if row.extends.is_some() || row.is_automatic {
        let origin = serde_json::to_vec(&(row.extends, row.is_automatic))?;
        digests.insert("tie to earlier releases".to_owned(), sha256(origin));
    }
    Ok(digests)
}
