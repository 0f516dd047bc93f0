//! The demo: labelled sample projects to look around in.

pub mod data;
mod failures;
mod others;
mod reviews;

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use chrono::TimeDelta;
use futures_util::stream;
use holdpoint_domain::ledger::requests::Revoke;
use holdpoint_domain::ledger::{Choice, Decision, Role};
use holdpoint_store::people::NewUser;
use holdpoint_store::releases::{Received, Release, ReleaseFilter, Submission};
use holdpoint_store::{Access, Admin, Error, Principal, Store};

use self::data::{JUDGMENT, POLICY, Step, Then};

pub const PROJECT: &str = "support-agent";
pub const PASSWORD: &str = "holdpoint-demo";
/// Each is named after its role. The one without a role is the installation's admin.
pub const ACCOUNTS: [(&str, Option<Role>); 5] = [
    ("approver", Some(Role::Approver)),
    ("owner", Some(Role::Owner)),
    ("submitter", Some(Role::Submitter)),
    ("viewer", Some(Role::Viewer)),
    ("admin", None),
];

/// Plays what is left of the story, as uploads and decisions. What a visitor did earlier stays;
/// if they have used up the waiting hold, the last build is submitted again under a new id.
pub async fn seed(store: &Store, admin: &Admin) -> Result<()> {
    let story = data::story();
    let past = |hours: u32| store.backdated(TimeDelta::hours(hours.into()));
    let project = set_up(&past(story.first().map_or(0, |step| step.hours_ago) + 2), admin).await?;
    let latest = store.releases(&project, &ReleaseFilter::default(), 1).await?.items.pop();
    let played = latest.map_or(0, |release| release.number as usize);

    let open = async |name| sign_in(store, admin, name, PROJECT).await;
    let (Some(submitter), Some(approver), Some(owner)) =
        (open("submitter").await?, open("approver").await?, open("owner").await?)
    else {
        return Ok(());
    };
    for step in story.iter().skip(played) {
        let release = submit(&past(step.hours_ago), &submitter, step, step.build.into()).await?;
        follow(&past(step.hours_ago - 3), &approver, &owner, &release, step.then).await?;
        reviews::check_grader(&past(step.hours_ago - 4), &approver, &release).await?;
    }
    failures::triage(&past(5), &approver).await?;
    for agent in &others::AGENTS {
        if let Err(Error::NotFound(_)) = store.access(&Principal::operator(), agent.name).await {
            let project = past(700).add_project(admin, agent.name, true).await?;
            for (name, role) in ACCOUNTS.into_iter().filter(|it| it.1.is_some()) {
                past(700).set_member(&project, name, role).await?;
            }
        }
        let open = async |name| sign_in(store, admin, name, agent.name).await;
        if let (Ok(Some(submitter)), Ok(Some(owner))) =
            (open("submitter").await, open("owner").await)
        {
            agent.play(store, &submitter, &owner).await?;
        }
    }
    if let (Some(last), Some(user)) = (story.last(), approver.principal().user())
        && store.waiting_for(user).await?.iter().all(|hold| hold.project != PROJECT)
    {
        submit(store, &submitter, last, format!("{}+{played}", last.build)).await?;
    }
    Ok(())
}

async fn set_up(store: &Store, admin: &Admin) -> Result<Access> {
    let project = match store.access(&Principal::operator(), PROJECT).await {
        Err(Error::NotFound(_)) => store.add_project(admin, PROJECT, true).await?,
        found => found?,
    };
    // Saving the policy is the last step.
    if store.policy(&project, None).await?.version > 1 {
        return Ok(project);
    }
    let known = store.users(admin).await?;
    for (name, role) in ACCOUNTS {
        if !known.iter().any(|user| user.name == name) {
            let (email, password) = (String::new(), Some(PASSWORD.into()));
            let user = NewUser { name: name.into(), email, password, is_admin: role.is_none() };
            store.add_user(admin, user).await?;
        }
        if role.is_some() {
            store.set_member(&project, name, role).await?;
        }
    }
    let owner =
        sign_in(store, admin, "owner", PROJECT).await?.context("the sample owner is disabled")?;
    store.save_policy(&owner, POLICY, None).await?;
    Ok(project)
}

/// `None` if a visitor has disabled the account.
async fn sign_in(
    store: &Store,
    admin: &Admin,
    name: &str,
    project: &str,
) -> Result<Option<Access>> {
    let user = store.user(admin, name).await?.context("a sample account is missing")?;
    let Some(person) = store.resume_session(name, user.session_epoch).await? else {
        return Ok(None);
    };
    Ok(Some(store.access(&person, project).await?))
}

async fn submit(store: &Store, by: &Access, step: &Step, build: String) -> Result<Release> {
    let branch = Some(step.branch.to_owned());
    let mut submission = Submission { build, branch, ..Submission::default() };
    submission.upload.add("synthetic-trials.jsonl", None, stream::iter([Ok(&step.file)])).await?;
    match store.receive(by, submission).await? {
        Received::Release(submitted) => Ok(submitted.release),
        Received::Shard(_) => bail!("a whole run was taken for a shard"),
    }
}

async fn follow(
    store: &Store,
    approver: &Access,
    owner: &Access,
    release: &Release,
    then: Then,
) -> Result<()> {
    let (choice, note, ticket) = match then {
        Then::Nothing | Then::Expire => return Ok(()),
        Then::Revoke { reason } => {
            store.act(owner, release.number, &Revoke { reason: reason.into() }.into()).await?;
            return Ok(());
        }
        Then::Approve { note, ticket } => (Choice::Approve, note, Some(ticket.to_owned())),
        Then::Reject { note } => (Choice::Reject, note, None),
    };
    let needed = release.requirements();
    let cases = needed
        .cases
        .iter()
        .map(|(class, ids)| ((*class).to_owned(), ids.iter().cloned().collect::<BTreeSet<_>>()));
    let judgments = needed.unjudged.iter().map(|class| ((*class).to_owned(), JUDGMENT.to_owned()));
    let decision = Decision {
        decision: choice,
        note: note.to_owned(),
        ticket,
        accepted_cases: cases.collect(),
        judgments: judgments.collect(),
    };
    store.act(approver, release.number, &decision.into()).await?;
    Ok(())
}
