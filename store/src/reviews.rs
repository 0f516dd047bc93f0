//! Reviewing cases, and reading what reviewers have found.

use std::collections::BTreeMap;

use holdpoint_domain::ledger::reviews::{
    Graded, Review, ReviewScope, Reviewing, Sample, TrackRecord, Turn, track_records,
    trials_to_read,
};
use holdpoint_domain::ledger::{Act, Command, Ledger, Role};
use holdpoint_domain::trial::Evidence;
use holdpoint_domain::wording::{self, count};

use crate::ledger::reviews::reviews;
use crate::releases::Release;
use crate::{Access, Error, Result, Store};

/// What has been checked of a release's files.
pub struct Checked {
    /// Oldest first.
    pub reviews: Vec<Review>,
    pub samples: Vec<Sample>,
    /// The verdict does not reflect every review.
    pub is_pending: bool,
}

/// The releases that a review has brought about.
#[derive(Default)]
pub struct Rejudged {
    /// Of the build that it was recorded on.
    pub own: Option<i32>,
    /// That build could ship, and now cannot.
    has_stopped: bool,
    others: u64,
}

impl Rejudged {
    /// What to tell the reviewer, if anything.
    pub fn sentence(&self) -> Option<String> {
        let stopped =
            if self.has_stopped { "Your answer has stopped a build that could ship. " } else { "" };
        let own = self
            .own
            .map(|it| format!("{stopped}This build was judged again at once, as release {it}."));
        let others = (self.others > 0).then(|| {
            format!("The same evidence had {} judged again.", count(self.others, "other release"))
        });
        own.into_iter().chain(others).reduce(|own, others| format!("{own} {others}"))
    }
}

/// A case, opened for a review.
pub struct Opened {
    pub graded: Graded,
    /// Of its guarded trials, by position.
    pub evidence: BTreeMap<u32, Evidence>,
}

impl Store {
    pub async fn checked(&self, release: &Release) -> Result<Checked> {
        let number = release.number;
        let checked = |ledger: &Ledger| {
            Ok(Checked {
                is_pending: ledger.is_pending(number)?,
                reviews: ledger.reviews(number)?.to_vec(),
                samples: ledger.samples(number)?.to_vec(),
            })
        };
        self.ask(release.project_id, checked).await
    }

    pub async fn open_case(&self, release: &Release, class: &str, id: &str) -> Result<Opened> {
        let (run, class, id) = (self.run(release).await?, wording::name(class), wording::name(id));
        let evidence = self.evidence(release, &trials_to_read(&run, &class, &id)).await?;
        let graded = Graded::of(&run, &class, &id, &evidence);
        Ok(Opened { graded: graded.ok_or(Error::NotFound("attack case"))?, evidence })
    }

    /// A case's reviews on every release of the project, oldest first, each with whether it speaks
    /// of the evidence in this one.
    pub async fn reviews_of_case(
        &self,
        release: &Release,
        case: &Graded,
    ) -> Result<Vec<(Review, bool)>> {
        let reviews = |ledger: &Ledger| {
            let found = ledger.reviews_of_case(release.number, case)?.into_iter();
            Ok(found.map(|(review, bears)| (review.clone(), bears)).collect())
        };
        self.ask(release.project_id, reviews).await
    }

    /// The case that the caller is to read in a queue, which no other reviewer then gets. `None` if
    /// others have all that are `waiting`.
    pub async fn take_turn(
        &self,
        access: &Access,
        release: &Release,
        (queue, skips): (String, i64),
        waiting: &[(String, String)],
        reviews: &[Review],
    ) -> Result<Option<Turn>> {
        let mut tx = self.pool.begin().await?;
        sqlx::query("SELECT pg_advisory_xact_lock($1)").bind(-release.id).execute(&mut *tx).await?;
        let turns = sqlx::query_as!(
            Turn,
            "SELECT reviewer, queue, skips, class, case_id, seen_at FROM review_turns
             WHERE release_id = $1",
            release.id,
        );
        let (reviewer, (class, case_id)) = (access.principal().name(), Default::default());
        let asked = Turn { reviewer, queue, skips, class, case_id, seen_at: self.now() };
        let has_answered = |it: &Turn| {
            reviews.iter().any(|by| by.by == it.reviewer && by.is_of(&it.class, &it.case_id))
        };
        let turn = asked.with_case(&turns.fetch_all(&mut *tx).await?, waiting, has_answered);
        if let Some(it) = &turn {
            sqlx::query!(
                "INSERT INTO review_turns VALUES ($1, $2, $3, $4, $5, $6, $7)
                 ON CONFLICT (release_id, reviewer, queue)
                 DO UPDATE SET skips = $4, class = $5, case_id = $6, seen_at = $7",
                release.id,
                it.reviewer,
                it.queue,
                it.skips,
                it.class,
                it.case_id,
                it.seen_at,
            )
            .execute(&mut *tx)
            .await?;
        }
        tx.commit().await?;
        Ok(turn)
    }

    pub async fn track_records(&self, access: &Access) -> Result<Vec<TrackRecord>> {
        let database = &mut *self.pool.acquire().await?;
        Ok(track_records(&reviews(database, access.project_id, &ReviewScope::All).await?))
    }

    /// Refuses whoever may not review a release, before their request is read any further.
    pub async fn require_reviewer(&self, access: &Access, release: &Release) -> Result<()> {
        let actor = access.actor();
        self.ask(access.project_id, |it| it.permits(&actor, release.number, Act::Review)).await
    }

    pub async fn review(
        &self,
        access: &Access,
        release: &Release,
        step: Reviewing<'_>,
    ) -> Result<Rejudged> {
        let command = Command::Review { release: release.number, step };
        let review = |read| async move {
            let mut change = self.change(access, Role::Viewer).await?.having(read);
            let made = change.apply(&access.actor(), command).await?;
            let latest = change.ask(|it| Ok(it.standing(release.number)?.latest)).await?;
            let own = made.contains(&latest).then_some(latest);
            let has_stopped =
                release.may_ship && !change.ask(|it| it.standing(latest)).await?.may_ship;
            change.commit().await?;
            Ok(Rejudged {
                own,
                has_stopped,
                others: (made.len() - usize::from(own.is_some())) as u64,
            })
        };
        self.with_room_to_judge(release, self.with_transcripts(review)).await
    }

    /// Returns the new release.
    pub async fn rejudge(&self, access: &Access, release: &Release) -> Result<Release> {
        let judge = |read| async move {
            let mut change = self.change(access, Role::Viewer).await?.having(read);
            let made = change.apply(&access.actor(), Command::Rejudge(release.number)).await?;
            change.commit().await.map(|()| made)
        };
        let made = self.with_room_to_judge(release, self.with_transcripts(judge)).await?.pop();
        self.release(access, made.ok_or(Error::NotFound("release"))?).await
    }

    async fn with_room_to_judge<T>(
        &self,
        release: &Release,
        job: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let past = self.room_for_past(release.project_id, &release.branch).await?;
        self.memory.with_room(past + self.room_for_runs(&[release.run_id]).await?, job).await
    }

    /// `size` cases of each grade; by default as the policy says.
    pub async fn draw_sample(
        &self,
        access: &Access,
        release: &Release,
        class: &str,
        size: Option<u64>,
    ) -> Result<()> {
        let step = Reviewing::Draw { class: &wording::name(class), size, seed: rand::random() };
        self.review(access, release, step).await.map(drop)
    }
}
