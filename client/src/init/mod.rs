//! `holdpoint init`: a project file, and a CI workflow.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use holdpoint_domain::ledger::{MAX_SHARDS, typed};
use holdpoint_domain::trial::Given;
use holdpoint_domain::wording::{count, list};
use holdpoint_readers::Options;

use crate::check::read_run;
use crate::inputs::InputArgs;
use crate::next::Tool;
use crate::output::{tell, write};
use crate::project_file::{self, NAME, ProjectFile};

const PREFACE: &str = "# The defaults of every holdpoint command that runs in this folder. Flags and variables win.\n";

/// Write holdpoint.toml, so that later commands need no flags
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  holdpoint init results/ --project support-agent
  holdpoint init results/ --ci github --shards 4

It reads the results first, so that it keeps only options that work.")]
pub struct Args {
    /// The project's name on the server [default: this folder's name]
    #[arg(long)]
    project: Option<String>,
    /// A policy for `check` to judge by
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Also write a workflow for this system
    #[arg(long, value_name = "SYSTEM")]
    ci: Option<System>,
    /// How many parallel jobs share the suite in that workflow
    #[arg(long, value_name = "N", default_value_t = 1, requires = "ci")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=MAX_SHARDS.into()))]
    shards: u16,
    /// Replace files that an earlier `init` wrote
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    inputs: InputArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum System {
    Github,
    Gitlab,
}

impl System {
    /// Its path, its text, and what is left to do. A template's lines that end in `#script` are for
    /// a tool that `next --command` knows, and those that end in `#list` for any other.
    fn workflow(self, shards: u16, has_script: bool) -> (&'static str, String, &'static str) {
        let (path, template, rest) = match self {
            Self::Github => (
                ".github/workflows/holdpoint.yml",
                include_str!("github.yml"),
                "Put your suite's command and the action's repository into it, set the \
                 variable HOLDPOINT_URL, and have an owner run `holdpoint trust add github ID`.",
            ),
            Self::Gitlab => (
                "holdpoint.gitlab-ci.yml",
                include_str!("gitlab.yml"),
                "Put your suite's command into it, include it from .gitlab-ci.yml, set the \
                 variable HOLDPOINT_URL, and have an owner run `holdpoint trust add gitlab ID`.",
            ),
        };
        let numbers: Vec<_> = (1..=shards).map(|it| it.to_string()).collect();
        let other = if has_script { " #list" } else { " #script" };
        let lines = template.split_inclusive('\n').filter(|it| !it.trim_end().ends_with(other));
        let template = lines.collect::<String>().replace(" #list", "").replace(" #script", "");
        let text = template.replace("[1, 2]", &format!("[{}]", numbers.join(", ")));
        let text = text.replace("&& 1 || 2", &format!("&& 1 || {shards}"));
        (path, text.replace("SHARDS: \"2\"", &format!("SHARDS: \"{shards}\"")), rest)
    }
}

pub fn run(args: &Args) -> Result<u8> {
    ensure!(
        !Path::new(NAME).exists() || project_file::read()?.is_some(),
        "{NAME} is a policy: rename it to policy.toml, and run this again with --policy policy.toml"
    );
    ensure!(
        args.shards <= 50 || !matches!(args.ci, Some(System::Gitlab)),
        "a GitLab job can wait for at most 50 others, so give --shards 50 or fewer"
    );
    let (file, run) = (project_file_of(args)?, read_run(&args.inputs)?);
    let mut files = vec![(NAME, format!("{PREFACE}{}", toml::to_string(&file)?), "")];
    let formats = run.reading.sources.iter().map(|it| it.format.clone()).collect();
    let tool = Tool::of(&formats, run.classes.values().flatten().map(|case| &*case.id));
    let has_script = tool.is_some();
    files.extend(args.ci.map(|system| system.workflow(args.shards, has_script)));
    for (path, text, _) in &files {
        let is_other = std::fs::read(path).is_ok_and(|old| old != text.as_bytes());
        ensure!(
            args.force || !is_other,
            "{path} exists already: edit it, or replace it with --force"
        );
    }
    let formats = list(run.reading.sources.iter().map(|it| &it.format), 5);
    let classes = count((run.classes.len() + run.records.len()) as u64, "class");
    tell(format!("Read {classes} from {formats} results."));
    for (path, text, rest) in files {
        write(Path::new(path), &text)?;
        tell(format!("Wrote {path}. {rest}").trim_end());
    }
    tell("`holdpoint check` now scores them, and `holdpoint submit` sends them to HOLDPOINT_URL.");
    Ok(0)
}

fn project_file_of(args: &Args) -> Result<ProjectFile> {
    let here = std::env::current_dir()?;
    let project = match &args.project {
        Some(name) => typed::name("project name", name).map_err(anyhow::Error::msg)?,
        None => (here.file_name())
            .and_then(|name| typed::name("", &name.to_string_lossy().replace(' ', "-")).ok())
            .context("this folder's name will not do for a project: pass --project")?,
    };
    let relative = |path: &Path| path.strip_prefix(&here).unwrap_or(path).display().to_string();
    let paths = |condition| {
        let own = args.inputs.paths().filter(|(_, own)| *own == condition);
        own.map(|(path, _)| relative(path)).collect::<Vec<_>>()
    };
    let options = args.inputs.options();
    options.check_savable()?;
    ensure!(args.inputs.paths().all(|(path, _)| path != "-"), "standard input cannot be kept");
    args.policy.as_deref().map(crate::inputs::read_policy).transpose()?;
    Ok(ProjectFile {
        project: Some(project),
        paths: paths(None),
        unguarded: paths(Some(Given::Unguarded)),
        adaptive: paths(Some(Given::Adaptive)),
        retest: paths(Some(Given::Retest)),
        policy: args.policy.as_deref().map(relative),
        reading: (options != Options::default()).then(|| (&options).into()),
    })
}
