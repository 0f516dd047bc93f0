//! Who belongs to a project.

use holdpoint_domain::ledger::Role;
use holdpoint_store::people::Member;
use leptos::prelude::*;

use crate::Refusal;
use crate::ui::{Card, Confirm, Facts, Field, Form, Select, Table, fact, fine_print, page};
use crate::visit::{Address, Done, Draft, ProjectScope, use_draft, use_project};

/// Without a role, it removes the member.
#[server(prefix = "/projects/{project}", endpoint = "members")]
pub async fn set_member(
    #[server(default)] name: String,
    role: Option<Role>,
) -> Result<Done, Refusal> {
    let ProjectScope { store, access, visitor, url } = &*use_project();
    access.require(Role::Owner)?;
    let (name, draft) = (name.trim().to_lowercase(), use_draft());
    let now = store.members(access).await?.into_iter().find(|it| it.name == name).map(|it| it.role);
    // A form that lists the members says of everyone else that they were none.
    if let Some(seen) = draft.seen("members").filter(|_| now != role) {
        let seen = seen.split(' ').find_map(|it| it.strip_prefix(&name)?.strip_prefix('='));
        if seen != now.map(Role::as_str) {
            return Err(Draft::outdated(&standing(&name, now)).into());
        }
    }
    store.set_member(access, &name, role).await?;
    let has_left = role.is_none() && name == visitor.user.name;
    let next = if has_left { "/".to_owned() } else { format!("{url}/members") };
    Ok(Done::saying(format!("{}.", standing(&name, role)), next))
}

fn standing(name: &str, role: Option<Role>) -> String {
    match role {
        Some(role) => format!("{name} now has the role {role}"),
        None => format!("{name} is no longer a member"),
    }
}

/// What a form about these members was opened on.
fn seen(members: &[Member]) -> Vec<(String, String)> {
    let roles: Vec<_> = members.iter().map(|it| format!("{}={}", it.name, it.role)).collect();
    vec![("members".to_owned(), roles.join(" "))]
}

#[component]
pub fn Members() -> impl IntoView {
    page("Members", async {
        let ProjectScope { store, access, .. } = &*use_project();
        let (members, is_owner) = (store.members(access).await?, access.has(Role::Owner));
        let rows = members.iter().map(|member| row(member, is_owner)).collect();
        let add = is_owner.then(|| {
            view! {
                <h3>"Add a member, or change a role"</h3>
                <Form class="row" action=SetMember::address() seen=seen(&members)>
                    <Field label="User name" name="name" required=true />
                    <Select label="Role" name="role" options=Role::ALL />
                    <button class="primary">"Set role"</button>
                </Form>
            }
        });
        let roles = vec![
            fact("viewer", "Reads the project."),
            fact("submitter", "Also submits releases."),
            fact("approver", "Also decides the holds that name them, and records judgments."),
            fact(
                "owner",
                "Also edits the policy and settings; renews, reassigns, revokes and adopts.",
            ),
        ];
        Ok(view! {
            <div class="columns">
                <Card title="Members">
                    <Table
                        name="Members"
                        headings=&["User", "Role", "Change"][..2 + usize::from(is_owner)]
                        rows
                    />
                    {add}
                </Card>
                <Card title="Roles">
                    <Facts facts=roles />
                </Card>
            </div>
            {is_owner.then(super::archive::card)}
        })
    })
}

fn row(member: &Member, may_remove: bool) -> AnyView {
    let name = &member.name;
    let remove = may_remove.then(|| {
        let about = [("name", name.clone()), ("role", String::new())];
        let question = format!("Remove {name} from the project? Their tokens for it end for good, and no sign-on group brings them back.");
        view! {
            <td>
                <Form action=SetMember::address() about seen=seen(std::slice::from_ref(member))>
                    <Confirm verb="Remove" label=format!("Remove {name}") question />
                </Form>
            </td>
        }
    });
    view! {
        <tr>
            <td class="name">{name.clone()}{member.is_disabled.then_some(" (disabled)")}</td>
            <td>
                {member.role.as_str()}
                {member.is_from_groups.then(|| fine_print("from their sign-on groups"))}
            </td>
            {remove}
        </tr>
    }
    .into_any()
}
