//! Keeps the query macros away from whichever database `DATABASE_URL` happens to name.

fn main() {
    println!("cargo::rerun-if-changed=../migrations");
    println!("cargo::rerun-if-env-changed=HOLDPOINT_LIVE_SQL");
    let is_live = std::env::var_os("HOLDPOINT_LIVE_SQL").is_some();
    println!("cargo::rustc-env=SQLX_OFFLINE={}", !is_live);
}
