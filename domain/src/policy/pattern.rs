//! Globs over names, alone or many at once.

use std::collections::{BTreeSet, HashMap};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use globset::{Glob, GlobMatcher, GlobSet};
use serde::Deserialize;

use crate::wording;

/// So many of the longest patterns still fit the library's limit on one set.
const SET_SIZE: usize = 512;

/// A name, or a glob over names.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    glob: Glob,
    /// Most patterns are only ever matched as part of [`Patterns`].
    matcher: OnceLock<GlobMatcher>,
}

impl Pattern {
    pub fn as_str(&self) -> &str {
        self.glob.glob()
    }

    pub fn matches(&self, name: &str) -> bool {
        let matcher = || self.matcher.get_or_init(|| self.glob.compile_matcher());
        self.as_str() == name || matcher().is_match(name)
    }
}

impl TryFrom<String> for Pattern {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self { glob: Glob::new(&wording::name(&text))?, matcher: OnceLock::new() })
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.glob == other.glob
    }
}

/// Entries that each have a pattern. A name finds its own without trying each in turn.
#[derive(Clone, Debug)]
pub struct Patterns<T> {
    entries: Arc<[T]>,
    pattern: fn(&T) -> &Pattern,
    by_text: Arc<HashMap<String, Vec<usize>>>,
    sets: Arc<[GlobSet]>,
}

impl<T> Patterns<T> {
    pub(super) fn new(entries: Vec<T>, pattern: fn(&T) -> &Pattern) -> Self {
        let mut by_text: HashMap<_, Vec<_>> = HashMap::new();
        for (place, entry) in entries.iter().enumerate() {
            by_text.entry(pattern(entry).as_str().to_owned()).or_default().push(place);
        }
        let set = |some: &[T]| GlobSet::new(some.iter().map(|it| &pattern(it).glob));
        let sets = entries.chunks(SET_SIZE).map(|it| set(it).expect("the set is small")).collect();
        Self { entries: entries.into(), pattern, by_text: by_text.into(), sets }
    }

    /// The places of the entries that spell this very name, and then of all that match it.
    pub(crate) fn matching(&self, name: &str) -> impl Iterator<Item = usize> {
        // A set takes a name for a path, and misreads one that ends as a parent folder's does.
        let globs: Vec<_> = if name.ends_with("..") {
            (0..self.len()).filter(|at| (self.pattern)(&self[*at]).matches(name)).collect()
        } else {
            let sets = (0..).step_by(SET_SIZE).zip(self.sets.iter());
            sets.flat_map(|(at, set)| set.matches(name).into_iter().map(move |it| at + it))
                .collect()
        };
        self.by_text.get(name).into_iter().flatten().copied().chain(globs)
    }

    /// The entries that match none of these names.
    pub fn idle<'n>(&self, names: impl IntoIterator<Item = &'n String>) -> Vec<&T> {
        let used = BTreeSet::from_iter(names.into_iter().flat_map(|name| self.matching(name)));
        self.iter().enumerate().filter(|(place, _)| !used.contains(place)).map(|it| it.1).collect()
    }
}

impl<T> Deref for Patterns<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.entries
    }
}

impl<T: PartialEq> PartialEq for Patterns<T> {
    fn eq(&self, other: &Self) -> bool {
        self.entries == other.entries
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn texts(random: &mut ChaCha8Rng, pieces: &[&str], count: usize) -> Vec<String> {
        let mut text = |_| {
            let length = random.random_range(1..5);
            (0..length).map(|_| *pieces.choose(random).unwrap()).collect()
        };
        (0..count).map(&mut text).collect()
    }

    #[test]
    fn a_name_finds_the_entries_that_trying_each_would() {
        let random = &mut ChaCha8Rng::seed_from_u64(1);
        let globs = texts(random, &["a", "b", "é", ".", "/", "*", "*", "?", "[ab]", "{a,b}"], 600);
        let patterns = globs.iter().map(|it| Pattern::try_from(it.clone()).unwrap());
        let all = Patterns::new(patterns.collect(), |it| it);
        for name in texts(random, &["a", "b", "é", ".", "/"], 300).iter().chain(&globs[..50]) {
            let expected = BTreeSet::from_iter((0..all.len()).filter(|at| all[*at].matches(name)));
            let found = BTreeSet::from_iter(all.matching(name));
            let wrong = Vec::from_iter((&found ^ &expected).into_iter().map(|at| &globs[at]));
            assert!(wrong.is_empty(), "{name} against {wrong:?}");
        }
    }

    #[test]
    fn a_full_set_of_the_longest_patterns_compiles() {
        let long = Pattern::try_from("*?".repeat(wording::MAX_NAME_CHARS / 2)).unwrap();
        assert_eq!(Patterns::new(vec![long; SET_SIZE], |it| it).matching("a").count(), 0);
    }
}
