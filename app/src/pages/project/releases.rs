//! A project's releases, newest first.

use holdpoint_domain::gate::Status;
use holdpoint_domain::ledger::Baseline;
use holdpoint_domain::ledger::Role;
use holdpoint_store::releases::{Page, ReleaseFilter, Summary};
use holdpoint_web::links;
use leptos::prelude::*;

use super::shards::AwaitedShards;
use crate::ui::{
    Card, CodeBlock, Field, Filters, Follow, Pager, Select, StatusBadge, Table, fine_print, link,
    muted, no_match, page, text,
};
use crate::visit::{ProjectScope, use_project, use_query, use_visit};

const PAGE_SIZE: usize = 25;

#[component]
pub fn Releases() -> impl IntoView {
    page("Releases", async {
        let (scope, filter) = (&*use_project(), &use_query::<ReleaseFilter>()?);
        let ProjectScope { store, access, .. } = scope;
        let releases = store.releases(access, filter, PAGE_SIZE).await?;
        let baseline = store.baseline(access, filter.branch.as_deref()).await?;
        let awaited = store.awaited(access).await?;
        let list =
            match releases.items.is_empty() && links::with_query(&scope.url, filter) == scope.url {
                true => no_releases(scope),
                false => list(scope, filter, &releases, baseline.as_ref()),
            };
        Ok(view! {
            <Follow />
            <AwaitedShards awaited />
            {list}
        })
    })
}

pub fn no_releases(ProjectScope { access, .. }: &ProjectScope) -> AnyView {
    let advice = access.has(Role::Submitter).then(|| {
        view! { <FirstRelease project=access.project() is_owner=access.has(Role::Owner) /> }
    });
    view! {
        <Card title="No releases yet">
            <p class="muted">"A release is one build's attack results, with the gate's verdict."</p>
            {advice}
        </Card>
    }
    .into_any()
}

fn list(
    scope: &ProjectScope,
    filter: &ReleaseFilter,
    releases: &Page<Summary>,
    baseline: Option<&Baseline>,
) -> AnyView {
    let all = format!("{}/releases", scope.url);
    let address = |before| links::with_query(&all, &ReleaseFilter { before, ..filter.clone() });
    let newest = filter.before.map(|_| (address(None), "Newest"));
    let older = releases.next.map(|next| (address(i32::try_from(next).ok()), "Older"));
    let headings = ["Status", "Build", "Branch", "Held or blocked for", "Submitted"];
    let rows = releases.items.iter().map(|release| row(scope, release, baseline)).collect();
    let otherwise = no_match("release", &all);
    view! {
        <Card>
            {baseline_line(scope, baseline)}{filters(filter)}
            <Table name="Releases" headings rows otherwise stacked=true />
            <Pager previous=newest next=older />
        </Card>
    }
    .into_any()
}

fn baseline_line(scope: &ProjectScope, baseline: Option<&Baseline>) -> AnyView {
    let Some(baseline) = baseline else {
        let advice = "There is no baseline yet, so builds are compared with nothing. The first accepted \
                      build of the main branch becomes one; an owner can also adopt any release from its page.";
        return muted(advice);
    };
    let how = match baseline {
        Baseline { is_pinned: true, .. } => "pinned by an owner for",
        Baseline { is_adopted: true, .. } => "adopted by an owner for",
        _ => "the newest build that may ship from",
    };
    view! {
        <p>
            "New builds are compared with "
            <b>{link(scope.release_url(baseline.number), text::build(&baseline.build))}</b>
            {format!(", {how} {}.", baseline.branch)}
        </p>
    }
    .into_any()
}

pub fn filters(filter: &ReleaseFilter) -> AnyView {
    let ReleaseFilter { branch, build, status, .. } = filter.clone();
    view! {
        <Filters search=true button="Filter">
            <Field label="Branch" name="branch" value=branch.unwrap_or_default() />
            <Field label="Build starts with" name="build" value=build.unwrap_or_default() />
            <Select
                label="Status"
                name="status"
                blank="any"
                options=Status::ALL
                value=status.map(Status::as_str).unwrap_or_default()
            />
        </Filters>
    }
    .into_any()
}

fn row(scope: &ProjectScope, release: &Summary, baseline: Option<&Baseline>) -> AnyView {
    let is_baseline = baseline.is_some_and(|baseline| baseline.number == release.number);
    let role = if is_baseline { ", the baseline" } else { "" };
    view! {
        <tr>
            <td>
                <StatusBadge standing=release />
                {release.caveat.clone().map(fine_print)}
            </td>
            <td class="name">
                {link(scope.release_url(release.number), text::build(&release.build))}
                <small>{format!("release {}{role}", release.number)}</small>
            </td>
            <td class="name">{release.branch.clone()}</td>
            <td class="wide">{reasons(&release.stopped_by)}</td>
            <td>
                {text::ago(release.submitted_at)}
                <small>{format!("by {}", release.submitted_by)}</small>
            </td>
        </tr>
    }
    .into_any()
}

/// The rules that stopped a release, in brief.
pub fn reasons(rules: &[String]) -> String {
    text::capitalised(holdpoint_exports::facts::reasons(rules))
}

/// The exact steps that bring a project its first release.
#[component]
fn FirstRelease(#[prop(into)] project: String, is_owner: bool) -> AnyView {
    let address = links::project(&project);
    let tokens = if is_owner { format!("{address}/tokens") } else { "/account".into() };
    let commands = format!(
        "export HOLDPOINT_URL={}\nexport HOLDPOINT_TOKEN=your-token\n\
         holdpoint submit results.jsonl --project {project} --build v1",
        use_visit().app.site.public_url
    );
    view! {
        <p>
            {link(format!("{address}/upload"), "Upload an attack suite's results")}", or "
            {link(tokens, "make a token")}" and run:"
        </p>
        <CodeBlock text=commands />
    }
    .into_any()
}
