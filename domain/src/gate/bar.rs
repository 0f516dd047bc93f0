//! The bar of a class: each series' results in its first ten accepted builds, which later builds
//! must not fall behind.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::series::{ClassSeries, Series, case_of};
use crate::stats::{Exchange, Outcomes};

/// The builds that a full bar has.
pub const BAR_BUILDS: usize = 10;
/// The latest builds, which replace a full bar if together they beat it at [`BETTER_ALPHA`].
const LATEST_BUILDS: usize = 5;
const BETTER_ALPHA: f64 = 0.001;

/// An accepted build.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub build: String,
    /// Among the builds of its branch.
    pub order: i32,
    /// The digest of its files.
    pub files: Option<String>,
}

/// What one build gave to a bar.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Share {
    source: Source,
    /// The first of some keys in a row, their number, and the result that they all have. Most
    /// series never fail, so this stays small however many there are.
    spans: Vec<(usize, usize, Outcomes)>,
}

impl Share {
    fn new(source: Source, results: impl IntoIterator<Item = (usize, Outcomes)>) -> Self {
        let mut spans: Vec<(usize, usize, Outcomes)> = Vec::new();
        for (key, result) in results {
            match spans.last_mut() {
                Some((first, count, same)) if *first + *count == key && *same == result => {
                    *count += 1;
                }
                _ => spans.push((key, 1, result)),
            }
        }
        Self { source, spans }
    }

    fn results(&self) -> impl Iterator<Item = (usize, Outcomes)> {
        let keys = |&(first, count, it)| (first..first + count).map(move |key: usize| (key, it));
        self.spans.iter().flat_map(keys)
    }
}

/// A series in the builds that count for it.
#[derive(Clone, Copy, Default)]
struct Record {
    outcomes: Outcomes,
    builds: u8,
    failed_builds: u8,
}

/// The first ten results of each series, and all those of the latest five builds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bar {
    keys: Vec<String>,
    /// Oldest first.
    shares: Vec<Share>,
    /// Some build since it began had a failure.
    has_failed: bool,
}

/// What a bar says of one run's series.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    /// Of the series that fail on either side. No other has a say in a test.
    pub series: Series,
    /// The most that any of the series has.
    pub builds: u8,
    /// The mean number of trials of a series, in the bar and in the run.
    pub trials: (u32, u32),
    /// The mean pass rate, in its builds, of the cases that both have.
    pub pass_rate: f64,
    pub has_failed: bool,
    /// The run has at least 80% of the series of its latest build.
    pub is_paired: bool,
    /// The share of the run's series that it lacks.
    pub lacking: f64,
}

impl Bar {
    /// A bar of one build.
    pub fn of(source: &Source, series: &Series) -> Self {
        let mut bar = Self::default();
        bar.add(source, series);
        bar
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.shares.iter().map(|share| &share.source)
    }

    /// Whether it takes an accepted build in. It takes a build, or the same files, once, and none
    /// that is older than its latest.
    pub fn add(&mut self, source: &Source, series: &Series) -> bool {
        let rules_out = |it: &Source| {
            it.build == source.build
                || it.order > source.order
                || it.files.is_some() && it.files == source.files
        };
        if series.is_empty() || self.sources().any(rules_out) {
            return false;
        }
        let (places, mut new) = (self.places(), Vec::new());
        let results = series.iter().map(|(key, result)| {
            let place = places.get(key.as_str()).copied().unwrap_or_else(|| {
                new.push(key.clone());
                self.keys.len() + new.len() - 1
            });
            (place, *result)
        });
        let mut results = Vec::from_iter(results);
        results.sort_unstable();
        self.keys.append(&mut new);
        self.shares.push(Share::new(source.clone(), results));
        self.has_failed |= series.values().any(|it| it.failed > 0);
        self.trim();
        true
    }

    /// Whether its latest builds have beaten it, and so are the bar from now on.
    pub fn tighten(&mut self) -> bool {
        if self.shares.len() < BAR_BUILDS {
            return false;
        }
        let (earlier, latest) = self.shares.split_at(self.shares.len() - LATEST_BUILDS);
        let both = self.records(earlier).into_iter().zip(self.records(latest));
        if Exchange::new(both.map(|(then, now)| (then.outcomes, now.outcomes))).better()
            > BETTER_ALPHA
        {
            return false;
        }
        self.shares = latest.to_vec();
        self.has_failed = self.shares.iter().flat_map(|it| &it.spans).any(|it| it.2.failed > 0);
        true
    }

    /// Whether it had results of this build. Later builds fill the gap.
    pub fn withdraw(&mut self, build: &str) -> bool {
        let before = self.shares.len();
        self.shares.retain(|share| share.source.build != build);
        self.shares.len() < before
    }

    /// Adds the series of another bar that this one lacks, as when two classes become one.
    pub(super) fn absorb(&mut self, other: Self) {
        let (known, offset) = (BTreeSet::from_iter(self.keys.iter().cloned()), self.keys.len());
        for share in &other.shares {
            let new = share.results().filter(|(key, _)| !known.contains(&other.keys[*key]));
            let new = Share::new(share.source.clone(), new.map(|(key, it)| (key + offset, it)));
            match self.shares.iter_mut().find(|it| it.source.build == new.source.build) {
                Some(same) => same.spans.extend(new.spans),
                None => self.shares.push(new),
            }
        }
        self.keys.extend(other.keys);
        self.shares.sort_by_key(|share| share.source.order);
        self.has_failed |= other.has_failed;
        self.trim();
    }

