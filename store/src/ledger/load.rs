//! The lookups that a ledger asks for. They select, and decide nothing.

use std::sync::Arc;

use holdpoint_domain::ledger::{
    Account, Adoption, AdoptionKind, Among, Build, ClassRecord, Fact, Need, Project, Role, RunId,
    Selection,
};
use sqlx::types::Json;
use sqlx::{PgConnection, QueryBuilder};

use super::{Fetcher, failures, load_report, ratchet, results, reviews};
use crate::word::Word;
use crate::{Result, policies, runs};

impl Fetcher {
    pub(super) async fn load(&self, database: &mut PgConnection, need: Need) -> Result<Fact> {
        let project_id = self.memo.project_id;
        Ok(match need {
            Need::Builds(ids) => Fact::Builds(builds(database, project_id, &ids).await?),
            Need::BuildOf(number) => {
                let build = sqlx::query_scalar!(
                    "SELECT build FROM releases WHERE project_id = $1 AND number = $2",
                    project_id,
                    number,
                );
                Fact::BuildOf(number, build.fetch_optional(database).await?)
            }
            Need::Selection(selection) => {
                let ids = select(database, project_id, &selection).await?;
                Fact::Selection(selection, ids)
            }
            Need::Adoption(branch) => {
                let adoption = adoption(database, project_id, &branch).await?;
                Fact::Adoption(branch, adoption)
            }
            Need::Policy(asked) => {
                let found = policies::load(database, project_id, asked).await?;
                Fact::Policy { asked, version: found.version, policy: Arc::new(found.parsed()?) }
            }
            Need::Report(number) => {
                let id = sqlx::query_scalar!(
                    "SELECT id FROM releases WHERE project_id = $1 AND number = $2",
                    project_id,
                    number,
                );
                let id = id.fetch_one(&mut *database).await?;
                Fact::Report(number, load_report(&self.memo.caches, database, id).await?)
            }
            Need::Classes(number) => {
                Fact::Classes(number, classes(database, project_id, number).await?)
            }
            Need::History(number) => {
                let text = sqlx::query_scalar!(
                    "SELECT history FROM reports JOIN releases ON id = release_id
                     WHERE project_id = $1 AND number = $2",
                    project_id,
                    number,
                );
                Fact::History(number, serde_json::from_str(&text.fetch_one(database).await?)?)
            }
            Need::Failures(span) => {
                let failures = results::failures(database, project_id, &span).await?;
                Fact::Failures(*span, failures)
            }
            Need::CaseResults(from, cases) => {
                let found = results::of_cases(database, project_id, from, &cases).await?;
                Fact::CaseResults(from, cases, found)
            }
            Need::Corrections(numbers) => {
                Fact::Corrections(reviews::corrections(database, project_id, &numbers).await?)
            }
            Need::Run(RunId(id), corrections) => Fact::Run(
                RunId(id),
                runs::load(&self.memo.caches, database, id, &corrections).await?,
            ),
            Need::Graded(runs, cases) => {
                let graded = self.graded(database, runs, &cases).await?;
                Fact::Graded(cases, graded)
            }
            Need::Accounts => Fact::Accounts(accounts(database, project_id).await?),
            Need::Register(wanted) => {
                let register = failures::load(database, project_id, &wanted).await?;
                Fact::Register(*wanted, register)
            }
            Need::Bars => Fact::Bars(ratchet::bars(database, project_id).await?),
            Need::Results(number) => {
                Fact::Results(number, ratchet::results(database, project_id, number).await?)
            }
            Need::Recent { branch, most } => {
                let releases = ratchet::recent(database, project_id, &branch, most).await?;
                Fact::Recent(branch, releases)
            }
            Need::Reviews(scope) => {
                let found = reviews::reviews(database, project_id, &scope).await?;
                Fact::Reviews(scope, found)
            }
            Need::Samples(number) => {
                Fact::Samples(number, reviews::samples(database, project_id, Some(number)).await?)
            }
            Need::Project => {
                let project = sqlx::query_as!(
                    Project,
                    r#"SELECT is_archived,
                         (SELECT coalesce(max(number), 0) FROM releases WHERE project_id = $1) AS "last_number!",
                         EXISTS (SELECT FROM releases WHERE project_id = $1 AND started_by IS NOT NULL)
                           AS "is_started!"
                       FROM projects WHERE id = $1"#,
                    project_id,
                );
                Fact::Project(project.fetch_one(database).await?)
            }
        })
    }
}

