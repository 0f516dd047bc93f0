//! Editing the policy. A draft can be saved only once its diff and its replay have been shown.

use holdpoint_domain::gate::report::Verdict;
use holdpoint_domain::ledger::Role;
use holdpoint_domain::ledger::sha256;
use holdpoint_domain::policy::Policy;
use holdpoint_domain::wording::{count, excerpt, visible};
use holdpoint_store::Error;
use holdpoint_store::policies::{PolicyVersion, Replay};
use leptos::prelude::*;
use similar::{ChangeTag, TextDiff};

use crate::Refusal;
use crate::ui::{Card, CodeBlock, Form, Hidden, Table, TextArea, VerdictBadge, link, page, text};
use crate::visit::{Address, Done, ProjectScope, use_project, use_visit};

/// `based_on` is the version that the draft began from, unless `rebased_on` names a later one.
/// `reviewed` comes from the save button: the hash of the text that was reviewed.
#[server(prefix = "/projects/{project}", endpoint = "policy/edit")]
pub async fn edit_policy(
    #[server(default)] text: String,
    based_on: Option<i32>,
    rebased_on: Option<i32>,
    #[server(default)] reviewed: String,
) -> Result<Done, Refusal> {
    let ProjectScope { store, access, url, .. } = &*use_project();
    access.require(Role::Owner)?;
    let (text, based_on) = (text.replace("\r\n", "\n"), rebased_on.or(based_on));
    if reviewed == sha256(&text) {
        let version = store.save_policy(access, &text, Some(based_on.unwrap_or(0))).await?;
        return Ok(Done::saying(
            format!("Version {version} is in force."),
            format!("{url}/policy"),
        ));
    }
    Policy::parse(&text).map_err(Error::from)?;
    store.policy(access, None).await?.expect_version(based_on)?;
    Ok(Done::Unfinished)
}

#[component]
pub fn PolicyEditor() -> impl IntoView {
    page("Policy", async {
        let (scope, posted) = (&*use_project(), use_visit().posted.clone());
        scope.access.require(Role::Owner)?;
        let current = &scope.store.policy(&scope.access, None).await?;
        let based_on = posted.as_ref().and_then(|it| {
            ["rebased_on", "based_on"].into_iter().find_map(|name| it.value(name).parse().ok())
        });
        let based_on =
            based_on.filter(|it| (1..current.version).contains(it)).unwrap_or(current.version);
        let remarks = match posted {
            Some(posted) => Some(
                remarks(scope, current, based_on, &posted.value("text").replace("\r\n", "\n"))
                    .await?,
            ),
            None => None,
        };
        Ok(view! {
            <Form action=EditPolicy::address() seen=vec![("version".into(), based_on.to_string())]>
                <Hidden name="based_on" value=based_on.to_string() />
                {remarks}
                <Card class="editor">
                    <TextArea
                        label="Policy (TOML)"
                        name="text"
                        value=&current.text
                        rows=28
                        numbered=true
                    />
                    <p class="actions">
                        <button>"Review the changes"</button>
                        <span class="muted">
                            "Nothing is saved until you have seen what would change."
                        </span>
                    </p>
                </Card>
            </Form>
        })
    })
}

/// What stands between a draft and saving it: a faulty line, someone else's change, or its review.
async fn remarks(
    scope: &ProjectScope,
    current: &PolicyVersion,
    based_on: i32,
    draft: &str,
) -> Result<AnyView, Error> {
    let ProjectScope { store, access, .. } = scope;
    let policy = match Policy::parse(draft) {
        Ok(policy) => policy,
        Err(error) => {
            let line = draft.lines().nth(error.line - 1);
            let text = line.map(|line| format!("{} | {}", error.line, excerpt(line, 300)));
            return Ok(text.map(|text| view! { <CodeBlock text /> }).into_any());
        }
    };
    if based_on != current.version {
        let began = store.policy(access, Some(based_on)).await?;
        return Ok(view! {
            <Card
                id="overtaken"
                title=format!("What changed since you began from version {based_on}")
            >
                {diff(&began.text, &current.text)}
                <p>"Your draft would undo this. Copy into it, below, what should stay."</p>
                <p class="actions">
                    <button name="rebased_on" value=current.version>
                        {format!("Review against version {}", current.version)}
                    </button>
                </p>
            </Card>
        }
        .into_any());
    }
    let (warnings, replayed) =
        (store.policy_warnings(access, &policy).await?, store.replay(access, &policy).await?);
    Ok(view! {
        <Card id="review">
            <h2 tabindex="-1" autofocus>
                {format!("Review against version {}", current.version)}
            </h2>
            {diff(&current.text, draft)}
            {warning_list(&warnings)}
            {replays(scope, &replayed)}
            <p class="actions">
                <button
                    class="primary"
                    name="reviewed"
                    value=sha256(draft)
                    disabled=current.text == draft
                >
                    {format!("Sign and save as version {}", current.version + 1)}
                </button>
            </p>
        </Card>
    }
    .into_any())
}

fn replays(scope: &ProjectScope, replays: &[Replay]) -> AnyView {
    let badge = |verdict: Option<Verdict>| match verdict {
        Some(verdict) => view! { <VerdictBadge verdict=verdict.into() /> }.into_any(),
        None => "nothing to gate".into_any(),
    };
    let changed =
        replays.iter().filter(|replay| replay.would_be != replay.in_force).map(|replay| {
            view! {
                <tr>
                    <td class="name">
                        {link(scope.release_url(replay.number), text::build(&replay.build))}
                    </td>
                    <td>{badge(replay.in_force)}</td>
                    <td>{badge(replay.would_be)}</td>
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
    let headings = ["Build", "Policy in force", "Your draft"];
    let table = (!changed.is_empty())
        .then(|| view! { <Table name="Verdicts that would change" headings rows=changed /> });
    view! {
        <h3>{heading}</h3>
        {table}
        <p class="muted">
            "Saving changes no stored verdict. A stopped build that is submitted again needs an approval."
        </p>
    }
    .into_any()
}

pub fn warning_list(warnings: &[String]) -> AnyView {
    let warnings = warnings.iter().map(|it| {
        view! {
            <p class="warning">
                <b>"Warning. "</b>
                {text::prose(it)}
            </p>
        }
    });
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
