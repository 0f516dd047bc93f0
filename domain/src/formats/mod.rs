//! The input formats.

mod text;

pub use text::decode;
