//! What never changes once stored, kept in memory after its first use. Servers stay
//! interchangeable, since any of them can load the same values again.

use std::any::Any;
use std::hash::Hash;
use std::sync::{Arc, LazyLock};

use chrono::{DateTime, NaiveDate, Utc};
use holdpoint_domain::policy::Policy;
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

use crate::{Error, Result};

/// A value with its rough size in bytes.
type Weighed<T> = (Arc<T>, usize);

#[derive(Clone)]
struct BySize;

impl<K, T: ?Sized> Weighter<K, Weighed<T>> for BySize {
    fn weight(&self, _: &K, value: &Weighed<T>) -> u64 {
        value.1.max(1024) as u64
    }
}

/// Each kind of key has one type of value. But for a run's and a lookup's, the ids are those of releases.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Report(i64),
    /// With the digest of its corrections.
    Run(i64, String),
    /// Some of a run's cases as they were graded, with the digest of their names.
    Graded(i64, String),
    Cases(i64),
    /// Since the second release.
    Changes(i64, i64),
    /// The part of a report that frontiers need.
    Frontier(i64),
    /// As of the latest decision.
    Decisions(i64, DateTime<Utc>),
    /// Of these releases, under a version of the policy, on a day.
    Rehearsal(Vec<i64>, i32, NaiveDate),
    /// What a [`Memo`](crate::memo::Memo) keeps of a project.
    Lookup(i64, String),
}

pub(crate) struct Caches(Cache<Key, Weighed<dyn Any + Send + Sync>, BySize>);

impl Caches {
    pub fn new(bytes: u64) -> Self {
        Self(cache(bytes))
    }

    pub fn get<T: Any + Send + Sync>(&self, key: &Key) -> Option<Arc<T>> {
        self.0.get(key)?.0.downcast().ok()
    }

    pub fn insert<T: Any + Send + Sync>(&self, key: Key, value: Arc<T>, size: usize) {
        self.0.insert(key, (value, size));
    }

    /// Those who ask at once share one load, which gives the value and its size.
    pub async fn get_or_load<T: Any + Send + Sync>(
        &self,
        key: &Key,
        load: impl Future<Output = Result<(T, usize)>>,
    ) -> Result<Arc<T>> {
        let value = match self.0.get_value_or_guard_async(key).await {
            Ok((value, _)) => value,
            Err(guard) => {
                let (value, size) = load.await?;
                let value: Arc<dyn Any + Send + Sync> = Arc::new(value);
                guard.insert((value.clone(), size)).ok();
                value
            }
        };
        value.downcast().map_err(|_| Error::internal("a cached value has another type"))
    }
}

/// A stored policy's text, parsed. Most pages need one, and its patterns are slow to compile.
pub(crate) fn policy(text: &str) -> Result<Policy> {
    static PARSED: LazyLock<Cache<String, Weighed<Policy>, BySize>> =
        LazyLock::new(|| cache(16 << 20));
    let parse = || {
        let policy = Policy::parse(text).map_err(Error::internal)?;
        Ok::<_, Error>((Arc::new(policy), text.len() * 64))
    };
    Ok(Policy::clone(&PARSED.get_or_insert_with(text, parse)?.0))
}

/// With one shard, so that a single large run can use the whole allowance.
fn cache<K: Eq + Hash, T: ?Sized>(bytes: u64) -> Cache<K, Weighed<T>, BySize> {
    let mut options = OptionsBuilder::new();
    options.shards(1).estimated_items_capacity(1024).weight_capacity(bytes);
    let options = options.build().expect("the capacities are set");
    Cache::with_options(options, BySize, DefaultHashBuilder::default(), DefaultLifecycle::default())
}

/// About what JSON takes once it is parsed: its text, and a pointer and an allocation for each string.
pub(crate) fn size_of_parsed(json: &str) -> usize {
    json.len() + 32 * memchr::memchr_iter(b'"', json.as_bytes()).count()
}
