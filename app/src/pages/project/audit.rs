//! The audit log, and its export.

use axum::body::Body;
use axum::response::IntoResponse;
use holdpoint_store::audit::Entry;
use holdpoint_store::{Error, releases};
use leptos::prelude::*;
use serde::Deserialize;

use crate::ui::widgets::{link, pager, stacked, table};
use crate::ui::{Page, text};
use crate::web::{Params, ProjectScope, attachment};

#[derive(Deserialize)]
pub struct Cursor {
    pub before: Option<i64>,
}

pub async fn show(scope: ProjectScope, Params(cursor): Params<Cursor>) -> Page {
    let entries = scope.store.audit(&scope.access, cursor.before).await?;
    Ok(scope.page("Audit log", || {
        view! {
            <section class="card">
                <p class="muted">
                    "Each entry's hash covers the one before it, so "<code>"holdpoint verify"</code>
                    " shows any edit or gap. "{link(format!("{}/audit.jsonl", scope.url), "Download the whole log")}
                </p>
                {log(&entries, &scope.url, &cursor)}
            </section>
        }
        .into_any()
    }))
}

/// Every entry as JSON Lines, newest first.
pub async fn export(scope: ProjectScope) -> Page {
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

/// `base` is the address of the project, or of the admin page.
pub fn log(entries: &releases::Page<Entry>, base: &str, cursor: &Cursor) -> AnyView {
    let rows = entries.items.iter().map(|entry| {
        let release = entry.event.release().map(|it| link(format!("{base}/releases/{it}"), format!("release {it}")));
        view! {
            <tr>
                <td class="number">{entry.number}</td>
                <td>{text::moment(entry.at)}</td>
                <td>{release}</td>
                <td class="wide"><b>{entry.actor.clone()}</b>" "{entry.event.describe()}</td>
                <td><code title=entry.hash.clone()>{entry.hash.chars().take(8).collect::<String>()}</code></td>
            </tr>
        }
        .into_any()
    });
    let newest = cursor.before.map(|_| (format!("{base}/audit"), "Newest"));
    let older = entries.next.map(|next| (format!("{base}/audit?before={next}"), "Older"));
    let table = table("Audit log", &[">Entry", "When", "Release", "What", "Hash"], rows.collect());
    view! { {stacked(table)} {pager(newest, older)} }.into_any()
}
