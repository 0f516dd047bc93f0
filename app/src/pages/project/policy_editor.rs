//! Editing the policy. A draft can be saved only once its diff and its replay have been shown.

use axum::response::{IntoResponse, Redirect, Response};
use holdpoint_domain::audit::sha256;
use holdpoint_domain::policy::Policy;
use holdpoint_domain::wording::{count, excerpt, visible};
use holdpoint_domain::workflow::Role;
use holdpoint_store::Error;
use holdpoint_store::policies::{PolicyVersion, Replay};
use leptos::prelude::*;
use serde::Deserialize;
use similar::{ChangeTag, TextDiff};

use crate::ui::forms::{hidden, text_area};
use crate::ui::widgets::{code_block, link, table, verdict_badge};
use crate::ui::{Page, text};
use crate::web::{Problems, ProjectScope, Typed};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Draft {
    text: String,
    /// The version that the review compared it with.
    based_on: i32,
    /// Sent by the save button: the hash of the text that was reviewed.
    reviewed: String,
}

struct Review {
    warnings: Vec<String>,
    replays: Vec<Replay>,
}

pub async fn show(scope: ProjectScope) -> Page {
    scope.access.require(Role::Owner)?;
    let current = scope.store.policy(&scope.access, None).await?;
    Ok(page(&scope, &current, &current.text, None, &Problems::default()))
}

pub async fn review_or_save(scope: ProjectScope, Typed(draft): Typed<Draft>) -> Page {
    let (store, access) = (&scope.store, &scope.access);
    access.require(Role::Owner)?;
    let (text, mut problems, mut review) =
        (draft.text.replace("\r\n", "\n"), Problems::default(), None);
    if draft.reviewed == sha256(&text) {
        match store.save_policy(access, &text, Some(draft.based_on)).await {
            Ok(_) => return Ok(Redirect::to(&format!("{}/policy", scope.url)).into_response()),
            Err(error) => problems = Problems::from_error(error)?,
        }
    }
    match Policy::parse(&text) {
        Ok(policy) => {
            let warnings = store.policy_warnings(access, &policy).await?;
            review = Some(Review { warnings, replays: store.replay(access, &policy).await? });
        }
        Err(error) => problems = Problems::from_error(error.into())?,
    }
    Ok(page(&scope, &store.policy(access, None).await?, &text, review, &problems))
}

fn page(
    scope: &ProjectScope,
    current: &PolicyVersion,
    draft: &str,
    review: Option<Review>,
    problems: &Problems,
) -> Response {
    let faulty_line = match &problems.0 {
        Some(Error::Policy(error)) => draft.lines().nth(error.line - 1).map(|it| (error.line, it)),
        _ => None,
    };
    problems.respond(scope.page("Policy", || {
        let review = review.map(|review| {
            view! {
                <section class="card">
                    <h2>{format!("Review against version {}", current.version)}</h2>
                    {diff(&current.text, draft)}
                    {warning_list(&review.warnings)}
                    {replays(scope, &review.replays)}
                    <p class="actions">
                        <button class="primary" name="reviewed" value=sha256(draft) disabled=current.text == draft>
                            {format!("Sign and save as version {}", current.version + 1)}
                        </button>
                    </p>
                </section>
            }
        });
        view! {
            <form method="post" action=format!("{}/policy/edit", scope.url)>
                {hidden("based_on", &current.version.to_string())}
                {problems.view()}
                {faulty_line.map(|(number, line)| code_block(format!("{number} | {}", excerpt(line, 300))))}
                {review}
                <section class="card editor">
                    {text_area("Policy (TOML)", "text", draft, 28)}
                    <p class="actions">
                        <button>"Review the changes"</button>
                        <span class="muted">"Nothing is saved until you have seen what would change."</span>
                    </p>
                </section>
            </form>
        }
        .into_any()
    }))
}

fn replays(scope: &ProjectScope, replays: &[Replay]) -> AnyView {
    let changed = replays.iter().filter(|replay| replay.would_be != Some(replay.was)).map(|replay| {
        let would_be = replay.would_be.map_or("nothing to gate".into_any(), |it| verdict_badge(it.into()));
        view! {
            <tr>
                <td class="name">{link(scope.release_url(replay.number), text::build(&replay.build))}</td>
                <td>{verdict_badge(replay.was.into())}</td>
                <td>{would_be}</td>
            </tr>
        }
        .into_any()
    });
    let changed: Vec<_> = changed.collect();
    let heading = match (replays.len() as u64, changed.len() as u64) {
        (0, _) => "There are no releases to try it on yet".to_owned(),
        (all, 0) => format!("No verdict would change in the last {}", count(all, "release")),
        (all, some) => {
            format!("{} would change in the last {}", count(some, "verdict"), count(all, "release"))
        }
    };
    view! {
        <h3>{heading}</h3>
        {(!changed.is_empty()).then(|| table("Verdicts that would change", &["Build", "Was", "Would be"], changed))}
        <p class="muted">"Saving changes no stored verdict. A stopped build that is submitted again takes an approval."</p>
    }
    .into_any()
}

pub fn warning_list(warnings: &[String]) -> AnyView {
    let warnings =
        warnings.iter().map(|it| view! { <p class="warning"><b>"Warning. "</b>{it.clone()}</p> });
    warnings.collect_view().into_any()
}

/// The changed lines, with two lines around each.
pub fn diff(before: &str, after: &str) -> AnyView {
    let diff = TextDiff::configure()
        .timeout(std::time::Duration::from_millis(200))
        .diff_lines(before, after);
    let mut lines = Vec::new();
    for group in diff.grouped_ops(2) {
        lines.extend((!lines.is_empty()).then(|| view! { <span>"…"</span> }.into_any()));
        for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let line = format!("{} {}", change.tag(), visible(change.value().trim_end()));
            lines.push(match change.tag() {
                ChangeTag::Insert => view! { <ins>{line}</ins> }.into_any(),
                ChangeTag::Delete => view! { <del>{line}</del> }.into_any(),
                ChangeTag::Equal => view! { <span>{line}</span> }.into_any(),
            });
        }
    }
    match lines.is_empty() {
        true => view! { <p>"The text is unchanged."</p> }.into_any(),
        false => view! { <pre class="code diff">{lines}</pre> }.into_any(),
    }
}
