//! All the projects that a caller may see: as they stand, and over a period.

use std::sync::Arc;

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};
use futures_util::{StreamExt, TryStreamExt, stream};
use holdpoint_domain::gate::{Figures, Status};
use holdpoint_domain::ledger::Choice;
use holdpoint_domain::wording::excerpt;
use holdpoint_exports::facts;
use holdpoint_exports::period::{self, Entry, Excuse, Period, excuses};

use crate::cache::Key;
use crate::failures::FailureFilter;
use crate::releases::{ReleaseFilter, Summary};
use crate::{Access, Error, Principal, Result, Store};

const RECENT_RELEASES: usize = 12;
/// How far back approvals are counted.
pub const RECENT_DAYS: i32 = 90;

/// A project as it stands, on its leading branch.
#[derive(Debug)]
pub struct Agent {
    project_id: i64,
    /// The length of its audit log, and the moment from which time alone may have changed it.
    holds_for: (i64, DateTime<Utc>),
    pub name: String,
    pub is_sample: bool,
    /// Newest first.
    pub recent: Vec<Summary>,
    /// The newest build that may ship.
    pub shipping: Option<Summary>,
    /// Of that build, or else of the newest.
    pub figures: Arc<Figures>,
    /// On any branch, with the end of the first to expire.
    pub open_holds: (u64, Option<DateTime<Utc>>),
    pub open_failures: u64,
    /// In the last [`RECENT_DAYS`], on any branch: the releases that were approved, and all that were accepted.
    pub approved: (u64, u64),
    pub excuses: Vec<Excuse>,
}

impl Store {
    /// Those that are not archived, the most breached first. A project is looked up again only
    /// after something has happened in it.
    pub async fn agents(&self, principal: &Principal) -> Result<Vec<Arc<Agent>>> {
        let projects = sqlx::query!(
            "SELECT id, name, number FROM projects p JOIN audit_heads ON chain = id
             WHERE NOT is_archived AND id = coalesce($3, id)
               AND ($2 OR EXISTS (SELECT FROM members WHERE project_id = p.id AND user_id = $1))
             ORDER BY name",
            principal.user().map(|user| user.id),
            principal.user().is_none_or(|user| user.is_admin),
            principal.only_project(),
        );
        let agents = projects.fetch_all(&self.pool).await?.into_iter().map(async |row| {
            let key = Key::Lookup(row.id, "agent".to_owned());
            let holds =
                |it: &Arc<Agent>| it.holds_for.0 == row.number && self.now() < it.holds_for.1;
            if let Some(agent) = self.caches.get(&key).filter(holds) {
                return Ok::<_, Error>(agent);
            }
            let agent =
                Arc::new(self.agent(&self.access(principal, &row.name).await?, row.number).await?);
            self.caches.insert(key, agent.clone(), 2000 + 600 * agent.recent.len());
            Ok(agent)
        });
        let mut agents: Vec<_> =
            stream::iter(Vec::from_iter(agents)).buffered(4).try_collect().await?;
        let breached = |it: &Agent| it.figures.breached.map_or(-1.0, |it| it.rate);
        agents.sort_by(|one, other| breached(other).total_cmp(&breached(one)));
        Ok(agents)
    }

    async fn agent(&self, access: &Access, logged: i64) -> Result<Agent> {
        let (project_id, now) = (access.project_id, self.now());
        let branch = self.leading_branch(access).await?;
        let shipping = self.shippable(access, &branch).await?;
        let filter = ReleaseFilter { branch: Some(branch), ..ReleaseFilter::default() };
        let recent = self.releases(access, &filter, RECENT_RELEASES).await?.items;
        let figures = match shipping.as_ref().or(recent.first()) {
            Some(release) => self.figures(project_id, release.number).await?,
            None => Arc::default(),
        };
        let counts = sqlx::query!(
            r#"SELECT holds AS "holds!", first_end, approved AS "approved!", accepted AS "accepted!"
               FROM (SELECT count(*) AS holds, min(expires_at) AS first_end
                     FROM releases JOIN holds ON release_id = id
                     WHERE project_id = $1 AND status = 'held') held,
                    (SELECT count(*) FILTER (WHERE status = 'approved') AS approved, count(*) AS accepted
                     FROM releases
                     WHERE project_id = $1 AND accepted_at > now() - make_interval(days => $2)) lately"#,
            project_id,
            RECENT_DAYS,
        );
        let counts = counts.fetch_one(&self.pool).await?;
        let midnight = start_of(now.date_naive()) + TimeDelta::days(1);
        Ok(Agent {
            project_id,
            holds_for: (logged, counts.first_end.map_or(midnight, |end| end.min(midnight))),
            name: access.project().to_owned(),
            is_sample: access.is_sample(),
            recent,
            shipping,
            figures,
            open_holds: (counts.holds as u64, counts.first_end),
            open_failures: self
                .failure_counts(access, &FailureFilter::default())
                .await?
                .values()
                .sum(),
            approved: (counts.approved as u64, counts.accepted as u64),
            excuses: excuses(&self.policy(access, None).await?.parsed()?, now.date_naive()),
        })
    }

