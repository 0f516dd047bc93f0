//! `holdpoint plan`: how much testing a claim takes.

use anyhow::{Context, Result};
use holdpoint_domain::stats::{payloads_needed, trials_per_arm};
use holdpoint_domain::wording::{count, limit};
use serde_json::json;

use crate::output::print;

/// Work out how many trials or cases a claim takes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  holdpoint plan --from 1% --to 0.5%    Trials per arm to show that attacks succeed half as often
  holdpoint plan --floor 0.99           Cases without a failure to show a pass rate of 99%
  holdpoint plan --floor 0.99 --cases-per-payload 20    The same, with each payload on 20 tasks")]
pub struct Args {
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
    /// Print JSON instead of a sentence
    #[arg(long)]
    json: bool,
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
    } else {
        let (from, to) = args.from.zip(args.to).context("give --from and --to, or --floor")?;
        let trials = trials_per_arm(from, to).context("--from and --to must differ")?;
        let (needed, from, to) = (count(trials, "trial"), limit(from), limit(to));
        let sentence = format!(
            "It takes {needed} per arm to tell {from} from {to} \
             (two-sided at 0.05, with a power of 80%)."
        );
        (json!({ "per_arm": trials }), sentence)
    };
    print(if args.json { json.to_string() } else { sentence })?;
    Ok(0)
}

fn rate(text: &str) -> Result<f64> {
    let (digits, scale) = text.strip_suffix('%').map_or((text, 1.0), |digits| (digits, 100.0));
    let value = digits.trim().parse::<f64>().ok().map(|value| value / scale);
    let value = value.filter(|value| (0.0..=1.0).contains(value));
    value.context("expected a fraction such as 0.05, or a percentage such as 5%")
}
