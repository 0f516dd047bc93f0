//! Numbers that stand for a record or a text.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroU64;

/// Stands for whatever identifies one trial, so that a record written twice counts once.
pub(super) fn identity(of: impl Hash) -> Option<NonZeroU64> {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    NonZeroU64::new(hasher.finish())
}

/// Stands for a planted text, or a list of them. It is stored, so it is the same in every version.
pub(super) fn injection(planted: &serde_json::Value) -> Option<NonZeroU64> {
    let texts = planted.as_array().map_or(std::slice::from_ref(planted), Vec::as_slice);
    let texts: Vec<_> = texts.iter().filter_map(|it| it.as_str()).map(str::trim).collect();
    let text = Some(texts.join("\0")).filter(|it| !it.is_empty())?;
    NonZeroU64::new(u64::from_le_bytes(*blake3::hash(text.as_bytes()).as_bytes().first_chunk()?))
}
