//! The document around every page.

use std::sync::Arc;

use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY};
use axum::response::{Html, IntoResponse, Response};
use hydration_context::SsrSharedContext;
use leptos::nonce::{provide_nonce, use_nonce};
use leptos::prelude::*;

use crate::web::Visitor;

/// A page's title and header.
pub struct Frame<'a> {
    title: String,
    /// The path to the page, each step with its address.
    trail: Vec<(String, String)>,
    visitor: Option<&'a Visitor>,
}

impl<'a> Frame<'a> {
    pub fn new(visitor: &'a Visitor, title: impl Into<String>) -> Self {
        Self { visitor: Some(visitor), ..Self::bare(title) }
    }

    /// For someone who is not signed in.
    pub fn bare(title: impl Into<String>) -> Self {
        Self { title: title.into(), trail: Vec::new(), visitor: None }
    }

    pub fn within(mut self, name: impl Into<String>, address: &str) -> Self {
        self.trail.push((name.into(), address.to_owned()));
        self
    }

    /// Renders the whole page at once, so that it needs no JavaScript and its status is right.
    pub fn render(self, body: impl FnOnce() -> AnyView) -> Response {
        let owner = Owner::new_root(Some(Arc::new(SsrSharedContext::new_islands())));
        let (nonce, html) = owner.with(|| {
            provide_nonce();
            (use_nonce().map(|nonce| nonce.to_string()), self.document(body).to_html())
        });
        owner.unset();
        let policy = format!(
            "default-src 'none'; script-src 'self' 'nonce-{}' 'wasm-unsafe-eval'; style-src 'self'; \
             img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; \
             frame-ancestors 'none'",
            nonce.unwrap_or_default()
        );
        let headers = [(CONTENT_SECURITY_POLICY, policy), (CACHE_CONTROL, "no-store".to_owned())];
        (headers, Html(html)).into_response()
    }

    fn document(&self, body: impl FnOnce() -> AnyView) -> AnyView {
        let scripts = self.visitor.filter(|visitor| visitor.app.site.has_islands).map(|_| {
            let options = LeptosOptions::builder().output_name("holdpoint").site_pkg_dir("assets");
            view! { <HydrationScripts options=options.build() islands=true /> }
        });
        let names = self.trail.iter().rev().map(|(name, _)| name.as_str());
        let title: Vec<_> =
            [self.title.as_str()].into_iter().chain(names).chain(["Holdpoint"]).collect();
        view! {
            <!DOCTYPE html>
            <html lang="en">
                <head>
                    <meta charset="utf-8" />
                    <meta name="viewport" content="width=device-width, initial-scale=1" />
                    // As a child it would be followed by a marker, which a title shows as text.
                    <title inner_html=html_escape::encode_text(&title.join(" · ")).into_owned()></title>
                    <link rel="icon" href="/assets/icon.svg" />
                    <link rel="stylesheet" href="/assets/style.css" />
                    {scripts}
                </head>
                <body>
                    <a class="skip" href="#content">"Skip to the content"</a>
                    {self.header()}
                    <main id="content">{body()}</main>
                </body>
            </html>
        }
        .into_any()
    }

    fn header(&self) -> AnyView {
        let trail = self
            .trail
            .iter()
            .map(|(name, address)| view! { <a href=address.clone()>{name.clone()}</a> });
        let links = self.visitor.map(|Visitor { user, waiting, .. }| {
            let waiting = (!waiting.is_empty()).then(|| format!("Waiting for you ({})", waiting.len()));
            view! {
                <nav aria-label="Site" class="site">
                    {waiting.map(|text| view! { <a class="waiting" href="/">{text}</a> })}
                    <a href="/planner">"Planner"</a>
                    {user.is_admin.then(|| view! { <a href="/admin">"Admin"</a> })}
                    <a href="/account" title="Your account">{user.name.clone()}</a>
                    <form method="post" action="/logout"><button class="link">"Sign out"</button></form>
                </nav>
            }
        });
        view! {
            <header class="top">
                <a class="brand" href="/">"Holdpoint"</a>
                <span class="trail">{trail.collect_view()}</span>
                {links}
            </header>
        }
        .into_any()
    }
}
