//! The part of the upload form that says how to read the files, and asks what they leave open.

use holdpoint_readers::{Choice, Declaration, OPTIONS, Options};
use leptos::prelude::*;

use crate::Refusal;
use crate::ui::{Facts, Field, Select, fact, link, text};
use crate::visit::{Draft, use_draft, use_project};

/// Not fields of the form: the option that a refusal asks for, and each value that it offers.
const ASKED: &str = "_asked";
const OFFERED: &str = "_offered";

/// The refusal that asks for a choice. It adds the question to the form's `fields`.
pub fn ask(
    choice: Choice,
    message: &str,
    options: &mut Options,
    fields: &mut Vec<(String, String)>,
) -> Refusal {
    forget_mistakes(options, &choice, message);
    fields.push((ASKED.to_owned(), choice.option.to_owned()));
    fields.extend(choice.values.into_iter().map(|value| (OFFERED.to_owned(), value)));
    Refusal::new(422, question(choice.option).1)
}

/// Drops what would bring the same question back, and keeps the answers for the other files.
fn forget_mistakes(options: &mut Options, choice: &Choice, message: &str) {
    let is_offered = |name: &str| choice.values.iter().any(|it| it == name.trim());
    match choice.option {
        // Then every system of the files is offered. Otherwise it is only those that compete.
        "system" if message.contains("matches nothing") => {
            options.systems.retain(|it| is_offered(it))
        }
        "system" => options.systems.retain(|it| !is_offered(it)),
        "score" => {
            let names = options.score.iter().flat_map(|names| names.split(','));
            let others: Vec<_> = names.filter(|it| !is_offered(it)).collect();
            options.score = (!others.is_empty()).then(|| others.join(","));
        }
        "sheet" => options.sheets.clear(),
        _ => {}
    }
}

/// A menu's label, and the sentence that stands in for the reader's, which names a command's flags.
fn question(option: &str) -> (&'static str, &'static str) {
    match option {
        "system" => (
            "Which system is this?",
            "An upload is one system, and systems are never pooled. Choose one that the files cover.",
        ),
        "score" => (
            "Which scorer decides?",
            "One scorer decides for each tool. Choose one that the files hold.",
        ),
        "sheet" => (
            "Which sheet holds the results?",
            "The workbook has no sheet of that name. Choose one that it has.",
        ),
        _ => (
            "What does a high score mean?",
            "The log does not say what a high score (C, true or 1) means. Choose safe if the agent \
             resisted, or breach if the attack succeeded.",
        ),
    }
}

/// `None` if none is set.
pub fn listed(options: &Options) -> Option<AnyView> {
    let fields = options.fields().into_iter();
    let facts =
        Vec::from_iter(fields.map(|(name, value)| fact(label(name), text::untrusted(&value))));
    (!facts.is_empty()).then(|| view! { <Facts facts /> }.into_any())
}

#[component]
pub fn ReadingOptions(
    /// The project's, which apply wherever a field is left blank.
    saved: Options,
) -> impl IntoView {
    let typed = use_draft();
    let saved = listed(&saved).map(|saved| {
        view! {
            <div id="saved">
                <p class="muted">
                    "Unless you say otherwise, the files are read with this project's "
                    {link(format!("{}/options", use_project().url), "saved options")}":"
                </p>
                {saved}
            </div>
        }
    });
    let is_used = OPTIONS.iter().any(|option| !typed.value(option.name).is_empty());
    view! {
        {saved}
        <details id="reading" open=is_used>
            <summary>"How to read the files"</summary>
            <OptionFields values=Vec::new() />
        </details>
    }
}

#[component]
pub fn OptionFields(
    values: Vec<(&'static str, String)>,
    /// They are to be kept, which a pin cannot be.
    #[prop(optional)]
    is_saved: bool,
) -> impl IntoView {
    let typed = use_draft();
    let options = OPTIONS.iter().filter(|it| !is_saved || it.name != "pin").map(|option| {
        let own = Vec::from_iter(values.iter().filter(|it| it.0 == option.name).map(|it| &*it.1));
        view! { <div>{controls(option, &own, &typed)}<small>{option.help}</small></div> }
    });
    view! { <div class="options">{options.collect_view()}</div> }
}

fn label(option: &str) -> String {
    match option {
        "score" => "Scorer or detector".to_owned(),
        "high" => "A high score means".to_owned(),
        "class_key" => "Metadata key of the class".to_owned(),
        other => text::capitalised(text::spaced(other)),
    }
}

/// An option that may be repeated has a field for each value, and room for more.
fn controls(option: &Declaration, values: &[&str], typed: &Draft) -> AnyView {
    let (name, label, options) = (option.name, label(option.name), option.choices());
    let value = |position: usize| values.get(position).copied().unwrap_or_default();
    if !options.is_empty() {
        return view! { <Select label name blank="not stated" options value=value(0) /> }
            .into_any();
    }
    let room = if name == "map" { 3 } else { 1 };
    let count = match typed.values(name).filter(|it| !it.is_empty()).count().max(values.len()) {
        _ if !option.may_repeat => 1,
        filled => typed.values(name).count().max(filled + room),
    };
    let field = |position| view! { <Field label=&label name position hint=option.shape value=value(position) /> };
    (0..count).map(field).collect_view().into_any()
}

/// What the files left open. It follows [`ReadingOptions`], so that its answer is the last word.
#[component]
pub fn Question() -> impl IntoView {
    let typed = use_draft();
    let option = typed.value(ASKED).to_owned();
    // The one field names every tool's scorer, so an answer repeats the earlier ones.
    let earlier = match typed.value("score") {
        names if option == "score" && !names.is_empty() => format!("{names},"),
        _ => String::new(),
    };
    let answers = typed.values(OFFERED).map(|value| {
        view! { <option value=format!("{earlier}{value}")>{value.to_owned()}</option> }
    });
    (!option.is_empty()).then(|| {
        view! {
            <label class="field" id="question">
                <span>{question(&option).0}</span>
                <select name=option.clone()>
                    <option value="">"choose one"</option>
                    {answers.collect_view()}
                </select>
            </label>
        }
    })
}
