//! Finds the installed PostgreSQL server programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

const OLDEST: u32 = 13;
const OVERRIDE: &str = "HOLDPOINT_POSTGRES_BIN";

/// Where packages keep the programs off `PATH`: a folder, and how each version's name starts.
const VERSIONED_FOLDERS: [(&str, &str); 4] = [
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
];

/// The folder with `initdb` and `postgres`: of the major version `wanted`, else of the newest.
///
/// Only the major version that made a data directory can read it.
pub fn find(wanted: Option<u32>) -> Result<PathBuf> {
    let chosen = env::var_os(OVERRIDE).filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let place = chosen
        .as_ref()
        .map_or("on this machine".into(), |folder| format!("in {} ({OVERRIDE})", folder.display()));
    let found = chosen
        .map_or_else(usual_folders, |folder| vec![folder])
        .into_iter()
        .filter_map(|folder| Some((major_version(&folder)?, std::path::absolute(folder).ok()?)))
        .filter(|(version, _)| wanted.map_or(*version >= OLDEST, |wanted| wanted == *version))
        .min_by_key(|(version, _)| std::cmp::Reverse(*version));
    found.map(|(_, folder)| folder).with_context(|| {
        let needed = wanted.map_or(format!(" of version {OLDEST} or later"), |version| {
            format!(" of version {version}, which made this data directory,")
        });
        let [debian, fedora, brew] =
            ["-", "", "@"].map(|sign| wanted.map(|it| format!("{sign}{it}")).unwrap_or_default());
        format!(
            "no PostgreSQL server{needed} was found {place}. Install it:\n\n  \
             Debian, Ubuntu   sudo apt-get install postgresql{debian}\n  \
             Fedora           sudo dnf install postgresql{fedora}-server\n  \
             macOS            brew install postgresql{brew}\n\n\
             Or set {OVERRIDE} to the folder that holds `initdb`, or DATABASE_URL to an existing \
             database. `holdpoint check` needs no database."
        )
    })
}

fn usual_folders() -> Vec<PathBuf> {
    let on_path = which::which_all("initdb")
        .into_iter()
        .flatten()
        .filter_map(|program| Some(program.parent()?.to_owned()));
    let versioned = VERSIONED_FOLDERS.into_iter().flat_map(|(parent, prefix)| {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        entries
            .filter(move |entry| entry.file_name().to_string_lossy().starts_with(prefix))
            .map(|entry| entry.path().join("bin"))
    });
    on_path.chain(versioned).collect()
}

/// Reads the 15 in `postgres (PostgreSQL) 15.4 (Debian 15.4-1)`.
fn major_version(folder: &Path) -> Option<u32> {
    let output = Command::new(folder.join("postgres")).arg("--version").output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    text.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}
