//! The installation's users and projects.

use axum::response::{IntoResponse, Redirect};
use holdpoint_store::people::{NewUser, User, UserSettings};
use leptos::prelude::*;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::project::audit::{Cursor, log};
use crate::ui::forms::{checkbox, hidden, input, password};
use crate::ui::widgets::{link, tabs};
use crate::ui::{Frame, Page};
use crate::web::{Params, Problems, Routes, Typed, Visitor, links};

const TABS: &[(&str, &str)] = &[("Users and projects", ""), ("Audit log", "/audit")];

pub fn routes() -> Routes {
    Routes::default()
        .get("/", show)
        .post("/users", add_user)
        .post("/users/update", update_user)
        .post("/projects", add_project)
        .get("/audit", audit)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    project: String,
    name: String,
    email: String,
    password: SecretString,
    admin: bool,
    disabled: bool,
}

async fn show(visitor: Visitor) -> Page {
    page(&visitor, &Form::default(), Problems::default()).await
}

async fn add_user(visitor: Visitor, Typed(form): Typed<Form>) -> Page {
    let (name, email, password) = (form.name.clone(), form.email.clone(), form.password.clone());
    let user = NewUser { name, email, password, is_admin: form.admin };
    match visitor.app.store.add_user(&visitor.principal.admin()?, user).await {
        Ok(_) => Ok(Redirect::to("/admin").into_response()),
        Err(error) => page(&visitor, &form, Problems::from_error(error)?).await,
    }
}

async fn update_user(visitor: Visitor, Typed(form): Typed<Form>) -> Page {
    let (store, admin) = (&visitor.app.store, visitor.principal.admin()?);
    let update = async {
        let settings =
            UserSettings { email: form.email, is_admin: form.admin, is_disabled: form.disabled };
        let password = Some(form.password).filter(|password| !password.expose_secret().is_empty());
        store.update_user(&admin, &form.name, settings, password).await
    };
    match update.await {
        Ok(()) => Ok(Redirect::to("/admin").into_response()),
        Err(error) => page(&visitor, &Form::default(), Problems::from_error(error)?).await,
    }
}

async fn add_project(visitor: Visitor, Typed(form): Typed<Form>) -> Page {
    match visitor.app.store.add_project(&visitor.principal.admin()?, &form.project, false).await {
        Ok(access) => Ok(Redirect::to(&links::project(access.project())).into_response()),
        Err(error) => page(&visitor, &form, Problems::from_error(error)?).await,
    }
}

pub fn project_form(typed: &str) -> AnyView {
    view! {
        <form class="row" method="post" action="/admin/projects">
            {input("Project name", "project", typed).hint("support-agent").required().view()}
            <button class="primary">"Add project"</button>
        </form>
    }
    .into_any()
}

async fn page(visitor: &Visitor, form: &Form, problems: Problems) -> Page {
    let store = &visitor.app.store;
    let users = store.users(&visitor.principal.admin()?).await?;
    let projects = store.projects(&visitor.user).await?;
    Ok(problems.respond(Frame::new(visitor, "Admin").render(|| {
        let projects = projects.iter().map(|name| view! { <li>{link(links::project(name), name)}</li> });
        view! {
            <h1>"Admin"</h1>
            {tabs("Admin", "/admin", TABS, TABS[0].0)}
            {problems.view()}
            <section class="card">
                <h2>"Projects"</h2>
                <ul class="inline">{projects.collect_view()}</ul>
                {project_form(&form.project)}
            </section>
            <section class="card">
                <h2>"Users"</h2>
                <p class="muted">"A new user sees nothing until a project's owner adds them as a member."</p>
                {users.iter().map(user).collect_view()}
                <h3>"Add a user"</h3>
                <form class="row" method="post" action="/admin/users">
                    {input("User name", "name", &form.name).required().view()}
                    {input("Email address (optional)", "email", &form.email).kind("email").view()}
                    {password("Password", "password", "new-password")}
                    {checkbox("Admin", "admin", "true", form.admin)}
                    <button class="primary">"Add user"</button>
                </form>
            </section>
        }
        .into_any()
    })))
}

fn user(user: &User) -> AnyView {
    let email = user.email.as_deref().unwrap_or_default();
    let marks =
        [(!email.is_empty(), email), (user.is_admin, "admin"), (user.is_disabled, "disabled")];
    let marks: Vec<_> =
        marks.into_iter().filter_map(|(is_so, mark)| is_so.then_some(mark)).collect();
    view! {
        <details class="line">
            <summary><b>{user.name.clone()}</b>" "<span class="muted">{marks.join(" · ")}</span></summary>
            <form class="row" method="post" action="/admin/users/update">
                {hidden("name", &user.name)}
                {input("Email address", "email", email).kind("email").view()}
                {input("New password (optional)", "password", "").kind("password").autocomplete("new-password").view()}
                {checkbox("Admin", "admin", "true", user.is_admin)}
                {checkbox("Disabled", "disabled", "true", user.is_disabled)}
                <button>"Save"</button>
            </form>
        </details>
    }
    .into_any()
}

async fn audit(visitor: Visitor, Params(cursor): Params<Cursor>) -> Page {
    let entries =
        visitor.app.store.installation_audit(&visitor.principal.admin()?, cursor.before).await?;
    Ok(Frame::new(&visitor, "Audit log").render(|| {
        view! {
            <h1>"Admin"</h1>
            {tabs("Admin", "/admin", TABS, TABS[1].0)}
            <section class="card">{log(&entries, "/admin", &cursor)}</section>
        }
        .into_any()
    }))
}
