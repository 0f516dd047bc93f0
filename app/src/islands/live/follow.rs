//! Following what others do. The page asks the database's pulse, so any server can answer.

use std::cell::Cell;
use std::time::Duration;

use leptos::prelude::*;
use leptos::server_fn::codec::GetUrl;
use leptos::task::spawn_local;

use super::patch::{self, Asked};
use super::request::{Turn, get};
use crate::Refusal;
use crate::islands::dom::{attribute, find, listen};

const PERIOD: Duration = Duration::from_secs(2);
/// After this many rounds without a sign of life or a change, it asks only in every so many.
const ALERT_ROUNDS: u32 = 30;
const IDLE_ROUNDS: u32 = 10;

thread_local! {
    static IDLE: Cell<u32> = const { Cell::new(0) };
}

/// A word that changes whenever anything happens in one of the visitor's projects.
#[server(prefix = "/data", endpoint = "pulse", input = GetUrl)]
pub async fn pulse() -> Result<String, Refusal> {
    Ok(crate::visit::use_visitor().pulse.clone())
}

/// Each round begins when the last has ended, so a slow server is not asked more.
pub fn start() {
    for sign_of_life in ["pointermove", "keydown", "visibilitychange"] {
        listen(&document(), sign_of_life, |_| IDLE.set(0));
    }
    next_round();
}

fn next_round() {
    let round = async {
        if refresh().await.is_none() {
            next_round();
        }
    };
    set_timeout(|| spawn_local(round), PERIOD);
}

/// `None` if no new page was asked for.
async fn refresh() -> Option<()> {
    let shown = || find("[data-pulse]").filter(|_| find("form[aria-busy]").is_none());
    let idle = IDLE.replace(IDLE.get() + 1);
    shown().filter(|_| {
        !document().hidden() && (idle < ALERT_ROUNDS || idle.is_multiple_of(IDLE_ROUNDS))
    })?;
    // Without a pulse it asks for the page, whose answer says what is wrong.
    let now = pulse().await.ok();
    if now == Some(attribute(&shown()?, "data-pulse")) {
        warn(None);
        return None;
    }
    let turn = Turn::current();
    get(&location().href().ok()?, move |reply| {
        match reply.page.as_ref().filter(|_| reply.status == 200) {
            Some(_) if !turn.lasts() => {}
            Some(page) => {
                IDLE.set(0);
                patch::show(page, Asked::No);
                warn(None);
            }
            None if reply.is_signed_out() => {
                warn(Some("Your sign-in has ended. Reload it to sign in again."))
            }
            None => warn(Some(&reply.trouble())),
        }
        next_round();
    })
}

/// Says why the page no longer follows, or takes that back.
fn warn(trouble: Option<&str>) {
    let Some(alert) = find("#stale") else { return };
    let text = trouble.map(|why| {
        format!("This page has stopped updating, so what it says may no longer be true. {why}")
    });
    if alert.text_content().unwrap_or_default() != text.clone().unwrap_or_default() {
        alert.set_text_content(text.as_deref());
    }
}
