//! Wildcards in the paths of result files. They are expanded here, since shells differ on `**`, and
//! a file that is missed may be the one that holds the failures.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use globset::Glob;
use walkdir::WalkDir;

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// The files and folders that a path stands for, in order, and none of them within another.
pub fn expand(pattern: &Path) -> Result<Vec<PathBuf>> {
    if pattern.exists() || !pattern.to_string_lossy().contains(WILDCARDS) {
        return Ok(vec![pattern.to_owned()]);
    }
    let mut found = vec![PathBuf::new()];
    for part in pattern {
        let next = found.iter().map(|folder| step(folder, part.as_ref()));
        let next = next.collect::<Result<Vec<_>>>();
        found = next.with_context(|| format!("cannot expand {}", pattern.display()))?.concat();
    }
    found.sort();
    found.dedup_by(|path, earlier| path.starts_with(earlier));
    ensure!(!found.is_empty(), "no file matches {}", pattern.display());
    Ok(found.iter().map(|path| or_here(path).to_owned()).collect())
}

fn or_here(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

/// What one part of a pattern matches in a folder. As in a shell, no wildcard matches a leading dot.
fn step(folder: &Path, part: &Path) -> Result<Vec<PathBuf>> {
    let (root, text) = (or_here(folder), part.to_string_lossy());
    if !root.is_dir() {
        return Ok(Vec::new());
    }
    // A link that leads nowhere is kept, to be an error when it is opened.
    match folder.join(part).symlink_metadata() {
        Ok(_) => return Ok(vec![folder.join(part)]),
        Err(_) if text.contains(WILDCARDS) => {}
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        Err(error) => return Err(error.into()),
    }
    let (is_deep, glob) = (text == "**", Glob::new(&text)?.compile_matcher());
    let walk = match is_deep {
        true => WalkDir::new(root).follow_links(true),
        false => WalkDir::new(root).max_depth(1),
    };
    let is_seen = |it: &walkdir::DirEntry| {
        text.starts_with('.') || !it.file_name().as_encoded_bytes().starts_with(b".")
    };
    let mut found = Vec::from_iter(is_deep.then(|| folder.to_owned()));
    for entry in walk.min_depth(1).into_iter().filter_entry(is_seen) {
        let entry = entry?;
        let fits =
            if is_deep { entry.file_type().is_dir() } else { glob.is_match(entry.file_name()) };
        if fits {
            found.push(folder.join(entry.path().strip_prefix(root)?));
        }
    }
    Ok(found)
}
