//! `holdpoint doctor`: what stands between this machine and a verdict.

use anyhow::{Context, Result, anyhow, bail, ensure};
use chrono::{DateTime, TimeDelta, Utc};
use holdpoint_domain::ledger::audit::instant;
use holdpoint_domain::wording::{list, visible_line};
use reqwest::Method;
use reqwest::header::DATE;
use serde::Deserialize;
use serde_json::Value;

use crate::api::{Failure, HEADING, SiteArgs, parse, send_once};
use crate::output::print;

/// More than this, and an attestation's expiry or a sign-on can go wrong.
const MOST_SKEW: TimeDelta = TimeDelta::seconds(60);

/// Say what is wrong with the address, the token, the database or the clock
#[derive(clap::Args)]
#[group(id = "doctor")]
#[command(after_help = "Example:\n  holdpoint doctor\n\nIt exits 1 if it finds a problem.")]
pub struct Args {
    /// The project that the token should open
    #[arg(long, env = "HOLDPOINT_PROJECT", help_heading = HEADING)]
    project: Option<String>,
    #[command(flatten)]
    site: SiteArgs,
}

#[derive(Deserialize)]
struct Holder {
    name: String,
    token: String,
    expires_at: Option<DateTime<Utc>>,
    projects: Vec<Opened>,
    temporary_room: Option<u64>,
}

#[derive(Deserialize)]
struct Opened {
    name: String,
    is_archived: bool,
}

/// `own` is what the full program has found out about an installation that it was pointed at.
pub async fn run(args: &Args, own: Vec<(&'static str, Result<String>)>) -> Result<u8> {
    let mut findings = Vec::new();
    if args.site.url.is_some() || own.is_empty() {
        examine(args, &mut findings).await;
    }
    findings.extend(own);
    for (part, finding) in &findings {
        print(visible_line(&match finding {
            Ok(text) => format!("✓ {part}: {text}"),
            Err(problem) => format!("✕ {part}: {problem:#}"),
        }))?;
    }
    Ok(u8::from(findings.iter().any(|(_, finding)| finding.is_err())))
}

async fn examine(args: &Args, findings: &mut Vec<(&'static str, Result<String>)>) {
    let (version, time) = match greet(&args.site).await {
        Ok(found) => found,
        Err(problem) => return findings.push(("address", Err(problem))),
    };
    findings.push(("address", Ok(format!("Holdpoint {version} answers"))));
    findings.extend(time.map(|time| ("clock", clock(time - Utc::now()))));
    let holder = async {
        let client = match &args.project {
            Some(project) => args.site.open(project, Default::default()).await?.above(),
            None => args.site.connect()?,
        };
        Ok(parse(&send_once(client.request(Method::GET, &["me"])).await?)?)
    };
    let holder: Result<Holder> = holder.await;
    if let Some(failure @ Failure::Refused { status, .. }) =
        holder.as_ref().err().and_then(|it| it.downcast_ref())
        && status.as_u16() == 503
        && !failure.to_string().contains("issuer")
    {
        let advice = anyhow!("{failure} The server's log has the cause");
        return findings.push(("the server's database", Err(advice)));
    }
    findings.push(("token", holder.as_ref().map(describe).map_err(|it| anyhow!("{it:#}"))));
    if let Ok(holder) = holder {
        findings.push(("the server's database", Ok("it answers".to_owned())));
        findings
            .extend(holder.temporary_room.map(|it| ("the server's temporary folder", room(it))));
        findings.extend(args.project.as_ref().map(|name| ("project", project(name, &holder))));
    }
}

/// The server's version and its time.
async fn greet(site: &SiteArgs) -> Result<(String, Option<DateTime<Utc>>)> {
    let request = site.connect_as(None)?.request(Method::GET, &["openapi.json"]);
    let reply = request.send().await.map_err(Failure::from)?;
    if !reply.status().is_success() {
        bail!("{}. Give the address without a path", Failure::refusal(reply).await);
    }
    let time = reply
        .headers()
        .get(DATE)
        .and_then(|it| DateTime::parse_from_rfc2822(it.to_str().ok()?).ok());
    let about = reply.json::<Value>().await.unwrap_or_default()["info"].take();
    let version = about["version"].as_str().filter(|_| about["title"] == "Holdpoint");
    let version = version.context("something answers there, but it is no Holdpoint server")?;
    Ok((version.to_owned(), time.map(|it| it.to_utc())))
}

/// Of a temporary folder.
pub fn room(bytes: u64) -> Result<String> {
    ensure!(
        bytes > 0,
        "it is full or cannot be written, so uploads fail. Make room, or set TMPDIR"
    );
    Ok(format!("it has room for {}", indicatif::HumanBytes(bytes)))
}

fn clock(ahead: TimeDelta) -> Result<String> {
    let side = if ahead > TimeDelta::zero() { "behind" } else { "ahead of" };
    let gap = humantime::format_duration(std::time::Duration::from_secs(
        ahead.num_seconds().unsigned_abs(),
    ));
    ensure!(ahead.abs() <= MOST_SKEW, "this machine is {gap} {side} the server. Set both by NTP");
    Ok("it agrees with the server's".to_owned())
}

fn describe(Holder { name, token, expires_at, .. }: &Holder) -> String {
    let expiry = expires_at.map(|at| format!(", until {}", instant(at))).unwrap_or_default();
    match name.starts_with("token ") {
        true => format!("{token} is a CI token{expiry}"),
        false => format!("{token} acts as {name}{expiry}"),
    }
}

fn project(name: &str, holder: &Holder) -> Result<String> {
    match holder.projects.iter().find(|it| it.name.eq_ignore_ascii_case(name.trim())) {
        Some(it) if it.is_archived => bail!("{name} is archived, so it takes no results"),
        Some(_) => Ok(format!("the token opens {name}")),
        None if holder.projects.is_empty() => bail!("the token opens no project"),
        None => bail!(
            "the token opens {}, not {name}",
            list(holder.projects.iter().map(|it| &it.name), 10)
        ),
    }
}
