//! Sends what is in the outbox: email, Slack, webhooks, commit statuses and comments.

mod forge;
mod http;
mod mail;
mod webhooks;

use std::sync::Arc;
use std::time::Duration;

use holdpoint_client::api::Trust;
use holdpoint_domain::ledger::is_commit;
use holdpoint_domain::ledger::target_kind::Kind;
use holdpoint_exports::notify::{DeliveryState, Message, Outcome, Purpose, Subject};
use holdpoint_store::notify::{Claim, Content};
use holdpoint_store::releases::Release;
use holdpoint_web::{App, links};
use secrecy::ExposeSecret;
use tokio::task::JoinSet;

use self::forge::Forge;
use self::http::Connection;
use self::mail::{MailArgs, Mailer};

/// How often an idle server looks at the outbox.
const POLL: Duration = Duration::from_millis(500);
/// How many targets one server sends to at once.
const MAX_SENDING: usize = 64;
/// By how much a lease outlasts its attempt, to leave time for recording it.
const LEASE_MARGIN: Duration = Duration::from_secs(30);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Notifications")]
pub struct NotifyArgs {
    #[command(flatten)]
    mail: MailArgs,

    /// The longest that one attempt to deliver a notification may take
    #[arg(
        long,
        env = "HOLDPOINT_DELIVERY_TIMEOUT",
        value_name = "DURATION",
        default_value = "20s"
    )]
    #[arg(value_parser = humantime::parse_duration)]
    delivery_timeout: Duration,
}

/// A step of an attempt. One that cannot go on ends the attempt with its outcome.
type Step<T> = Result<T, Outcome>;

/// What a server needs to deliver.
pub struct Courier {
    mailer: Option<Mailer>,
    timeout: Duration,
    trust: Trust,
}

impl Courier {
    pub fn new(args: &NotifyArgs, trust: Trust) -> anyhow::Result<Self> {
        let timeout = args.delivery_timeout;
        anyhow::ensure!(
            (Duration::from_secs(1)..=LONGEST_TIMEOUT).contains(&timeout),
            "--delivery-timeout must be from 1s to 10m"
        );
        Ok(Self { mailer: Mailer::new(&args.mail, &trust)?, timeout, trust })
    }

    pub fn has_mail(&self) -> bool {
        self.mailer.is_some()
    }

    /// Delivers until it is dropped.
    pub async fn run(self, app: App) {
        let (courier, mut sending) = (Arc::new(self), JoinSet::new());
        loop {
            while sending.len() < MAX_SENDING {
                match app.store.claim_delivery(courier.timeout + LEASE_MARGIN).await {
                    Ok(Some(claim)) => {
                        _ = sending.spawn(courier.clone().deliver(app.clone(), claim))
                    }
                    Ok(None) => break,
                    Err(error) => {
                        tracing::warn!(?error, "the outbox cannot be read");
                        tokio::time::sleep(10 * POLL).await;
                    }
                }
            }
            tokio::select! {
                Some(_) = sending.join_next() => {}
                () = tokio::time::sleep(POLL) => {}
            }
        }
    }

    async fn deliver(self: Arc<Self>, app: App, mut claim: Claim) {
        let outcome = match tokio::time::timeout(self.timeout, self.attempt(&app, &mut claim)).await
        {
            Ok(Ok(outcome) | Err(outcome)) => outcome,
            Err(_) => Outcome::Faulted(format!(
                "No answer within {}",
                humantime::format_duration(self.timeout)
            )),
        };
        let Claim { id: delivery, project, attempt, .. } = &claim;
        let (kind, remark) = (claim.kind.as_str(), outcome.remark());
        match app.store.settle_delivery(&claim, &outcome).await {
            Ok(state @ (DeliveryState::Waiting | DeliveryState::Failed)) => {
                tracing::warn!(delivery, project, kind, attempt, %state, remark, "a notification was not delivered");
            }
            Ok(state) => tracing::debug!(delivery, project, kind, %state, "a notification is done"),
            Err(error) => tracing::warn!(
                delivery,
                ?error,
                "an attempt cannot be recorded, and will be repeated"
            ),
        }
    }

    async fn attempt(&self, app: &App, claim: &mut Claim) -> Step<Outcome> {
        let faulted = |error: holdpoint_store::Error| Outcome::Faulted(error.to_string());
        app.store.open_claim(claim).map_err(faulted)?;
        let claim = &*claim;
        let Some(address) = claim.address.as_ref().map(ExposeSecret::expose_secret) else {
            return Ok(Outcome::Skipped("They have left the project, or have no address".into()));
        };
        let (site, project) = (&app.site.public_url, claim.project.as_str());
        let url_of =
            |release: &Release| format!("{site}{}", links::release(project, release.number));
        let connect = || Connection::open(claim, address, &self.trust);
        let (home, at) = (format!("{site}{}", links::project(project)), claim.queued_at);
        let message = match claim.purpose {
            Purpose::Test { ref by } => Message::test(project, &home, by, at),
            Purpose::FailuresReturned { release, failures } => {
                let url = format!("{home}/failures?state=back_again");
                Message::failures_returned(project, &url, release, failures, at)
            }
            Purpose::FailuresAssigned { ref by, failures } => {
                Message::failures_assigned(project, &format!("{site}/#yours"), by, failures)
            }
            Purpose::RatchetEnding { until } => {
                Message::ratchet_ending(project, &format!("{home}/policy"), until, at)
            }
            _ => match &app.store.delivery_content(claim).await.map_err(faulted)? {
                Content::Outdated => {
                    return Ok(Outcome::Skipped("The hold has ended since".into()));
                }
                Content::CommitStatus(release, _) if !is_commit(&release.build) => {
                    return Ok(Outcome::Skipped("The build id is not a commit's full hash".into()));
                }
                Content::CommitStatus(release, pipelines) => {
                    let (forge, url) = (Forge::new(claim, connect().await?), url_of(release));
                    let about = subject(project, release, &url);
                    return forge.set_status(about, release.shown(), pipelines).await;
                }
                Content::Comment { pull_request, release } => {
                    let (forge, url) = (Forge::new(claim, connect().await?), url_of(release));
                    let about = subject(project, release, &url);
                    return forge.comment(*pull_request, about, release.shown()).await;
                }
                Content::Notice(notice, release) => {
                    Message::new(notice, subject(project, release, &url_of(release)))
                }
            },
        };
        match (claim.kind, &self.mailer) {
            (Kind::Email, Some(mailer)) => mailer.send(address, &claim.message_id, &message).await,
            (Kind::Email, None) => Ok(Outcome::Skipped("No mail server is set up".into())),
            (Kind::Slack, _) => webhooks::to_slack(&connect().await?, &message).await,
            (Kind::Webhook, _) => webhooks::signed(&connect().await?, claim, &message).await,
            // A forge gets no notices, and a test must leave no trace there.
            (Kind::Github | Kind::Gitlab, _) => Forge::new(claim, connect().await?).check().await,
        }
    }
}

fn subject<'a>(project: &'a str, release: &'a Release, url: &'a str) -> Subject<'a> {
    let (build, branch) = (&release.build, &release.branch);
    Subject {
        project,
        number: release.number,
        build,
        branch,
        url,
        report: &release.report,
        is_started: release.start.is_some(),
    }
}
