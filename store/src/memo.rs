//! What pages look up about a project, kept until anything happens there.
//!
//! A change begins by taking the lock of its project or of the installation, and taking it rewrites
//! that lock's row, on whichever server and whether or not anything is logged. So a lookup holds for
//! as long as both rows keep their version.

use std::any::Any;
use std::fmt::{self, Debug};
use std::sync::Arc;

use chrono::{DateTime, Utc};

use crate::cache::{Caches, Key};
use crate::{Result, Store};

/// When a request began.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    pub now: DateTime<Utc>,
    /// The transactions that last committed with the project's lock and the installation's.
    pub last_changes: [i64; 2],
}

/// Without a moment, it keeps nothing.
#[derive(Clone)]
pub(crate) struct Memo {
    pub caches: Arc<Caches>,
    pub project_id: i64,
    pub moment: Option<Moment>,
}

impl Debug for Memo {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "project {} at {:?}", self.project_id, self.moment)
    }
}

impl Memo {
    fn key(&self, what: impl Debug) -> Key {
        Key::Lookup(self.project_id, format!("{what:?}"))
    }

    pub fn recall<T: Any + Send + Sync>(&self, what: impl Debug) -> Option<Arc<T>> {
        let now = self.moment?.last_changes;
        let (then, value) = &*self.caches.get::<([i64; 2], Arc<T>)>(&self.key(what))?;
        (*then == now).then(|| value.clone())
    }

    /// `what` names the lookup, with all that it depends on but the project.
    pub async fn get<T: Any + Debug + Send + Sync>(
        &self,
        what: impl Debug,
        load: impl Future<Output = Result<T>>,
    ) -> Result<Arc<T>> {
        if let Some(value) = self.recall(&what) {
            return Ok(value);
        }
        let value = Arc::new(load.await?);
        if let Some(Moment { last_changes, .. }) = self.moment {
            // These values are small, so their printed size is near enough.
            let size = 2 * format!("{value:?}").len();
            self.caches.insert(self.key(what), Arc::new((last_changes, value.clone())), size);
        }
        Ok(value)
    }
}

impl Store {
    pub(crate) fn no_memo(&self, project_id: i64) -> Memo {
        Memo { caches: self.caches.clone(), project_id, moment: None }
    }
}
