//! Files in and out, for the pages and the API alike.

use std::io;
use std::time::Duration;

use async_compression::tokio::bufread::ZstdDecoder;
use async_compression::zstd::DParameter;
use axum::body::{Body, Bytes};
use axum::extract::multipart::{Field, MultipartError};
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Request};
use axum::http::header::CONTENT_LENGTH;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, TryStreamExt};
use holdpoint_domain::trial::Given;
use holdpoint_domain::wording::excerpt;
use holdpoint_exports::notify::forge::Pipeline;
use holdpoint_readers::{MAX_UPLOAD_BYTES, check_upload_size};
use holdpoint_store::releases::{Release, Submission};
use holdpoint_store::runs::MAX_FILES;
use holdpoint_store::{Access, Error, Result, Store};
use tokio_util::io::{ReaderStream, StreamReader};

use super::{App, attachment};

/// How long a client may take over a request's headers, or pause in the middle of its body.
pub const MAX_STALL: Duration = Duration::from_secs(60);
/// A compressed file can make its reader hold 8 MiB, which zstd's levels up to 19 keep within.
const MAX_WINDOW_LOG: u32 = 23;
const MAX_FIELD_BYTES: usize = 4096;
/// A push can have 2,048 commits, each with an author of its own.
const MAX_FIELDS: usize = MAX_FILES + 5000;

/// Reads a multipart submission into `submission`, which keeps what came before a failure.
pub async fn read_submission(
    access: &Access,
    request: Request,
    submission: &mut Submission,
) -> Result<()> {
    submission.pipeline = pipeline(&request);
    read_parts(access, request, submission, set).await
}

/// The same from a page's form, which gets all its text fields back in `typed`, even those that
/// follow a wrong one. Fields that start with `_` are the page's own.
pub async fn read_form(
    access: &Access,
    request: Request,
    submission: &mut Submission,
    typed: &mut Vec<(String, String)>,
) -> Result<()> {
    let mut wrong = Ok(());
    let keep = |submission: &mut Submission, name: &str, value: &str| {
        typed.push((name.to_owned(), value.to_owned()));
        if wrong.is_ok() && !name.starts_with('_') {
            wrong = set(submission, if name == "name" { "build" } else { name }, value);
        }
        Ok(())
    };
    read_parts(access, request, submission, keep).await.and(wrong)
}

/// The same for an experiment, which has a `name` in place of a build and of where that came from.
pub async fn read_experiment(
    access: &Access,
    request: Request,
    submission: &mut Submission,
) -> Result<()> {
    let set_own = |submission: &mut Submission, name: &str, value: &str| match name {
        "name" => set(submission, "build", value),
        _ if submission.options.set(name, value)? => Ok(()),
        _ => Err(Error::invalid(format!("An experiment has no field {}.", excerpt(name, 40)))),
    };
    read_parts(access, request, submission, set_own).await
}

/// The same with a hash in place of each file. Returns the hashes.
pub async fn read_repeat(
    access: &Access,
    request: Request,
    submission: &mut Submission,
) -> Result<Vec<(Option<Given>, String)>> {
    let mut files = Vec::new();
    let set_own = |submission: &mut Submission, name: &str, value: &str| {
        match name.strip_suffix("_sha256").and_then(condition_of) {
            Some(condition) => files.push((condition, value.to_ascii_lowercase())),
            None => set(submission, name, value)?,
        }
        Ok(())
    };
    submission.pipeline = pipeline(&request);
    read_parts(access, request, submission, set_own).await?;
    if !submission.is_whole() || !submission.upload.is_empty() {
        return Err(Error::invalid("This route takes the hashes of a whole run, and no file."));
    }
    Ok(files)
}

fn pipeline(request: &Request) -> Option<Pipeline> {
    Pipeline::parse(request.headers().get(Pipeline::HEADER)?.to_str().ok()?)
}

/// `None` for a field that holds no file.
fn condition_of(field: &str) -> Option<Option<Given>> {
    match field {
        "file" => Some(None),
        other => other.parse().ok().map(Some),
    }
}

