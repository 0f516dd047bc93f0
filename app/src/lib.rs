#[cfg(feature = "ssr")]
pub mod charts;
