//! Forms: those that act, and those that choose what a page shows.

use holdpoint_domain::wording::{short_hash, visible};
use leptos::prelude::*;
use leptos::tachys::reactive_graph::OwnedView;
use leptos_axum::ResponseOptions;

use super::fields::Refill;
use super::{Facts, Hidden, Inner, fact, folded_line, text};
use crate::Refusal;
use crate::visit::{Draft, MARK, ONCE, SEEN, use_visit};

const SHOWN_PROBLEMS: usize = 20;
const SHOWN_FIELDS: usize = 40;

/// A form that posts to a server function. It acts once, however often it is sent. If it is
/// refused, it comes back with its problems and all that was typed.
#[component]
pub fn Form<'a>(
    #[prop(into)] action: String,
    /// Hidden fields, which tell it from the page's other forms with the same action.
    #[prop(optional, into)]
    about: Vec<(&'static str, String)>,
    /// What it was opened on, for [`Draft::expect_unchanged`].
    #[prop(optional)]
    seen: Vec<(String, String)>,
    /// Folds it under this line, until it is refused.
    #[prop(optional)]
    summary: Option<&'static str>,
    #[prop(optional)] class: Option<&'static str>,
    /// The most bytes of files that it takes. Such a form has a plain handler.
    #[prop(optional)]
    upload: Option<u64>,
    children: Inner<'a>,
) -> AnyView {
    let visit = use_visit();
    let posted = visit.posted.clone().filter(|posted| {
        let is_about = about.iter().all(|(name, value)| posted.value(name) == value);
        posted.address == action && is_about && posted.place()
    });
    let id = format!("form-{}", short_hash(format!("{action}{about:?}").as_bytes()));
    let once = (visit.visitor.is_some() && upload.is_none())
        .then(|| (ONCE.to_owned(), format!("{:032x}", rand::random::<u128>())));
    let mark = match seen.is_empty() {
        true => String::new(),
        false => format!("{MARK}{}", short_hash(format!("{id}{seen:?}").as_bytes())),
    };
    // Until the person has been told of a change, the form still stands on what they first saw.
    let untold = posted.as_ref().filter(|it| it.refusal.as_ref().is_none_or(|it| it.status != 409));
    let seen = seen.into_iter().map(|(name, now)| {
        let first = untold.and_then(|posted| posted.seen(&name));
        (format!("{SEEN}{name}"), first.map_or(now, str::to_owned))
    });
    let about = about.into_iter().map(|(name, value)| (name.to_owned(), value));
    let hidden = about.chain(seen).chain(once).map(|(name, value)| view! { <Hidden name value /> });

    let owner = Owner::new();
    let fields = owner.with(|| {
        provide_context(Refill { posted: posted.clone(), mark });
        children.view()
    });
    let refusal = posted.as_ref().and_then(|posted| posted.refusal.clone());
    let form = view! {
        <form
            id=id
            class=class
            method="post"
            action=action
            enctype=upload.map(|_| "multipart/form-data")
            data-most-bytes=upload
            data-posted=posted.is_some()
        >
            {refusal.map(|refusal| view! { <Problems refusal /> })}
            {hidden.collect_view()}
            {OwnedView::new_with_owner(fields, owner)}
        </form>
    }
    .into_any();
    match summary {
        Some(summary) => folded_line(summary, posted.is_some(), form),
        None => form,
    }
}

/// A form's one button, on a line of its own.
#[component]
pub fn SubmitButton(label: &'static str) -> impl IntoView {
    view! {
        <p class="actions">
            <button class="primary">{label}</button>
        </p>
    }
}

/// A form's button that asks first. It needs no JavaScript.
#[component]
pub fn Confirm(
    /// The button's text, such as "Remove".
    verb: &'static str,
    /// What tells it from its neighbours' when read aloud.
    #[prop(into)]
    label: String,
    /// Says what will follow.
    #[prop(into)]
    question: String,
    #[prop(default = "link danger")] class: &'static str,
) -> AnyView {
    let id = format!("ask-{:016x}", rand::random::<u64>());
    view! {
        <button type="button" class=class popovertarget=id.clone() aria-label=label.clone()>
            {verb}
        </button>
        <div class="confirm" id=id.clone() popover="auto" role="dialog" aria-label=label>
            <p>{question}</p>
            <p class="actions">
                <button type="button" popovertarget=id.clone() popovertargetaction="hide">
                    "Cancel"
                </button>
                <button class="danger">{format!("Yes, {}", verb.to_lowercase())}</button>
            </p>
        </div>
    }
    .into_any()
}

/// A form whose fields are the page's query. With JavaScript, each change acts at once.
#[component]
pub fn Filters<'a>(
    #[prop(default = "Show")] button: &'static str,
    #[prop(default = "row")] class: &'static str,
    /// Where to land without JavaScript, if not at the top of this page.
    #[prop(optional)]
    action: Option<&'static str>,
    /// It narrows a list, and acts while text is still being typed.
    #[prop(optional)]
    search: bool,
    /// What it chooses, for the message that the page could not follow.
    #[prop(default = "choice")]
    subject: &'static str,
    children: Inner<'a>,
) -> AnyView {
    let fields = children.view();
    view! {
        <form
            class=class
            method="get"
            action=action
            role=search.then_some("search")
            data-subject=subject
        >
            {fields}
            <button>{button}</button>
        </form>
    }
    .into_any()
}

/// What is wrong with what was asked. It gives the page its status.
#[component]
pub fn Problems(#[prop(into)] refusal: Refusal) -> AnyView {
    expect_context::<ResponseOptions>().set_status(refusal.status());
    let sentences = refusal.sentences.into_iter().take(SHOWN_PROBLEMS);
    // Focus scrolls it into view, which a phone would otherwise leave far below.
    view! {
        <div class="problems" role="alert" tabindex="-1" autofocus>
            {sentences.map(|it| view! { <p>{text::prose(&it)}</p> }).collect_view()}
        </div>
    }
    .into_any()
}

/// What was typed into a form that is not on this page, so that it can be copied.
#[component]
pub fn Unsent(draft: Draft) -> impl IntoView {
    let typed = draft.without_secrets().fields.into_iter();
    let typed = typed.filter(|(name, value)| !name.starts_with('_') && !value.trim().is_empty());
    let facts: Vec<_> = (typed.take(SHOWN_FIELDS))
        .map(|(name, value)| fact(text::capitalised(visible(&name)), text::untrusted(&value)))
        .collect();
    (!facts.is_empty()).then(|| {
        view! {
            <div class="unsent">
                <p>"It was not recorded. You wrote:"</p>
                <Facts facts />
            </div>
        }
    })
}
