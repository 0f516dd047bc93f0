//! Starting the gate from a blocked release, under the policy that is suggested for it.

use chrono::Utc;
use holdpoint_domain::gate::{NoSuggestion, USUAL_REASON, suggest};
use holdpoint_domain::ledger::{Act, Command, Role, typed};
use holdpoint_domain::policy::Policy;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Release;
use crate::{Access, Error, Result, Store, policies};

/// The policy that a start would sign.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Proposal {
    /// As TOML.
    pub policy: String,
    /// The version in force, whose other settings it keeps.
    pub based_on: i32,
}

impl Store {
    /// Refused for whatever reason the start would be. Without a reason, a usual one stands in.
    pub async fn propose_start(
        &self,
        access: &Access,
        release: &Release,
        reason: Option<&str>,
    ) -> Result<Proposal> {
        let actor = access.actor();
        self.ask(access.project_id, |it| it.permits(&actor, release.number, Act::Start)).await?;
        let reason =
            typed::text("reason", reason.unwrap_or(USUAL_REASON)).map_err(Error::invalid)?;
        let (run, base) = (self.run(release).await?, self.policy(access, None).await?);
        let today = (Utc::now() - self.lag).date_naive();
        let policy = self.heavy(move || suggest(&run, &base.text, &reason, today)).await?;
        let refusal = |why: NoSuggestion| Error::Conflict(format!("There is no start, as {why}"));
        Ok(Proposal { policy: policy.map_err(refusal)?, based_on: base.version })
    }

    /// Signs the proposal, and lets the release ship. With `based_on`, it is refused if the policy
    /// has changed since that proposal was shown.
    pub async fn start(
        &self,
        access: &Access,
        release: &Release,
        reason: &str,
        based_on: Option<i32>,
    ) -> Result<Release> {
        let proposal = self.propose_start(access, release, Some(reason)).await?;
        let (actor, policy) = (access.actor(), Policy::parse(&proposal.policy)?);
        let mut change = self.change(access, Role::Owner).await?;
        let command = Command::Start { release: release.number, reason, policy: &policy };
        let outcome = change.ask(|ledger| ledger.apply(&actor, command)).await?;
        let current = policies::load(&mut *change.tx, access.project_id, None).await?;
        if based_on.into_iter().chain([proposal.based_on]).any(|it| it != current.version) {
            return Err(Error::Conflict(format!(
                "{} saved policy version {} meanwhile. Look at the proposal again.",
                current.signed_by, current.version
            )));
        }
        change.add_policy(&proposal.policy).await?;
        change.carry_out(&actor, outcome).await?;
        let started = self.load_release(&mut change.tx, access.project_id, release.number).await?;
        change.commit().await?;
        Ok(started)
    }

    /// The classes whose bar could start again from a release.
    pub async fn resettable(&self, release: &Release) -> Result<Vec<String>> {
        self.ask_about(release, |ledger| ledger.resettable(release.number)).await
    }
}