    /// The figures of an agent's recent releases, oldest first, up to the one that speaks for it.
    pub async fn trend(&self, agent: &Agent) -> Result<Vec<Arc<Figures>>> {
        let mut trend = Vec::new();
        let last = agent.shipping.as_ref().map_or(i32::MAX, |it| it.number);
        for release in agent.recent.iter().rev().filter(|it| it.number <= last) {
            trend.push(self.figures(agent.project_id, release.number).await?);
        }
        Ok(trend)
    }

    /// Without `until`, up to today.
    pub async fn period(
        &self,
        principal: &Principal,
        since: NaiveDate,
        until: Option<NaiveDate>,
    ) -> Result<Period> {
        let (made_at, mut agents) = (self.now(), Vec::new());
        let until = until.unwrap_or(NaiveDate::MAX).min(made_at.date_naive());
        if until < since {
            return Err(Error::invalid(format!(
                "A period cannot begin on {since}, which is after its last day, {until}."
            )));
        }
        let span = start_of(since.max(DateTime::UNIX_EPOCH.date_naive()))
            ..start_of(until) + TimeDelta::days(1);
        for project in self.projects(principal).await? {
            let agent = self.over(&self.access(principal, &project.name).await?, &span).await?;
            agents.extend((!project.is_archived || !agent.releases.is_empty()).then_some(agent));
        }
        Ok(Period { since, until, made_at, reader: principal.name(), agents })
    }

    async fn over(
        &self,
        access: &Access,
        span: &std::ops::Range<DateTime<Utc>>,
    ) -> Result<period::Agent> {
        let (policy, branch) =
            (self.policy(access, None).await?.parsed()?, self.leading_branch(access).await?);
        let last = sqlx::query_scalar!(
            "SELECT max(number) + 1 FROM releases WHERE project_id = $1 AND submitted_at < $2",
            access.project_id,
            span.end,
        );
        let mut before = last.fetch_one(&self.pool).await?;
        let (mut releases, mut figures, mut elsewhere) = (Vec::new(), Vec::new(), (0, 0));
        'pages: while before.is_some() {
            let page =
                self.releases(access, &ReleaseFilter { before, ..Default::default() }, 200).await?;
            before = page.next.and_then(|it| it.try_into().ok());
            for it in &page.items {
                let (is_within, counts) =
                    (span.contains(&it.submitted_at), it.may_ship && it.branch == branch);
                if counts {
                    figures
                        .push(Figures::clone(&*self.figures(access.project_id, it.number).await?));
                }
                match (is_within, policy.keeps_baseline(&it.branch)) {
                    (false, _) if counts => break 'pages,
                    (false, _) => {}
                    (true, true) => releases.push(self.entry(access, it).await?),
                    (true, false) => {
                        elsewhere =
                            (elsewhere.0 + 1, elsewhere.1 + u64::from(!it.status.is_accepted()));
                    }
                }
            }
        }
        releases.reverse();
        figures.reverse();
        let (name, is_sample) = (access.project().to_owned(), access.is_sample());
        let excuses = excuses(&policy, self.now().date_naive());
        Ok(period::Agent { name, is_sample, releases, elsewhere, figures, excuses })
    }

    async fn entry(&self, access: &Access, it: &Summary) -> Result<Entry> {
        let said = |text: &str| excerpt(&text.replace('\n', " "), 300);
        let start = it
            .start
            .iter()
            .map(|it| format!("{} started the gate from it: {}", it.by, said(&it.reason)));
        let (mut decisions, mut was_signed) = (Vec::from_iter(start), it.start.is_some());
        let mut was_cleared = it.status.is_accepted();
        if matches!(it.status, Status::Approved | Status::Rejected | Status::Revoked) {
            let release = self.release(access, it.number).await?;
            // An open hold can be revoked too.
            let was_open =
                release.start.is_none() && release.hold.as_ref().is_some_and(|it| !it.was_met());
            was_cleared |= it.status == Status::Revoked && !was_open;
            let counted = self.approvals(&release).await?;
            for it in release.decisions.iter() {
                let verb = match it.decision.decision {
                    Choice::Approve
                        if release.status == Status::Approved && !counted.contains_key(&it.by) =>
                    {
                        continue;
                    }
                    Choice::Approve => "approved",
                    Choice::Reject => "rejected",
                };
                was_signed |= it.decision.decision == Choice::Approve;
                let ticket =
                    it.decision.ticket.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
                decisions.push(format!("{} {verb} it{ticket}: {}", it.by, said(&it.decision.note)));
            }
        }
        let is_revoked = |_: &&_| it.shown() == Status::Revoked;
        let revocation = it.revocation.as_ref().filter(is_revoked);
        decisions
            .extend(revocation.map(|it| format!("{} revoked it: {}", it.by, said(&it.reason))));
        if it.is_overruled() && revocation.is_none() {
            decisions.push(format!("It was {}, {}.", it.status, it.meaning()));
        }
        Ok(Entry {
            number: it.number,
            build: it.build.clone(),
            branch: it.branch.clone(),
            day: it.submitted_at.date_naive(),
            status: it.shown(),
            word: it.word().to_owned(),
            was_cleared,
            was_signed,
            reasons: facts::reasons(&it.stopped_by),
            decisions,
        })
    }
}

fn start_of(day: NaiveDate) -> DateTime<Utc> {
    day.and_time(NaiveTime::MIN).and_utc()
}
