//! Judging a release's run again: when a person asks, and when a build rests on a changed review.

use super::audit::Event;
use super::facts::{conflict, denial_of};
use super::outcome::Draft;
use super::reviewing::PRUNED;
use super::{Answer, Build, Ledger, RecountKind, ReleaseRecord, Sequel, When};
use crate::policy::Rule;

impl Ledger {
    /// Whether reviewers have said anything that a release's verdict does not reflect.
    pub fn is_pending(&self, number: i32) -> Answer<bool> {
        let release = self.release(number)?;
        Ok(!release.recounts.is_empty() || self.build(&release.build)?.is_outdated(release))
    }

    /// Why nobody can accept a release until it has been judged again.
    pub(super) fn awaits_reviews(&self, release: &ReleaseRecord) -> Answer<Option<String>> {
        let reason = if self.build(&release.build)?.is_outdated(release) {
            "Reviews since this verdict count against it. Judge it again"
        } else if self.report(release.number)?.stops().any(|it| it.rule == Rule::Unsampled) {
            "The policy asks for a blind sample first. Review one and judge the release again"
        } else {
            return Ok(None);
        };
        Ok(Some(format!("{reason} on its Reviews tab.")))
    }

    pub(super) fn may_rejudge(&self, release: &ReleaseRecord) -> Answer<()> {
        let latest = self.standing(release.number)?.latest;
        if latest < release.number {
            Err(conflict(format!("Release {latest} stands in this one's place. Use that one.")))
        } else if latest > release.number {
            Err(conflict(format!("This build has a later release, {latest}. Use that one.")))
        } else if release.is_pruned {
            Err(conflict(format!("{PRUNED} Submit its files again.")))
        } else if !self.is_pending(release.number)? {
            Err(conflict("No review of this release differs from how it was judged."))
        } else if self.project()?.is_archived {
            Err(conflict("This project is archived. An owner can bring it back."))
        } else {
            Ok(())
        }
    }

    /// The next release of a build to judge again unasked: one that was accepted before reviewers
    /// knew worse, or that counts a breach which they have taken back.
    fn next_due<'a>(&self, build: &'a Build) -> Answer<Option<&'a ReleaseRecord>> {
        let mut due = Vec::from_iter(build.releases.iter().filter(|it| {
            let has_changed =
                it.status.is_accepted() && build.is_outdated(it) || it.has(RecountKind::TakenBack);
            has_changed && !it.is_refused() && build.revocation_since(it).is_none()
        }));
        // The run that was reviewed comes first, since its new verdict bears on the others.
        due.sort_by_key(|it| it.recounts.is_empty());
        for release in due {
            let judged = || self.judge(&release.candidate(), When::Now);
            // Otherwise it stays as it is, which is not shipping if reviews count against it.
            if denial_of(self.may_rejudge(release).and_then(|()| judged()))?.is_none() {
                return Ok(Some(release));
            }
        }
        Ok(None)
    }
}

impl Draft<'_> {
    pub(super) fn rejudge(&mut self, source: &ReleaseRecord, is_automatic: bool) -> Answer<()> {
        let was_accepted =
            source.status.is_accepted() && self.ledger.build(&source.build)?.is_outdated(source);
        let release = self.add_release(&source.candidate(), Some((source, is_automatic)))?;
        self.log(Event::Rejudged { release, of: source.number, was_accepted });
        Ok(())
    }

    /// Does one thing that is due for the first of these builds, and leaves the rest to a sequel.
    pub(super) fn rejudge_next(&mut self, builds: &[String]) -> Answer<()> {
        let Some((id, rest)) = builds.split_first() else { return Ok(()) };
        let (ledger, build) = (self.ledger, self.ledger.build(id)?);
        let void = ledger.open_among(vec![build]).into_iter().find(|it| build.is_void(it));
        let builds = if let Some(hold) = void {
            self.supersede(hold, ledger.standing(hold.number)?.latest);
            builds
        } else if let Some(release) = ledger.next_due(build)? {
            self.rejudge(release, true)?;
            builds
        } else {
            rest
        };
        self.outcome.sequel = Some(Sequel::Rejudge { builds: builds.to_vec() });
        Ok(())
    }
}
