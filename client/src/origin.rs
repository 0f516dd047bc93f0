//! Which build this is, on which branch and by whom: from GitHub's or GitLab's variables, else git.

use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use holdpoint_domain::ledger::{is_commit, typed};
use serde_json::Value;

#[derive(Default)]
pub struct Origin {
    build: Option<String>,
    branch: Option<String>,
    pub author: Option<String>,
    /// Everyone who wrote a commit of the change. Whoever pushed it may be a merge queue.
    pub co_authors: Vec<String>,
    pub pull_request: Option<String>,
    /// As the server reads a GitLab pipeline.
    pub pipeline: Option<String>,
    /// Why the build and the branch cannot be told, if there is more to say.
    doubt: &'static str,
    /// There is no CI system and no checkout, and so nothing that a branch could contradict.
    bare: bool,
    /// The job tests a change that has not been merged.
    is_proposal: bool,
}

impl Origin {
    pub fn detect() -> Self {
        let origin = Self::of_job().unwrap_or_else(checkout);
        Self { co_authors: if origin.bare { Vec::new() } else { co_authors() }, ..origin }
    }

    fn of_job() -> Option<Self> {
        let github = variable("GITHUB_ACTIONS").map(|_| github());
        github.or_else(|| variable("GITLAB_CI").map(|_| gitlab()))
    }

    /// The job's own branch, if it is a pull request's or a merge queue's. A job that only follows
    /// one, as on `workflow_run` or when the request is closed, may be about to deploy.
    pub fn proposed_branch() -> Option<String> {
        Self::of_job().filter(|it| it.is_proposal)?.branch
    }

    pub fn build(&self) -> Result<String> {
        self.build
            .clone()
            .with_context(|| format!("cannot tell which build this is: pass --build{}", self.doubt))
    }

    pub fn is_about(&self, build: &str) -> bool {
        let ran_on = self.pipeline.as_ref().and_then(|it| it.split(' ').nth(1));
        self.build.as_deref() == Some(build) || ran_on == Some(build)
    }

    /// A guess would be costly both ways: the build would become the baseline, or never could.
    pub fn branch(&self) -> Result<Option<String>> {
        ensure!(
            self.bare || self.branch.is_some(),
            "cannot tell the branch: pass --branch{}",
            self.doubt
        );
        Ok(self.branch.clone())
    }
}

/// An unset shell variable must not quietly stand for the default.
pub fn not_blank(text: &str) -> Result<String> {
    ensure!(!text.trim().is_empty(), "it is blank");
    Ok(text.trim().to_owned())
}

pub fn variable(name: &str) -> Option<String> {
    not_blank(&env::var(name).ok()?).ok()
}

/// Git allows no colon in a branch's name, so neither this nor a tag can pass for one of ours.
fn branch_in(source: Option<String>, target: Option<String>, branch: &str) -> String {
    match source {
        Some(_) if source == target => branch.to_owned(),
        _ => format!("fork:{}:{branch}", source.unwrap_or_default()),
    }
}

fn tag(name: &str) -> String {
    format!("tag:{name}")
}

fn github_event() -> Value {
    let event = variable("GITHUB_EVENT_PATH").and_then(|path| fs::read(path).ok());
    event.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default()
}

/// From the event's commits, and from as much of the change as is checked out.
fn co_authors() -> Vec<String> {
    let event = github_event();
    let starts = ["/pull_request/base/sha", "/merge_group/base_sha", "/before"];
    let start = starts.iter().find_map(|it| Some(event.pointer(it)?.as_str()?.to_owned()));
    let start =
        start.or(variable("CI_MERGE_REQUEST_DIFF_BASE_SHA")).or(variable("CI_COMMIT_BEFORE_SHA"));
    // A merge brings the commits of its second parent.
    let ranges = start.filter(|it| is_commit(it)).map(|it| format!("{it}..HEAD"));
    let mut ranges = ranges.into_iter().chain(["HEAD^..HEAD", "-1"].map(str::to_owned));
    let format = "--format=<%ae>%n%(trailers:key=Co-authored-by,valueonly)";
    let mut text =
        ranges.find_map(|range| git(&["log", "-2048", format, &range, "--"])).unwrap_or_default();

    let mut names = Vec::from_iter(variable("GITLAB_USER_LOGIN"));
    let commits = event["commits"].as_array().into_iter().flatten();
    for commit in commits.chain([&event["head_commit"], &event["merge_group"]["head_commit"]]) {
        names.extend(
            ["username", "email"]
                .iter()
                .filter_map(|it| Some(commit["author"][it].as_str()?.to_owned())),
        );
        let lines = commit["message"].as_str().unwrap_or_default().lines();
        let trailers = lines.filter(|it| it.to_ascii_lowercase().starts_with("co-authored-by:"));
        text.extend(trailers.flat_map(|line| ["\n", line]));
    }
    text.extend(variable("CI_COMMIT_AUTHOR").map(|it| format!("\n{it}")));
    names.extend(
        text.lines().filter_map(|it| Some(it.rsplit_once('<')?.1.split_once('>')?.0.to_owned())),
    );
    // Anyone can write anything there, and the server would refuse the whole submission.
    names.iter().filter_map(|name| typed::line("author", name).ok()).collect()
}

