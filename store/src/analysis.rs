//! What the analysis pages need from several releases at once.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use holdpoint_domain::gate::changes::{self, ClassChange};
use holdpoint_domain::gate::report::ClassVerdict;
use holdpoint_domain::ledger::{AskedOn, Found};
use holdpoint_domain::policy::{Policy, Renames};
use holdpoint_domain::score::metrics::{By, MetricRow};
use holdpoint_domain::stats::Rate;
use holdpoint_domain::wording::excerpt;
use serde::Deserialize;

use crate::cache::Key;
use crate::releases::{Release, ReleaseFilter};
use crate::word::Word;
use crate::{Access, Error, Result, Store, blocking, policies};

/// How many of a project's latest releases a frontier shows.
pub const FRONTIER_RELEASES: i32 = 20;

/// A release's metrics for the whole run and for each surface.
#[derive(Clone, Debug)]
pub struct Measured {
    pub number: i32,
    pub build: String,
    pub metrics: Arc<Vec<MetricRow>>,
}

/// How a class did in one release.
#[derive(Clone, Debug)]
pub struct ClassResult {
    pub number: i32,
    pub class: String,
    /// With the interval that decided. `None` if no case was scored.
    pub passed: Option<Rate>,
    pub floor: f64,
    /// The pass rate of its bar, if the ratchet judged it.
    pub bar: Option<f64>,
}

/// A class, as the latest release that has it judged it.
#[derive(Clone, Debug)]
pub struct LatestVerdict {
    pub class: String,
    pub number: i32,
    pub verdict: ClassVerdict,
    /// The lower bound from which it passes, under the policy in force.
    pub target: f64,
}

impl Store {
    /// What changed since another release, judged by this release's policy.
    pub async fn changes(
        &self,
        release: &Release,
        other: &Release,
    ) -> Result<Arc<Vec<ClassChange>>> {
        let key = Key::Changes(release.id, other.id);

        let load = async {
            let version = Some(release.policy_version);
            let policy = policies::load(&self.pool, release.project_id, version).await?.parsed()?;
            let (now, before) = tokio::try_join!(self.run(release), self.run(other))?;
            let judged = (release.baseline == Some(other.number)).then(|| release.report.clone());
            let compare = move || match (changes::between(&now, &before, &policy), judged) {
                (found, Some(report)) => changes::as_judged(&report, found),
                (found, None) => found,
            };
            let classes = self.heavy(compare).await?;
            let cases = classes.iter().flat_map(|class| class.cases.iter().flatten());
            let size = 300 * classes.len() + cases.map(|case| 80 + case.id.len()).sum::<usize>();
            Ok((classes, size))
        };
        let runs = [release.run_id, other.run_id];
        self.with_room_to_load(&key, &runs, Box::pin(self.caches.get_or_load(&key, load))).await
    }

    /// The latest release of the build with this id, or else of the only one that starts with it.
    pub async fn build_named(&self, access: &Access, typed: &str) -> Result<Release> {
        match self.find_build(access, typed, AskedOn::Any).await {
            Ok(Found::Release(number)) => return self.release(access, number).await,
            Ok(Found::Shards(_) | Found::Elsewhere(_)) | Err(Error::NotFound(_)) => {}
            Err(error) => return Err(error),
        }
        let filter = ReleaseFilter { build: Some(typed.to_owned()), ..ReleaseFilter::default() };
        let (found, typed) = (self.releases(access, &filter, 50).await?, excerpt(typed, 80));
        let Some(latest) = found.items.first() else {
            return Err(Error::invalid(format!("This project has no build “{typed}”.")));
        };
        if found.next.is_some() || found.items.iter().any(|it| it.build != latest.build) {
            return Err(Error::invalid(format!(
                "Several builds start with “{typed}”. Type more of the id."
            )));
        }
        self.release(access, latest.number).await
    }

    /// A release, its baseline and the project's latest releases, newest first.
    pub async fn frontier_releases(&self, release: &Release) -> Result<Vec<Measured>> {
        let rows = sqlx::query!(
            "SELECT id, number, build FROM releases
             WHERE project_id = $1 AND number = ANY(ARRAY[$2::integer, $3::integer] || ARRAY(
               SELECT number FROM releases WHERE project_id = $1 ORDER BY number DESC LIMIT $4::integer))
             ORDER BY number DESC",
            release.project_id,
            release.number,
            release.baseline,
            FRONTIER_RELEASES,
        );
        let mut releases = Vec::new();
        for row in rows.fetch_all(&self.pool).await? {
            let metrics = self.frontier_metrics(row.id).await?;
            releases.push(Measured { number: row.number, build: row.build, metrics });
        }
        Ok(releases)
    }

