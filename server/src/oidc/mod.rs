//! What single sign-on and CI jobs' tokens share of OpenID Connect.

mod issuers;
mod transport;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;

pub use issuers::Issuers;
pub use transport::{Fault, Transport, is_protected};

/// All that a token says, whether or not its signature holds. Null for anything else.
pub fn unchecked_claims(token: &str) -> Value {
    let json = token.split('.').nth(1).and_then(|part| URL_SAFE_NO_PAD.decode(part).ok());
    json.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
}
