//! Users, members and tokens, and how each proves who they are.

mod identities;
mod members;
mod passwords;
pub(crate) mod secrets;
mod sign_in;
mod tokens;
mod trust;
mod users;

pub use identities::{Admission, Claims};
pub use members::Member;
pub use tokens::{IssuedToken, NewToken, Token};
pub use trust::{JobToken, NewTrust, Trust};
pub use users::{NewUser, UserSettings};
