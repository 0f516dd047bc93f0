//! The pieces that pages are made of.

pub mod figure;
pub mod forms;
mod frame;
pub mod numbers;
pub mod text;
pub mod widgets;

use axum::response::Response;

pub use frame::Frame;

use crate::web::PageError;

/// What a page's handler returns.
pub type Page = Result<Response, PageError>;
