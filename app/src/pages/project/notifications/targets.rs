//! The list of targets.

use holdpoint_domain::ledger::target_kind::Kind;
use holdpoint_store::notify::Target;
use leptos::prelude::*;

use super::{RemoveTarget, RowButton, SwitchTarget, TestTarget};
use crate::ui::{Badge, Confirm, Form};
use crate::visit::{Address, ProjectScope};

pub fn list(scope: &ProjectScope, targets: &[Target]) -> AnyView {
    let items = targets.iter().map(|target| item(scope, target));
    view! { <ul class="lines targets">{items.collect_view()}</ul> }.into_any()
}

fn item(scope: &ProjectScope, target: &Target) -> AnyView {
    let lacks_mail = target.kind == Kind::Email && !scope.visitor.app.site.has_mail;
    let (tone, shape, word) = match target {
        Target { is_on: false, .. } => ("plain", "–", "off"),
        _ if lacks_mail => ("plain", "–", "not set up"),
        Target { trouble: Some(_), .. } => ("block", "✕", "failing"),
        _ => ("pass", "✓", "on"),
    };
    let state = view! { <Badge tone shape word /> };
    let trouble = target.trouble.clone().map(|it| view! { <small class="worse">{it}</small> });
    let private = if target.allows_private { ", private addresses allowed" } else { "" };
    let purpose = match target.kind {
        Kind::Email if lacks_mail => {
            "This server has no mail server. Whoever runs it can name one with --smtp-url."
                .to_owned()
        }
        Kind::Email => {
            "To the approvers, submitter and owners whose accounts have an address".to_owned()
        }
        kind => format!("{}: {}{private}", kind.title(), target.place),
    };
    let (id, row) = (|| ("id", target.id.to_string()), &*target.label);
    let test = (target.is_on && !lacks_mail).then(
        || view! { <RowButton action=TestTarget::address() about=[id()] text="Send a test" row /> },
    );
    let switch = if target.is_on { "Turn off" } else { "Turn on" };
    let remove = (target.kind != Kind::Email).then(|| {
        let question =
            format!("Remove {row}? It is told of nothing more, and its secret is forgotten.");
        view! {
            <Form action=RemoveTarget::address() about=[id()]>
                <Confirm verb="Remove" label=format!("Remove: {row}") question />
            </Form>
        }
    });
    view! {
        <li class="spread">
            <div>{state}" "<b>{target.label.clone()}</b> <small>{purpose}</small> {trouble}</div>
            <div class="buttons">
                {test}
                <RowButton
                    action=SwitchTarget::address()
                    about=[id(), ("on", (!target.is_on).to_string())]
                    text=switch
                    row
                /> {remove}
            </div>
        </li>
    }
    .into_any()
}
