//! What people do to a release. Each answers with the release as it then stands.

use axum::Json;
use holdpoint_domain::ledger::Role;
use holdpoint_domain::ledger::requests::{
    Adopt, Decide, Fields, Judge, Reassign, Renew, Request, ResetBar, Revoke, Unpin,
};
use holdpoint_store::Error;
use holdpoint_store::releases::{Proposal, Release};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::caller::{AtRelease, Caller};
use super::openapi::{Api, Operation};
use super::releases::FullRelease;
use super::replies::{Created, Reply, With};
use super::requests::{Content, Query};

pub fn add(api: &mut Api) {
    offer::<Decide>(api).named("decideHold", "Approve or reject a hold, with a personal token");
    offer::<Judge>(api).named("judge", "Record a judgment on a class with too few cases");
    offer::<Revoke>(api).named("revoke", "Withdraw a build");
    offer::<Renew>(api).named("renew", "Renew a hold, once");
    offer::<Reassign>(api).named("reassign", "Add or replace an approver of a hold");
    offer::<Adopt>(api).named("adopt", "Make a release the baseline of its branch");
    offer::<ResetBar>(api).named("resetBar", "Begin a class's bar again from this release");
    api.add(&route::<Unpin>(), unpin)
        .named("unpin", "Let the baseline follow accepted releases again");
    api.add("GET releases/{number}/start", proposal)
        .named("proposeStart", "See the policy that a start would sign");
    api.add("POST releases/{number}/start", start)
        .named("start", "Sign that policy, and let a project's first, stopped build ship");
}

fn route<F: Fields>() -> String {
    format!("POST releases/{{number}}/{}", F::ROUTE)
}

fn offer<F: Fields + Send + Sync + 'static>(api: &mut Api) -> Operation<'_> {
    api.add(&route::<F>(), act::<F>)
}

#[derive(Deserialize, JsonSchema)]
struct Reason {
    /// It becomes the ratchet's reason.
    reason: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Start {
    reason: String,
    /// That of the proposal which was read. The start is refused if the policy has changed since.
    based_on: Option<i32>,
}

impl Caller {
    /// A body that it takes `role` to send.
    pub(super) fn read<T: DeserializeOwned>(
        &self,
        role: Role,
        body: &Content<T>,
    ) -> Result<T, Error> {
        self.access.require(role)?;
        body.read()
    }

    async fn act(&self, release: &Release, request: Request) -> Created<FullRelease> {
        let release = self.app.store.act(&self.access, release.number, &request).await?;
        self.full(release, matches!(request, Request::Decide(_))).await.map(With)
    }
}

async fn act<F: Fields>(
    AtRelease(caller, it): AtRelease,
    body: Content<F>,
) -> Created<FullRelease> {
    // The ledger words the refusal of a request that can be read.
    let fields = body.read().or_else(|why| caller.access.require(F::ACT.role()).and(Err(why)))?;
    caller.act(&it, fields.into()).await
}

/// It has no fields, so it takes no body.
async fn unpin(AtRelease(caller, it): AtRelease) -> Created<FullRelease> {
    caller.act(&it, Unpin {}.into()).await
}

async fn proposal(
    AtRelease(caller, it): AtRelease,
    Query(Reason { reason }): Query<Reason>,
) -> Reply<Proposal> {
    Ok(Json(caller.app.store.propose_start(&caller.access, &it, reason.as_deref()).await?))
}

async fn start(AtRelease(caller, it): AtRelease, body: Content<Start>) -> Created<FullRelease> {
    let Start { reason, based_on } = caller.read(Role::Owner, &body)?;
    let started = caller.app.store.start(&caller.access, &it, &reason, based_on).await?;
    caller.full(started, true).await.map(With)
}
