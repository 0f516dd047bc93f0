//! The audit log, and its export.

use axum::body::Body;
use axum::response::IntoResponse;
use holdpoint_domain::ledger::audit::token_name;
use holdpoint_store::Error;
use holdpoint_store::audit::AuditEntry;
use holdpoint_store::releases::Page;
use holdpoint_web::attachment;
use leptos::prelude::*;
use serde::Deserialize;

use crate::ui::{Card, Pager, Reply, Table, fine_print, link, page, text};
use crate::visit::{ProjectScope, use_project, use_query};

#[derive(Deserialize)]
pub struct Cursor {
    pub before: Option<i64>,
}

#[component]
pub fn Audit() -> impl IntoView {
    page("Audit log", async {
        let (ProjectScope { store, access, url, .. }, Cursor { before }) =
            (&*use_project(), use_query()?);
        let entries = store.audit(access, before).await?;
        Ok(view! {
            <Card>
                <p class="muted">
                    "Each entry's hash covers the one before it, so "<code>"holdpoint verify"</code>
                    " shows any edit or gap. "
                    {link(format!("{url}/audit.jsonl"), "Download the whole log")}
                </p>
                <Log entries base=url before />
            </Card>
        })
    })
}

/// Every entry as JSON Lines, newest first.
pub async fn export(scope: ProjectScope) -> Reply {
    let headers =
        attachment("application/jsonl", &format!("{}-audit.jsonl", scope.access.project()));
    let pages =
        futures_util::stream::try_unfold((scope, Some(i64::MAX)), |(scope, before)| async move {
            let Some(before) = before else { return Ok::<_, Error>(None) };
            let (page, mut lines) =
                (scope.store.audit(&scope.access, Some(before)).await?, String::new());
            for entry in &page.items {
                lines += &(serde_json::to_string(entry)? + "\n");
            }
            Ok(Some((lines, (scope, page.next))))
        });
    Ok((headers, Body::from_stream(pages)).into_response())
}

#[component]
pub fn Log(
    entries: Page<AuditEntry>,
    /// The address of the project, or of the admin page.
    #[prop(into)]
    base: String,
    before: Option<i64>,
) -> AnyView {
    let rows = entries.items.iter().map(|entry| {
        let release = entry
            .event
            .release()
            .map(|it| link(format!("{base}/releases/{it}"), format!("release {it}")));
        let token = entry.token.as_ref().map(|it| token_name(Some(it.id), &it.label));
        view! {
            <tr>
                <td class="number">{entry.number}</td>
                <td>{text::moment(entry.at)}</td>
                <td>{release}</td>
                <td class="wide">
                    <b>{entry.actor.clone()}</b>
                    " "
                    {entry.event.describe()}
                    {token.map(|it| fine_print(format!("with the token {it}")))}
                </td>
                <td>
                    <code title=entry
                        .hash
                        .clone()>{entry.hash.chars().take(8).collect::<String>()}</code>
                </td>
            </tr>
        }
        .into_any()
    });
    let newest = before.map(|_| (format!("{base}/audit"), "Newest"));
    let older = entries.next.map(|next| (format!("{base}/audit?before={next}"), "Older"));
    let headings = [">Entry", "When", "Release", "What", "Hash"];
    view! {
        <Table name="Audit log" headings rows=rows.collect() stacked=true />
        <Pager previous=newest next=older />
    }
    .into_any()
}
