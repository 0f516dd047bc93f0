//! What waits for the visitor, then each of their projects.

use holdpoint_domain::ledger::Role;
use holdpoint_store::projects::Project;
use holdpoint_store::releases::{ReleaseFilter, Summary, WaitingHold};
use holdpoint_web::links;
use leptos::prelude::*;
use leptos::server_fn::codec::GetUrl;
use serde::{Deserialize, Serialize};

use super::admin::ProjectForm;
use super::project::{FirstRelease, reasons};
use crate::Refusal;
use crate::ui::{
    Card, CodeBlock, Follow, StatusBadge, link, page, status_tone, status_words, text,
};
use crate::visit::{Visitor, use_visitor};

const STRIP_LENGTH: usize = 16;

/// A project with its latest releases, newest first.
#[derive(Serialize, Deserialize)]
pub struct Overview {
    name: String,
    is_archived: bool,
    is_sample: bool,
    may_submit: bool,
    is_owner: bool,
    recent: Vec<Summary>,
}

#[server(prefix = "/data", endpoint = "home", input = GetUrl)]
pub async fn load_home() -> Result<Vec<Overview>, Refusal> {
    let (Visitor { app, principal, .. }, mut projects) = (&*use_visitor(), Vec::new());
    for Project { name, is_archived } in app.store.projects(principal).await? {
        let access = app.store.access(principal, &name).await?;
        let recent = match is_archived {
            true => Vec::new(),
            false => {
                app.store.releases(&access, &ReleaseFilter::default(), STRIP_LENGTH).await?.items
            }
        };
        let (may_submit, is_owner) = (access.has(Role::Submitter), access.has(Role::Owner));
        projects.push(Overview {
            name,
            is_archived,
            is_sample: access.is_sample(),
            may_submit,
            is_owner,
            recent,
        });
    }
    Ok(projects)
}

#[component]
pub fn Home() -> impl IntoView {
    page("Home", async {
        let (visitor, projects) = (&*use_visitor(), load_home().await?);
        let yours = super::project::failures::yours().await?;
        Ok(view! {
            <Follow />
            <h1>"Home"</h1>
            {(!projects.is_empty()).then(|| waiting(&visitor.waiting))}
            {yours}
            {projects.iter().filter(|it| !it.is_archived).map(project).collect_view()}
            {archive(&projects)}
            {projects.is_empty().then(|| no_projects(visitor))}
        }
        .into_any())
    })
}

fn archive(projects: &[Overview]) -> Option<AnyView> {
    let archived = projects.iter().filter(|it| it.is_archived);
    let items: Vec<_> =
        archived.map(|it| view! { <li>{link(links::project(&it.name), &it.name)}</li> }).collect();
    (!items.is_empty()).then(|| {
        view! {
            <Card title="Archived">
                <ul class="inline">{items}</ul>
            </Card>
        }
        .into_any()
    })
}

fn waiting(holds: &[WaitingHold]) -> AnyView {
    let items = holds.iter().map(|hold| {
        let name = format!("{}: {}", hold.project, text::build(&hold.build));
        view! {
            <li>
                <b>{link(links::release(&hold.project, hold.number), name)}</b>
                {format!(" on {} will be blocked in ", hold.branch)}
                {text::time_until(hold.expires_at)}
                " unless someone decides."
                <small>{reasons(&hold.stopped_by)}</small>
            </li>
        }
    });
    view! {
        <section class=if holds.is_empty() { "card" } else { "card status hold" }>
            <h2>"Waiting for you"</h2>
            {match holds.is_empty() {
                true => view! { <p class="empty">"No hold needs your decision."</p> }.into_any(),
                false => view! { <ul class="lines">{items.collect_view()}</ul> }.into_any(),
            }}
        </section>
    }
    .into_any()
}

fn project(project: &Overview) -> AnyView {
    let Overview { name, recent, .. } = project;
    let address = |release: &Summary| links::release(name, release.number);
    let strip = recent.iter().rev().map(|release| {
        let name = format!(
            "Release {}, {}: {}",
            release.number,
            text::build(&release.build),
            status_words(release)
        );
        let class = format!("badge {}", status_tone(release.shown()));
        view! {
            <a class=class href=address(release) title=name.clone() aria-label=name.clone()>
                {release.shown().shape()}
            </a>
        }
    });
    let body = match recent.first() {
        None if project.may_submit => {
            view! { <FirstRelease project=name is_owner=project.is_owner /> }.into_any()
        }
        None => view! { <p class="empty">"No release has been submitted yet."</p> }.into_any(),
        Some(latest) => view! {
            <div class="spread">
                <p>
                    <StatusBadge standing=latest />
                    {latest.caveat.as_ref().map(|caveat| format!(" ({caveat})"))}
                    " "
                    {link(address(latest), text::build(&latest.build))}
                    <span class="muted">
                        {format!(" on {}, ", latest.branch)}{text::ago(latest.submitted_at)}
                    </span>
                </p>
                <p class="strip">{strip.collect_view()}</p>
            </div>
        }
        .into_any(),
    };
    view! {
        <Card>
            <div class="heading">
                <h2>{link(links::project(name), name)}</h2>
                {project
                    .is_sample
                    .then(|| view! { <span class="aside">"synthetic sample data"</span> })}
            </div>
            {body}
        </Card>
    }
    .into_any()
}

fn no_projects(visitor: &Visitor) -> AnyView {
    if !visitor.user.is_admin {
        let advice = format!("Ask a project's owner to add {} as a member.", visitor.user.name);
        return view! {
            <Card title="You have no projects yet">
                <p>{advice}</p>
            </Card>
        }
        .into_any();
    }
    let commands = format!(
        "holdpoint admin project add my-agent\n\
         export HOLDPOINT_URL={}\n\
         export HOLDPOINT_TOKEN=$(holdpoint admin token add my-agent --branches main)\n\
         holdpoint submit results.jsonl --project my-agent --build v1",
        visitor.app.site.public_url
    );
    view! {
        <Card title="Add your first project">
            <p>"A project is one agent that you ship."</p>
            <ProjectForm />
            <p>"Or, on the server:"</p>
            <CodeBlock text=commands />
        </Card>
    }
    .into_any()
}
