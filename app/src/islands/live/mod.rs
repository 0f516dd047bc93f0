//! What makes every page live: filters act at once, forms are sent without leaving the page, and
//! the page follows what others do.
//!
//! The server renders each state whole, and the difference is patched in. Leptos's own islands
//! router is not used, since it drops a form's files and the button that was pressed.

mod filter;
mod follow;
mod keys;
mod patch;
mod request;
mod send;
mod tooltip;

use leptos::prelude::*;
use web_sys::wasm_bindgen::JsCast;
use web_sys::{Element, Event, HtmlTextAreaElement};

pub use follow::PULSE;
pub use request::BY_SCRIPT;
pub use send::UploadProgress;

use super::dom::{first, is, listen};

/// One for the whole document.
#[island]
pub fn Live() -> impl IntoView {
    Effect::new(|| {
        let document = document();
        listen(&document, "submit", |event| _ = submitted(&event));
        listen(&document, "input", |event| _ = filter::changed(&event));
        listen(&document, "change", |event| _ = filter::changed(&event));
        listen(&document, "input", |event| _ = number_lines(&event));
        listen(&document, "pointerover", |event| _ = tooltip::show(&event));
        listen(&document, "focusin", |event| _ = tooltip::show(&event));
        listen(&document, "keydown", |event| _ = tooltip::step(&event));
        listen(&document, "keydown", |event| _ = keys::pressed(&event));
        patch::note_islands();
        follow::start();
        document.document_element().map(|root| root.set_attribute("data-live", ""));
    });
    view! {
        <div id="tooltip" role="tooltip" hidden></div>
        <div id="stale" aria-live="assertive"></div>
    }
}

/// If a request cannot be started, the browser sends the form itself.
fn submitted(event: &Event) -> Option<()> {
    let form: Element = event.target()?.dyn_into().ok()?;
    match is(&form, "[method=post]") {
        // Signing out leaves the page anyway.
        true if !form.has_attribute("id") => return None,
        true => send::form(form, event.dyn_ref()?)?,
        false if form.has_attribute("data-leaves") => return None,
        false => filter::apply(form, true)?,
    }
    event.prevent_default();
    Some(())
}

/// Grows a numbered text area with its text, so that it never scrolls away from its numbers.
fn number_lines(event: &Event) -> Option<()> {
    let area: HtmlTextAreaElement = event.target()?.dyn_into().ok()?;
    let numbers = first(&area.closest(".numbered").ok()??, "[data-numbers]")?;
    area.set_rows(area.rows().max(area.value().lines().count() as u32 + 2));
    let all: Vec<_> = (1..=area.rows()).map(|number| number.to_string()).collect();
    numbers.set_attribute("data-numbers", &all.join("\n")).ok()
}
