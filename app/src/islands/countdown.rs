//! The time that a hold has left.

use std::time::Duration;

use leptos::prelude::*;
use web_sys::js_sys::Date;

/// A length of time in its largest sensible unit, rounded down: "41 hours".
pub fn span(seconds: i64) -> String {
    let (amount, unit) = match seconds.max(0) {
        seconds @ ..120 => (seconds, "second"),
        seconds @ ..7200 => (seconds / 60, "minute"),
        seconds @ ..345_600 => (seconds / 3600, "hour"),
        seconds => (seconds / 86_400, "day"),
    };
    format!("{amount} {unit}{}", if amount == 1 { "" } else { "s" })
}

/// Counts down from the server's figure, so a wrong clock in the browser does not matter.
#[island]
pub fn Countdown(seconds: i64) -> impl IntoView {
    let (left, set_left) = signal(seconds);
    Effect::new(move || {
        let started = Date::now();
        let tick = move || set_left.set(seconds - ((Date::now() - started) / 1000.0) as i64);
        set_interval(tick, Duration::from_secs(1));
    });
    view! { <span role="timer">{move || span(left.get())}</span> }
}
