//! Following what others do. The page asks the database's pulse, so any server can answer.

use std::cell::Cell;
use std::time::Duration;

use leptos::prelude::*;

use super::patch::{self, Asked};
use super::request::{Turn, get};
use crate::islands::dom::{attribute, find, listen};

/// It answers with a word that changes whenever anything happens in one of the visitor's projects.
pub const PULSE: &str = "/data/pulse";
const PERIOD: Duration = Duration::from_secs(2);
/// After this many rounds without a sign of life or a change, it asks only in every so many.
const ALERT_ROUNDS: u32 = 30;
const IDLE_ROUNDS: u32 = 10;

thread_local! {
    static IDLE: Cell<u32> = const { Cell::new(0) };
}

/// Each round begins when the last has ended, so a slow server is not asked more.
pub fn start() {
    for sign_of_life in ["pointermove", "keydown", "visibilitychange"] {
        listen(&document(), sign_of_life, |_| IDLE.set(0));
    }
    next_round();
}

fn next_round() {
    set_timeout(|| ask().unwrap_or_else(next_round), PERIOD);
}

/// `None` while a form is being sent.
fn shown() -> Option<String> {
    let pulse = find("[data-pulse]").filter(|_| find("form[aria-busy]").is_none())?;
    Some(attribute(&pulse, "data-pulse"))
}

/// This and the next give `None` if they asked for nothing.
fn ask() -> Option<()> {
    let idle = IDLE.replace(IDLE.get() + 1);
    shown().filter(|_| {
        !document().hidden() && (idle < ALERT_ROUNDS || idle.is_multiple_of(IDLE_ROUNDS))
    })?;
    get(PULSE, |reply| refresh(&reply.text).unwrap_or_else(next_round))
}

/// After any other answer than the same pulse it asks for the page, which says what is wrong.
fn refresh(pulse: &str) -> Option<()> {
    if shown()? == pulse {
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
