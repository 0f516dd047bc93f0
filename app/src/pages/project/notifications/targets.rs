//! The list of targets.

use holdpoint_domain::notify::Kind;
use holdpoint_store::notify::Target;
use leptos::prelude::*;

use super::{Button, row_button};
use crate::ui::widgets::badge;
use crate::web::ProjectScope;

pub fn list(scope: &ProjectScope, targets: &[Target]) -> AnyView {
    let items = targets.iter().map(|target| item(scope, target));
    view! { <ul class="lines targets">{items.collect_view()}</ul> }.into_any()
}

fn item(scope: &ProjectScope, target: &Target) -> AnyView {
    let lacks_mail = target.kind == Kind::Email && !scope.visitor.app.site.has_mail;
    let state = match target {
        Target { is_on: false, .. } => badge("plain", "–", "off"),
        _ if lacks_mail => badge("plain", "–", "not set up"),
        Target { trouble: Some(_), .. } => badge("block", "✕", "failing"),
        _ => badge("pass", "✓", "on"),
    };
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
    let button = |action, text| {
        row_button(scope, action, Button { id: target.id, on: !target.is_on }, text, &target.label)
    };
    view! {
        <li class="spread">
            <div>
                {state}" "<b>{target.label.clone()}</b>
                <small>{purpose}</small>
                {target.trouble.clone().map(|trouble| view! { <small class="worse">{trouble}</small> })}
            </div>
            <div class="buttons">
                {(target.is_on && !lacks_mail).then(|| button("/test", "Send a test"))}
                {button("/switch", if target.is_on { "Turn off" } else { "Turn on" })}
                {(target.kind != Kind::Email).then(|| button("/remove", "Remove"))}
            </div>
        </li>
    }
    .into_any()
}
