//! The statistical methods. `docs/statistics.md` states each one's claim and source.

mod clusters;
mod difference;
mod exchange;
mod paired;
mod planning;
mod sampling;
mod shortfall;
mod significance;
mod wilson;

pub use clusters::{Clustered, Clusters, effective_cases};
pub use difference::Difference;
pub use exchange::{Exchange, Outcomes};
pub use paired::Paired;
pub use planning::{detectable_drop, trials_per_arm};
pub use sampling::{Corrected, Stratum, Tally, reviews_needed};
pub use shortfall::{Shortfall, clean_lower_bound, payloads_needed};
pub use significance::{ALPHA, fisher_worse, holm, paired_worse};
pub(crate) use wilson::fewest;
pub use wilson::{Rate, clean_cases_needed, wilson, wilson_of_share, zero_success_bound};
