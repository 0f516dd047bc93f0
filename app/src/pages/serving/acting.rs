//! Running the server function that a form was posted to, and answering with a page.
//!
//! Leptos's own handler serves fixed paths, and answers a plain form with a redirect that drops
//! what was typed. Ours have a project in their paths, and show the form again.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use futures_util::future::BoxFuture;
use holdpoint_store::Error;
use holdpoint_web::{App, parse_fields};
use leptos::prelude::*;
use leptos::reactive::computed::ScopedFuture;

use super::{render, render_sign_in};
use crate::Refusal;
use crate::visit::{Done, Draft, MARK, ONCE, Posted, Visit, leave_notice};

#[derive(Clone, Copy)]
pub(super) struct Action {
    pub route: &'static str,
    pub page: &'static str,
    pub run: fn(&[u8]) -> BoxFuture<'static, Result<Done, Refusal>>,
}

pub(super) async fn act(app: App, action: Action, request: Request) -> Result<Response, Refusal> {
    let (mut parts, body) = request.into_parts();
    let body = Bytes::from_request(Request::from_parts(parts.clone(), body), &()).await;
    let body = body
        .map_err(|_| Error::TooLarge("The form is too large, or did not arrive whole.".into()))?;
    let mut fields: Vec<(String, String)> = parse_fields("form", &body)?;
    for (name, _) in &mut fields {
        name.truncate(name.rfind(MARK).unwrap_or(name.len()));
    }
    let body = Bytes::from(serde_html_form::to_string(&fields).map_err(Error::internal)?);
    let mut draft = Draft { address: parts.uri.path().to_owned(), fields };
    let is_from_page = !draft.value(ONCE).is_empty();
    let mut visit = match Visit::open(&app, &mut parts, action.route).await {
        Err(Refusal { sign_in: Some(_), .. }) if is_from_page => {
            let page = page_of(action.page, &draft.address);
            let draft = serde_json::to_string(&draft.without_secrets()).unwrap_or_default();
            let why = "Your sign-in has ended. Sign in again, and what you typed comes back.";
            let fields = vec![("next".into(), page), ("draft".into(), draft)];
            return Ok(render_sign_in(&app, fields, Refusal::new(401, why)).await);
        }
        opened => opened?,
    };
    draft.address.clone_from(&visit.path);
    visit.posted = Some(Arc::new(Posted::new(draft.clone(), None)));

    // A second click hangs up on the first, which must still come to its end.
    let outcome = tokio::spawn(run(action, visit, parts.clone(), body, is_from_page));
    let (posted, notice) = match outcome.await.map_err(Error::internal)? {
        Ok(Done::GoTo(address, text)) => {
            if let Some(text) = text.filter(|_| is_from_page) {
                leave_notice(&parts, text).await?;
            }
            return Ok(Redirect::to(&address).into_response());
        }
        Ok(Done::Show(notice)) => (None, Some(notice)),
        Ok(Done::Unfinished) => (Some(Posted::new(draft, None)), None),
        Err(refusal) => (Some(Posted::new(draft, Some(refusal))), None),
    };
    // Opened again, since the form or someone else may have changed it.
    let visit = Visit::open(&app, &mut parts, action.page).await?;
    Ok(render(Visit { posted: posted.map(Arc::new), notice, ..visit }).await)
}

async fn run(
    action: Action,
    visit: Visit,
    parts: Parts,
    body: Bytes,
    is_once: bool,
) -> Result<Done, Refusal> {
    let (visitor, form) = (visit.visitor.clone(), [visit.path.as_bytes(), &body].join(&b'?'));
    let owner = Owner::new_root(None);
    let work = owner.with(|| {
        provide_context(Arc::new(visit));
        provide_context(parts);
        ScopedFuture::new((action.run)(&body))
    });
    match visitor.filter(|_| is_once) {
        Some(visitor) => visitor.app.store.once(&visitor.user, &form, work).await,
        None => work.await,
    }
}

/// The address of the route `page`, with the values that a form's address has in the same places.
fn page_of(page: &str, form: &str) -> String {
    let mut values = form.split('/');
    let parts =
        page.split('/').map(|part| values.next().filter(|_| part.starts_with('{')).unwrap_or(part));
    parts.collect::<Vec<_>>().join("/")
}
