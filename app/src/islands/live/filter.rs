//! Forms that choose what a page shows.

use std::time::Duration;

use leptos::prelude::*;
use web_sys::js_sys::Array;
use web_sys::wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, Event, FormData, UrlSearchParams};

use super::patch::{self, Asked};
use super::request::{Loading, Turn, complain, get};
use crate::islands::dom::{attribute, is};

/// How long typing and sliding must pause before the page follows.
const TYPING: Duration = Duration::from_millis(250);
const SLIDING: Duration = Duration::from_millis(40);

/// Text that is not a search counts once it is complete. All else counts as it changes.
pub fn changed(event: &Event) -> Option<()> {
    let control: Element = event.target()?.dyn_into().ok()?;
    let form = control.closest("form[method=get]:not([data-leaves])").ok()??;
    let is_text = is(&control, "input:not([type=checkbox], [type=range])");
    let pause = match (event.type_() == "input", is_text, is(&form, "[role=search]")) {
        (true, true, true) => TYPING,
        (true, false, _) | (false, true, false) => SLIDING,
        _ => return None,
    };
    let turn = Turn::begin();
    set_timeout(move || _ = turn.lasts().then(|| apply(form, false)), pause);
    Some(())
}

/// Shows the page that a form asks for, and puts its address in the browser's bar.
pub fn apply(form: Element, is_submitted: bool) -> Option<()> {
    let (turn, address) = (Turn::begin(), address(&form)?);
    let loading = Loading::begin();
    get(&address.clone(), move |reply| match (&reply.page, loading) {
        _ if !turn.lasts() => {}
        (Some(page), _) if reply.failure().is_none() => {
            Turn::begin();
            _ = window()
                .history()
                .map(|it| it.replace_state_with_url(&JsValue::NULL, "", Some(&address)));
            patch::show(page, Asked::ByChoice);
            patch::take_values(&form, if is_submitted { ":not(*)" } else { ":focus, :focus > *" });
        }
        _ => {
            let subject = attribute(&form, "data-subject");
            complain(
                &form,
                &format!("What is shown is not for this {subject} yet. {}", reply.trouble()),
            );
        }
    })
}

/// This page, with the fields that are not blank as its query.
fn address(form: &Element) -> Option<String> {
    let query = UrlSearchParams::new().ok()?;
    let fields = FormData::new_with_form(form.unchecked_ref()).ok()?;
    for field in Array::from(&fields).iter().map(|field| Array::from(&field)) {
        let (name, value) = (field.get(0).as_string()?, field.get(1).as_string()?);
        if !value.is_empty() {
            query.append(&name, &value);
        }
    }
    let (path, query) = (location().pathname().ok()?, String::from(query.to_string()));
    Some(if query.is_empty() { path } else { format!("{path}?{query}") })
}
