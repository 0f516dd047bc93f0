//! Typed parts of a request.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;

use axum::extract::{ConnectInfo, FromRequestParts, RawPathParams};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE, HeaderName};
use axum::http::request::Parts;
use holdpoint_domain::wording::excerpt;
use holdpoint_store::{Error, Result};
use serde::de::DeserializeOwned;

use super::{App, links};

/// The address that a request came from.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

/// Reads a query or a form, which `what` names. A blank value counts as none.
pub fn parse_fields<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T> {
    let fields = serde_html_form::Deserializer::from_bytes(bytes);
    serde_path_to_error::deserialize(fields).map_err(|why| unreadable(what, why))
}

/// The refusal of a part of a request, which `what` names.
pub fn unreadable(what: &str, why: impl ToString) -> Error {
    Error::invalid(format!("The {what} cannot be read: {}.", excerpt(&why.to_string(), 300)))
}

pub fn parse_query<T: DeserializeOwned>(parts: &Parts) -> Result<T> {
    parse_fields("address's query", parts.uri.query().unwrap_or_default().as_bytes())
}

/// The value of `{name}` in the route. One that does not parse names nothing: no such `what`.
pub async fn path_value<T: FromStr>(
    parts: &mut Parts,
    name: &str,
    what: &'static str,
) -> Result<T> {
    let values = RawPathParams::from_request_parts(parts, &()).await.ok();
    let found = values.iter().flatten().find(|(key, value)| *key == name && !value.contains('\0'));
    found.and_then(|(_, value)| value.parse().ok()).ok_or(Error::NotFound(what))
}

/// The headers of a download. Its name is percent-encoded, so any text is safe there.
pub fn attachment(content_type: &str, name: &str) -> [(HeaderName, String); 2] {
    let name = links::encode(name.rsplit(['/', '\\']).next().unwrap_or(name));
    let disposition = format!("attachment; filename=\"{name}\"; filename*=UTF-8''{name}");
    [(CONTENT_TYPE, content_type.to_owned()), (CONTENT_DISPOSITION, disposition)]
}

impl FromRequestParts<App> for Peer {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Self::Rejection> {
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>();
        Ok(Self(peer.map_or(Ipv4Addr::UNSPECIFIED.into(), |peer| peer.ip())))
    }
}
