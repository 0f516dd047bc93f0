//! The rules of notifications. Nothing here opens a connection.

mod messages;
mod replies;
mod targets;
