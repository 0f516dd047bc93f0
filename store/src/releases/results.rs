//! What is stored of a new release's report, whole and in the tables that pages look things up in.

use crate::Result;
use crate::change::Change;
use crate::ledger::Judged;

impl Change {
    pub(crate) async fn insert_results(&mut self, id: i64, judged: &Judged) -> Result<()> {
        let Judged { report, history, cases, .. } = judged;
        let (text, history) = (serde_json::to_string(report)?, serde_json::to_string(history)?);
        sqlx::query!("INSERT INTO reports VALUES ($1, $2, $3)", id, text, history)
            .execute(&mut *self.tx)
            .await?;
        for row in &report.classes {
            sqlx::query!(
                "INSERT INTO class_results VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
                id,
                row.class,
                row.verdict.as_str(),
                i16::from(row.weight),
                row.cases_run as i64,
                row.cases_passed as i64,
                row.floor,
                &row.failures,
                report.findings.iter().any(|finding| finding.is_plain_hold_of(&row.class)),
                row.ratchet.map(|ratchet| ratchet.bar_pass_rate),
                row.deciding_clustered().map(|it| it.effective_cases),
            )
            .execute(&mut *self.tx)
            .await?;
        }
        for ((class, kind, outcome), ids) in cases.outcomes() {
            sqlx::query!(
                "INSERT INTO case_outcomes VALUES ($1, $2, $3, $4, $5)",
                id,
                class,
                kind.as_str(),
                outcome.as_str(),
                ids as Vec<&str>,
            )
            .execute(&mut *self.tx)
            .await?;
        }
        Ok(())
    }
}
