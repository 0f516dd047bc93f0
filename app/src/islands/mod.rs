//! The parts of pages that are better live. Every page also works without them.
//!
//! An island's props reach the browser, so pass only what the reader may see.

mod budget;
mod case_keys;
mod countdown;
mod dom;
mod live;

pub use budget::BudgetSlider;
pub use case_keys::CaseKeys;
pub use countdown::{Countdown, span};
pub use live::{BY_SCRIPT, Live, PULSE, UploadProgress};
