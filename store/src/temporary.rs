//! The temporary folder, where uploads and exports wait in files without a name.

use std::fs::File;
use std::io::{self, Write};

use crate::{Error, Result};

pub(crate) fn file() -> Result<File> {
    tempfile::tempfile().map_err(|error| Error::Unavailable(error.into()))
}

/// The bytes that are free there. It fails unless a mebibyte can really be written.
pub fn room() -> io::Result<u64> {
    let mut probe = tempfile::tempfile()?;
    probe.write_all(&vec![1; 1 << 20])?;
    let disk = rustix::fs::fstatvfs(&probe)?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}
