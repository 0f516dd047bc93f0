//! Submitting a release or an experiment from the browser.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Redirect};
use futures_util::{Stream, StreamExt, stream};
use holdpoint_domain::ledger::Role;
use holdpoint_readers::{InputError, MAX_UPLOAD_BYTES, Options};
use holdpoint_store::Error;
use holdpoint_store::releases::{Received, Submission};
use holdpoint_web::{App, read_experiment, read_submission};
use leptos::prelude::*;
use tokio::sync::Mutex;

use super::reading::{self, Question, ReadingOptions};
use crate::islands::UploadProgress;
use crate::pages::serving::render;
use crate::ui::{Card, Checkbox, Field, Form, Reply, page};
use crate::visit::{Draft, Posted, ProjectScope, Visit, use_project, use_visit};

pub const ROUTE: &str = "/projects/{project}/upload";
pub const EXPERIMENT_ROUTE: &str = "/projects/{project}/compare";

/// A plain handler, since a server function would hold the files in memory. It needs no guard
/// against repeats: the same files for the same build give the same release.
pub async fn submit(State(app): State<App>, request: Request) -> Reply {
    receive(app, request, ROUTE).await
}

pub async fn submit_experiment(State(app): State<App>, request: Request) -> Reply {
    receive(app, request, EXPERIMENT_ROUTE).await
}

async fn receive(app: App, request: Request, route: &str) -> Reply {
    let ((mut parts, body), is_experiment) = (request.into_parts(), route == EXPERIMENT_ROUTE);
    let visit = Visit::open(&app, &mut parts, route).await?;
    let scope = visit.project.clone().expect("a route within a project");
    scope.access.require(Role::Submitter)?;
    let body = Arc::new(Mutex::new(body.into_data_stream()));
    let request = Request::from_parts(parts, Body::from_stream(shared(body.clone())));
    let mut submission = Submission::default();
    let read = match is_experiment {
        true => read_experiment(&scope.access, request, &mut submission).await,
        false => read_submission(&scope.access, request, &mut submission).await,
    };
    let (mut fields, mut options) = (typed(&submission), submission.options.clone());
    let submitted = async {
        read?;
        if is_experiment {
            let (added, _) = scope.store.add_experiment(&scope.access, submission).await?;
            return Ok(format!("{}?experiment={}", visit.path, added.number));
        }
        Ok(match scope.store.receive(&scope.access, submission).await? {
            Received::Shard(_) => scope.url.clone(),
            Received::Release(submitted) => scope.release_url(submitted.release.number),
        })
    };
    let refusal = match submitted.await {
        Ok(address) => return Ok(Redirect::to(&address).into_response()),
        Err(Error::Input(InputError { choice: Some(choice), message, .. })) => {
            reading::ask(choice, &message, &mut options, &mut fields)
        }
        Err(error) => error.into(),
    };
    if refusal.status == 422 {
        // A browser that is cut off while it sends shows a network fault, and not the answer.
        shared(body).take_while(|chunk| std::future::ready(chunk.is_ok())).count().await;
    }
    fields.extend(options.fields());
    let fields = fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    let posted = Posted::new(Draft { address: visit.path.clone(), fields }, Some(refusal));
    Ok(render(Visit { posted: Some(Arc::new(posted)), ..visit }).await)
}

fn shared<S: Stream + Unpin>(items: Arc<Mutex<S>>) -> impl Stream<Item = S::Item> {
    stream::unfold(items, |items| async {
        let item = items.lock().await.next().await?;
        Some((item, items))
    })
}

fn typed(submission: &Submission) -> Vec<(&'static str, String)> {
    let Submission { build, branch, authors, .. } = submission;
    let author = &authors.first().cloned();
    let name = Some(build.clone());
    let add = submission.is_addition.then(|| "true".to_owned());
    let fields =
        [("build", &name), ("name", &name), ("branch", branch), ("author", author), ("add", &add)];
    fields.into_iter().filter_map(|(name, value)| Some((name, value.clone()?))).collect()
}

#[component]
pub fn Upload() -> impl IntoView {
    page("Upload", async {
        let ProjectScope { store, access, .. } = &*use_project();
        access.require(Role::Submitter)?;
        let branch = store.policy(access, None).await?.parsed()?.main_branch;
        let saved = store.saved_options(access).await?;
        Ok(view! {
            <Card class="upload" id="upload" title="Upload a run">
                <p class="muted">
                    "Results from AgentDojo, garak, promptfoo, Inspect, PyRIT and other suites, or your own \
                     trials as JSON, CSV or Excel. Zip a folder first. Several files add up to one run."
                </p>
                <Form action=&use_visit().path upload=MAX_UPLOAD_BYTES>
                    <div class="row">
                        <Field label="Build (a commit or version)" name="build" required=true />
                        <Field label="Branch" name="branch" value=branch />
                        <Field label="Author (optional)" name="author" />
                    </div>
                    <ReadingOptions saved />
                    <Question />
                    <Files label="Result files: choose them, or drop them here" name="file" />
                    <details id="conditions">
                        <summary>"Retests, and files of other conditions"</summary>
                        <Files label="Retests: further tries at cases that failed" name="retest" />
                        <Files
                            label="Unguarded: without the guardrail, shown only for comparison"
                            name="unguarded"
                        />
                        <Files label="Adaptive: with an attacker who adapts" name="adaptive" />
                    </details>
                    <Checkbox label="Add these files to the build's latest run" name="add" />
                    <p class="actions">
                        <button class="primary">"Upload and score"</button>
                    </p>
                    <UploadProgress />
                </Form>
            </Card>
        }
        .into_any())
    })
}

#[component]
pub fn ExperimentForm(saved: Options) -> impl IntoView {
    view! {
        <Card class="upload" id="upload" title="Add an experiment">
            <p class="muted">
                "An experiment is the results of another defense or model, kept only to be compared. \
                 It gets no verdict and can never ship."
            </p>
            <Form action=&use_visit().path upload=MAX_UPLOAD_BYTES>
                <Field label="Name of the experiment" name="name" required=true />
                <ReadingOptions saved />
                <Question />
                <Files
                    label="Result files: choose them, or drop them here"
                    name="file"
                    required=true
                />
                <p class="actions">
                    <button>"Upload the experiment"</button>
                </p>
                <UploadProgress />
            </Form>
        </Card>
    }
}

#[component]
fn Files(
    label: &'static str,
    name: &'static str,
    #[prop(optional)] required: bool,
) -> impl IntoView {
    view! {
        <label class="field" id=format!("files-{name}")>
            <span>{label}</span>
            <input type="file" name=name multiple required=required />
        </label>
    }
}
