//! From a request to a page or a server function, and back.

mod acting;
mod mount;
mod render;

pub use mount::{Mount, server_functions};
pub use render::{finish, render, render_sign_in};
