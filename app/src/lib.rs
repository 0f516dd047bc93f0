//! Holdpoint's dashboard.
//!
//! With `ssr`, the pages: axum handlers that load from the store and render a Leptos view. With
//! `hydrate`, the browser bundle, which holds only the islands.

#![recursion_limit = "256"]

#[cfg(feature = "ssr")]
pub mod charts;
pub mod islands;
#[cfg(feature = "ssr")]
pub mod pages;
#[cfg(feature = "ssr")]
mod ui;
#[cfg(feature = "ssr")]
pub mod web;

/// The browser's entry point.
#[cfg(feature = "hydrate")]
#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    leptos::mount::hydrate_islands();
}
