//! The installation's users and projects.

use holdpoint_store::User;
use holdpoint_store::audit::AuditEntry;
use holdpoint_store::people::{NewUser, UserSettings};
use holdpoint_store::projects::Project;
use holdpoint_store::releases::Page;
use holdpoint_web::{Routes, links};
use leptos::prelude::*;
use leptos::server_fn::codec::GetUrl;
use leptos_router::components::Outlet;
use serde::{Deserialize, Serialize};

use super::project::audit::{Cursor, Log};
use crate::Refusal;
use crate::pages::serving::Mount;
use crate::ui::{Card, Checkbox, Field, Form, Tabs, link, page};
use crate::visit::{Address, Done, Visitor, use_draft, use_query, use_visitor};

pub fn routes() -> Routes {
    Routes::default()
        .loader::<LoadInstallation>()
        .loader::<LoadInstallationAudit>()
        .action::<AddUser>("/admin")
        .action::<UpdateUser>("/admin")
        .action::<AddProject>("/admin")
}

/// What an admin can change of an account.
#[derive(Serialize, Deserialize)]
pub struct Account {
    name: String,
    email: String,
    is_admin: bool,
    is_disabled: bool,
}

impl From<User> for Account {
    fn from(User { name, email, is_admin, is_disabled, .. }: User) -> Self {
        Self { name, email: email.unwrap_or_default(), is_admin, is_disabled }
    }
}

impl Account {
    /// As its form would post them.
    fn fields(&self) -> Vec<(String, String)> {
        let tick = |is_on| if is_on { "true" } else { "" };
        let values = [&*self.email, tick(self.is_admin), tick(self.is_disabled)];
        let fields = ["email", "admin", "disabled"].into_iter().zip(values);
        fields.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    fn describe(&self) -> String {
        let email = if self.email.is_empty() { "no email address" } else { &self.email };
        let state = if self.is_disabled { "disabled" } else { "enabled" };
        let admin = if self.is_admin { "an admin" } else { "no admin" };
        format!("{} is now {state} and {admin}, with {email}", self.name)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Contents {
    accounts: Vec<Account>,
    projects: Vec<Project>,
}

#[server(prefix = "/data", endpoint = "admin", input = GetUrl)]
async fn load_installation() -> Result<Contents, Refusal> {
    let Visitor { app, principal, .. } = &*use_visitor();
    let accounts = app.store.users(&principal.admin()?).await?.into_iter().map(Account::from);
    Ok(Contents { accounts: accounts.collect(), projects: app.store.projects(principal).await? })
}

#[server(prefix = "/data", endpoint = "admin/audit", input = GetUrl)]
async fn load_installation_audit(before: Option<i64>) -> Result<Page<AuditEntry>, Refusal> {
    let Visitor { app, principal, .. } = &*use_visitor();
    Ok(app.store.installation_audit(&principal.admin()?, before).await?)
}

#[server(prefix = "/admin", endpoint = "users")]
async fn add_user(
    #[server(default)] name: String,
    #[server(default)] email: String,
    #[server(default)] password: String,
    #[server(default)] admin: bool,
) -> Result<Done, Refusal> {
    let Visitor { app, principal, .. } = &*use_visitor();
    let user = NewUser { name, email, password: Some(password.into()), is_admin: admin };
    let user = app.store.add_user(&principal.admin()?, user).await?;
    Ok(Done::saying(format!("{} has an account now.", user.name), "/admin"))
}

#[server(prefix = "/admin", endpoint = "users/update")]
async fn update_user(
    #[server(default)] name: String,
    #[server(default)] email: String,
    password: Option<String>,
    #[server(default)] admin: bool,
    #[server(default)] disabled: bool,
) -> Result<Done, Refusal> {
    let (Visitor { app, principal, .. }, draft) = (&*use_visitor(), use_draft());
    let settings = |user: &User| {
        let now = Account::from(user.clone());
        draft.expect_unchanged(&now.fields(), &now.describe())?;
        Ok(UserSettings { email, is_admin: admin, is_disabled: disabled })
    };
    app.store.update_user(&principal.admin()?, &name, password.map(Into::into), settings).await?;
    Ok(Done::saying("The account is saved.", "/admin"))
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
        let Contents { accounts, projects } = load_installation().await?;
        let projects = projects.iter().map(|Project { name, is_archived }| {
            view! { <li>{link(links::project(name), name)}{is_archived.then_some(" (archived)")}</li> }
        });
        let accounts = accounts.into_iter().map(|account| view! { <AccountForm account /> });
        Ok(view! {
            <Card title="Projects">
                <ul class="inline">{projects.collect_view()}</ul>
                <ProjectForm />
            </Card>
            <Card title="Users">
                <p class="muted">
                    "A new user sees nothing until a project's owner adds them as a member. "
                    "A new password, or being disabled, ends a person's sessions and revokes their tokens."
                </p>
                {accounts.collect_view()}
                <h3>"Add a user"</h3>
                <Form class="row" action=AddUser::address()>
                    <Field label="User name" name="name" required=true />
                    <Field label="Email address (optional)" name="email" kind="email" />
                    <Field
                        label="Password"
                        name="password"
                        kind="password"
                        autocomplete="new-password"
                        required=true
                    />
                    <Checkbox label="Admin" name="admin" />
                    <button class="primary">"Add user"</button>
                </Form>
            </Card>
        }
        .into_any())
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

#[component]
fn AccountForm(account: Account) -> impl IntoView {
    let seen = account.fields();
    let Account { name, email, is_admin, is_disabled } = account;
    let marks = [(!email.is_empty(), &*email), (is_admin, "admin"), (is_disabled, "disabled")];
    let marks: Vec<_> =
        marks.into_iter().filter_map(|(is_so, mark)| is_so.then_some(mark)).collect();
    let summary = view! {
        <b>{name.clone()}</b>
        " "
        <span class="muted">{marks.join(" · ")}</span>
    };
    view! {
        <Form
            class="row"
            action=UpdateUser::address()
            about=[("name", name)]
            seen
            summary=summary.into_any()
        >
            <Field label="Email address" name="email" kind="email" value=email />
            <Field
                label="New password (optional)"
                name="password"
                kind="password"
                autocomplete="new-password"
            />
            <Checkbox label="Admin" name="admin" checked=is_admin />
            <Checkbox label="Disabled" name="disabled" checked=is_disabled />
            <button>"Save"</button>
        </Form>
    }
}

#[component]
pub fn Audit() -> impl IntoView {
    page("Audit log", async {
        let Cursor { before } = use_query()?;
        let entries = load_installation_audit(before).await?;
        Ok(view! {
            <Card>
                <Log entries base="/admin" before />
            </Card>
        }
        .into_any())
    })
}
