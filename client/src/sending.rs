//! Sending result files to a server, for `submit`, `upload` and `experiment`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use futures_util::stream;
use holdpoint_domain::ledger::{Shard, Subject};
use holdpoint_domain::trial::Given;
use holdpoint_exports::notify::forge::Pipeline;
use holdpoint_readers::check_upload_size;
use indicatif::ProgressBar;
use reqwest::multipart::{Form, Part};
use reqwest::{Body, Method, RequestBuilder};
use ring::digest;

use crate::api::{Client, ServerArgs, send_once};
use crate::inputs::{Input, InputArgs, open};
use crate::origin::{self, Origin};
use crate::output::progress;
use crate::patterns::expand;

const CHUNK_BYTES: u64 = 256 * 1024;
/// Smaller files are sent as quickly as they are asked about or compressed.
const LARGE_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct SendArgs {
    /// The commit or version [default: from GitHub's or GitLab's variables, else git]
    #[arg(long, value_parser = origin::not_blank)]
    build: Option<String>,
    /// The branch that it was built from [default: likewise]
    #[arg(long, value_name = "NAME", value_parser = origin::not_blank)]
    branch: Option<String>,
    /// Someone who cannot approve it, by user name or email, besides those who wrote its commits
    #[arg(long, value_name = "NAME", value_parser = origin::not_blank)]
    author: Vec<String>,
    /// An artifact that the verdict is for, such as an image. May be repeated
    #[arg(long, value_name = "NAME@sha256:HEX")]
    subject: Vec<Subject>,
    #[command(flatten)]
    pub server: ServerArgs,
    #[command(flatten)]
    pub inputs: InputArgs,
}

/// How much of a run the files are.
#[derive(Clone, Copy, PartialEq)]
pub enum Share {
    Whole,
    Shard(Shard),
    Addition,
}

impl SendArgs {
    /// Returns the build's id, and the server's reply.
    pub async fn send(&self, client: &Client, share: Share) -> Result<(String, String)> {
        let origin = Origin::detect();
        let build = self.build.clone().map_or_else(|| origin.build(), Ok)?;
        let branch =
            self.branch.clone().map_or_else(|| origin.branch(), |branch| Ok(Some(branch)))?;
        // The status of another build must not decide this pipeline.
        let pipeline = origin.pipeline.clone().filter(|_| origin.is_about(&build));
        let mut fields = vec![("build", build.clone())];
        fields.extend(branch.map(|it| ("branch", it)));
        fields.extend(origin.pull_request.map(|it| ("pull_request", it)));
        let mut named = BTreeSet::new();
        let authors = self.author.iter().chain(&origin.author).chain(&origin.co_authors);
        let authors = authors.filter(|name| named.insert(name.to_lowercase()));
        fields.extend(authors.map(|name| ("author", name.clone())));
        match share {
            Share::Whole => {}
            Share::Shard(shard) => fields.push(("shard", shard.to_string())),
            Share::Addition => fields.push(("add", "true".to_owned())),
        }
        fields.extend(self.subject.iter().map(|it| ("subject", it.to_string())));
        let package = Package::new(fields, pipeline, &self.inputs)?;
        if share == Share::Whole
            && let Some(reply) = package.repeat(client, &build).await?
        {
            return Ok((build, reply));
        }
        Ok((build, package.post(client, "releases").await?))
    }
}

