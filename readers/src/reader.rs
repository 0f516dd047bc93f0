//! Takes a build's files one by one, and hands each to its format.

use std::collections::HashSet;
use std::collections::btree_map::{BTreeMap, Entry};
use std::io::{self, BufReader, Read, Seek};

use blake3::Hasher;
use serde::de::IgnoredAny;

use super::batch::{Batch, BatchKey, MOST_LISTED};
use super::error::one_of;
use super::head::Head;
use super::json::Json;
use super::limits::{Allowance, MAX_RECORD_BYTES, MAX_UNPACKED_BYTES, Usage, unpacks_too_far};
use super::part::{EvidenceSink, File, LACKS_CLASS_KEY, Part, Shared};
use super::{
    FORMATS, Format, InputError, Options, Result, additions, assemble, class_names, names, native,
    near_miss, retests, systems, text,
};
use holdpoint_domain::run::{Reading, Run};
use holdpoint_domain::trial::Given;
use holdpoint_domain::wording::{excerpt, list};

/// A head grows only while it is JSON that nothing recognises: a long transcript may come first.
const HEAD_SIZES: [u64; 3] = [64 << 10, 2 << 20, MAX_RECORD_BYTES];

/// Reads the files of one build into a [`Run`]. After an error, start again with a new one.
pub struct Reader<'a> {
    shared: Shared<'a>,
    batches: BTreeMap<BatchKey, Batch>,
    seen: HashSet<(blake3::Hash, BatchKey)>,
    reading: Reading,
    pub(super) unpacked: Allowance,
    pub(super) archive_files: u64,
    /// Those that some format took.
    pub(super) files_read: u64,
    addition: Option<i32>,
    /// The batches of that addition, which join the others once it is all read.
    added: BTreeMap<BatchKey, Batch>,
    /// Each with its file's hash. They wait, since the same file may yet come as part of the run.
    retests: Vec<(blake3::Hash, Batch)>,
}

impl<'a> Reader<'a> {
    /// Hands each trial's evidence to the callback as it is read. `Attempt::evidence` counts those
    /// calls from 0. Some may belong to trials that the finished run leaves out.
    pub fn new(options: &'a Options, evidence: EvidenceSink<'a>) -> Self {
        Self { shared: Shared::new(options, Some(evidence)), ..Self::without_evidence(options) }
    }

    /// Gives the same run faster, since it builds no transcripts.
    pub fn without_evidence(options: &'a Options) -> Self {
        Self {
            shared: Shared::new(options, None),
            batches: BTreeMap::new(),
            seen: HashSet::new(),
            reading: Reading::default(),
            unpacked: Allowance::new(MAX_UNPACKED_BYTES, unpacks_too_far),
            archive_files: 0,
            files_read: 0,
            addition: None,
            added: BTreeMap::new(),
            retests: Vec::new(),
        }
    }

    /// Reads a file or archive that the user named. `condition` overrides that of its trials.
    pub fn add_file(
        &mut self,
        name: &str,
        condition: Option<Given>,
        input: impl Read + Seek,
    ) -> Result<()> {
        self.add(name, condition, false, input)
    }

    /// Reads a file found in a folder, or lists it as skipped if it holds no results. `name` is
    /// its path with `/`, starting with the folder's own name.
    pub fn add_member(
        &mut self,
        name: &str,
        condition: Option<Given>,
        input: impl Read + Seek,
    ) -> Result<()> {
        self.add(name, condition, true, input)
    }

    /// Says whether the files that follow come from a shard that was later run again. Their trials
    /// count, but a sign that they were cut short is only a warning.
    pub fn set_retried(&mut self, is_retried: bool) {
        self.shared.is_retried = is_retried;
    }

    /// Says which addition to the run, counted from 1, the files that follow came with. They can
    /// make up for what earlier files lack.
    pub fn set_addition(&mut self, addition: Option<i32>) {
        if std::mem::replace(&mut self.addition, addition) == addition {
            return;
        }
        for mut added in std::mem::take(&mut self.added).into_values() {
            if let Some(earlier) = self.batches.get_mut(&added.key()) {
                additions::make_up(earlier, &mut added, &self.shared.labels);
            }
            merge(&mut self.batches, added);
        }
    }

    /// Of the files so far.
    pub fn usage(&self) -> Usage {
        Usage {
            trials: self.shared.trials as usize,
            classes: self.shared.classes.iter().cloned().collect(),
            unpacked_bytes: MAX_UNPACKED_BYTES - self.unpacked.left(),
            archive_files: self.archive_files,
        }
    }

    pub fn finish(self) -> Result<Run> {
        self.assemble(true)
    }

    /// Like [`Self::finish`], but a `--system` may match nothing: it may be meant for the candidate.
    pub fn finish_baseline(self) -> Result<Run> {
        self.assemble(false)
    }

