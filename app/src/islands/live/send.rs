//! Forms that act. Since the page stays, so do its files and passwords, and Back has no form to
//! send again.

use leptos::prelude::*;
use web_sys::js_sys::Array;
use web_sys::wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, FormData, ProgressEvent, SubmitEvent, UrlSearchParams};

use super::patch::{self, Asked, focus};
use super::request::{Reply, Turn, complain, forget_problems, get, open};
use crate::islands::dom::{all, attribute, find, first, is, listen, property};

/// The controls whose values the server never sends back.
const UNSENT: &str = "[type=file], [data-secret]";
const UPLOAD: &str = "[data-most-bytes]";

thread_local! {
    /// The share of an upload that has been sent, while one is under way.
    static PROGRESS: ArcRwSignal<Option<f64>> = ArcRwSignal::new(None);
}

fn set_progress(share: Option<f64>) {
    PROGRESS.with(|progress| progress.set(share));
}

#[island]
pub fn UploadProgress() -> impl IntoView {
    let (share, is_live) = (RwSignal::new(None), RwSignal::new(false));
    Effect::new(move || {
        share.set(PROGRESS.with(|progress| progress.get()));
        is_live.set(true);
    });
    let message = move || match share.get() {
        None => " ".to_owned(),
        Some(1.0..) => "Scoring the run…".to_owned(),
        Some(share) => format!("Uploading: {}%", (share * 100.0) as u32),
    };
    view! {
        <div class="upload-progress" data-live=is_live>
            <progress
                aria-label="Upload"
                hidden=move || share.get().is_none()
                value=move || share.get()
            ></progress>
            <span role="status">{message}</span>
        </div>
    }
}

pub fn form(form: Element, event: &SubmitEvent) -> Option<()> {
    if form.has_attribute("aria-busy") {
        return Some(());
    }
    if let Some(question) = first(&form, "[popover]")
        && !is(&question, ":popover-open")
    {
        // Enter in a field has gone past the button that asks first.
        return question.unchecked_ref::<web_sys::HtmlElement>().show_popover().ok();
    }
    if let Some(refusal) = oversize(&form) {
        return complain(&form, &refusal).and_then(focus);
    }
    let fields = FormData::new_with_form(form.unchecked_ref()).ok()?;
    if let Some(button) = event.submitter().filter(|button| button.has_attribute("name")) {
        fields.append_with_str(&attribute(&button, "name"), &attribute(&button, "value")).ok()?;
    }
    let sent = form.clone();
    let request = open("POST", &attribute(&form, "action"), |reply| _ = answered(sent, reply))?;
    if is(&form, UPLOAD) {
        listen(&request.upload().ok()?.into(), "progress", |event| {
            let event: ProgressEvent = event.unchecked_into();
            set_progress(Some(event.loaded() / event.total().max(1.0)));
        });
        request.send_with_opt_form_data(Some(&fields)).ok()?;
        set_progress(Some(0.0));
    } else {
        let fields = UrlSearchParams::new_with_str_sequence_sequence(&fields).ok()?;
        request.set_request_header("content-type", "application/x-www-form-urlencoded").ok()?;
        request.send_with_opt_str(Some(&String::from(fields.to_string()))).ok()?;
    }
    Turn::begin();
    form.set_attribute("aria-busy", "true").ok()
}

/// A server that refuses an upload for its size hangs up, which a browser reports as a network fault.
fn oversize(form: &Element) -> Option<String> {
    let most: u64 = form.get_attribute("data-most-bytes")?.parse().ok()?;
    let inputs = all(form, "[type=file]");
    let files = inputs.iter().flat_map(|input| Array::from(&property(input, "files")).to_vec());
    let bytes: f64 = files.filter_map(|file| property(&file, "size").as_f64()).sum();
    (bytes > most as f64).then(|| {
        format!("The files are too large: an upload can have {} MiB. Zip them first.", most >> 20)
    })
}

fn settle(form: &Element) {
    _ = form.remove_attribute("aria-busy");
    set_progress(None);
    for question in all(form, ":popover-open") {
        _ = question.unchecked_ref::<web_sys::HtmlElement>().hide_popover();
    }
}

fn fail(form: &Element, reply: &Reply) -> Option<()> {
    settle(form);
    complain(form, &reply.trouble()).and_then(focus)
}

fn answered(form: Element, reply: Reply) -> Option<()> {
    match (&reply.location, &reply.page) {
        // The sign-in page keeps what was typed, but could not keep files.
        _ if reply.is_signed_out() && is(&form, UPLOAD) => fail(&form, &reply),
        (Some(address), _) => go_to(form, address),
        (_, Some(_)) if reply.failure().is_none() => show(&form, &reply),
        // The server may have hung up because it will not take this form. Its page says why.
        _ if reply.status == 0 => get(&location().href().ok()?, move |page| {
            let is_refused = page.is_signed_out() || page.failure().is_some();
            fail(&form, if is_refused { &page } else { &reply });
        }),
        _ => fail(&form, &reply),
    }
}

fn go_to(form: Element, address: &str) -> Option<()> {
    let (path, fragment) = address.split_once('#').unwrap_or((address, ""));
    if path.split('?').next()? != location().pathname().ok()? {
        // Back may bring this page again just as it is left.
        let left = form.clone();
        listen(&window(), "pagehide", move |_| settle(&left));
        return location().assign(address).ok();
    }
    window().history().ok()?.replace_state_with_url(&JsValue::NULL, "", Some(address)).ok()?;
    let landing = fragment.to_owned();
    get(path, move |reply| {
        if show(&form, &reply).is_none() {
            _ = location().reload();
        }
        match document().get_element_by_id(&landing) {
            Some(place) => place.scroll_into_view(),
            None if find("main [autofocus]").is_none() => window().scroll_to_with_x_and_y(0.0, 0.0),
            None => {}
        }
    })
}

fn show(form: &Element, reply: &Reply) -> Option<()> {
    let page = reply.page.as_ref()?;
    settle(form);
    forget_problems(&find("main")?);
    Turn::begin();
    let inputs = all(form, "input:not([type=hidden], [type=checkbox])");
    let defaults: Vec<_> = inputs.iter().map(|input| attribute(input, "value")).collect();
    patch::show(page, Asked::BySending(form))?;
    if form.has_attribute("data-posted") {
        patch::take_values(form, UNSENT);
        // Back brings back only the text that differs from a field's default.
        for (input, default) in inputs.iter().zip(defaults) {
            _ = input.set_attribute("value", &default);
        }
    } else {
        patch::take_values(form, ":not(*)");
    }
    find("main [autofocus]").and_then(focus);
    Some(())
}
