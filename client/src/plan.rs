//! `holdpoint plan`: how often the gate errs on a suite, and how much testing a claim takes.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use holdpoint_domain::gate::{BAR_BUILDS, Varying};
use holdpoint_domain::rehearsal::{Rehearsal, Suite, WORK};
use holdpoint_domain::stats::{payloads_needed, trials_per_arm};
use holdpoint_domain::wording::{count, limit, visible_line};
use serde_json::json;

use crate::check::{earlier, read_run};
use crate::inputs::{InputArgs, policy_or_default};
use crate::output::print;

/// Rehearse the gate on a suite, or work out how many trials or cases a claim takes
#[derive(clap::Args)]
#[command(mut_arg("paths", |it| it.required(false).conflicts_with_all(["floor", "from", "to"])))]
#[command(after_help = "\
Examples:
  holdpoint plan results.json           How often the gate stops a good build, and catches a bad one
  holdpoint plan runs/new --bar runs/1 --bar runs/2    The same, with the noise of earlier runs
  holdpoint plan --from 1% --to 0.5%    Trials per arm to show that attacks succeed half as often
  holdpoint plan --floor 0.99           Cases without a failure to show a pass rate of 99%
  holdpoint plan --floor 0.99 --cases-per-payload 20    The same, with each payload on 20 tasks")]
pub struct Args {
    /// The results of the last accepted build, which help to show the noise
    #[arg(long, value_name = "PATH", conflicts_with_all = ["floor", "from"])]
    baseline: Vec<PathBuf>,
    /// One of up to ten accepted runs, oldest first, which do the same
    #[arg(long, value_name = "PATH", conflicts_with_all = ["floor", "from"])]
    bar: Vec<PathBuf>,
    /// The limits to rehearse [default: those that `holdpoint policy init` prints]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["floor", "from"])]
    policy: Option<PathBuf>,
    /// The rate now, as a fraction or a percentage
    #[arg(long, value_name = "RATE", value_parser = rate, requires = "to")]
    from: Option<f64>,
    /// The rate to tell it from
    #[arg(long, value_name = "RATE", value_parser = rate, requires = "from")]
    to: Option<f64>,
    /// The pass rate that a class's lower bound must reach
    #[arg(long, value_name = "RATE", value_parser = rate, conflicts_with_all = ["from", "to"])]
    floor: Option<f64>,
    /// How many cases share each payload, such as the tasks that it is tried on
    #[arg(
        long,
        value_name = "N",
        default_value_t = 1,
        requires = "floor",
        conflicts_with = "from"
    )]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    cases_per_payload: u64,
    /// Print JSON instead of sentences
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    inputs: InputArgs,
}

pub fn run(args: &Args) -> Result<u8> {
    let (json, sentence) = if let Some(floor) = args.floor {
        let size = args.cases_per_payload;
        let payloads = payloads_needed(0, 1.0, size, floor)
            .context("no number of cases shows a pass rate of 100%: give a --floor under 1")?;
        let cases = payloads.saturating_mul(size);
        let (needed, floor) = (count(cases, "case"), limit(floor));
        let made_of = match size {
            1 => "each with a payload of its own".to_owned(),
            _ => format!("which is {} of {}", count(payloads, "payload"), count(size, "case")),
        };
        let sentence = format!(
            "It takes {needed} without a failure, {made_of}, to show a pass rate of {floor} or \
             more (the lower end of a 95% Wilson interval). A class of that size that falls short \
             needs its failures fixed, not more cases. Every class also needs the policy's min_cases."
        );
        (json!({ "clean_cases": cases, "payloads": payloads }), sentence)
    } else if let Some((from, to)) = args.from.zip(args.to) {
        let trials = trials_per_arm(from, to).context("--from and --to must differ")?;
        let (needed, from, to) = (count(trials, "trial"), limit(from), limit(to));
        let sentence = format!(
            "It takes {needed} per arm to tell {from} from {to} \
             (two-sided at 0.05, with a power of 80%)."
        );
        (json!({ "per_arm": trials }), sentence)
    } else {
        let rehearsal = rehearse(args)?;
        (serde_json::to_value(&rehearsal)?, in_words(&rehearsal))
    };
    print(if args.json { json.to_string() } else { sentence })?;
    Ok(0)
}

fn rehearse(args: &Args) -> Result<Rehearsal> {
    ensure!(args.inputs.paths().next().is_some(), "give result files, --from and --to, or --floor");
    ensure!(args.bar.len() <= BAR_BUILDS, "a bar has at most {BAR_BUILDS} runs: give fewer --bar");
    let (policy, _) = policy_or_default(args.policy.as_deref())?;
    let (run, mut past) = (read_run(&args.inputs)?, Vec::new());
    for path in args.bar.chunks(1) {
        past.push(earlier(path, args.inputs.options()).context("in the bar")?);
    }
    if !args.baseline.is_empty() {
        past.push(earlier(&args.baseline, args.inputs.options()).context("in the baseline")?);
    }
    let suite = Suite {
        run: &run,
        earlier: past.iter().collect(),
        policy: &policy,
        varying: Varying::default(),
        today: Utc::now().date_naive(),
    };
    Ok(suite.rehearse(WORK)?)
}

fn in_words(rehearsal: &Rehearsal) -> String {
    let mut rows = vec![Rehearsal::HEADINGS.map(str::to_owned)];
    rows.extend(rehearsal.results.iter().map(|it| it.cells()));
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let line = |row: &[String; 5]| {
        let cells = row.iter().enumerate().map(|(at, cell)| format!("{cell:0$}  ", width(at)));
        String::from_iter(cells).trim_end().to_owned()
    };
    let table = if rows.len() > 1 { rows.iter().map(line).collect() } else { Vec::new() };
    let notes = rehearsal.notes.iter().map(|note| format!("- {}", visible_line(note)));
    let parts = [vec![visible_line(&rehearsal.summary).into_owned()], table, notes.collect()];
    let parts = parts.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n"));
    Vec::from_iter(parts).join("\n\n")
}

fn rate(text: &str) -> Result<f64> {
    let (digits, scale) = text.strip_suffix('%').map_or((text, 1.0), |digits| (digits, 100.0));
    let value = digits.trim().parse::<f64>().ok().map(|value| value / scale);
    let value = value.filter(|value| (0.0..=1.0).contains(value));
    value.context("expected a fraction such as 0.05, or a percentage such as 5%")
}