    /// Drops the results that no longer count, and the series that have left the suite.
    fn trim(&mut self) {
        let first_latest = self.shares.len().saturating_sub(LATEST_BUILDS);
        let in_suite = self.records(&self.shares[first_latest..]);
        let (mut places, mut counts) = (Vec::new(), vec![0; self.keys.len()]);
        for (key, record) in std::mem::take(&mut self.keys).into_iter().zip(in_suite) {
            places.push((record.builds > 0).then_some(self.keys.len()));
            self.keys.extend((record.builds > 0).then_some(key));
        }
        for (index, share) in self.shares.iter_mut().enumerate() {
            let kept = share.results().filter_map(|(key, result)| {
                counts[key] += 1;
                Some((places[key]?, result))
                    .filter(|_| index >= first_latest || counts[key] <= BAR_BUILDS)
            });
            *share = Share::new(share.source.clone(), kept);
        }
        self.shares.retain(|share| !share.spans.is_empty());
    }

    fn places(&self) -> HashMap<&str, usize> {
        self.keys.iter().map(String::as_str).zip(0..).collect()
    }

    /// For each key: its first ten results among these shares.
    fn records<'a>(&self, shares: impl IntoIterator<Item = &'a Share>) -> Vec<Record> {
        let mut records = vec![Record::default(); self.keys.len()];
        for &(first, count, result) in shares.into_iter().flat_map(|share| &share.spans) {
            for it in records.iter_mut().skip(first).take(count) {
                if usize::from(it.builds) < BAR_BUILDS {
                    it.outcomes += result;
                    it.builds += 1;
                    it.failed_builds += u8::from(result.failed > 0);
                }
            }
        }
        records
    }

    fn counted(&self, counts: impl Fn(&Source, bool) -> bool) -> Vec<&Share> {
        let shares = self.shares.iter().enumerate();
        shares.filter(|(index, it)| counts(&it.source, *index == 0)).map(|(_, it)| it).collect()
    }

    /// Every series, from the builds that `counts`. It is told which is the first.
    pub fn totals(&self, counts: impl Fn(&Source, bool) -> bool) -> Series {
        let records = self.keys.iter().zip(self.records(self.counted(counts)));
        records
            .filter(|(_, it)| it.builds > 0)
            .map(|(key, it)| (key.clone(), it.outcomes))
            .collect()
    }

    /// Likewise, for a run. It keeps the series of the `wanted` cases even if they never fail.
    /// `None` if the two share no series.
    pub(super) fn excerpt(
        &self,
        run: &ClassSeries,
        wanted: &BTreeSet<&str>,
        counts: impl Fn(&Source, bool) -> bool,
    ) -> Option<Excerpt> {
        let (shares, places) = (self.counted(counts), self.places());
        let (records, latest) =
            (self.records(shares.clone()), self.records(shares.last().copied()));
        let shared = run.trials.iter().filter_map(|(key, now)| {
            let place = *places.get(key.as_str()).filter(|place| records[**place].builds > 0)?;
            Some((key, *now, records[place], latest[place].builds > 0))
        });
        let shared = Vec::from_iter(shared);
        let has_say = shared.iter().filter(|(key, now, then, _)| {
            now.failed + then.outcomes.failed > 0
                || run.retests.contains_key(*key)
                || wanted.contains(case_of(key))
        });
        let failing = |(_, _, then, _): &(_, _, Record, _)| {
            f64::from(then.failed_builds) / f64::from(then.builds)
        };
        let cases = shared.chunk_by(|one, other| case_of(one.0) == case_of(other.0));
        let cases = Vec::from_iter(cases.map(|own| own.iter().map(failing).fold(0.0, f64::max)));
        let mean = |trials: u64| (trials as f64 / shared.len() as f64).round() as u32;
        let in_latest = latest.iter().filter(|it| it.builds > 0).count();
        Some(Excerpt {
            builds: shared.iter().map(|it| it.2.builds).max()?,
            series: has_say.map(|(key, _, then, _)| ((*key).clone(), then.outcomes)).collect(),
            trials: (
                mean(shared.iter().map(|it| u64::from(it.2.outcomes.trials)).sum()),
                mean(shared.iter().map(|it| u64::from(it.1.trials)).sum()),
            ),
            pass_rate: 1.0 - cases.iter().sum::<f64>() / cases.len() as f64,
            has_failed: self.has_failed,
            is_paired: 5 * shared.iter().filter(|it| it.3).count() >= 4 * in_latest,
            lacking: 1.0 - shared.len() as f64 / run.trials.len() as f64,
        })
    }
}

impl Excerpt {
    /// The test of some of the run's results against it.
    pub(super) fn test(&self, results: &Series) -> Exchange {
        Exchange::new(
            self.series.iter().filter_map(|(key, then)| Some((*then, *results.get(key)?))),
        )
    }
}