    /// Kept apart from whole reports, of which twenty large ones would crowd each other out.
    async fn frontier_metrics(&self, id: i64) -> Result<Arc<Vec<MetricRow>>> {
        #[derive(Deserialize)]
        struct Part {
            metrics: Vec<MetricRow>,
        }
        let load = async {
            let text = sqlx::query_scalar!("SELECT report FROM reports WHERE release_id = $1", id);
            let text = text.fetch_one(&self.pool).await?;
            let Part { mut metrics } = blocking(move || serde_json::from_str(&text)).await??;
            metrics.retain(|row| matches!(row.by, By::All | By::Surface));
            metrics.shrink_to_fit();
            let size = size_of_val(&*metrics);
            Ok((metrics, size))
        };
        self.caches.get_or_load(&Key::Frontier(id), load).await
    }

    /// Part of the classes of these releases: those of the latest first, and then the worst.
    pub async fn latest_verdicts(
        &self,
        access: &Access,
        numbers: &[i32],
        skip: u32,
        most: u32,
    ) -> Result<Vec<LatestVerdict>> {
        let worst_first: Vec<_> = ClassVerdict::ALL.iter().map(ToString::to_string).collect();
        let policy = self.policy(access, None).await?.parsed()?;
        let renames = self.renames_by(access, numbers, &policy).await?;
        let former = Vec::from_iter(renames.iter().map(|(old, _)| old.clone()));
        let rows = sqlx::query!(
            r#"SELECT class, number, weight, verdict AS "verdict: Word<ClassVerdict>" FROM (
                 SELECT DISTINCT ON (class) class, number, weight, c.verdict
                 FROM releases JOIN class_results c ON release_id = id
                 WHERE project_id = $1 AND number = ANY($2) AND class <> ALL($6)
                 ORDER BY class, number DESC
               ) latest
               ORDER BY number DESC, array_position($3, verdict), class OFFSET $4 LIMIT $5"#,
            access.project_id,
            numbers,
            &worst_first,
            i64::from(skip),
            i64::from(most),
            &former,
        );
        let rows = rows.map(|row| {
            let class = policy.class(&row.class);
            let target = policy.band(&class, class.weight.unwrap_or(row.weight as u8)).pass_at;
            LatestVerdict { class: row.class, number: row.number, verdict: row.verdict.0, target }
        });
        Ok(rows.fetch_all(&self.pool).await?)
    }

    /// The renames that the latest of these releases has made.
    async fn renames_by(
        &self,
        access: &Access,
        numbers: &[i32],
        policy: &Policy,
    ) -> Result<Renames> {
        let classes = sqlx::query_scalar!(
            "SELECT class FROM releases JOIN class_results ON release_id = id
             WHERE project_id = $1 AND number = $2",
            access.project_id,
            numbers.iter().max(),
        );
        let classes = HashSet::<String>::from_iter(classes.fetch_all(&self.pool).await?);
        Ok(policy.renames(|class| classes.contains(class)))
    }

    /// The results of these classes in these releases, under the names that they have now, in no
    /// order. A class that was made of several begins where they were joined.
    pub async fn class_results(
        &self,
        access: &Access,
        numbers: &[i32],
        classes: &[String],
    ) -> Result<Vec<ClassResult>> {
        let policy = self.policy(access, None).await?.parsed()?;
        let renames = self.renames_by(access, numbers, &policy).await?;
        let former = renames.iter().filter(|(_, new)| classes.contains(new));
        let classes = &Vec::from_iter(former.map(|(old, _)| old).chain(classes).cloned());
        let rows = sqlx::query!(
            "SELECT number, class, cases_run, cases_passed, floor, bar, effective_cases
             FROM releases JOIN class_results ON release_id = id
             WHERE project_id = $1 AND number = ANY($2) AND class = ANY($3)",
            access.project_id,
            numbers,
            classes,
        );
        let rows = rows.map(|row| ClassResult {
            number: row.number,
            class: renames.name(&row.class).to_owned(),
            passed: Rate::new(row.cases_passed as u64, row.cases_run as u64)
                .map(|rate| row.effective_cases.map_or(rate, |size| rate.worth(size))),
            floor: row.floor,
            bar: row.bar,
        });
        let mut alone = HashMap::new();
        for it in rows.fetch_all(&self.pool).await? {
            let key = (it.number, it.class.clone());
            alone.entry(key).and_modify(|known| *known = None).or_insert(Some(it));
        }
        Ok(alone.into_values().flatten().collect())
    }
}