/// One statement, so that a reader without the lock never sees half of a change.
async fn builds(
    database: &mut PgConnection,
    project_id: i64,
    ids: &[String],
) -> Result<Vec<(String, Build)>> {
    let rows = sqlx::query!(
        r#"SELECT wanted AS "id!", json_build_object(
             'releases', ARRAY(
               SELECT json_build_object(
                 'number', number, 'build', build, 'branch', branch, 'pull_request', pull_request,
                 'run', run_id, 'extends', extends, 'baseline', baseline,
                 'is_automatic', is_automatic, 'recounts', recounts,
                 'place', json_build_object('order', build_order, 'started_at', started_at),
                 'input_digest', input_digest, 'policy_version', policy_version,
                 'rules_version', rules_version, 'submitted_by', submitted_by, 'author', author,
                 'submitted_at', submitted_at, 'faults', coalesce(faults, stopped_by),
                 'status', status, 'accepted_at', accepted_at, 'superseded_by', superseded_by,
                 'subjects', subjects, 'below_target', below_target, 'start', CASE WHEN started_by IS NOT NULL
                   THEN json_build_object('by', started_by, 'reason', start_reason) END,
                 'is_pruned', (SELECT pruned_at IS NOT NULL FROM runs WHERE id = r.run_id),
                 'judged', ARRAY(SELECT class FROM judgments WHERE release_id = r.id),
                 'revocation', (
                   SELECT json_build_object(
                     'by', revoked_by, 'at', revoked_at, 'reason', reason, 'last_release', last_release)
                   FROM revocations WHERE release_id = r.id),
                 'terms', (
                   SELECT json_build_object(
                     'quorum', quorum, 'allow_self_approval', allow_self_approval,
                     'expires_at', expires_at, 'is_renewed', is_renewed,
                     'decided', ARRAY(SELECT decided_by FROM decisions WHERE release_id = r.id),
                     'named', (SELECT coalesce(json_object_agg(name, is_authority), '{}')
                               FROM hold_approvers WHERE release_id = r.id))
                   FROM holds WHERE release_id = r.id))
               FROM releases r WHERE project_id = $1 AND build = wanted ORDER BY number),
             'contributors', ARRAY(
               SELECT json_build_object('name', name, 'is_author', is_author)
               FROM contributors WHERE project_id = $1 AND build = wanted ORDER BY named_at, name),
             'shard_sets', ARRAY(
               SELECT json_build_object(
                 'branch', branch, 'total', total, 'options', options, 'order', build_order,
                 'started_at', started_at, 'release', release, 'subjects', subjects, 'parts', ARRAY(
                   SELECT json_build_object('index', shard, 'digest', digest) FROM shard_parts
                   WHERE (project_id, build, branch) = ($1, wanted, s.branch) ORDER BY id))
               FROM shard_sets s WHERE project_id = $1 AND build = wanted ORDER BY started_at)
           ) AS "build!: Json<Build>"
           FROM unnest($2::text[]) wanted"#,
        project_id,
        ids,
    );
    Ok(rows.map(|row| (row.id, row.build.0)).fetch_all(database).await?)
}

