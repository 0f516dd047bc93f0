//! Who belongs to a project.

use axum::response::{IntoResponse, Redirect};
use holdpoint_domain::workflow::Role;
use holdpoint_store::people::Member;
use leptos::prelude::*;
use serde::Deserialize;

use crate::ui::Page;
use crate::ui::forms::{hidden, input, select};
use crate::ui::widgets::{fact, facts, table};
use crate::web::{Problems, ProjectScope, Typed};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Form {
    name: String,
    /// None removes the member.
    role: Option<Role>,
}

pub async fn show(scope: ProjectScope) -> Page {
    page(&scope, &Form::default(), Problems::default()).await
}

pub async fn set(scope: ProjectScope, Typed(form): Typed<Form>) -> Page {
    match scope.store.set_member(&scope.access, &form.name, form.role).await {
        Ok(()) if form.role.is_none() && form.name == scope.visitor.user.name => {
            Ok(Redirect::to("/").into_response())
        }
        Ok(()) => Ok(Redirect::to(&format!("{}/members", scope.url)).into_response()),
        Err(error) => page(&scope, &form, Problems::from_error(error)?).await,
    }
}

async fn page(scope: &ProjectScope, form: &Form, problems: Problems) -> Page {
    let members = scope.store.members(&scope.access).await?;
    let (is_owner, action) = (scope.access.has(Role::Owner), format!("{}/members", scope.url));
    Ok(problems.respond(scope.page("Members", || {
        let rows = members.iter().map(|member| row(member, is_owner.then_some(&action))).collect();
        let roles = Role::ALL.iter().map(|role| role.as_str());
        let add = is_owner.then(|| {
            view! {
                <h3>"Add a member, or change a role"</h3>
                <form class="row" method="post" action=action.clone()>
                    {input("User name", "name", &form.name).required().view()}
                    {select("Role", "role", None, roles, form.role.map(Role::as_str))}
                    <button class="primary">"Set role"</button>
                </form>
            }
        });
        view! {
            {problems.view()}
            <div class="columns">
                <section class="card">
                    <h2>"Members"</h2>
                    {table("Members", &["User", "Role", "Change"][..2 + usize::from(is_owner)], rows)}
                    {add}
                </section>
                <section class="card">
                    <h2>"Roles"</h2>
                    {facts(vec![
                        fact("viewer", "Reads the project."),
                        fact("submitter", "Also submits releases."),
                        fact("approver", "Also decides the holds that name them, and records judgments."),
                        fact("owner", "Also edits the policy and settings; renews, reassigns, revokes and adopts."),
                    ])}
                </section>
            </div>
        }
        .into_any()
    })))
}

fn row(member: &Member, action: Option<&String>) -> AnyView {
    let remove = action.map(|action| {
        view! {
            <td>
                <form method="post" action=action.clone()>
                    {hidden("name", &member.name)}
                    <button class="link danger" aria-label=format!("Remove {}", member.name)>"Remove"</button>
                </form>
            </td>
        }
    });
    view! {
        <tr>
            <td class="name">{member.name.clone()}{member.is_disabled.then_some(" (disabled)")}</td>
            <td>{member.role.as_str()}</td>
            {remove}
        </tr>
    }
    .into_any()
}
