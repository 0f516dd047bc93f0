//! What a CI job's own OpenID Connect token proves, and what such a job may therefore submit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Candidate, Denial, typed};
use crate::policy::Policy;
use crate::wording::excerpt;
use crate::words;

/// GitHub's events whose jobs run the code of their own ref. Others, such as `pull_request_target`
/// and `workflow_run`, have the default branch's name and may run a fork's code.
const OWN_CODE: [&str; 8] = [
    "push",
    "merge_group",
    "workflow_dispatch",
    "repository_dispatch",
    "schedule",
    "release",
    "create",
    "deployment",
];

words! {
    /// Where a repository lives.
    pub enum Forge { Github, Gitlab }
}

/// The facts of a job, as its forge has signed them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    pub repository: String,
    /// The only one to which the job can submit.
    pub branch: String,
    /// The name of the branch that it proposes to merge, if it is a pull request's job.
    pub proposes: Option<String>,
    pub pull_request: Option<i32>,
    /// For a pull request, this may be a trial merge.
    pub commit: String,
    pub actor: Option<String>,
}

/// Whether a build id is a whole commit hash.
pub fn is_commit(build: &str) -> bool {
    [40, 64].contains(&build.len()) && build.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Forge {
    pub fn title(self) -> &'static str {
        if self == Self::Github { "GitHub" } else { "GitLab" }
    }

    /// Of its public service.
    pub fn issuer(self) -> &'static str {
        match self {
            Self::Github => "https://token.actions.githubusercontent.com",
            Self::Gitlab => "https://gitlab.com",
        }
    }

    /// The repository that some claims name, by its number: a name can pass to a new owner.
    pub fn repository(claims: &Value) -> Option<(Self, i64)> {
        let id = |name: &str| claims[name].as_str()?.parse().ok();
        let github = id("repository_id").map(|id| (Self::Github, id));
        github.or(id("project_id").map(|id| (Self::Gitlab, id)))
    }

    /// Reads claims whose signature has been checked.
    pub fn proof(self, claims: &Value, policy: &Policy) -> Result<Proof, Denial> {
        let claim = |name: &str| claims[name].as_str().unwrap_or_default();
        let needed = |name: &str| {
            typed::line(&format!("job's {name}"), claim(name)).map_err(Denial::Forbidden)
        };
        let (reference, tag) = (needed("ref")?, |name: &str| format!("tag:{name}"));
        let (branch, is_proposal, pull_request) = match self {
            Self::Github => {
                match (claim("event_name"), reference.splitn(3, '/').collect::<Vec<_>>().as_slice())
                {
                    ("pull_request", ["refs", "pull", rest]) => (
                        needed("head_ref")?,
                        true,
                        rest.split('/').next().and_then(|it| it.parse().ok()),
                    ),
                    (event, ["refs", "heads", name]) if OWN_CODE.contains(&event) => {
                        ((*name).to_owned(), false, None)
                    }
                    (event, ["refs", "tags", name]) if OWN_CODE.contains(&event) => {
                        (tag(name), false, None)
                    }
                    (event, _) => {
                        return Err(Denial::Forbidden(format!(
                            "A job on the event {} may run other code than its branch's, so it proves \
                         nothing. Run it on push, pull_request or merge_group, or give it a token.",
                            excerpt(event, 40)
                        )));
                    }
                }
            }
            Self::Gitlab => {
                // A merge request's child pipeline has its ref, but not its protection.
                let is_proposal = match claim("pipeline_source") {
                    "push" | "web" | "schedule" | "api" | "trigger" | "pipeline" => false,
                    "parent_pipeline" => claim("ref_protected") != "true",
                    _ => true,
                };
                let is_tag = claim("ref_type") == "tag";
                (if is_tag { tag(&reference) } else { reference }, is_proposal, None)
            }
        };
        let [repository, actor] = match self {
            Self::Github => ["repository", "actor"],
            Self::Gitlab => ["project_path", "user_login"],
        };
        // A request's branch can have any name, in a fork even that of the main branch.
        let poses = is_proposal && policy.keeps_baseline(&branch);
        let proposes = is_proposal.then(|| branch.clone());
        let branch = if poses { format!("pull:{branch}") } else { branch };
        if is_proposal && policy.keeps_baseline(&branch) {
            let why = "The policy's release_branches take in pull requests. Narrow them.";
            return Err(Denial::Forbidden(why.to_owned()));
        }
        let (repository, commit, actor) = (needed(repository)?, needed("sha")?, needed(actor).ok());
        Ok(Proof { repository, branch, proposes, pull_request, commit, actor })
    }
}

