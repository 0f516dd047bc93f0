//! Sending the upload form with a progress bar, and keeping the chosen files after a refusal.

use leptos::html::Div;
use leptos::prelude::*;
use web_sys::wasm_bindgen::closure::Closure;
use web_sys::wasm_bindgen::{JsCast, JsValue};
use web_sys::{Event, FormData, HtmlFormElement, ProgressEvent, XmlHttpRequest};

/// The part of the form that the server renders again when it refuses an upload.
const FIELDS: &str = "upload-fields";

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Asleep,
    Ready,
    Sending(f64),
    Failed,
}

/// Goes inside the form that it takes over.
#[island]
pub fn UploadProgress() -> impl IntoView {
    let (stage, place) = (RwSignal::new(Stage::Asleep), NodeRef::<Div>::new());
    let take_over = move || {
        let form = place.get()?.closest("form").ok()??.dyn_into::<HtmlFormElement>().ok()?;
        let sent = form.clone();
        let submit = Closure::<dyn Fn(Event)>::new(move |event: Event| {
            // If the request cannot be started, the browser posts the form itself.
            if matches!(stage.get_untracked(), Stage::Sending(_)) || send(&sent, stage).is_ok() {
                event.prevent_default();
            }
        });
        form.set_onsubmit(Some(submit.into_js_value().unchecked_ref()));
        stage.set(Stage::Ready);
        Some(())
    };
    Effect::new(move || _ = take_over());
    let share = move || if let Stage::Sending(share) = stage.get() { Some(share) } else { None };
    let message = move || match stage.get() {
        Stage::Asleep | Stage::Ready => " ".to_owned(),
        Stage::Sending(1.0..) => "Scoring the run…".to_owned(),
        Stage::Sending(share) => format!("Uploading: {}%", (share * 100.0) as u32),
        Stage::Failed => {
            "The upload did not get through. Check your connection and try again.".into()
        }
    };
    view! {
        <div node_ref=place class="upload-progress" data-live=move || stage.get() != Stage::Asleep>
            <progress aria-label="Upload" hidden=move || share().is_none() value=share></progress>
            <span role="status">{message}</span>
        </div>
    }
}

fn send(form: &HtmlFormElement, stage: RwSignal<Stage>) -> Result<(), JsValue> {
    let (request, action) = (XmlHttpRequest::new()?, form.action());
    request.open("POST", &action)?;
    let progress = Closure::<dyn Fn(ProgressEvent)>::new(move |event: ProgressEvent| {
        stage.set(Stage::Sending(event.loaded() / event.total().max(1.0)));
    });
    request.upload()?.set_onprogress(Some(progress.into_js_value().unchecked_ref()));
    let reply = request.clone();
    let ended = Closure::once_into_js(move || {
        stage.set(if show_reply(&reply).is_some() { Stage::Ready } else { Stage::Failed });
    });
    request.set_onloadend(Some(ended.unchecked_ref()));
    request.send_with_opt_form_data(Some(&FormData::new_with_form(form)?))?;
    stage.set(Stage::Sending(0.0));
    Ok(())
}

/// Goes where the server redirected to, or swaps in the fields that explain its refusal.
fn show_reply(reply: &XmlHttpRequest) -> Option<()> {
    if reply.status().ok()? == 200 {
        return location().set_href(&reply.response_url()).ok();
    }
    let page = document().create_element("div").ok()?;
    page.set_inner_html(&reply.response_text().ok()??);
    let fields = page.query_selector(&format!("#{FIELDS}")).ok()??;
    document().get_element_by_id(FIELDS)?.replace_with_with_node_1(&fields).ok()
}
