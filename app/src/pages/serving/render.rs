//! Rendering a page whole, so that it needs no JavaScript and its status is right.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_SECURITY_POLICY};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use holdpoint_web::App;
use leptos::nonce::use_nonce;
use leptos::prelude::*;
use leptos_axum::{ResponseOptions, handle_response_inner};

use crate::Refusal;
use crate::islands::BY_SCRIPT;
use crate::pages::Pages;
use crate::ui::{Document, Failure};
use crate::visit::{Draft, Posted, Visit};

/// The page at the visit's path, with the status of the form that it shows again, if any.
pub async fn render(mut visit: Visit) -> Response {
    if let Some(visitor) = &visit.visitor {
        match visit.app.store.bearings(&visitor.principal, &visitor.pulse).await {
            Ok(bearings) => visit.bearings = bearings,
            Err(error) => return Refusal::from(error).into_response(),
        }
    }
    let posted = visit.posted.clone();
    let has_secret = visit.notice.as_ref().is_some_and(|notice| notice.secret.is_some());
    let is_reply = posted.is_some() || visit.notice.is_some();
    let mut page = document(visit, || view! { <Pages /> }.into_any()).await;
    if is_reply && !has_secret {
        // Back cannot fetch the reply to a form again, so the browser must be let keep it.
        page.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("private, no-cache"));
    }
    match posted.as_ref().and_then(|posted| posted.refusal.as_ref()) {
        Some(refusal) => refusal.respond(page),
        None => page,
    }
}

/// The sign-in page, with a refusal and these fields in its form.
pub async fn render_sign_in(
    app: &App,
    fields: Vec<(String, String)>,
    refusal: Refusal,
) -> Response {
    let posted = Posted::new(Draft { address: "/login".into(), fields }, Some(refusal));
    render(Visit { posted: Some(Arc::new(posted)), ..Visit::anonymous(app, "/login") }).await
}

/// The layer around every route. It gives a [`Refusal`] its page, and lets a script see a
/// redirect, which the browser would otherwise follow for it.
pub async fn finish(State(app): State<App>, request: Request, next: Next) -> Response {
    let is_by_script = request.headers().contains_key(BY_SCRIPT);
    let mut response = next.run(request).await;
    if is_by_script && response.status() == StatusCode::SEE_OTHER {
        *response.status_mut() = StatusCode::NO_CONTENT;
    }
    let Some(refusal) = response.extensions_mut().remove::<Refusal>() else { return response };
    let failure = || view! { <Failure refusal /> }.into_any();
    let mut page = document(Visit::anonymous(&app, "/"), failure).await;
    *page.status_mut() = response.status();
    response.headers_mut().remove(CONTENT_LENGTH);
    page.headers_mut().extend(std::mem::take(response.headers_mut()));
    page
}

async fn document(visit: Visit, body: impl FnOnce() -> AnyView + Send + 'static) -> Response {
    let mut request = Request::new(Body::empty());
    *request.uri_mut() = visit.path.parse().unwrap_or_default();
    let visit = Arc::new(visit);
    let context = move || {
        provide_context(visit.clone());
        leptos_meta::provide_meta_context();
        restrict_content();
    };
    let app = || view! { <Document>{body()}</Document> }.into_any();
    // Islands take no resources from the server, so the scripts that would carry them are left out.
    let page = handle_response_inner(context, app, request, |app, _, _| {
        Box::pin(async move {
            let html = app.to_html_stream_in_order().collect::<String>().await;
            stream::iter([html]).boxed()
        })
    });
    page.await
}

fn restrict_content() {
    let policy = format!(
        "default-src 'none'; script-src 'self' 'nonce-{}' 'wasm-unsafe-eval'; style-src 'self'; \
         img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; \
         frame-ancestors 'none'",
        use_nonce().map(|nonce| nonce.to_string()).unwrap_or_default()
    );
    let policy = HeaderValue::try_from(policy).expect("a nonce is plain text");
    expect_context::<ResponseOptions>().insert_header(CONTENT_SECURITY_POLICY, policy);
}
