//! Releases, holds and their ends.

mod additions;
mod baselines;
mod costs;
mod decisions;
mod expiry;
mod large;
mod options;
mod pages;
mod policy;
mod races;
mod ratchet;
mod replay;
mod reruns;
mod reviews;
mod shards;
mod trust;

use crate::harness::{HELD, Reply, Server, trials};

/// A server whose project has this policy as its version 2.
pub fn under(policy: &str) -> Server {
    let server = Server::seeded();
    server.token("owner").save_policy(policy).is(200);
    server
}

/// Likewise, with CI's build `v1` held as release 1.
pub fn held(policy: &str) -> Server {
    let server = under(policy);
    assert!(server.token("ci").submit("v1", &trials("email", HELD)).json()["hold"].is_object());
    server
}

/// The owner acts on a release, with a reason.
pub fn manage(server: &Server, number: u32, action: &str) -> Reply {
    let form = [("action", action), ("reason", "As agreed")];
    server.browser("owner").post(&format!("releases/{number}/manage"), &form)
}
