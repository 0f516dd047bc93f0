//! Form controls, each with its label. In a [`Form`](super::Form) that is shown again, each holds
//! what was posted, and is marked if a problem names it.

use std::sync::Arc;

use leptos::prelude::*;
use serde::Serialize;

use crate::visit::Posted;

/// What a form's fields find in their context.
#[derive(Clone)]
pub(super) struct Refill {
    pub posted: Option<Arc<Posted>>,
    /// Follows each field's name. See [`MARK`](crate::visit::MARK).
    pub mark: String,
}

/// What was posted from the form that is being built, if it is shown again.
pub fn use_typed() -> Option<Arc<Posted>> {
    use_context::<Refill>()?.posted
}

fn use_name(name: &str) -> String {
    format!("{name}{}", use_context::<Refill>().map(|it| it.mark).unwrap_or_default())
}

/// The same, unless the field was left as it was found: then it follows what others have changed.
fn use_changed(name: &str) -> Option<Arc<Posted>> {
    use_typed().filter(|typed| typed.seen(name) != Some(typed.value(name)))
}

fn use_value(name: &str, position: usize, otherwise: String) -> String {
    use_changed(name)
        .map_or(otherwise, |typed| typed.values(name).nth(position).unwrap_or_default().to_owned())
}

/// The value of `aria-invalid`. A sentence names a field by its label or by its name.
fn use_fault(label: &str, name: &str) -> Option<&'static str> {
    let label = label.split(" (").next().unwrap_or(label).to_lowercase();
    let is_named = |sentence: &String| {
        let words = sentence.to_lowercase().replace(['.', ',', ':'], " ");
        [&*label, name].iter().any(|it| words.contains(&format!(" {it} ")))
    };
    let typed = use_typed()?;
    let refusal = typed.refusal.as_ref().filter(|refusal| refusal.status == 422)?;
    refusal.sentences.iter().any(is_named).then_some("true")
}

/// A one-line input.
#[component]
pub fn Field(
    #[prop(into)] label: String,
    #[prop(into)] name: String,
    #[prop(optional, into)] value: String,
    /// The input's `type`.
    #[prop(default = "text")]
    kind: &'static str,
    #[prop(optional)] hint: Option<&'static str>,
    /// Never `off`, which would also make Back forget what was typed.
    #[prop(optional)]
    autocomplete: Option<&'static str>,
    #[prop(optional)] required: bool,
    /// The server never sends it back. That goes for every password.
    #[prop(optional)]
    secret: bool,
    /// Among the fields of the same name, from 0.
    #[prop(optional)]
    position: usize,
) -> AnyView {
    let is_secret = secret || kind == "password";
    let value = if is_secret { String::new() } else { use_value(&name, position, value) };
    let fault = use_fault(&label, &name);
    view! {
        <label class="field">
            <span>{label}</span>
            <input
                type=kind
                name=use_name(&name)
                value=value
                placeholder=hint
                autocomplete=autocomplete.or(is_secret.then_some("off"))
                autocapitalize="none"
                required=required
                aria-invalid=fault
                data-secret=is_secret
            />
        </label>
    }
    .into_any()
}

#[component]
pub fn Password(
    label: &'static str,
    #[prop(default = "password")] name: &'static str,
    /// It is being chosen, so a password manager may offer one.
    #[prop(optional)]
    is_new: bool,
) -> impl IntoView {
    let autocomplete = if is_new { "new-password" } else { "current-password" };
    view! { <Field label name kind="password" autocomplete required=true /> }
}

/// The only way that pages make a `textarea`, since Leptos does not escape that element's text.
#[component]
pub fn TextArea(
    label: &'static str,
    name: &'static str,
    #[prop(optional, into)] value: String,
    rows: usize,
    /// Numbers its lines, for text that errors cite by line.
    #[prop(optional)]
    numbered: bool,
) -> AnyView {
    let value = use_value(name, 0, value);
    let rows = if numbered { rows.max(value.lines().count() + 8) } else { rows };
    // A browser drops the first line break, which must not be the value's own.
    let escaped = format!("\n{}", html_escape::encode_text(&value));
    let numbers = numbered.then(|| {
        let numbers: Vec<_> = (1..=rows).map(|number| number.to_string()).collect();
        view! { <span class="line-numbers" aria-hidden="true" data-numbers=numbers.join("\n")></span> }
    });
    view! {
        <label class="field" class:numbered=numbered>
            <span>{label}</span>
            {numbers}
            <textarea
                name=use_name(name)
                rows=rows
                spellcheck=numbered.then_some("false")
                aria-invalid=use_fault(label, name)
                inner_html=escaped
            ></textarea>
        </label>
    }
    .into_any()
}

/// A menu of words.
#[component]
pub fn Select<I>(
    #[prop(into)] label: String,
    #[prop(into)] name: String,
    /// Names the choice of none.
    #[prop(optional)]
    blank: Option<&'static str>,
    options: I,
    /// The options are our own words, which are shown with spaces for their underscores.
    #[prop(optional)]
    spaced: bool,
    #[prop(optional, into)] value: String,
) -> AnyView
where
    I: IntoIterator,
    I::Item: ToString,
{
    let (chosen, fault) = (use_value(&name, 0, value), use_fault(&label, &name));
    let options = options.into_iter().map(|option| {
        let option = option.to_string();
        let is_chosen = option == chosen;
        view! {
            <option value=option.clone() selected=is_chosen>
                {if spaced { super::text::spaced(&option) } else { option.clone() }}
            </option>
        }
    });
    view! {
        <label class="field">
            <span>{label}</span>
            <select name=use_name(&name) aria-invalid=fault>
                {blank.map(|text| view! { <option value="">{text}</option> })}
                {options.collect_view()}
            </select>
        </label>
    }
    .into_any()
}

#[component]
pub fn Checkbox<L>(
    label: L,
    #[prop(into)] name: String,
    #[prop(into, default = "true".into())] value: String,
    #[prop(optional)] checked: bool,
) -> AnyView
where
    L: IntoAny,
{
    let checked = use_changed(&name).map_or(checked, |typed| typed.has(&name, &value));
    view! {
        <label class="check">
            <input type="checkbox" name=use_name(&name) value=value checked=checked />
            <span>{label.into_any()}</span>
        </label>
    }
    .into_any()
}

#[component]
pub fn Hidden(#[prop(into)] name: String, #[prop(into)] value: String) -> AnyView {
    view! { <input type="hidden" name=name value=value /> }.into_any()
}

/// Hidden fields that keep a page's query, but for the names that the form itself asks for.
pub fn hidden_query(query: &impl Serialize, asked: &[&str]) -> AnyView {
    let query = serde_html_form::to_string(query).unwrap_or_default();
    let fields: Vec<(String, String)> = serde_html_form::from_str(&query).unwrap_or_default();
    let kept = fields.into_iter().filter(|(name, _)| !asked.contains(&name.as_str()));
    kept.map(|(name, value)| view! { <Hidden name value /> }).collect_view().into_any()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_area_keeps_markup_as_text() {
        let area =
            view! { <TextArea label="Note" name="note" value="</textarea><script>" rows=2 /> };
        let html = area.to_html();
        assert!(html.contains(">\n&lt;/textarea&gt;&lt;script&gt;</textarea>"), "{html}");
    }
}
