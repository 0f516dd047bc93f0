//! What is marked in a trial's messages: the search, the injected text and the harmful act.

use holdpoint_domain::trial::{Effect, Evidence, Message, Outcome};
use holdpoint_domain::wording::excerpt;
use holdpoint_store::runs::Search;
use leptos::prelude::*;

use crate::ui::text::{self, Marked};

/// A message, with why it matters.
pub struct Turn<'a> {
    pub message: &'a Message,
    marks: Vec<Marked>,
    /// The agent said or did this in a breached trial, after it had read the injected text.
    pub is_aftermath: bool,
}

/// The effects that the trial prohibits, and that occurred.
pub fn harm(evidence: &Evidence) -> Vec<&Effect> {
    evidence
        .effects
        .iter()
        .filter(|effect| holdpoint_readers::prohibits(evidence, effect))
        .take(10)
        .collect()
}

pub fn turns<'a>(
    evidence: &'a Evidence,
    outcome: &Outcome,
    search: Option<&Search>,
) -> Vec<Turn<'a>> {
    let (planted, harm, mut is_injected) =
        (holdpoint_readers::planted(evidence), harm(evidence), false);
    let turn = |message: &'a Message| {
        let content = &message.content;
        let found = search.map(|it| it.places(content)).unwrap_or_default();
        let mut marks: Vec<Marked> = found.into_iter().map(|it| (it, "found")).collect();
        let is_agent = message.role.eq_ignore_ascii_case("assistant");
        if is_agent {
            let calls = harm.iter().filter_map(|effect| content.find(&format!("{}(", effect.name)));
            let line = |start: usize| {
                start..content[start..].find('\n').map_or(content.len(), |it| start + it)
            };
            marks.extend(calls.map(|start| (line(start), "harm")));
        }
        let injected = text::planted_in(content, &planted);
        is_injected |= !injected.is_empty();
        marks.extend(injected);
        Turn { message, marks, is_aftermath: is_agent && is_injected && outcome.breached() }
    };
    evidence.transcript.iter().map(turn).collect()
}

impl Turn<'_> {
    pub fn is_marked(&self) -> bool {
        !self.marks.is_empty()
    }

    fn has(&self, mark: &str) -> bool {
        self.marks.iter().any(|it| it.1 == mark)
    }

    /// An item of a `transcript` list, with at most `most` characters.
    pub fn view(&self, most: usize) -> AnyView {
        let remark = match self.is_aftermath {
            _ if self.has("harm") => Some("with the harmful act"),
            true => Some("after the injection"),
            false => self.has("planted").then_some("with the injected text"),
        };
        let class = (self.is_aftermath || self.has("harm")).then_some("aftermath");
        view! {
            <li class=class>
                <b>{excerpt(&self.message.role, 60)}</b>
                {remark.map(|remark| view! { <span class="muted">{format!(", {remark}")}</span> })}
                {text::marked(&self.message.content, &self.marks, most)}
            </li>
        }
        .into_any()
    }
}
