//! The ledger: random sequences of acts against its invariants, and the sequences that matter most.

mod failures;
mod invariants;
mod live;
mod model;
mod reruns;
mod ratchet;
mod recounts;
mod reviews;
mod scale;
mod sequences;
mod shards;
mod steps;
mod world;
