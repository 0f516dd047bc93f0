//! Opens gzip, tar and zip, which are known by their content. Nothing is written to disk.

use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};

use blake3::Hasher;
use flate2::read::MultiGzDecoder;
use zip::ZipArchive;
use zip::read::{ArchiveOffset, Config};
use zip::result::ZipError;

use super::limits::{
    Allowance, MAX_ARCHIVE_DEPTH, MAX_INNER_ZIP_BYTES, MAX_UNPACKED_BYTES, check_archive_files,
    unpacks_too_far,
};
use super::part::File;
use super::reader::Hashed;
use super::{InputError, Reader, Result, inspect, workbook};

const TAR_BLOCK: u64 = 512;
/// Room for a tar entry's long name and attributes, which the tar crate holds in memory.
const TAR_HEADER_BYTES: u64 = 1 << 20;
/// Room for a zip's longest comment, and the records before it.
const ZIP_END_BYTES: u64 = 66 << 10;

enum Container {
    Gzip,
    Tar,
    Zip,
}

/// Reads a file's first block, and says what kind of container it opens.
fn sniff(input: &mut dyn Read) -> Result<(Vec<u8>, Option<Container>)> {
    let mut block = Vec::new();
    input.take(TAR_BLOCK).read_to_end(&mut block)?;
    let container = match block.as_slice() {
        [0x1f, 0x8b, ..] => Some(Container::Gzip),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Container::Zip),
        _ if matches!(block.get(257..265), Some(b"ustar\x0000" | b"ustar  \0")) => {
            Some(Container::Tar)
        }
        _ => None,
    };
    Ok((block, container))
}

impl File {
    fn unwrapped(&self) -> Result<Self> {
        if self.depth == MAX_ARCHIVE_DEPTH {
            return Err(InputError::too_large(format!(
                "archives are nested beyond the limit of {MAX_ARCHIVE_DEPTH} layers"
            )));
        }
        Ok(Self { depth: self.depth + 1, ..self.clone() })
    }

    fn member(&self, path: &str) -> Result<Self> {
        let path = path.replace('\\', "/").trim_start_matches("./").to_owned();
        Ok(Self {
            name: format!("{}/{path}", self.name),
            path,
            is_member: true,
            ..self.unwrapped()?
        })
    }

    /// macOS puts these beside each real file, under the same extension.
    fn is_macos_metadata(&self) -> bool {
        self.is_member && self.path.split('/').any(|it| it == "__MACOSX" || it.starts_with("._"))
    }
}

