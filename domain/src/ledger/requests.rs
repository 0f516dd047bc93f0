//! What a person asks of a release. Each act is declared here once: the client sends these types,
//! the API and the page read them, and the ledger carries them out.
//!
//! Text is as it was typed, and is checked when the request is carried out.

use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};

use super::facts::invalid;
use super::outcome::Draft;
use super::{Act, Answer, Choice, Decision, Denial, Requirements};

/// The fields of one kind of [`Request`].
pub trait Fields: Into<Request> + DeserializeOwned + JsonSchema {
    /// Where the API takes them, under a release's address.
    const ROUTE: &str;
    /// Whoever lacks its role is told so, whatever is wrong with the fields.
    const ACT: Act;
}

/// Each line has a request, its route, and the acts that it stands for.
macro_rules! requests {
    ($($name:ident at $route:literal for $act:ident $(or $other:ident)?,)*) => {
        /// An act with all that it needs. It is serialized as its fields alone.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(untagged)]
        pub enum Request {
            $($name($name),)*
        }

        impl Request {
            /// Reads the fields of an act.
            pub fn read<'de, D: Deserializer<'de>>(act: Act, fields: D) -> Result<Self, D::Error> {
                match act {
                    $(Act::$act $(| Act::$other)? => $name::deserialize(fields).map(Self::$name),)*
                    _ => Err(D::Error::custom(format!("{act} is asked for elsewhere"))),
                }
            }

            pub fn route(&self) -> &'static str {
                match self {
                    $(Self::$name(_) => $route,)*
                }
            }
        }

        $(impl Fields for $name {
            const ROUTE: &str = $route;
            const ACT: Act = Act::$act;
        }

        impl From<$name> for Request {
            fn from(fields: $name) -> Self {
                Self::$name(fields)
            }
        })*
    };
}

requests! {
    Decide at "decisions" for Approve or Reject,
    Judge at "judgments" for Judge,
    Reassign at "reassign" for Reassign,
    Renew at "renew" for Renew,
    Revoke at "revoke" for Revoke,
    Adopt at "adopt" for Adopt,
    Unpin at "unpin" for Unpin,
    ResetBar at "bar" for ResetBar,
}

/// Approve or reject a hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Decide {
    #[serde(flatten)]
    pub decision: Decision,
    /// The hold's `failures_digest`, which accepts all of its failing cases without naming them.
    pub accept_all: Option<String>,
}

/// Record a judgment on a class with too few cases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Judge {
    pub class: String,
    pub judgment: String,
    pub ticket: String,
}

/// Add or replace an approver of a hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reassign {
    pub add: String,
    /// The approver whose place they take.
    pub remove: Option<String>,
}

/// Renew a hold, once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Renew {
    pub reason: String,
    /// Such as `24h`. By default the policy's, and never longer.
    pub period: Option<String>,
}

/// Withdraw a build.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Revoke {
    pub reason: String,
}

/// Make a release the baseline of its branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Adopt {
    pub reason: String,
    /// It stays the baseline until it is unpinned.
    #[serde(default)]
    pub pinned: bool,
}

/// Let the baseline follow accepted releases again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Unpin {}

/// Begin a class's bar again from a release.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResetBar {
    pub class: String,
    pub reason: String,
}

impl From<Decision> for Request {
    fn from(decision: Decision) -> Self {
        Decide { decision, accept_all: None }.into()
    }
}

impl Request {
    /// What to tell the person once it is done.
    pub fn confirmation(&self) -> String {
        match self {
            Self::Decide(it) => match it.decision.decision {
                Choice::Approve => "Your approval is recorded.".into(),
                Choice::Reject => "Your rejection is recorded.".into(),
            },
            Self::Judge(_) => "The judgment is recorded.".into(),
            Self::Reassign(it) => format!("The hold now names {} among its approvers.", it.add),
            Self::Renew(_) => "The hold is renewed.".into(),
            Self::Revoke(_) => "The build is revoked.".into(),
            Self::Adopt(_) => "This release is now the baseline of its branch.".into(),
            Self::Unpin(_) => "The baseline follows accepted releases again.".into(),
            Self::ResetBar(it) => format!("The bar of {} begins again from it.", it.class),
        }
    }
}

impl Draft<'_> {
    pub(super) fn grant(&mut self, number: i32, request: &Request) -> Answer<()> {
        let (ledger, actor) = (self.ledger, self.actor);
        let open = |act| ledger.permits(actor, number, act).and_then(|()| ledger.release(number));
        match request {
            Request::Decide(Decide { decision, accept_all }) => {
                let (release, mut decision) = (open(decision.decision.into())?, decision.clone());
                if let Some(digest) = accept_all {
                    let asked = Requirements::new(ledger.report(number)?, |_| true);
                    asked.accept_all(digest, &mut decision).map_err(Denial::Conflict)?;
                }
                self.decide(release, &decision)
            }
            Request::Judge(it) => {
                self.judge(open(Act::Judge)?, &it.class, &it.judgment, &it.ticket)
            }
            Request::Reassign(it) => {
                self.reassign(open(Act::Reassign)?, &it.add, it.remove.as_deref())
            }
            Request::Renew(it) => {
                let release = open(Act::Renew)?;
                let period = it.period.as_deref().map(str::trim).filter(|it| !it.is_empty());
                let period = period.map(humantime::parse_duration).transpose();
                let period = period.map_err(|_| invalid("Write the period like 24h or 2d."))?;
                self.renew(release, &it.reason, period)
            }
            Request::Revoke(it) => self.revoke(open(Act::Revoke)?, &it.reason),
            // Pinning twice is one pin, so that a script can be run again.
            Request::Adopt(it) if it.pinned && open(Act::Unpin).is_ok() => Ok(()),
            Request::Adopt(it) => self.adopt(open(Act::Adopt)?, &it.reason, it.pinned),
            Request::Unpin(_) => open(Act::Unpin).map(|release| self.unpin(release)),
            Request::ResetBar(it) => self.reset_bar(open(Act::ResetBar)?, &it.class, &it.reason),
        }
    }
}
