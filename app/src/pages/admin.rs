//! The installation's users and projects.

use holdpoint_store::User;
use holdpoint_store::people::NewUser;
use holdpoint_store::projects::Project;
use holdpoint_web::{Routes, links};
use leptos::prelude::*;
use leptos_router::components::Outlet;

use super::person;
use super::project::audit::{Cursor, Log};
use crate::Refusal;
use crate::pages::serving::Mount;
use crate::ui::{Card, Checkbox, Field, Form, Table, Tabs, link, page};
use crate::visit::{Address, Done, Visitor, use_query, use_visitor};

pub fn routes() -> Routes {
    Routes::default().action::<AddUser>("/admin").action::<AddProject>("/admin")
}

#[server(prefix = "/admin", endpoint = "users")]
async fn add_user(
    #[server(default)] name: String,
    #[server(default)] email: String,
    #[server(default)] admin: bool,
) -> Result<Done, Refusal> {
    let Visitor { app, principal, .. } = &*use_visitor();
    let user = NewUser { name, email, password: None, is_admin: admin };
    person::make_password_link(app.store.add_user(&principal.admin()?, user).await?.name).await
}

#[server(prefix = "/admin", endpoint = "projects")]
async fn add_project(#[server(default)] project: String) -> Result<Done, Refusal> {
    let Visitor { app, principal, .. } = &*use_visitor();
    let access = app.store.add_project(&principal.admin()?, &project, false).await?;
    Ok(Done::at(links::project(access.project())))
}

#[component]
pub fn AdminFrame() -> impl IntoView {
    let tabs = [("Users and projects", ""), ("Audit log", "/audit")];
    let heading = use_visitor().user.is_admin.then(|| {
        view! {
            <h1>"Admin"</h1>
            <Tabs name="Admin" base="/admin" tabs />
        }
    });
    view! {
        {heading}
        <Outlet />
    }
}

#[component]
pub fn Installation() -> impl IntoView {
    page("Admin", async {
        let Visitor { app, principal, .. } = &*use_visitor();
        let rows = app.store.users(&principal.admin()?).await?.iter().map(row).collect();
        let projects = app.store.projects(principal).await?;
        let projects = projects.iter().map(|Project { name, is_archived }| {
            view! { <li>{link(links::project(name), name)}{is_archived.then_some(" (archived)")}</li> }
        });
        Ok(view! {
            <Card title="Projects">
                <ul class="inline">{projects.collect_view()}</ul>
                <ProjectForm />
            </Card>
            <Card title="Users">
                <Table name="Users" headings=["User", "Email address", "State"] rows stacked=true />
                <h3>"Add a user"</h3>
                <p class="muted">
                    "You get a link to send them, with which they set their password. "
                    "They see nothing until a project's owner adds them as a member."
                </p>
                <Form class="row" action=AddUser::address()>
                    <Field label="User name" name="name" required=true />
                    <Field label="Email address (optional)" name="email" kind="email" />
                    <Checkbox label="Admin" name="admin" />
                    <button class="primary">"Add user"</button>
                </Form>
            </Card>
        })
    })
}

#[component]
pub fn ProjectForm() -> impl IntoView {
    view! {
        <Form class="row" action=AddProject::address()>
            <Field label="Project name" name="project" hint="support-agent" required=true />
            <button class="primary">"Add project"</button>
        </Form>
    }
}

fn row(user: &User) -> AnyView {
    let marks = [(user.is_admin, "admin"), (user.is_disabled, "disabled")];
    let marks = Vec::from_iter(marks.into_iter().filter_map(|(is_so, mark)| is_so.then_some(mark)));
    view! {
        <tr>
            <td class="name">{link(person::address(&user.name), &user.name)}</td>
            <td class="name">{user.email.clone()}</td>
            <td>{marks.join(", ")}</td>
        </tr>
    }
    .into_any()
}

#[component]
pub fn Audit() -> impl IntoView {
    page("Audit log", async {
        let Cursor { before } = use_query()?;
        let Visitor { app, principal, .. } = &*use_visitor();
        let entries = app.store.installation_audit(&principal.admin()?, before).await?;
        Ok(view! {
            <Card>
                <Log entries base="/admin" before />
            </Card>
        })
    })
}