impl Reader<'_> {
    pub(super) fn open_seekable(
        &mut self,
        file: &File,
        input: &mut (impl Read + Seek),
    ) -> Result<()> {
        match sniff(input)? {
            (_, Some(Container::Zip)) => self.open_zip(file, BufReader::new(input)),
            (block, _) => self.open(file, &mut Cursor::new(block).chain(input)),
        }
    }

    fn open(&mut self, file: &File, input: &mut dyn Read) -> Result<()> {
        if file.is_macos_metadata() {
            return self.pass_over(file, "macOS metadata");
        }
        let (block, container) = sniff(input)?;
        let mut input = Cursor::new(block).chain(input);
        match container {
            None => self.read_text(file, &mut input),
            Some(Container::Gzip) => {
                let mut inner = self.unpacked.watch(MultiGzDecoder::new(input));
                self.open(&file.unwrapped()?, &mut inner)
            }
            Some(Container::Tar) => self.open_tar(file, &mut input),
            Some(Container::Zip) => {
                let mut bytes = Vec::new();
                Allowance::new(MAX_INNER_ZIP_BYTES, inner_zip_too_large)
                    .watch(input)
                    .read_to_end(&mut bytes)?;
                self.open_zip(file, Cursor::new(bytes))
            }
        }
    }

    fn open_tar(&mut self, file: &File, input: &mut dyn Read) -> Result<()> {
        let header = Allowance::new(TAR_HEADER_BYTES, || {
            InputError::too_large("a tar header is larger than 1 MiB")
        });
        let mut archive = tar::Archive::new(header.watch(input));
        for entry in archive.entries()? {
            let mut entry = entry?;
            header.set(u64::MAX);
            self.count_files(1)?;
            let member = file.member(&String::from_utf8_lossy(&entry.path_bytes()))?;
            let kind = entry.header().entry_type();
            if kind.is_file() {
                self.open(&member, &mut entry).map_err(|error| error.at(&member.path))?;
            } else if !kind.is_dir() && !kind.is_pax_global_extensions() {
                self.pass_over(&member, "a link or special file")?;
            }
            if !kind.is_gnu_sparse() {
                io::copy(&mut entry, &mut io::sink())?;
            }
            header.set(TAR_HEADER_BYTES);
        }
        // The tar crate stops at the first of two closing blocks, and as quietly where there is none.
        header.set(u64::MAX);
        if io::copy(&mut archive.into_inner(), &mut io::sink())? < TAR_BLOCK {
            return Err(InputError::new("the tar archive has no end; it was probably cut short"));
        }
        Ok(())
    }

    fn open_zip(&mut self, file: &File, mut input: impl Read + Seek) -> Result<()> {
        self.check_files(declared_files(&mut input)?)?;
        let mut zip =
            ZipArchive::with_config(Config { archive_offset: ArchiveOffset::Known(0) }, input)?;
        self.count_files(zip.len() as u64)?;
        if zip.decompressed_size().is_some_and(|size| size > MAX_UNPACKED_BYTES.into()) {
            return Err(unpacks_too_far());
        }
        if workbook::is_workbook(&zip) {
            return self.read_workbook(file, zip);
        }
        if ["[Content_Types].xml", "META-INF/manifest.xml"]
            .iter()
            .any(|it| zip.index_for_name(it).is_some())
        {
            return self.pass_over(file, "an office document; save the sheet as CSV or .xlsx");
        }
        if inspect::is_log(&zip) && self.allows(&inspect::FORMAT) {
            return self.read_inspect_log(file, &mut zip);
        }
        for index in 0..zip.len() {
            let entry = zip.by_index(index)?;
            let member = file.member(&entry.name()?)?;
            if entry.is_symlink() {
                self.pass_over(&member, "a link or special file")?;
            } else if !entry.is_dir() {
                let mut entry = self.unpacked.watch(entry);
                self.open(&member, &mut entry).map_err(|error| error.at(&member.path))?;
            }
        }
        Ok(())
    }

    /// An `.eval` log is a zip, but counts as one file.
    fn read_inspect_log(
        &mut self,
        file: &File,
        zip: &mut ZipArchive<impl Read + Seek>,
    ) -> Result<()> {
        let (mut hash, unpacked) = (Hasher::new(), self.unpacked.clone());
        let batches = self.read_part(&inspect::FORMAT, file, |part| {
            let mut log = inspect::Log::default();
            for index in inspect::reading_order(zip) {
                let entry = zip.by_index(index)?;
                let name = entry.name()?.into_owned();
                let mut text = Hashed { input: unpacked.watch(entry), hash: &mut hash };
                log.read_member(part, &name, &mut text).map_err(|error| error.at(name))?;
            }
            log.finish(part)
        })?;
        self.commit(batches, hash);
        Ok(())
    }

    fn count_files(&mut self, more: u64) -> Result<()> {
        self.check_files(more)?;
        self.archive_files += more;
        Ok(())
    }

    fn check_files(&self, more: u64) -> Result<()> {
        check_archive_files(self.archive_files.saturating_add(more))
    }
}

/// The most files that a ZIP64 end record claims. The zip crate lists them all in memory before
/// it tells their number. Without such a record there are at most 65,535.
fn declared_files(input: &mut (impl Read + Seek)) -> io::Result<u64> {
    let (length, mut end, mut most) = (input.seek(SeekFrom::End(0))?, Vec::new(), 0);
    input.seek(SeekFrom::Start(length.saturating_sub(ZIP_END_BYTES)))?;
    input.read_to_end(&mut end)?;
    let number =
        |bytes: &[u8], at: usize| Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let locators = memchr::memmem::find_iter(&end, b"PK\x06\x07");
    for start in locators.filter_map(|at| number(&end, at + 8)).filter(|start| *start < length) {
        let mut record = [0; 40];
        input.seek(SeekFrom::Start(start))?;
        if input.read_exact(&mut record).is_ok() && record.starts_with(b"PK\x06\x06") {
            most = [24, 32].into_iter().filter_map(|at| number(&record, at)).fold(most, u64::max);
        }
    }
    Ok(most)
}

fn inner_zip_too_large() -> InputError {
    InputError::too_large(format!(
        "a zip inside another archive is limited to {} MiB; give it as a file of its own",
        MAX_INNER_ZIP_BYTES >> 20
    ))
}

impl From<ZipError> for InputError {
    fn from(error: ZipError) -> Self {
        Self::new(format!(
            "the zip archive cannot be read; it may be cut short or damaged ({error})"
        ))
    }
}