fn github() -> Origin {
    let event = github_event();
    let text = |pointer: &str| Some(event.pointer(pointer)?.as_str()?.to_owned());
    let head = |[commit, branch, repository, author]: [&str; 4], pull_request| Origin {
        build: text(commit),
        branch: text(branch)
            .map(|branch| branch_in(text(repository), variable("GITHUB_REPOSITORY"), &branch)),
        author: text(author),
        pull_request,
        ..Origin::default()
    };

    // In these events GITHUB_SHA is a trial merge or the default branch, not the change itself.
    if let Some(request) = event.get("pull_request") {
        let places = [
            "/pull_request/head/sha",
            "/pull_request/head/ref",
            "/pull_request/head/repo/full_name",
            "/pull_request/user/login",
        ];
        let origin = head(places, request.get("number").map(Value::to_string));
        let is_target = variable("GITHUB_EVENT_NAME").as_deref() == Some("pull_request_target");
        if is_target && !origin.build.as_deref().is_some_and(is_checked_out) {
            let doubt = ". On pull_request_target the default branch is checked out, so these \
                         results may not be the pull request's";
            return Origin { author: origin.author, doubt, ..Origin::default() };
        }
        return Origin { is_proposal: event["action"] != "closed", ..origin };
    }
    if let Some(run) = event.get("workflow_run") {
        let places = [
            "/workflow_run/head_sha",
            "/workflow_run/head_branch",
            "/workflow_run/head_repository/full_name",
            "/workflow_run/actor/login",
        ];
        return head(places, own_pull_request(run));
    }
    let author = variable("GITHUB_ACTOR");
    if event.pointer("/issue/pull_request").is_some() || variable("GITHUB_HEAD_REF").is_some() {
        return Origin { author, ..Origin::default() };
    }
    let reference = variable("GITHUB_REF").unwrap_or_default();
    let branch = reference.strip_prefix("refs/heads/").map(str::to_owned);
    let branch = branch.or(reference.strip_prefix("refs/tags/").map(tag));
    let is_proposal = event.get("merge_group").is_some();
    Origin { build: variable("GITHUB_SHA"), branch, author, is_proposal, ..Origin::default() }
}

/// Whether the checkout is that commit, or a trial merge of it.
fn is_checked_out(commit: &str) -> bool {
    let head = git(&["cat-file", "commit", "HEAD"]).unwrap_or_default();
    let mut parents =
        head.lines().take_while(|it| !it.is_empty()).filter_map(|it| it.strip_prefix("parent "));
    git(&["rev-parse", "HEAD"]).as_deref() == Some(commit) || parents.nth(1) == Some(commit)
}

/// GitHub lists every pull request with the run's head, even those into other repositories.
fn own_pull_request(run: &Value) -> Option<String> {
    let listed = run["pull_requests"].as_array().into_iter().flatten();
    let own = listed.filter(|it| it["base"]["repo"]["id"] == run["repository"]["id"]);
    let is_for_one = run["event"].as_str().is_some_and(|it| it.starts_with("pull_request"));
    match own.collect::<Vec<_>>()[..] {
        [only] if is_for_one => Some(only["number"].to_string()),
        _ => None,
    }
}

fn gitlab() -> Origin {
    let request = |prefix: &str, source: &str, target: &str| {
        let field = |name: &str| variable(&format!("{prefix}_{name}"));
        let branch = branch_in(field(source), field(target), &field("SOURCE_BRANCH_NAME")?);
        Some((field("SOURCE_BRANCH_SHA"), Some(branch), field("IID")))
    };
    let (head, branch, pull_request) =
        request("CI_MERGE_REQUEST", "SOURCE_PROJECT_PATH", "PROJECT_PATH")
            .or_else(|| {
                request("CI_EXTERNAL_PULL_REQUEST", "SOURCE_REPOSITORY", "TARGET_REPOSITORY")
            })
            .unwrap_or_else(|| {
                let tagged = variable("CI_COMMIT_TAG").map(|name| tag(&name));
                (None, tagged.or(variable("CI_COMMIT_BRANCH")), None)
            });
    // A merge request names its head only where CI_COMMIT_SHA is a trial merge.
    let build = head.or(variable("CI_COMMIT_SHA"));
    let pipeline = variable("CI_PIPELINE_ID").zip(variable("CI_COMMIT_SHA"));
    let pipeline = pipeline.map(|(id, commit)| format!("{id} {commit}"));
    let author = variable("GITLAB_USER_EMAIL");
    let is_proposal = pull_request.is_some();
    Origin { build, branch, author, pull_request, pipeline, is_proposal, ..Origin::default() }
}

fn git(args: &[&str]) -> Option<String> {
    let output = Command::new("git").args(args).output().ok();
    let output = output.filter(|output| output.status.success())?;
    not_blank(&String::from_utf8_lossy(&output.stdout)).ok()
}

fn checkout() -> Origin {
    let Some(commit) = git(&["rev-parse", "HEAD"]) else {
        return Origin { bare: true, ..Origin::default() };
    };
    // Results from edited files say nothing about the commit.
    let edited = git(&["status", "--porcelain", "--untracked-files=no"]).is_some();
    Origin {
        build: Some(if edited { format!("{commit}-dirty") } else { commit }),
        branch: git(&["branch", "--show-current"]),
        author: git(&["log", "-1", "--format=%ae"]),
        ..Origin::default()
    }
}
