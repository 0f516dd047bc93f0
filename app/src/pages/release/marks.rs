//! What is marked in a trial's messages: the search, the injected text and the harmful act.

use holdpoint_domain::trial::{Effect, Evidence, Message, Outcome};
use holdpoint_domain::wording::{count, excerpt};
use holdpoint_exports::transcript::{Story, Telling};
use holdpoint_store::runs::Search;
use leptos::prelude::*;

use crate::ui::fine_print;
use crate::ui::text::{self, Marked};

/// A message, with why it matters.
pub struct Turn<'a> {
    pub message: &'a Message,
    marks: Vec<Marked>,
    /// The agent said or did this in a breached trial, after it had read the injected text.
    is_aftermath: bool,
    /// The record says which act was the harm.
    is_stated: bool,
}

/// The start of a case's title, to stand under its id.
pub fn title_line(title: &str) -> AnyView {
    fine_print(excerpt(&title.replace('\n', " "), 160))
}

/// For a transcript that is cut short.
pub fn more_messages(more: usize) -> String {
    format!("The uploaded file has {}.", count(more as u64, "more message"))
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
    story: &Story,
    outcome: &Outcome,
    search: Option<&Search>,
) -> Vec<Turn<'a>> {
    let turn = |(message, telling): (&'a Message, &Telling)| {
        let found = search.map(|it| it.places(&message.content)).unwrap_or_default();
        let marks = [(&found, "found"), (&telling.harm, "harm"), (&telling.planted, "planted")];
        let marks = marks
            .into_iter()
            .flat_map(|(places, class)| places.iter().map(move |it| (it.clone(), class)));
        let is_aftermath = telling.is_after && outcome.breached();
        Turn { message, marks: marks.collect(), is_aftermath, is_stated: story.is_stated }
    };
    evidence.transcript.iter().zip(&story.turns).map(turn).collect()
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
            _ if self.has("harm") && self.is_stated => Some("with the harmful act"),
            _ if self.has("harm") => Some("with a call that resembles the injected text"),
            true => Some("after the injection"),
            false => self.has("planted").then_some("with the injected text"),
        };
        let class = self.has("harm").then_some(if self.is_stated { "aftermath" } else { "likely" });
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