    /// A run for each system where one tool's files cover several, and otherwise the one run. Each
    /// comes with its system's name, if the files agree on one.
    pub fn finish_each(mut self) -> Result<Vec<(Option<String>, Run)>> {
        let batches = self.settle()?;
        let Shared { options, labels, .. } = self.shared;
        let run = |(system, batches)| {
            Ok((system, assemble::run(batches, &labels, self.reading.clone(), options)?))
        };
        systems::split(batches, &labels).into_iter().map(run).collect()
    }

    fn add(
        &mut self,
        name: &str,
        condition: Option<Given>,
        is_member: bool,
        mut input: impl Read + Seek,
    ) -> Result<()> {
        if let Some(format) = &self.shared.options.format
            && !FORMATS.iter().any(|known| self.allows(known))
        {
            return Err(InputError::unexpected(
                "--format",
                &format.as_str().into(),
                one_of(names()),
            ));
        }
        let path = name.to_owned();
        let file =
            File { name: path.clone(), path, condition, is_member, depth: 0, is_sheet: false };
        self.open_seekable(&file, &mut input).map_err(|error| error.at(name))
    }

    fn assemble(mut self, is_candidate: bool) -> Result<Run> {
        let mut batches = self.settle()?;
        let Shared { options, labels, .. } = self.shared;
        systems::choose(&mut batches, &labels, &options.systems, is_candidate)?;
        // A misspelt key would put every trial under the limits of another class.
        let lacks_key =
            |it: &Batch| it.source.warnings.get(LACKS_CLASS_KEY) >= Some(&(it.rows.len() as u64));
        if let Some(key) = &options.class_key
            && is_candidate
            && batches.iter().filter(|it| !it.is_retests()).all(lacks_key)
        {
            let key = excerpt(key, 60);
            return Err(InputError::new(format!(
                "no trial has the key \"{key}\" that --class-key gives"
            )));
        }
        assemble::run(batches, &labels, self.reading, options)
    }

    /// Takes the batches, once each format has settled what no single file shows.
    fn settle(&mut self) -> Result<Vec<Batch>> {
        self.set_addition(None);
        self.take_in_retests()?;
        let mut batches: Vec<Batch> = std::mem::take(&mut self.batches).into_values().collect();
        if batches.is_empty() {
            return Err(InputError::new(match list(&self.reading.skipped, 5) {
                none if none.is_empty() => "no result file was found".to_owned(),
                skipped => format!(
                    "no result file was found; skipped {skipped}. If one of these holds results, \
                     give its own path to learn what it lacks"
                ),
            }));
        }
        for own in batches.chunk_by_mut(|one, other| one.source.format == other.source.format) {
            let format = FORMATS.iter().find(|format| format.name == own[0].source.format);
            if let Some(finish) = format.and_then(|format| format.finish) {
                finish(own, &mut self.shared.labels);
            }
        }
        retests::name_systems(&mut batches);
        // A format may have found that what looked like several systems is one.
        let mut merged = BTreeMap::new();
        batches.into_iter().for_each(|batch| merge(&mut merged, batch));
        let mut batches: Vec<_> = merged.into_values().collect();
        class_names::unify(&mut batches, &mut self.shared.labels);
        retests::find_cases(&mut batches, &mut self.shared.labels);
        super::promptfoo_csv::drop_copies(&mut batches, &self.shared.labels);
        Ok(batches)
    }

    fn take_in_retests(&mut self) -> Result<()> {
        if self.retests.is_empty() {
            return Ok(());
        } else if self.batches.is_empty() {
            return Err(InputError::new(retests::ALONE));
        }
        let of_run = self.seen.iter().filter(|(_, key)| key.1 != Some(Given::Retest));
        let of_run: HashSet<_> = of_run.map(|(hash, _)| *hash).collect();
        for (hash, batch) in std::mem::take(&mut self.retests) {
            if !of_run.contains(&hash) {
                merge(&mut self.batches, retests::of_file(batch, hash));
            } else if let Some(first) = self.batches.values_mut().next() {
                first.warn(retests::GIVEN_TWICE, 0);
            }
        }
        Ok(())
    }

    pub(super) fn options(&self) -> &Options {
        self.shared.options
    }

    /// Whether `--format` leaves this format in play.
    pub(super) fn allows(&self, format: &Format) -> bool {
        self.options().format.as_ref().is_none_or(|name| name.eq_ignore_ascii_case(format.name))
    }

