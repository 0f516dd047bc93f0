//! From a run and a policy to cases, rates and curves.

pub mod cases;
pub mod coverage;
pub mod curve;
mod footprint;
pub mod frontier;
pub mod listed;
pub mod metrics;
pub mod related;
pub mod scoring;
pub mod twins;
pub mod variation;
