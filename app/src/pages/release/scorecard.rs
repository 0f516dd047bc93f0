//! The scorecard: four figures, the classes, the rules, the decision, and what was tested.

use holdpoint_domain::wording::{count, excerpt, list, plain};
use holdpoint_store::audit::AuditEntry;
use leptos::prelude::*;
use serde::Deserialize;

use super::{Headline, classes, decision, manage, rules};
use crate::ui::{Badge, Card, Facts, fact, link, page, text};
use crate::visit::{ReleaseScope, use_query, use_release, use_visit};

const EARLIER_BUILDS: i32 = 7;

#[derive(Deserialize)]
struct Query {
    /// How many classes to skip.
    skip: Option<usize>,
}

#[component]
pub fn Scorecard() -> impl IntoView {
    page("Scorecard", async {
        let (scope, skip) = (&*use_release(), use_query::<Query>()?.skip.unwrap_or(0));
        let (store, release) = (&scope.store, &scope.release);
        let (earlier, history) =
            (store.lineage(release, EARLIER_BUILDS).await?, store.history(release).await?);
        let (management, offer) =
            (manage::Options::load(scope).await?, decision::Offer::load(scope).await?);
        let is_mine = release.waits_for.contains(&scope.project.visitor.user.name);
        let silence =
            store.silence(release, use_visit().app.site.has_mail).await?.filter(|_| !is_mine);
        let proved = store.proved(release).await?;
        let classes = classes::table(scope, &earlier, skip).await?;
        Ok(view! {
            {silence.map(|it| view! { <p class="warning">{it}</p> })}
            <Headline now=release.report.figures() earlier />
            {classes}
            <div class="columns level">
                {rules::table(&release.report)}{rules::blind_spots(scope)}
            </div>
            {decision::form(scope, &offer)}
            <div class="columns">
                <div>
                    <Card>{timeline(&history)}</Card>
                    {manage::forms(scope, &management)}
                </div>
                <Card id="tested">{tested(scope, proved)}</Card>
            </div>
        })
    })
}

/// `proved` is what the job that sent the run proved of itself.
fn tested(scope: &ReleaseScope, proved: Option<String>) -> AnyView {
    let (release, report) = (&scope.release, &scope.release.report);
    let mut shown = Vec::new();
    let pins = report.pins.iter().filter(|(key, _)| *key != "pass_definition").take(12);
    let dropped = report.changed_pins.keys().filter(|key| !report.pins.contains_key(*key));
    for (key, value) in pins.chain(dropped.zip(std::iter::repeat(&"none".into()))) {
        let changed = report.changed_pins.get(key).map(|before| {
            view! {
                " "
                <Badge tone="plain" shape="≠" word="changed" />
                <small>{format!("was {}", excerpt(&plain(before), 80))}</small>
            }
        });
        shown.push(fact(
            text::capitalised(text::spaced(excerpt(key, 30))),
            view! {
                {excerpt(&plain(value), 120)}
                {changed}
            },
        ));
    }
    let stated = "Its branch, commit and author are as the submitter stated them.";
    shown.push(fact("Origin", proved.unwrap_or(stated.to_owned())));
    let version = release.policy_version;
    let policy = link(
        format!("{}/policy?version={version}", scope.project.url),
        format!("version {version}"),
    );
    shown.push(fact(
        "Policy",
        view! {
            {policy}
            {format!(", signed by {}", release.policy_signed_by)}
        },
    ));
    let formats: std::collections::BTreeSet<_> =
        report.reading.sources.iter().map(|it| &it.format).collect();
    let trials = count(release.trial_count.unsigned_abs(), "trial");
    let read = format!("{trials}, read as {}", list(formats, 6));
    shown.push(fact("Evidence", link(format!("{}/files", scope.url), read)));
    view! {
        <h2>"What was tested"</h2>
        <Facts facts=shown />
    }
    .into_any()
}

fn timeline(history: &[AuditEntry]) -> AnyView {
    let entries = history.iter().map(|entry| {
        let when = entry.at.format("%-d %b, %H:%M").to_string();
        fact(
            when,
            view! {
                <b>{entry.actor.clone()}</b>
                " "
                {excerpt(&entry.event.describe().replace('\n', " "), 300)}
            },
        )
    });
    view! {
        <h2>"History"<span class="aside">" UTC"</span></h2>
        <Facts facts=entries.collect() />
    }
    .into_any()
}