async fn select(
    database: &mut PgConnection,
    project_id: i64,
    selection: &Selection,
) -> Result<Vec<String>> {
    let ids = match selection {
        Selection::Held(branch) => sqlx::query_scalar!(
            "SELECT DISTINCT build FROM releases
             WHERE project_id = $1 AND status = 'held' AND ($2::text IS NULL OR branch = $2)",
            project_id,
            branch.as_deref(),
        ),
        Selection::Due(by) => sqlx::query_scalar!(
            "SELECT DISTINCT build FROM releases JOIN holds ON release_id = id
             WHERE project_id = $1 AND status = 'held' AND expires_at <= $2",
            project_id,
            by,
        ),
        Selection::Newest { among, before, accepted_after, most } => {
            // It has only the conditions that are given, so that each query can use its own index.
            let mut query = QueryBuilder::new(
                "SELECT DISTINCT ON (build_order, started_at) build FROM releases WHERE project_id = ",
            );
            query.push_bind(project_id);
            match among {
                Among::Branch(branch) => query.push(" AND branch = ").push_bind(branch),
                Among::PullRequest(number) => query.push(" AND pull_request = ").push_bind(number),
            };
            if let Some(place) = before {
                query.push(" AND build_order <= ").push_bind(place.order);
                query.push(" AND (build_order, coalesce(started_at, 'infinity')) < (");
                query.push_bind(place.order).push(", coalesce(").push_bind(place.started_at);
                query.push(", 'infinity'))");
            }
            if let Some(time) = accepted_after {
                query.push(" AND accepted_at > ").push_bind(time);
            }
            query
                .push(" ORDER BY build_order DESC, started_at DESC LIMIT ")
                .push_bind(*most as i64);
            return Ok(query.build_query_scalar().fetch_all(database).await?);
        }
        Selection::Since(from) => sqlx::query_scalar!(
            "SELECT DISTINCT build FROM releases WHERE project_id = $1 AND number >= $2",
            project_id,
            from,
        ),
        Selection::Recounted(from) => sqlx::query_scalar!(
            "SELECT DISTINCT build FROM releases
             WHERE project_id = $1 AND number >= $2 AND recounts <> '[]'",
            project_id,
            from,
        ),
        Selection::ComparedWith(number) => sqlx::query_scalar!(
            "SELECT DISTINCT build FROM releases WHERE project_id = $1 AND baseline = $2",
            project_id,
            number,
        ),
        Selection::SameFiles(digest) => sqlx::query_scalar!(
            "SELECT build FROM releases WHERE project_id = $1 AND input_digest = $2
             GROUP BY build ORDER BY min(number) LIMIT 2",
            project_id,
            digest,
        ),
        Selection::SameSubjects(digests) => sqlx::query_scalar!(
            "SELECT DISTINCT build FROM releases r,
               LATERAL (SELECT ARRAY(SELECT right(it, 64) FROM unnest(subjects) it) AS own) digests
             WHERE project_id = $1 AND subjects <> '{}' AND (own @> $2 OR own <@ $2) AND build IN (
               SELECT build FROM releases
               WHERE project_id = $1 AND (status <> 'passed' OR recounts <> '[]'))",
            project_id,
            &Vec::from_iter(digests.iter().cloned()),
        ),
        Selection::Approved { branch, from, rules } => sqlx::query_scalar!(
            "SELECT DISTINCT build FROM releases
             WHERE project_id = $1 AND branch = $2 AND status = 'approved' AND number >= $3
               AND stopped_by && $4",
            project_id,
            branch,
            from,
            &rules.iter().map(ToString::to_string).collect::<Vec<_>>(),
        ),
    };
    Ok(ids.fetch_all(database).await?)
}

async fn adoption(
    database: &mut PgConnection,
    project_id: i64,
    branch: &str,
) -> Result<Option<Adoption>> {
    let row = sqlx::query!(
        "SELECT number, adopted_at, is_pinned, is_unpinned FROM adoptions
         WHERE project_id = $1 AND branch = $2",
        project_id,
        branch,
    );
    Ok(row.fetch_optional(database).await?.map(|row| Adoption {
        release: row.number,
        at: row.adopted_at,
        kind: match (row.is_pinned, row.is_unpinned) {
            (true, _) => AdoptionKind::Pinned,
            (_, true) => AdoptionKind::Unpinned,
            _ => AdoptionKind::Adopted,
        },
    }))
}

async fn classes(
    database: &mut PgConnection,
    project_id: i64,
    number: i32,
) -> Result<Vec<ClassRecord>> {
    let rows = sqlx::query!(
        "SELECT class, weight, cases_run, is_held FROM releases JOIN class_results ON release_id = id
         WHERE project_id = $1 AND number = $2",
        project_id,
        number,
    );
    let rows = rows.map(|row| ClassRecord {
        class: row.class,
        weight: row.weight as u8,
        cases_run: row.cases_run as u64,
        is_held: row.is_held,
    });
    Ok(rows.fetch_all(database).await?)
}

async fn accounts(database: &mut PgConnection, project_id: i64) -> Result<Vec<Account>> {
    let rows = sqlx::query!(
        r#"SELECT name, email, github, gitlab, role AS "role?: Word<Role>", is_admin, is_disabled
           FROM users LEFT JOIN members ON user_id = id AND project_id = $1
           WHERE is_admin OR role IS NOT NULL ORDER BY name"#,
        project_id,
    );
    let rows = rows.map(|row| Account {
        name: row.name,
        email: row.email,
        logins: row.github.into_iter().chain(row.gitlab).collect(),
        membership: row.role.map(Role::from),
        is_admin: row.is_admin,
        is_disabled: row.is_disabled,
    });
    Ok(rows.fetch_all(database).await?)
}
