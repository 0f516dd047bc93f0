//! Asking the server for a page, and saying so when that fails.

use std::cell::Cell;

use leptos::prelude::*;
use web_sys::wasm_bindgen::JsCast;
use web_sys::wasm_bindgen::closure::Closure;
use web_sys::{Document, DomParser, Element, SupportedType, XmlHttpRequest};

use crate::islands::dom::all;

/// The header of a request that wants a redirect as a `Location` with the status 204.
pub const BY_SCRIPT: &str = "holdpoint-live";

thread_local! {
    static TURN: Cell<u32> = const { Cell::new(0) };
    static LOADING: Cell<u32> = const { Cell::new(0) };
}

/// While there is one, the page shows that it is not yet what was asked for.
pub struct Loading(());

impl Loading {
    pub fn begin() -> Self {
        Self::count(LOADING.get() + 1);
        Self(())
    }

    fn count(under_way: u32) {
        LOADING.set(under_way);
        _ = document()
            .body()
            .map(|it| it.toggle_attribute_with_force("data-loading", under_way > 0));
    }
}

impl Drop for Loading {
    fn drop(&mut self) {
        Self::count(LOADING.get() - 1);
    }
}

/// A reply is shown only if no turn has begun since it was asked for.
#[derive(Clone, Copy)]
pub struct Turn(u32);

impl Turn {
    pub fn begin() -> Self {
        TURN.set(TURN.get().wrapping_add(1));
        Self::current()
    }

    pub fn current() -> Self {
        Self(TURN.get())
    }

    pub fn lasts(self) -> bool {
        self.0 == TURN.get()
    }
}

pub struct Reply {
    /// 0 if there was no answer.
    pub status: u16,
    /// Where the server redirects to.
    pub location: Option<String>,
    pub text: String,
    /// `None` unless the answer is one of our pages.
    pub page: Option<Document>,
}

impl Reply {
    fn read(request: &XmlHttpRequest) -> Self {
        let text = request.response_text().ok().flatten().unwrap_or_default();
        let page =
            DomParser::new().and_then(|it| it.parse_from_string(&text, SupportedType::TextHtml));
        Self {
            status: request.status().unwrap_or(0),
            location: request.get_response_header("location").ok().flatten(),
            page: page.ok().filter(|page| page.get_element_by_id("content").is_some()),
            text,
        }
    }

    pub fn is_signed_out(&self) -> bool {
        self.status == 401 || self.location.as_ref().is_some_and(|it| it.starts_with("/login"))
    }

    /// The server's own words, if it could show no page.
    pub fn failure(&self) -> Option<String> {
        self.page.as_ref()?.query_selector("[data-failure]").ok()??.text_content()
    }

    /// Why this is not the page that was asked for.
    pub fn trouble(&self) -> String {
        self.failure().unwrap_or_else(|| match self.status {
            _ if self.is_signed_out() => {
                "Your sign-in has ended. Sign in from another tab, then try again here.".to_owned()
            }
            0 => "The server did not answer. Check your connection and try again.".to_owned(),
            413 => "A proxy in front of the server refused it as too large.".to_owned(),
            status => format!("The server answered with the status {status}. Try again."),
        })
    }
}

/// A request that is yet to be sent.
pub fn open(
    method: &str,
    address: &str,
    then: impl FnOnce(Reply) + 'static,
) -> Option<XmlHttpRequest> {
    let request = XmlHttpRequest::new().ok()?;
    request.open(method, address).ok()?;
    request.set_request_header(BY_SCRIPT, "true").ok()?;
    let answered = request.clone();
    let ended = Closure::once_into_js(move || then(Reply::read(&answered)));
    request.set_onloadend(Some(ended.unchecked_ref()));
    Some(request)
}

pub fn get(address: &str, then: impl FnOnce(Reply) + 'static) -> Option<()> {
    open("GET", address, then)?.send().ok()
}

pub fn forget_problems(within: &Element) {
    all(within, ".problems").iter().for_each(Element::remove);
}

/// Shows a problem at the top of a form, which is otherwise left as it is.
pub fn complain(form: &Element, text: &str) -> Option<Element> {
    forget_problems(form);
    let alert = document().create_element("div").ok()?;
    for (name, value) in [("class", "problems"), ("role", "alert"), ("tabindex", "-1")] {
        alert.set_attribute(name, value).ok()?;
    }
    alert.set_text_content(Some(text));
    form.insert_before(&alert, form.first_child().as_ref()).ok()?;
    Some(alert)
}
