//! What can be done to a release besides deciding it.

use holdpoint_domain::ledger::requests::Request;
use holdpoint_domain::ledger::{Act, Baseline};
use holdpoint_store::Error;
use holdpoint_web::unreadable;
use leptos::prelude::*;

use crate::Refusal;
use crate::ui::{Card, Checkbox, Confirm, Field, Form, Select, text};
use crate::visit::{Address, Done, ReleaseScope, use_draft, use_release};

/// What the ledger lets the visitor do, and what the forms for that need to know.
#[derive(Default)]
pub struct Options {
    acts: Vec<Act>,
    addable: Vec<String>,
    baseline: Option<Baseline>,
    resettable: Vec<String>,
}

impl Options {
    pub async fn load(scope: &ReleaseScope) -> Result<Self, Error> {
        let (store, access, release) = (&scope.store, &scope.project.access, &scope.release);
        let mut options = Self { acts: store.acts(access, release).await?, ..Self::default() };
        if options.acts.contains(&Act::Reassign) {
            options.addable = store.addable(release).await?;
        }
        if options.acts.contains(&Act::Adopt) {
            options.baseline = store.baseline_beside(release).await?;
        }
        if options.acts.contains(&Act::ResetBar) {
            options.resettable = store.resettable(release).await?;
        }
        Ok(options)
    }
}

/// It also takes the fields of the act's request.
#[server(prefix = "/projects/{project}/releases/{number}", endpoint = "manage")]
pub async fn manage(#[server(default)] action: String) -> Result<Done, Refusal> {
    let ReleaseScope { store, project, release, url } = &*use_release();
    let (access, draft) = (&project.access, use_draft());
    let act = action.parse().ok().filter(|act| words(*act, false).is_some());
    let act: Act = act.ok_or_else(|| Error::invalid("There is no such action."))?;
    access.require(act.role())?;
    let fields = draft.fields.iter().filter(|(name, _)| name != "action" && !name.starts_with('_'));
    let fields = serde_html_form::to_string(Vec::from_iter(fields)).map_err(Error::internal)?;
    let request = Request::read(act, serde_html_form::Deserializer::from_bytes(fields.as_bytes()));
    let request = request.map_err(|why| unreadable("form", why))?;
    if act == Act::Adopt {
        let now = describe(store.baseline(access, Some(&release.branch)).await?.as_ref());
        draft.expect_unchanged(&[("baseline".into(), now.clone())], &now)?;
    }
    store.act(access, release.number, &request).await?;
    Ok(Done::saying(request.confirmation(), url))
}

/// What adopting a release would replace.
fn describe(baseline: Option<&Baseline>) -> String {
    baseline.map_or("there is no baseline".to_owned(), |it| {
        format!(
            "the baseline is release {}{}",
            it.number,
            if it.is_pinned { ", pinned" } else { "" }
        )
    })
}

pub fn forms(scope: &ReleaseScope, options: &Options) -> AnyView {
    let is_baseline = options.baseline.as_ref().is_some_and(|it| it.number == scope.release.number);
    let forms = options.acts.iter().filter_map(|&act| {
        let (title, effect) = words(act, is_baseline)?;
        let seen = (act == Act::Adopt)
            .then(|| ("baseline".to_owned(), describe(options.baseline.as_ref())));
        let button = match act {
            Act::Revoke => {
                let build = text::build(&scope.release.build);
                let question = format!("Revoke {build}? It may no longer ship from any branch, and this cannot be undone.");
                view! { <Confirm verb="Revoke" label="Revoke" question class="danger" /> }.into_any()
            }
            _ => view! { <button>{text::capitalised(text::spaced(act))}</button> }.into_any(),
        };
        Some(view! {
            <Form
                action=Manage::address()
                about=[("action", act.to_string())]
                seen=Vec::from_iter(seen)
                summary=title
            >
                <p class="muted">{effect}</p>
                <div class="row">{fields(scope, options, act)} {button}</div>
            </Form>
        })
    });
    let forms: Vec<_> = forms.collect();
    (!forms.is_empty())
        .then(|| {
            view! {
                <Card class="manage" title="Other actions">
                    {forms}
                </Card>
            }
        })
        .into_any()
}

/// An act's title and its effect. `None` for those that have a form elsewhere.
fn words(act: Act, is_baseline: bool) -> Option<(&'static str, &'static str)> {
    Some(match act {
        Act::Approve | Act::Reject | Act::Start | Act::Review | Act::Rejudge => return None,
        Act::ResetBar => (
            "Reset a class's bar to this release",
            "For when lucky runs set the bar, or the suite has changed. Later builds must be no worse than this one. Its own verdict stays.",
        ),
        Act::Judge => (
            "Record a judgment on an underpowered class",
            "Later scorecards show the ticket. It changes no verdict.",
        ),
        Act::Reassign => (
            "Add or replace an approver",
            "They must first be an approver or owner on the project's Members page.",
        ),
        Act::Renew => {
            ("Renew the hold", "Once only. It adds at most the policy's period to what is left.")
        }
        Act::Revoke => (
            "Revoke this build",
            "It may no longer ship, its open hold ends, and it stops being a baseline. This cannot be undone.",
        ),
        Act::Adopt => (
            if is_baseline { "This is the baseline: pin it" } else { "Adopt as the baseline" },
            "New builds of its branch are compared with it until a later release is accepted. That gives it no permission to ship.",
        ),
        Act::Unpin => ("Unpin this baseline", "The baseline will follow accepted releases again."),
    })
}

fn fields(ReleaseScope { release, .. }: &ReleaseScope, options: &Options, act: Act) -> AnyView {
    let reason = || view! { <Field label="Reason" name="reason" required=true /> };
    match act {
        Act::Judge => view! {
            <Select label="Class" name="class" options=release.report.underpowered_classes() />
            <Field label="Judgment" name="judgment" required=true />
            <Field
                label="Remediation ticket"
                name="ticket"
                hint="SEC-123 or a link"
                required=true
            />
        }
        .into_any(),
        Act::Reassign => {
            let named = release.hold.iter().flat_map(|hold| &hold.approvers);
            let movable = named.filter(|it| it.may_be_replaced().is_ok()).map(|it| &it.name);
            view! {
                <Select label="Add" name="add" blank="choose one" options=&options.addable />
                <Select label="In place of" name="remove" blank="nobody" options=movable />
            }
            .into_any()
        }
        Act::Renew => view! {
            {reason()}
            <Field label="Period" name="period" hint="as the policy says" />
        }
        .into_any(),
        Act::Adopt => view! {
            {reason()}
            <Checkbox label="Pin it until I unpin it" name="pinned" />
        }
        .into_any(),
        Act::ResetBar => view! {
            <Select label="Class" name="class" options=&options.resettable />
            {reason()}
        }
        .into_any(),
        Act::Revoke => reason().into_any(),
        Act::Approve | Act::Reject | Act::Unpin | Act::Start | Act::Review | Act::Rejudge => {
            ().into_any()
        }
    }
}
