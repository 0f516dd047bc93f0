//! The folders form a line: each may use only those before it.

use std::fs;
use std::path::{Path, PathBuf};

const ORDER: [&str; 8] = ["wording", "stats", "trial", "run", "policy", "score", "gate", "ledger"];

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// The first word of each path that follows `crate::`, which may open a list.
fn used(source: &str) -> Vec<&str> {
    fn first_word(path: &str) -> &str {
        path.trim().split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap()
    }
    let paths = source.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths.map(first_word).filter(|word| !["", "words"].contains(word)).collect()
}

#[test]
fn no_folder_uses_a_later_one() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in sources(&root).iter().filter(|file| !file.ends_with("lib.rs")) {
        let folder = file.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap();
        let place = ORDER.iter().position(|it| *it == folder.trim_end_matches(".rs"));
        let allowed = &ORDER[..=place.unwrap_or_else(|| panic!("{folder} has no place"))];
        let source = fs::read_to_string(file).unwrap();
        // A unit test may build its input with any part of the crate.
        for name in used(source.split("#[cfg(test)]\nmod tests {").next().unwrap()) {
            assert!(allowed.contains(&name), "{} uses crate::{name}", file.display());
        }
    }
}