type Fields = Vec<(&'static str, String)>;

/// The fields, the options for reading and the files of one form.
pub struct Package {
    fields: Fields,
    pipeline: Option<String>,
    uploads: Vec<Upload>,
    size: u64,
}

impl Package {
    pub fn new(mut fields: Fields, pipeline: Option<String>, inputs: &InputArgs) -> Result<Self> {
        fields.extend(inputs.options().fields());
        let mut uploads = Vec::new();
        for (pattern, condition) in inputs.filled() {
            for path in expand(pattern)? {
                uploads.push(Upload::of(&path, condition)?);
            }
        }
        let size = uploads.iter().map(|upload| upload.size).sum();
        check_upload_size(size)?;
        Ok(Self { fields, pipeline, uploads, size })
    }

    /// Without the files.
    fn form(&self) -> Form {
        self.fields.iter().fold(Form::new(), |form, (name, value)| form.text(*name, value.clone()))
    }

    fn request(&self, client: &Client, route: &str, form: Form) -> RequestBuilder {
        let request = client.request(Method::POST, &[route]).multipart(form);
        self.pipeline.iter().fold(request, |request, it| request.header(Pipeline::HEADER, it))
    }

    /// Returns the reply.
    pub async fn post(&self, client: &Client, route: &str) -> Result<String> {
        // A server that refuses a token in mid-upload hangs up, and its reason is lost. So ask first.
        client.get(&["policy"]).await?;
        let uploads = match self.size >= LARGE_BYTES && !client.is_local() {
            true => self.uploads.iter().map(Upload::compressed).collect::<io::Result<_>>()?,
            false => self.uploads.clone(),
        };
        let bar = progress("Submitting".into(), uploads.iter().map(|it| it.size).sum());
        let form = || {
            bar.reset();
            uploads.iter().fold(self.form(), |form, it| form.part(it.field.clone(), it.part(&bar)))
        };
        let reply = client.send(|| self.request(client, route, form())).await;
        bar.finish_and_clear();
        reply
    }

    /// The reply, if the server has these very files for this build. Whatever else it answers, the
    /// files are sent, and that gives the reason for any refusal.
    async fn repeat(&self, client: &Client, build: &str) -> Result<Option<String>> {
        let known = client.find_build(build);
        if self.size < LARGE_BYTES || send_once(known).await.is_err() {
            return Ok(None);
        }
        let mut form = self.form();
        for upload in &self.uploads {
            form = form.text(format!("{}_sha256", upload.field), upload.sha256()?);
        }
        Ok(send_once(self.request(client, "repeats", form)).await.ok())
    }
}

/// One file of the form, which can be sent more than once.
#[derive(Clone)]
struct Upload {
    field: String,
    name: String,
    file: Arc<Mutex<File>>,
    size: u64,
}

impl Upload {
    fn of(path: &Path, condition: Option<Given>) -> Result<Self> {
        let (name, file) = match Input::open(path)? {
            Input::File { name, file } => (name, file),
            Input::Folder { name, members } => (format!("{name}.tar"), archive(&members)?),
        };
        Ok(Self::new(condition.map_or("file", Given::as_str).to_owned(), name, file)?)
    }

    fn new(field: String, name: String, file: File) -> io::Result<Self> {
        Ok(Self { field, name, size: file.metadata()?.len(), file: Arc::new(Mutex::new(file)) })
    }

    fn compressed(&self) -> io::Result<Self> {
        let mut encoder = zstd::Encoder::new(tempfile::tempfile()?, 1)?;
        self.chunks().try_for_each(|chunk| encoder.write_all(&chunk?))?;
        Self::new(format!("{}_zstd", self.field), self.name.clone(), encoder.finish()?)
    }

    /// Reads by position, since an abandoned attempt may still be reading the same file.
    fn chunks(&self) -> impl Iterator<Item = io::Result<Vec<u8>>> + use<> {
        let (file, size) = (Arc::clone(&self.file), self.size);
        (0..size).step_by(CHUNK_BYTES as usize).map(move |offset| {
            let mut chunk = vec![0; CHUNK_BYTES.min(size - offset) as usize];
            let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::Start(offset))?;
            file.read_exact(&mut chunk).map(|()| chunk)
        })
    }

    fn sha256(&self) -> io::Result<String> {
        let mut hash = digest::Context::new(&digest::SHA256);
        self.chunks().try_for_each(|chunk| chunk.map(|it| hash.update(&it)))?;
        Ok(hex::encode(hash.finish()))
    }

    fn part(&self, bar: &ProgressBar) -> Part {
        let bar = bar.clone();
        let chunks =
            self.chunks().inspect(move |it| bar.inc(it.as_ref().map_or(0, Vec::len) as u64));
        let body = Body::wrap_stream(stream::iter(chunks));
        Part::stream_with_length(body, self.size).file_name(self.name.clone())
    }
}

/// Without times or owners: the same files give the same bytes, so a retried job is a repeat.
fn archive(members: &[(String, PathBuf)]) -> Result<File> {
    let mut tar = tar::Builder::new(BufWriter::new(tempfile::tempfile()?));
    for (name, path) in members {
        let file = open(path)?;
        let size = file.metadata()?.len();
        let mut header = tar::Header::new_gnu();
        header.set_size(size);
        header.set_mode(0o644);
        header.set_mtime(0);
        tar.append_data(&mut header, name, file.take(size))
            .with_context(|| format!("cannot pack {}", path.display()))?;
    }
    Ok(tar.into_inner()?.into_inner()?)
}
