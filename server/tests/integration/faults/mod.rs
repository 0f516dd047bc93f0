//! Crashes, outages, full disks and input that is too large or means harm. Whatever was
//! acknowledged stays, nothing is half stored, and `verify` is clean afterwards.

mod clients;
mod crashes;
mod disk;
mod limits;
mod text;

use crate::harness::Database;

#[track_caller]
fn assert_whole(database: &Database, releases: i64) {
    assert_eq!(["releases", "runs", "reports"].map(|table| database.count(table)), [releases; 3]);
    database.verify().exits(0);
}
