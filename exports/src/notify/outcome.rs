//! What a service's reply means, and when to try again.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::Value;

use holdpoint_domain::ledger::target_kind::Kind;
use holdpoint_domain::wording::excerpt;
use holdpoint_domain::words;

/// The seconds between attempts: a little over two days in all.
const BACKOFF: [u64; 9] = [5, 60, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000];
pub const MAX_ATTEMPTS: i32 = BACKOFF.len() as i32 + 1;
/// For a rate limit that names no time.
const USUAL_PAUSE: Duration = Duration::from_secs(60);
/// For a gateway that is struggling.
const SHORT_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3600);
/// Slack takes one message a second.
const SLACK_PACE: Duration = Duration::from_secs(1);

words! {
    /// Where a delivery stands.
    pub enum DeliveryState { Waiting, Delivered, Failed, Skipped }
}

/// What came of one attempt. Each text is for the delivery log.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Delivered(String),
    /// There was nothing to send.
    Skipped(String),
    /// Another attempt may work.
    Faulted(String),
    /// So it may here, but the target wants nothing at all for a while.
    Limited(String, Duration),
    Refused(String),
    /// The target wants nothing ever again.
    Gone(String),
}

impl Outcome {
    pub fn remark(&self) -> &str {
        let (Self::Delivered(remark)
        | Self::Skipped(remark)
        | Self::Faulted(remark)
        | Self::Limited(remark, _)
        | Self::Refused(remark)
        | Self::Gone(remark)) = self;
        remark
    }

    /// How long its target is left alone.
    pub fn pause(&self, kind: Kind) -> Duration {
        match self {
            Self::Limited(_, pause) => *pause,
            _ if kind == Kind::Slack => SLACK_PACE,
            _ => Duration::ZERO,
        }
    }

    /// The delivery's state after attempt number `attempt`, and how long it then waits. `jitter`,
    /// from 0 to 1, adds up to a tenth.
    pub fn settle(&self, attempt: i32, jitter: f64) -> (DeliveryState, Duration) {
        let backoff = usize::try_from(attempt - 1).ok().and_then(|index| BACKOFF.get(index));
        let backoff = backoff.map(|&it| Duration::from_secs(it).mul_f64(1.0 + jitter / 10.0));
        match (self, backoff) {
            (Self::Delivered(_), _) => (DeliveryState::Delivered, Duration::ZERO),
            (Self::Skipped(_), _) => (DeliveryState::Skipped, Duration::ZERO),
            (Self::Faulted(_), Some(backoff)) => (DeliveryState::Waiting, backoff),
            (Self::Limited(_, pause), Some(backoff)) => {
                (DeliveryState::Waiting, backoff.max(*pause))
            }
            _ => (DeliveryState::Failed, Duration::ZERO),
        }
    }
}

/// The parts of an HTTP reply that decide what happens next.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reply<'a> {
    pub status: u16,
    pub retry_after: Option<&'a str>,
    /// GitHub's `x-ratelimit-remaining`.
    pub remaining: Option<&'a str>,
    /// GitHub's `x-ratelimit-reset`, in Unix seconds.
    pub reset: Option<&'a str>,
    pub body: &'a str,
}

impl Reply<'_> {
    pub fn outcome(&self, kind: Kind, now: DateTime<Utc>) -> Outcome {
        let explanation = self.explanation(kind).unwrap_or_default();
        let remark = match &*explanation {
            _ if matches!(self.status, 301 | 307 | 308) && kind.is_forge() => format!(
                "HTTP {}: a redirect, which is not followed. If the repository was renamed or \
                 moved, add the target again under its new name",
                self.status
            ),
            _ if (300..400).contains(&self.status) => {
                format!("HTTP {}: a redirect, which is not followed", self.status)
            }
            "" => format!("HTTP {}", self.status),
            text => format!("HTTP {}: {}", self.status, excerpt(text, 200)),
        };
        let asked = self.asked_pause(now);
        let speaks_of_limit = asked.is_some() || explanation.to_lowercase().contains("rate limit");
        let limited = |usual| Outcome::Limited(remark.clone(), asked.unwrap_or(usual));
        match (self.status, kind) {
            (200..300, _) => Outcome::Delivered(remark),
            (400, Kind::Gitlab) if explanation.contains("via :enqueue from :pending") => {
                Outcome::Delivered("It was pending already".to_owned())
            }
            (410, Kind::Webhook | Kind::Slack) => Outcome::Gone(remark),
            (429, _) => limited(USUAL_PAUSE),
            (403, Kind::Github) if speaks_of_limit => limited(USUAL_PAUSE),
            (502 | 504, _) => limited(SHORT_PAUSE),
            // GitLab answers 409 while it is busy with another status of the commit.
            (500.., _) | (409, Kind::Gitlab) | (_, Kind::Webhook) => match asked {
                Some(pause) => Outcome::Limited(remark, pause),
                None => Outcome::Faulted(remark),
            },
            _ => Outcome::Refused(remark),
        }
    }

    /// Only what the service's own errors look like: any other page might echo a secret path.
    fn explanation(&self, kind: Kind) -> Option<String> {
        match kind {
            _ if self.status < 400 => None,
            Kind::Github | Kind::Gitlab => {
                let body: Value = serde_json::from_str(self.body).ok()?;
                Some(
                    holdpoint_domain::wording::plain(body.get("message").or(body.get("error"))?)
                        .into_owned(),
                )
            }
            Kind::Slack => Some(self.body.trim().to_owned())
                .filter(|code| code.chars().all(|it| it.is_ascii_lowercase() || it == '_')),
            Kind::Webhook | Kind::Email => None,
        }
    }

    fn asked_pause(&self, now: DateTime<Utc>) -> Option<Duration> {
        let retry_after = self.retry_after.map(str::trim).and_then(|text| {
            let date =
                || Some(DateTime::parse_from_rfc2822(text).ok()?.timestamp() - now.timestamp());
            text.parse().ok().or_else(date)
        });
        let reset = self.reset.filter(|_| self.remaining == Some("0"));
        let reset = reset.and_then(|it| it.parse::<i64>().ok()?.checked_sub(now.timestamp()));
        let seconds = retry_after.or(reset)?.max(1);
        Some(Duration::from_secs(seconds.unsigned_abs()).min(LONGEST_PAUSE))
    }
}
