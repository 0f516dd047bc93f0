//! The parts of a request that a handler can take, besides its caller.

use std::marker::PhantomData;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request, State};
use axum::http::request::Parts;
use holdpoint_store::Error;
use holdpoint_web::{App, parse_query, unreadable};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::Problem;
use super::openapi::{Described, Operation};

pub struct Query<T>(pub T);

/// A small body, read whole.
pub struct Toml(pub Bytes);

/// The same in JSON. It is parsed on demand, so that a refusal of the caller comes first.
pub struct Content<T>(Bytes, PhantomData<T>);

/// A multipart form of the shape `T`, which is still to be streamed.
pub struct Form<T>(pub Request, pub PhantomData<T>);

impl<T: DeserializeOwned> Content<T> {
    pub fn read(&self) -> Result<T, Error> {
        serde_json::from_slice(&self.0).map_err(|why| unreadable("request", why))
    }
}

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Problem> {
        Ok(Self(parse_query(parts)?))
    }
}

impl FromRequest<App> for Toml {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self, Problem> {
        let too_large = |_| {
            let limits = "The request's body is over the limit of 16 MiB, or did not arrive whole.";
            Error::TooLarge(limits.to_owned())
        };
        Ok(Self(Bytes::from_request(request, app).await.map_err(too_large)?))
    }
}

impl<T> FromRequest<App> for Content<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self, Problem> {
        Ok(Self(Toml::from_request(request, app).await?.0, PhantomData))
    }
}

impl<T> FromRequest<App> for Form<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &App) -> Result<Self, Problem> {
        Ok(Self(request, PhantomData))
    }
}

impl Described for Parts {}

impl Described for State<App> {}

impl<T: JsonSchema> Described for Query<T> {
    fn describe(operation: &mut Operation) {
        operation.query::<T>();
    }
}

impl Described for Toml {
    fn describe(operation: &mut Operation) {
        operation.body::<String>("application/toml");
    }
}

impl<T: JsonSchema> Described for Content<T> {
    fn describe(operation: &mut Operation) {
        operation.body::<T>("application/json");
    }
}

impl<T: JsonSchema> Described for Form<T> {
    fn describe(operation: &mut Operation) {
        operation.body::<T>("multipart/form-data");
    }
}
