//! The style sheet, icon and browser bundle, all embedded in the binary.

use std::collections::HashMap;
use std::sync::LazyLock;

use axum::body::Bytes;
use axum::extract::Path;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use holdpoint_domain::wording::short_hash;
use holdpoint_exports::charts;
use rust_embed::Embed;

#[derive(Embed)]
#[folder = "../style"]
struct Styles;

#[derive(Embed)]
#[folder = "../public"]
struct Public;

#[derive(Embed)]
#[folder = "$OUT_DIR/pkg"]
struct Bundle;

struct Asset {
    kind: String,
    tag: String,
    bytes: Bytes,
}

static ASSETS: LazyLock<HashMap<String, Asset>> = LazyLock::new(|| {
    let asset = |kind: &str, bytes: Vec<u8>| Asset {
        kind: kind.to_owned(),
        tag: format!("\"{}\"", short_hash(&bytes)),
        bytes: bytes.into(),
    };
    let files = Public::iter().chain(Bundle::iter()).filter_map(|name| {
        let file = Public::get(&name).or_else(|| Bundle::get(&name))?;
        Some((name.into_owned(), asset(file.metadata.mimetype(), file.data.to_vec())))
    });
    let sheets = Styles::iter().filter_map(|name| Styles::get(&name));
    let style =
        sheets.flat_map(|sheet| sheet.data.into_owned()).chain(charts::STYLE.bytes()).collect();
    files.chain([("style.css".to_owned(), asset("text/css; charset=utf-8", style))]).collect()
});

/// False where the wasm target was missing at build time.
pub fn has_bundle() -> bool {
    Bundle::iter().next().is_some()
}

/// Browsers ask again each time, so that an upgrade never pairs new pages with an old bundle.
pub async fn get(Path(name): Path<String>, headers: HeaderMap) -> Response {
    let Some(asset) = ASSETS.get(&name) else { return StatusCode::NOT_FOUND.into_response() };
    let caching = [(ETAG, asset.tag.as_str()), (CACHE_CONTROL, "no-cache")];
    if headers.get(IF_NONE_MATCH).is_some_and(|tag| *tag == asset.tag) {
        return (StatusCode::NOT_MODIFIED, caching).into_response();
    }
    (caching, [(CONTENT_TYPE, asset.kind.as_str())], asset.bytes.clone()).into_response()
}
