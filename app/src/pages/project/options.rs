//! The reading options that a project keeps for its submissions.

use holdpoint_domain::ledger::Role;
use holdpoint_readers::Options;
use holdpoint_store::Error;
use leptos::prelude::*;

use super::reading::{OptionFields, listed};
use crate::Refusal;
use crate::ui::{Card, Form, SubmitButton, missing, page};
use crate::visit::{Address, Done, ProjectScope, use_draft, use_project};

fn seen(saved: &Options) -> Vec<(String, String)> {
    vec![("options".to_owned(), saved.flags())]
}

/// It takes a field for each option.
#[server(prefix = "/projects/{project}", endpoint = "options")]
pub async fn save_options() -> Result<Done, Refusal> {
    let (ProjectScope { store, access, url, .. }, draft) = (&*use_project(), use_draft());
    access.require(Role::Owner)?;
    let (mut options, saved) = (Options::default(), store.saved_options(access).await?);
    for (name, value) in &draft.fields {
        options.set(name, value).map_err(|error| Error::invalid(error.message))?;
    }
    let now = Some(saved.flags()).filter(|it| !it.is_empty());
    draft.expect_unchanged(
        &seen(&saved),
        &format!("the options are now {}", now.as_deref().unwrap_or("none")),
    )?;
    store.save_options(access, &options).await?;
    Ok(Done::saying(
        "The options are saved. They apply from the next submission.",
        format!("{url}/options"),
    ))
}

#[component]
pub fn OptionsPage() -> impl IntoView {
    page("Reading options", async {
        let ProjectScope { store, access, .. } = &*use_project();
        let saved = store.saved_options(access).await?;
        let body = match access.has(Role::Owner) {
            true => view! {
                <Form action=SaveOptions::address() seen=seen(&saved)>
                    <OptionFields values=saved.fields() is_saved=true />
                    <SubmitButton label="Save" />
                </Form>
            }
            .into_any(),
            false => listed(&saved)
                .unwrap_or_else(|| missing("No option is saved. An owner can save some.")),
        };
        Ok(view! {
            <Card title="How this project's files are read">
                <p class="muted">
                    "Most files need none of these. A submission's own options win over them."
                </p>
                {body}
            </Card>
        })
    })
}
