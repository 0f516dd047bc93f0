//! The ledger: random sequences of acts against its invariants, and the sequences that matter most.

mod additions;
mod failures;
mod invariants;
mod live;
mod model;
mod ratchet;
mod recounts;
mod reruns;
mod reviews;
mod scale;
mod sequences;
mod shards;
mod steps;
mod world;
