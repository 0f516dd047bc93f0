//! Submitting a release or an experiment from the browser.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Redirect};
use futures_util::{Stream, StreamExt, stream};
use holdpoint_domain::ledger::Role;
use holdpoint_readers::{InputError, MAX_UPLOAD_BYTES, OPTIONS, Options};
use holdpoint_store::Error;
use holdpoint_store::releases::{Received, Submission};
use holdpoint_web::{App, read_form};
use leptos::prelude::*;
use tokio::sync::Mutex;

use super::reading::{self, Question, ReadingOptions};
use super::table::{self, Submit};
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
    let (mut submission, mut fields) = (Submission::default(), Vec::new());
    let read = read_form(&scope.access, request, &mut submission, &mut fields).await;
    fields.retain(|(_, value)| !value.is_empty());
    let mut draft = Draft { address: visit.path.clone(), fields };
    let mut options = read.is_ok().then(|| submission.options.clone());
    let stored = async {
        read?;
        store(&scope, submission, &mut draft, is_experiment).await
    };
    let refusal = match stored.await {
        Ok(Some(address)) => return Ok(Redirect::to(&address).into_response()),
        Ok(None) => None,
        Err(Error::Input(InputError { choice: Some(choice), .. })) if choice.option == "map" => {
            let saved = scope.store.saved_options(&scope.access).await?;
            Some(table::ask(choice, &mut draft, &saved.map))
        }
        Err(Error::Input(InputError { choice: Some(choice), message, .. })) => {
            Some(reading::ask(choice, &message, options.get_or_insert_default(), &mut draft.fields))
        }
        Err(error) => Some(error.into()),
    };
    if refusal.as_ref().is_some_and(|it| it.status == 422) {
        // A browser that is cut off while it sends shows a network fault, and not the answer.
        shared(body).take_while(|chunk| std::future::ready(chunk.is_ok())).count().await;
    }
    // An answer to a question moves into its option's own field.
    if let Some(options) = options {
        draft.fields.retain(|(name, _)| OPTIONS.iter().all(|option| option.name != name));
        draft
            .fields
            .extend(options.fields().into_iter().map(|(name, value)| (name.to_owned(), value)));
    }
    Ok(render(Visit { posted: Some(Arc::new(Posted::new(draft, refusal))), ..visit }).await)
}

/// The address of what was stored. `None` if a table's counts are to be shown first.
async fn store(
    scope: &ProjectScope,
    mut submission: Submission,
    draft: &mut Draft,
    is_experiment: bool,
) -> Result<Option<String>, Error> {
    let ProjectScope { store, access, url, .. } = scope;
    let saved = store.saved_options(access).await?;
    if table::apply(draft, &mut submission.options, &saved.map)? && !submission.upload.is_empty() {
        let run;
        (submission, run) = store.try_reading(access, submission).await?;
        if !table::is_confirmed(draft, &run, &submission.options) {
            return Ok(None);
        }
        if !draft.value(table::REMEMBER).is_empty() {
            let Options { map, class, .. } = submission.options.clone();
            let options = Options { map, class, ..Options::default() };
            store.save_options(access, &options.or(saved)).await?;
        }
    }
    if is_experiment {
        let (added, _) = store.add_experiment(access, submission).await?;
        return Ok(Some(format!("{url}/compare?experiment={}", added.number)));
    }
    Ok(Some(match store.receive(access, submission).await? {
        Received::Shard(_) => url.clone(),
        Received::Release(submitted) => scope.release_url(submitted.release.number),
    }))
}

fn shared<S: Stream + Unpin>(items: Arc<Mutex<S>>) -> impl Stream<Item = S::Item> {
    stream::unfold(items, |items| async {
        let item = items.lock().await.next().await?;
        Some((item, items))
    })
}

#[component]
pub fn Upload() -> impl IntoView {
    page("Upload", async {
        let ProjectScope { store, access, .. } = &*use_project();
        access.require(Role::Submitter)?;
        let branch = store.policy(access, None).await?.parsed()?.main_branch;
        let saved = store.saved_options(access).await?;
        let has_map = !saved.map.is_empty();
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
                    <Submit label="Upload and score" may_remember=access.has(Role::Owner) has_map />
                    <UploadProgress />
                </Form>
            </Card>
        })
    })
}

#[component]
pub fn ExperimentForm(saved: Options) -> impl IntoView {
    let has_map = !saved.map.is_empty();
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
                <Submit
                    label="Upload the experiment"
                    may_remember=use_project().access.has(Role::Owner)
                    has_map
                />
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