impl Proof {
    /// The branch of a submission that states this one, or none.
    pub fn branch_for(&self, stated: Option<String>) -> String {
        let is_own = |name: &str| self.proposes.as_deref() == name.rsplit(':').next();
        stated.filter(|name| !is_own(name)).unwrap_or_else(|| self.branch.clone())
    }

    /// Puts what is proved in the place of what a submission states.
    pub fn settle(&self, candidate: &mut Candidate) -> Result<(), Denial> {
        let build = &candidate.build;
        if self.proposes.is_none() && is_commit(build) && !self.is_of(build) {
            return Err(Denial::Forbidden(format!(
                "This job ran on the commit {}, so it cannot submit results for {build}. To name \
                 a build after another commit, put a word before the hash.",
                self.commit
            )));
        }
        candidate.pull_request = self.pull_request.or(candidate.pull_request);
        candidate.co_authors.extend(self.actor.clone());
        Ok(())
    }

    fn is_of(&self, build: &str) -> bool {
        build.eq_ignore_ascii_case(&self.commit)
    }

    /// Which of a release's facts it proves, as a sentence.
    pub fn describe(&self, build: &str) -> String {
        let Self { repository, branch, commit, .. } = self;
        let actor = self.actor.as_ref().map(|it| format!(" for {it}")).unwrap_or_default();
        let build = match self.is_of(build) {
            true => "which is this build",
            false => "and named the build itself",
        };
        format!("A job of {repository} ran on {branch}{actor}, at commit {commit}, {build}.")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn branch(forge: Forge, mut claims: Value) -> Option<String> {
        for name in ["repository", "project_path", "sha"] {
            claims[name] = "synthetic".into();
        }
        let policy = Policy::parse("release_branches = ['release/*', 'tag:*']").unwrap();
        forge.proof(&claims, &policy).ok().map(|it| it.branch)
    }

    #[test]
    fn no_github_job_that_may_run_unmerged_code_is_on_a_deployed_branch() {
        for (event, reference, head, expected) in [
            ("push", "refs/heads/main", "", Some("main")),
            ("push", "refs/tags/main", "", Some("tag:main")),
            ("merge_group", "refs/heads/queue/main/pr-1", "", Some("queue/main/pr-1")),
            ("pull_request", "refs/pull/7/merge", "fix", Some("fix")),
            ("pull_request", "refs/pull/7/merge", "main", Some("pull:main")),
            ("pull_request", "refs/pull/7/merge", "release/1", Some("pull:release/1")),
            ("pull_request", "refs/heads/main", "fix", None),
            ("pull_request_target", "refs/heads/main", "fix", None),
            ("workflow_run", "refs/heads/main", "", None),
            ("issue_comment", "refs/heads/main", "", None),
            ("push", "", "", None),
        ] {
            let claims = json!({ "event_name": event, "ref": reference, "head_ref": head });
            assert_eq!(branch(Forge::Github, claims).as_deref(), expected, "{event} {reference}");
        }
    }

    #[test]
    fn nor_is_a_gitlab_job() {
        for (source, kind, protected, expected) in [
            ("push", "branch", "true", "main"),
            ("push", "tag", "false", "tag:main"),
            ("merge_request_event", "branch", "true", "pull:main"),
            ("external_pull_request_event", "branch", "true", "pull:main"),
            ("parent_pipeline", "branch", "false", "pull:main"),
            ("parent_pipeline", "branch", "true", "main"),
            ("a later kind", "branch", "true", "pull:main"),
        ] {
            let claims = json!({
                "pipeline_source": source, "ref": "main", "ref_type": kind, "ref_protected": protected,
            });
            assert_eq!(branch(Forge::Gitlab, claims).as_deref(), Some(expected), "{source}");
        }
    }
}