    /// Reads a file that is not an archive.
    pub(super) fn read_text(&mut self, file: &File, input: &mut dyn Read) -> Result<()> {
        let mut hash = Hasher::new();
        let (mut head, mut recognised) = (Head::new(file), None);
        let bytes = BufReader::with_capacity(64 << 10, Hashed { input, hash: &mut hash });
        let mut text = text::of_results(bytes, head.may_be_table)?;
        for size in HEAD_SIZES {
            head.grow(&mut text, size)?;
            if let Some(reason) = near_miss::of(file, &head)? {
                return self.pass_over(file, reason);
            }
            recognised = FORMATS.iter().find(|it| self.allows(it) && (it.recognises)(&head));
            // `--map` is for the files that no tool's reader takes.
            recognised = recognised.or_else(|| {
                let is_mapped = native::recognises_mapped(&head, self.shared.options);
                (is_mapped && self.allows(&native::FORMAT)).then_some(&&native::FORMAT)
            });
            if recognised.is_some() || head.is_whole || !head.is_json() {
                break;
            }
        }
        let forced = self.shared.options.format.is_some() && !file.is_member;
        let Some(format) = recognised.or(FORMATS.iter().find(|it| forced && self.allows(it)))
        else {
            return self.unrecognised(file, &head, &mut head.followed_by(text));
        };
        let batches = self.read_part(format, file, |part| {
            (format.read)(part, &head, &mut head.followed_by(text))
        })?;
        self.commit(batches, hash);
        Ok(())
    }

    pub(super) fn read_part(
        &mut self,
        format: &Format,
        file: &File,
        read: impl FnOnce(&mut Part) -> Result<()>,
    ) -> Result<Vec<Batch>> {
        let mut part = Part::new(file, &mut self.shared);
        read(&mut part)?;
        Ok(part.into_batches(format.name).collect())
    }

    /// Adds a file's batches to the run, unless the same bytes already gave them.
    pub(super) fn commit(&mut self, batches: Vec<Batch>, hash: Hasher) {
        let hash = hash.finalize();
        self.files_read += 1;
        let has_several = batches.len() > 1;
        let is_new = |batch: &Batch| self.seen.insert((hash, batch.key()));
        for mut batch in batches.into_iter().filter(is_new) {
            // Two systems of one file are not the same results.
            let system = has_several.then_some((&batch.source.system, &batch.variant));
            let system = serde_json::to_vec(&system).unwrap_or_default();
            batch.digests.push(blake3::keyed_hash(hash.as_bytes(), &system).into());
            batch.rows.iter_mut().for_each(|row| row.addition = self.addition.unwrap_or(0));
            if batch.is_retests() {
                self.retests.push((hash, batch));
                continue;
            } else if self.shared.is_retried {
                batch.excuse();
            }
            additions::set_signs_apart(&mut batch, &self.shared.labels);
            merge(if self.addition.is_some() { &mut self.added } else { &mut self.batches }, batch);
        }
    }

    fn unrecognised(&mut self, file: &File, head: &Head, text: &mut dyn Read) -> Result<()> {
        // Broken JSON may be a result file that broke before its telling keys.
        if file.is_named(&["json", "jsonl", "ndjson"]) || (head.is_json() && !file.is_member) {
            Json::new(text).items(|json| json.record()?.parse::<IgnoredAny>().map(drop))?;
        }
        let is_forced = self.shared.options.format.is_some();
        if file.is_member && (is_forced || !file.is_named(&["eval"])) {
            return self.pass_over(
                file,
                if is_forced { "not in the format of --format" } else { "not a result file" },
            );
        }
        let table = Some(head.text()).filter(|_| !head.is_json()).and_then(native::unknown_table);
        if let Some(problem) = table {
            return Err(problem);
        }
        let advice = match head.keys.as_slice() {
            [] => String::new(),
            keys => format!(". {}", native::advice("key", keys.iter().map(String::as_str))),
        };
        Err(InputError::new(format!(
            "not a result file that Holdpoint knows; expected trials with case_id, class records \
             with cases_run, or {}{advice}",
            one_of(names())
        ))
        .with_table(if advice.is_empty() { Vec::new() } else { native::first_rows(head) }))
    }

    /// Lists a member that holds no results. For a file that the user named, that is an error.
    pub(super) fn pass_over(&mut self, file: &File, reason: &str) -> Result<()> {
        if !file.is_member {
            return Err(InputError::new(reason));
        }
        self.reading.skipped_count += 1;
        if self.reading.skipped.len() < MOST_LISTED {
            self.reading.skipped.push(format!("{}: {reason}", excerpt(&file.name, 400)));
        }
        Ok(())
    }
}

fn merge(batches: &mut BTreeMap<BatchKey, Batch>, batch: Batch) {
    match batches.entry(batch.key()) {
        Entry::Vacant(entry) => drop(entry.insert(batch)),
        Entry::Occupied(mut entry) => entry.get_mut().absorb(batch),
    }
}

/// Hashes what passes through it. On a CPU without SHA instructions, SHA-256 would take longer
/// than all the parsing.
pub(super) struct Hashed<'h, R> {
    pub input: R,
    pub hash: &'h mut Hasher,
}

impl<R: Read> Read for Hashed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.hash.update(&buffer[..count]);
        Ok(count)
    }
}
