//! Small views that many pages use.

use leptos::prelude::*;

use crate::visit::use_visit;

pub fn link(address: impl Into<String>, text: impl Into<String>) -> AnyView {
    view! { <a href=address.into()>{text.into()}</a> }.into_any()
}

/// A link that looks like something else, such as a `button` or a `chip`.
pub fn link_as(class: &'static str, address: String, text: impl Into<String>) -> AnyView {
    view! {
        <a class=class href=address>
            {text.into()}
        </a>
    }
    .into_any()
}

/// Links to `base` plus each path. That of the open page, or of the pages that it is one of, is marked.
#[component]
pub fn Tabs(
    name: &'static str,
    #[prop(into)] base: String,
    /// Each with its label and its path.
    #[prop(into)]
    tabs: Vec<(&'static str, &'static str)>,
) -> AnyView {
    let visit = use_visit();
    let open = visit.path.strip_prefix(&base).and_then(|rest| rest.split('/').nth(1));
    let tabs = tabs.into_iter().map(|(label, path)| {
        let is_open = match open {
            Some(open) => [format!("/{open}"), format!("/{open}s")].contains(&path.to_owned()),
            None => path.is_empty(),
        };
        view! {
            <a href=format!("{base}{path}") aria-current=is_open.then_some("page")>
                {label}
            </a>
        }
    });
    view! {
        <nav class="tabs" aria-label=name>
            {tabs.collect_view()}
        </nav>
    }
    .into_any()
}

/// A button that opens a small panel. It needs no JavaScript.
#[component]
pub fn Menu<'a>(label: &'static str, children: super::Inner<'a>) -> AnyView {
    let body = children.view();
    view! {
        <details class="menu">
            <summary>{label}</summary>
            <div>{body}</div>
        </details>
    }
    .into_any()
}

/// Names with their values, each made by [`fact`].
#[component]
pub fn Facts(facts: Vec<(String, AnyView)>) -> AnyView {
    let facts = facts.into_iter().map(|(name, value)| {
        view! {
            <dt>{name}</dt>
            <dd>{value}</dd>
        }
    });
    view! { <dl class="facts">{facts.collect_view()}</dl> }.into_any()
}

pub fn fact(name: impl Into<String>, value: impl IntoAny) -> (String, AnyView) {
    (name.into(), value.into_any())
}

/// Links to the pages on either side, each as its address and text.
#[component]
pub fn Pager(
    previous: Option<(String, &'static str)>,
    next: Option<(String, &'static str)>,
) -> AnyView {
    if previous.is_none() && next.is_none() {
        return ().into_any();
    }
    let side = |rel: &'static str, address: String, text: String| {
        view! {
            <a rel=rel href=address>
                {text}
            </a>
        }
    };
    let previous = previous.map(|(address, text)| side("prev", address, format!("← {text}")));
    let next = next.map(|(address, text)| side("next", address, format!("{text} →")));
    view! { <p class="pager">{previous}{next}</p> }.into_any()
}

/// Text to copy, such as a command.
#[component]
pub fn CodeBlock(#[prop(into)] text: String) -> AnyView {
    view! { <pre class="code">{text}</pre> }.into_any()
}

/// Terms with their meanings, to stand beside the figures that use them.
#[component]
pub fn Terms<I, T>(terms: I) -> AnyView
where
    I: IntoIterator<Item = (&'static str, T)>,
    T: Into<String>,
{
    let terms = terms.into_iter().map(|(term, meaning)| {
        view! {
            <div>
                <dt>{term}</dt>
                " "
                <dd>{meaning.into()}</dd>
            </div>
        }
    });
    view! { <dl class="terms">{terms.collect_view()}</dl> }.into_any()
}
