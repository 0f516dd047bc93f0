//! Experiments, and comparisons of them and of releases.

use axum::Json;
use holdpoint_domain::gate::lineup::Lineup;
use holdpoint_readers::add_options_to_form;
use holdpoint_store::experiments::{Experiment, Selection};
use holdpoint_store::releases::{Page, Submission};
use holdpoint_web::{links, read_experiment};
use schemars::JsonSchema;
use serde::Serialize;

use super::caller::Caller;
use super::openapi::{Api, Binary};
use super::projects::Cursor;
use super::replies::{Answer, Reply, Stored};
use super::requests::{Form, Query};

pub fn add(api: &mut Api) {
    api.add("POST experiments", upload)
        .named("uploadExperiment", "Keep results for comparison, without making a release");
    api.add("GET experiments", list).named("listExperiments", "List experiments, newest first");
    api.add("GET comparison", compare).named(
        "compareSystems",
        "Compare releases and experiments on the cases that they all have",
    );
}

/// Results to keep. It needs at least one file.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields, transform = add_options_to_form)]
#[expect(dead_code, reason = "it describes what `read_experiment` streams")]
struct ExperimentForm {
    /// What a comparison calls it.
    name: String,
    /// Results, in any format that Holdpoint reads.
    file: Option<Vec<Binary>>,
    /// Results of an adaptive attack.
    adaptive: Option<Vec<Binary>>,
    /// The same as `file`, compressed with zstd for the way.
    file_zstd: Option<Vec<Binary>>,
    adaptive_zstd: Option<Vec<Binary>>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "UploadedExperiment")]
struct Uploaded {
    #[serde(flatten)]
    experiment: Experiment,
    /// The page on which it can be compared.
    url: String,
}

async fn upload(
    caller: Caller,
    Form(request, _): Form<ExperimentForm>,
) -> Answer<Stored<Uploaded>> {
    let (Caller { app, access }, mut submission) = (caller, Submission::default());
    read_experiment(&access, request, &mut submission).await?;
    let (experiment, is_repeat) = app.store.add_experiment(&access, submission).await?;
    let page = links::project(access.project());
    let url = format!("{}{page}/compare?experiment={}", app.site.public_url, experiment.number);
    Ok(Stored { is_new: !is_repeat, body: Uploaded { experiment, url } })
}

async fn list(caller: Caller, Query(cursor): Query<Cursor>) -> Reply<Page<Experiment>> {
    Ok(Json(caller.app.store.experiments(&caller.access, cursor.before).await?))
}

async fn compare(caller: Caller, Query(chosen): Query<Selection>) -> Reply<Lineup> {
    Ok(Json(caller.app.store.lineup(&caller.access, &chosen).await?))
}
