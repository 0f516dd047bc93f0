//! A build's releases together: which of them speaks for it, and which may ship.

use serde::Deserialize;

use super::{Account, Place, RecountKind, ReleaseRecord, Revocation, ShardSet, Time};

/// Everything that was sent under one build id, on any branch.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Build {
    /// Oldest first.
    pub releases: Vec<ReleaseRecord>,
    pub contributors: Vec<Contributor>,
    /// At most one for each branch.
    pub shard_sets: Vec<ShardSet>,
}

/// Someone who sent or wrote a build, but whom none of its releases names.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Contributor {
    /// A user name or an email address.
    pub name: String,
    pub is_author: bool,
}

impl Build {
    /// Whether one of its releases may ship. It and the latest release on its branch are accepted
    /// and count what reviewers have found, no revocation has come since, and no shard is missing.
    /// What was sent to other branches has no say.
    pub fn ships(&self, release: &ReleaseRecord) -> bool {
        let mut both = self.latest(&release.branch).into_iter().chain([release]);
        both.all(|it| it.status.is_accepted() && !self.is_outdated(it))
            && !self.is_void(release)
            && self.revocation_since(release).is_none()
            && self.shard_set(&release.branch).is_none_or(ShardSet::is_complete)
    }

    /// The release that speaks for it on a branch.
    pub fn latest(&self, branch: &str) -> Option<&ReleaseRecord> {
        self.standing_releases().rfind(|it| it.branch == branch)
    }

    /// Those that are not void, oldest first.
    pub fn standing_releases(&self) -> impl DoubleEndedIterator<Item = &ReleaseRecord> {
        self.releases.iter().filter(|it| !self.is_void(it))
    }

    /// Whether reviewers know worse of this build than a release's verdict did: of the release's
    /// own run, or since then of another.
    pub fn is_outdated(&self, release: &ReleaseRecord) -> bool {
        self.outdated_since(release).is_some()
    }

    fn outdated_since(&self, release: &ReleaseRecord) -> Option<Time> {
        let times = self.releases.iter().flat_map(|other| {
            let worse = other.recounts.iter().filter(|it| it.kind == RecountKind::Worse);
            worse.map(|it| it.at).filter(|at| {
                other.number == release.number
                    || other.input_digest != release.input_digest && *at > release.submitted_at
            })
        });
        times.min()
    }

    /// Whether a release was made only for reviews that have been taken back. The accepted release
    /// before it then stands again, with its approvals.
    pub fn is_void(&self, release: &ReleaseRecord) -> bool {
        let is_automatic = |it: &ReleaseRecord| it.is_automatic && !it.is_refused();
        let is_source = |it: &&ReleaseRecord| {
            it.branch == release.branch && it.number < release.number && !is_automatic(it)
        };
        is_automatic(release)
            && self.releases.iter().rfind(is_source).is_some_and(|source| {
                source.status.is_accepted()
                    && !source.has(RecountKind::TakenBack)
                    && self.outdated_since(source).is_none_or(|at| at > release.submitted_at)
            })
    }

    /// Its place among a branch's builds, unless it is new there.
    pub fn place(&self, branch: &str) -> Option<Place> {
        let first = self.releases.iter().find(|it| it.branch == branch);
        first.map(|it| it.place).or(self.shard_set(branch).map(ShardSet::place))
    }

    /// Its first release of some files, under which their reviews and samples are kept.
    pub fn first_of(&self, input_digest: &str) -> Option<&ReleaseRecord> {
        self.releases.iter().find(|it| it.input_digest == input_digest)
    }

    /// The digests of the runs whose trials a run has: its own, and those that it extends.
    pub fn runs_within<'a>(&'a self, input_digest: &'a str, extends: Option<i32>) -> Vec<&'a str> {
        let find = |number| self.releases.iter().find(|it| Some(it.number) == number);
        let extended = std::iter::successors(find(extends), |it| find(it.extends));
        [input_digest].into_iter().chain(extended.map(|it| &*it.input_digest)).collect()
    }

    pub fn shard_set(&self, branch: &str) -> Option<&ShardSet> {
        self.shard_sets.iter().find(|set| set.branch == branch)
    }

    /// Everyone who sent it or is named as its author.
    pub(in crate::ledger) fn names(&self) -> impl Iterator<Item = &String> {
        let named = self.releases.iter().flat_map(|it| it.author.iter().chain([&it.submitted_by]));
        named.chain(self.contributors.iter().map(|it| &it.name))
    }

    /// Whether a person sent or wrote it.
    pub fn involves(&self, account: &Account) -> bool {
        self.names().any(|it| account.goes_by(&it.to_lowercase()))
    }

    /// The revocation that came after this release was submitted.
    pub(in crate::ledger) fn revocation_since(
        &self,
        release: &ReleaseRecord,
    ) -> Option<&Revocation> {
        let mut revocations = self.releases.iter().filter_map(|it| it.revocation.as_ref());
        revocations.find(|it| it.last_release >= release.number)
    }
}
