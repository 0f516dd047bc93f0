//! What never changes once stored, kept in memory after its first use. Servers stay
//! interchangeable, since any of them can load the same values again.

use std::any::Any;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak};

use chrono::{DateTime, NaiveDate, Utc};
use holdpoint_domain::policy::Policy;
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};
use tokio::sync::OnceCell;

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

type Value = dyn Any + Send + Sync;

/// A second copy of a smaller value does no harm.
const LARGE_BYTES: usize = 1 << 20;

pub(crate) struct Caches {
    kept: Cache<Key, Weighed<Value>, BySize>,
    /// The large values that anyone still uses, whether or not they are kept.
    in_use: Held<Value>,
    slots: Held<OnceCell<Arc<Value>>>,
}

/// Finds values for as long as someone else holds them.
struct Held<T: ?Sized>(Mutex<HashMap<Key, Weak<T>>>);

impl<T: ?Sized> Held<T> {
    fn lock(&self) -> MutexGuard<'_, HashMap<Key, Weak<T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get_or_insert(&self, key: &Key, new: Arc<T>) -> Arc<T> {
        let mut all = self.lock();
        all.get(key).and_then(Weak::upgrade).unwrap_or_else(|| {
            all.retain(|_, it| it.strong_count() > 0);
            all.insert(key.clone(), Arc::downgrade(&new));
            new
        })
    }
}

impl Caches {
    pub fn new(bytes: u64) -> Self {
        Self { kept: cache(bytes), in_use: Held(Mutex::default()), slots: Held(Mutex::default()) }
    }

    pub fn get<T: Any + Send + Sync>(&self, key: &Key) -> Option<Arc<T>> {
        let kept = self.kept.get(key).map(|(value, _)| value);
        kept.or_else(|| self.in_use.lock().get(key)?.upgrade())?.downcast().ok()
    }

    pub fn insert<T: Any + Send + Sync>(&self, key: Key, value: Arc<T>, size: usize) {
        if size >= LARGE_BYTES {
            self.in_use.get_or_insert(&key, value.clone());
        }
        self.kept.insert(key, (value, size));
    }

    /// While this is held, the key is loaded at most once.
    pub fn slot(&self, key: &Key) -> Arc<OnceCell<Arc<Value>>> {
        self.slots.get_or_insert(key, Arc::default())
    }

    /// Those who ask at once share one load, which gives the value and its size.
    pub async fn get_or_load<T: Any + Send + Sync>(
        &self,
        key: &Key,
        load: impl Future<Output = Result<(T, usize)>>,
    ) -> Result<Arc<T>> {
        let (slot, load) = (self.slot(key), Box::pin(load));
        if let Some(value) = self.get(key) {
            return Ok(value);
        }
        let load = || async {
            let (value, size) = load.await?;
            let value = Arc::new(value);
            self.insert(key.clone(), value.clone(), size);
            Ok::<Arc<Value>, Error>(value)
        };
        let value = slot.get_or_try_init(load).await?.clone();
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

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test]
    async fn a_value_too_large_to_keep_is_loaded_once_for_all_who_wait_or_use_it() {
        let (caches, key, loads) = (Caches::new(LARGE_BYTES as u64), Key::Cases(1), Cell::new(0));
        let ask = || {
            caches
                .get_or_load(&key, async { Ok((loads.replace(loads.get() + 1), 2 * LARGE_BYTES)) })
        };
        let waiting = caches.slot(&key);
        drop(ask().await);
        let used = ask().await.unwrap();
        drop(waiting);
        drop(ask().await);
        assert_eq!(loads.get(), 1);
        drop(used);
        drop(ask().await);
        assert_eq!(loads.get(), 2, "nothing holds it outside the budget");
    }
}
