//! Making the open page like a newer one, while focus, folds and typed text stay as they are.

use std::collections::{BTreeMap, VecDeque};

use leptos::prelude::*;
use web_sys::js_sys::{Function, Reflect};
use web_sys::wasm_bindgen::{JsCast, JsValue};
use web_sys::{Document, Element, HtmlElement, Node};

use crate::islands::dom::{all, attribute, find, is, property};

/// Each kind of control, with its state's property and the one that holds the server's word.
const CONTROLS: [(&str, &str, &str); 3] = [
    ("input[name]:not([type=checkbox], [type=hidden]), textarea", "value", "defaultValue"),
    ("input[type=checkbox]", "checked", "defaultChecked"),
    ("option", "selected", "defaultSelected"),
];

/// Whether the person asked for a page, and how.
#[derive(Clone, Copy, PartialEq)]
pub enum Asked<'a> {
    No,
    ByChoice,
    BySending(&'a Element),
}

/// Shows `page`. In a form that someone has begun on and not sent, only what has `data-follows` changes.
pub fn show(page: &Document, asked: Asked) -> Option<()> {
    let mut begun = all(&find("main")?, "form[method=post]");
    begun.retain(|form| Asked::BySending(form) != asked && is_begun(form));
    // If such a form is gone from a page that nobody asked for, only the status may change.
    let is_gone = |form: &Element| page.get_element_by_id(&attribute(form, "id")).is_none();
    let parts: &[&str] = match asked == Asked::No && begun.iter().any(is_gone) {
        true => &["#top", "#status", "[data-pulse]"],
        false => &["#top", "main"],
    };
    let focused = document().active_element();
    for part in parts {
        if let (Some(old), Ok(Some(new))) = (find(part), page.query_selector(part)) {
            patch(&old, &new, &begun);
        }
    }
    for form in begun.iter().filter(|form| !form.is_connected()) {
        let twin = document().get_element_by_id(&attribute(form, "id"));
        twin.map(|twin| twin.replace_with_with_node_1(form));
    }
    if focused != document().active_element() {
        focused.filter(|it| it.is_connected()).and_then(focus);
    }
    document().set_title(&page.title());
    wake_islands()
}

pub fn focus(element: Element) -> Option<()> {
    element.dyn_into::<HtmlElement>().ok()?.focus().ok()
}

fn is_begun(form: &Element) -> bool {
    let has_changed = |(kind, state, default): (&str, &str, &str)| {
        // A menu's first option is chosen without the server's word.
        let controls = all(form, kind).into_iter().filter(|it| !is(it, "option:first-child"));
        controls.into_iter().any(|it| property(&it, state) != property(&it, default))
    };
    form.has_attribute("data-posted") || CONTROLS.into_iter().any(has_changed)
}

/// Gives a form's controls the values that the server last sent, except those that match `kept`.
pub fn take_values(form: &Element, kept: &str) {
    for (kind, state, default) in CONTROLS {
        for control in all(form, kind).iter().filter(|it| !is(it, kept)) {
            _ = Reflect::set(control, &state.into(), &property(control, default));
        }
    }
}

/// Elements with the same key are taken to be the same one, in their order.
fn key(element: &Element) -> String {
    let names: &[&str] = match element.has_attribute("id") {
        true => &["id"],
        false => &["class", "name", "data-component", "data-props"],
    };
    names.iter().fold(element.tag_name(), |key, name| key + " " + &attribute(element, name))
}

fn children(parent: &Element) -> Vec<Node> {
    std::iter::successors(parent.first_child(), Node::next_sibling).collect()
}

fn patch(old: &Element, new: &Element, begun: &[Element]) {
    if begun.contains(old) {
        for (old, new) in all(old, "[data-follows]").iter().zip(all(new, "[data-follows]")) {
            patch(old, &new, begun);
        }
        return;
    }
    if is(old, "leptos-island") || old.is_equal_node(Some(new)) {
        return;
    }
    for name in old.get_attribute_names().iter().filter_map(|name| name.as_string()) {
        if name != "open" && !new.has_attribute(&name) {
            _ = old.remove_attribute(&name);
        }
    }
    for name in new.get_attribute_names().iter().filter_map(|name| name.as_string()) {
        if old.get_attribute(&name) != new.get_attribute(&name) {
            _ = old.set_attribute(&name, &attribute(new, &name));
        }
    }

    let mut spare = BTreeMap::<_, VecDeque<Element>>::new();
    for child in children(old) {
        match child.dyn_into::<Element>() {
            Ok(element) => spare.entry(key(&element)).or_default().push_back(element),
            Err(text) => _ = old.remove_child(&text),
        }
    }
    let mut reuse = |child: &Node| {
        let child = child.dyn_ref::<Element>()?;
        let same = spare.get_mut(&key(child))?.pop_front()?;
        patch(&same, child, begun);
        Some(Node::from(same))
    };
    let wanted: Vec<_> = children(new).into_iter().map(|it| reuse(&it).unwrap_or(it)).collect();
    for unwanted in spare.into_values().flatten() {
        _ = old.remove_child(&unwanted);
    }
    let mut next = old.first_child();
    for child in wanted {
        match Some(&child) == next.as_ref() {
            true => next = child.next_sibling(),
            false => _ = old.insert_before(&child, next.as_ref()),
        }
    }
}

/// Notes the islands that Leptos woke when the page loaded.
pub fn note_islands() {
    for island in find("main").iter().flat_map(|main| all(main, "leptos-island")) {
        _ = island.set_attribute("data-awake", "");
    }
}

fn wake_islands() -> Option<()> {
    let wake: Function = property(&window(), "__hydrateIsland").dyn_into().ok()?;
    for island in all(&find("main")?, "leptos-island:not([data-awake])") {
        _ = wake.call2(&JsValue::NULL, &island, &attribute(&island, "data-component").into());
    }
    note_islands();
    Some(())
}
