//! The files behind a release, how they were read, and the scorecard's exports.

use axum::extract::Request;
use axum::response::IntoResponse;
use holdpoint_exports as exports;
use holdpoint_exports::Artifact;
use holdpoint_store::Error;
use holdpoint_web::{artifact_response, attachment, evidence_response, path_value};
use leptos::prelude::*;
use serde::Deserialize;

use crate::ui::{Card, Facts, Reply, Table, fact, fine_print, link, link_as, muted, page, text};
use crate::visit::{Params, ReleaseScope, use_release};

const FORMATS: [(&str, &str); 6] = [
    ("html", "Web page"),
    ("markdown", "Markdown"),
    ("junit", "JUnit XML"),
    ("csv", "CSV"),
    ("sarif", "SARIF"),
    ("json", "JSON report"),
];

impl ReleaseScope {
    /// A name for a download about this release.
    pub(crate) fn file_name(&self, ending: &str) -> String {
        format!("{}-{}-{ending}", self.project.access.project(), self.release.number)
    }
}

#[component]
pub fn Files() -> impl IntoView {
    page("Evidence", async {
        let scope = &*use_release();
        let artifacts = scope.store.artifacts(&scope.release).await?;
        let formats = FORMATS.map(|(format, name)| {
            link_as("button", format!("{}/export?format={format}", scope.url), name)
        });
        let read = exports::facts::reading(&scope.release.report);
        let read = read.into_iter().take(200).map(|(name, text)| {
            fact(name, text::prose(&holdpoint_domain::wording::excerpt(&text, 2000)))
        });
        let subjects = scope.release.subjects.iter();
        let subjects: Vec<_> =
            subjects.map(|it| fact("Subject", view! { <code>{it.to_string()}</code> })).collect();
        let bundle = format!("{}/evidence.zip", scope.url);
        let pruned = "Their bytes have been dropped under the retention setting.";
        let rows = artifacts.iter().map(|artifact| row(scope, artifact)).collect();
        Ok(view! {
            <Card title="Export the scorecard">
                <p class="actions">{formats.into_iter().collect_view()}</p>
            </Card>
            <Card title="Evidence for an auditor">
                <p class="muted">
                    "One signed zip file with the report, the policy, the decisions and the uploaded files, the baseline's too. "
                    <code>"holdpoint verify --bundle FILE --key PEM"</code>
                    " recomputes the verdict from it, with no server."
                </p>
                <p class="actions">
                    {link_as("button", bundle, "Download the evidence")}
                    <a href=format!("/api/v1{}/signing-key.pem", scope.project.url) download>
                        "Download the public key"
                    </a>
                </p>
                {(!subjects.is_empty()).then(|| view! { <Facts facts=subjects /> })}
            </Card>
            <Card title="Uploaded files">
                {scope.release.is_pruned.then(|| muted(pruned))}
                <Table
                    name="Uploaded files"
                    headings=["File", ">Size", "SHA-256"]
                    rows
                    stacked=true
                />
            </Card>
            <Card title="How they were read">
                <Facts facts=read.collect() />
            </Card>
        })
    })
}

fn row(scope: &ReleaseScope, artifact: &Artifact) -> AnyView {
    let name = match scope.release.is_pruned {
        true => artifact.name.clone().into_any(),
        false => link(format!("{}/artifacts/{}", scope.url, artifact.position), &artifact.name),
    };
    let retried = if artifact.is_retried { ", which was sent again" } else { "" };
    let shard = artifact.shard.map(|it| fine_print(format!("shard {it}{retried}")));
    view! {
        <tr>
            <td class="name">
                {name}{artifact.condition.map(|it| fine_print(format!("as {it}")))} {shard}
                {artifact.addition.map(|_| fine_print("added later"))}
            </td>
            <td class="number">{text::size(artifact.size)}</td>
            <td class="wide">
                <code>{artifact.sha256.clone()}</code>
            </td>
        </tr>
    }
    .into_any()
}

pub async fn download(scope: ReleaseScope, request: Request) -> Reply {
    let position = path_value(&mut request.into_parts().0, "position", "artifact").await?;
    Ok(artifact_response(&scope.store, &scope.release, position).await?)
}

pub async fn bundle(ReleaseScope { project, release, .. }: ReleaseScope) -> Reply {
    Ok(evidence_response(&project.visitor.app, &project.access, &release).await?)
}

#[derive(Deserialize)]
pub struct Export {
    format: String,
}

pub async fn export(scope: ReleaseScope, Params(Export { format }): Params<Export>) -> Reply {
    let (release, report) = (&scope.release, &*scope.release.report);
    let (app, access) = (&scope.project.visitor.app, &scope.project.access);
    let context = release.context(access, app.release_url(access, release.number));
    let from = scope.store.provenance(release).await?;
    let (kind, name, text) = match format.as_str() {
        "html" => ("text/html", "scorecard.html", exports::html(report, &context, Some(&from))),
        "markdown" => {
            ("text/markdown", "scorecard.md", exports::markdown(report, &context, Some(&from)))
        }
        "sarif" => ("application/sarif+json", "findings.sarif", exports::sarif(report, &context)),
        "junit" => ("application/xml", "scorecard.xml", exports::junit(report, &context)),
        "csv" => ("text/csv", "scorecard.csv", exports::csv(report, &context)),
        "json" => (
            "application/json",
            "report.json",
            serde_json::to_string_pretty(report).map_err(Error::from)?,
        ),
        _ => return Err(Error::NotFound("export format").into()),
    };
    Ok((attachment(&format!("{kind}; charset=utf-8"), &scope.file_name(name)), text)
        .into_response())
}
