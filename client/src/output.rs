//! Where words go: results to standard output and files, messages to standard error.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use holdpoint_domain::gate::report::Report;
use holdpoint_domain::wording::visible;
use holdpoint_exports::{self as exports, Context, Provenance};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

type Export = fn(&Report, &Context, Option<&Provenance>) -> String;

/// The forms in which a scorecard can be had.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Print JSON instead of the scorecard
    #[arg(long)]
    pub json: bool,
    /// Print every finding, rate and failing case
    #[arg(long, short)]
    pub verbose: bool,
    /// Also write Markdown, for a job summary or a pull request
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Also write one self-contained web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write JUnit XML, with a test for each class
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write the table of classes as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Also write the findings as SARIF, for a code-scanning dashboard
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
}

impl OutputArgs {
    fn exports(&self) -> impl Iterator<Item = (&Path, Export)> {
        let all: [(_, Export); 5] = [
            (&self.markdown, exports::markdown),
            (&self.html, exports::html),
            (&self.junit, |report, context, _| exports::junit(report, context)),
            (&self.csv, |report, context, _| exports::csv(report, context)),
            (&self.sarif, |report, context, _| exports::sarif(report, context)),
        ];
        all.into_iter().filter_map(|(path, export)| Some((path.as_deref()?, export)))
    }

    pub fn keep_clear_of<'a>(&self, inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
        keep_clear(self.exports().map(|(path, _)| path), inputs)
    }

    pub fn write_exports(
        &self,
        report: &Report,
        context: &Context,
        from: Option<&Provenance>,
    ) -> Result<()> {
        self.exports().try_for_each(|(path, export)| write(path, &export(report, context, from)))
    }
}

/// Refuses to write over an input, or into a folder that the next run would read it from.
pub fn keep_clear<'o, 'i>(
    outputs: impl IntoIterator<Item = &'o Path>,
    inputs: impl Iterator<Item = &'i Path>,
) -> Result<()> {
    let inputs = inputs.flat_map(|input| crate::patterns::expand(input).unwrap_or_default());
    let inputs: Vec<_> = inputs.filter_map(|input| input.canonicalize().ok()).collect();
    for path in outputs {
        let absolute = std::path::absolute(path)?;
        let existing = absolute.ancestors().find_map(|part| part.canonicalize().ok());
        ensure!(
            !existing.is_some_and(|it| inputs.iter().any(|input| it.starts_with(input))),
            "{} is among the inputs, or in one of their folders: write it somewhere else",
            path.display()
        );
    }
    Ok(())
}

/// Writes a file, and any folder that it needs.
pub fn write(path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, text))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Prints a result and a line break. A reader that has left, such as `head`, is no error: the
/// exit code must still be the verdict's.
pub fn print(text: impl AsRef<str>) -> Result<()> {
    let mut out = io::stdout().lock();
    match writeln!(out, "{}", text.as_ref().trim_end()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Prints a message, in which nothing can control the terminal.
pub fn tell(message: impl AsRef<str>) {
    writeln!(io::stderr(), "{}", visible(message.as_ref())).ok();
}

/// A bar on standard error, if that is a terminal. It is gone once dropped.
pub fn progress(message: String, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {wide_msg}");
    ProgressBar::new(length)
        .with_style(style.expect("the template is valid"))
        .with_message(visible(&message).into_owned())
        .with_finish(ProgressFinish::AndClear)
}