async fn read_parts(
    access: &Access,
    mut request: Request,
    submission: &mut Submission,
    mut set: impl FnMut(&mut Submission, &str, &str) -> Result<()>,
) -> Result<()> {
    access.require_submitter()?;
    let length = request.headers().get(CONTENT_LENGTH);
    let length = length.and_then(|it| it.to_str().ok()?.parse().ok()).unwrap_or(0);
    check_upload_size(length)?;
    DefaultBodyLimit::max(MAX_UPLOAD_BYTES as usize + (8 << 20)).apply(&mut request);
    let multipart = Multipart::from_request(request, &()).await;
    let mut multipart =
        multipart.map_err(|_| Error::invalid("Send the release as multipart/form-data."))?;
    for _ in 0..MAX_FIELDS {
        let Some(field) = multipart.next_field().await.map_err(broken)? else { return Ok(()) };
        let name = field.name().unwrap_or_default().to_owned();
        let compressed = name.strip_suffix("_zstd");
        let Some(condition) = condition_of(compressed.unwrap_or(&name)) else {
            set(submission, &name, text(field).await?.trim())?;
            continue;
        };
        // A browser sends a file input that was left empty as a file without a name.
        let file_name = field.file_name().unwrap_or(&name).to_owned();
        if compressed.is_some() {
            submission.upload.add(&file_name, condition, decompressed(field)).await?;
        } else if !file_name.is_empty() {
            submission.upload.add(&file_name, condition, field.map_err(broken)).await?;
        }
    }
    Err(Error::TooLarge(format!("A submission can have at most {MAX_FIELDS} parts.")))
}

fn decompressed(field: Field<'_>) -> impl Stream<Item = Result<Bytes>> {
    let bytes = StreamReader::new(field.map_err(io::Error::other));
    let mut decoder =
        ZstdDecoder::with_params(bytes, &[DParameter::window_log_max(MAX_WINDOW_LOG)]);
    decoder.multiple_members(true);
    ReaderStream::with_capacity(decoder, 1 << 17).map_err(|error| match error.downcast() {
        Ok(error) => broken(error),
        Err(error) => Error::invalid(format!("A compressed file cannot be opened: {error}.")),
    })
}

fn broken(error: MultipartError) -> Error {
    Error::invalid(format!(
        "The upload did not arrive whole, or paused for over {} seconds: {}.",
        MAX_STALL.as_secs(),
        excerpt(&error.body_text(), 200)
    ))
}

async fn text(mut field: Field<'_>) -> Result<String> {
    let mut bytes = Vec::new();
    while let Some(chunk) = field.chunk().await.map_err(broken)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > MAX_FIELD_BYTES {
            return Err(Error::invalid(format!(
                "The field {} is too long. Results belong in a field named file.",
                excerpt(field.name().unwrap_or_default(), 40)
            )));
        }
    }
    String::from_utf8(bytes).map_err(|_| Error::invalid("A form field is not UTF-8 text."))
}

/// An unknown field is refused: a misspelt option or file would change the verdict unseen.
fn set(submission: &mut Submission, name: &str, value: &str) -> Result<()> {
    let (options, some) = (&mut submission.options, Some(value.to_owned()));
    let expected = |what: &str| Error::invalid(format!("The field {name} must be {what}."));
    match name {
        _ if value.is_empty() => {}
        "build" => submission.build = value.to_owned(),
        "branch" => submission.branch = some,
        "author" => submission.authors.extend(some),
        "pull_request" => {
            submission.pull_request = Some(value.parse().map_err(|_| expected("a number"))?)
        }
        "shard" => submission.shard = Some(value.parse().map_err(Error::invalid)?),
        "add" => submission.is_addition = value.parse().map_err(|_| expected("true or false"))?,
        "subject" => _ = submission.subjects.insert(value.parse().map_err(Error::invalid)?),
        _ if options.set(name, value)? => {}
        _ => {
            return Err(Error::invalid(format!(
                "A submission has no field {}. The policy and the baseline are the server's to choose.",
                excerpt(name, 40)
            )));
        }
    }
    Ok(())
}

/// An uploaded file, byte for byte.
pub async fn artifact_response(
    store: &Store,
    release: &Release,
    position: i32,
) -> Result<Response> {
    let (artifact, bytes) = store.download(release, position).await?;
    let headers = attachment("application/octet-stream", &artifact.name);
    Ok((headers, [(CONTENT_LENGTH, artifact.size)], Body::from_stream(bytes)).into_response())
}

/// A release's signed evidence.
pub async fn evidence_response(app: &App, access: &Access, release: &Release) -> Result<Response> {
    let file =
        app.store.evidence_bundle(access, release, app.release_url(access, release.number)).await?;
    let name = format!("{}-{}-evidence.zip", access.project(), release.number);
    let (headers, size) = (attachment("application/octet-stream", &name), file.metadata()?.len());
    let body = Body::from_stream(ReaderStream::with_capacity(tokio::fs::File::from(file), 1 << 16));
    Ok((headers, [(CONTENT_LENGTH, size)], body).into_response())
}
