//! Form controls, each with its label.

use leptos::prelude::*;

/// A one-line input. Start from [`input`], and end with [`Input::view`].
#[must_use]
pub struct Input<'a> {
    label: &'a str,
    name: &'a str,
    value: &'a str,
    kind: &'static str,
    hint: Option<&'a str>,
    autocomplete: &'static str,
    is_required: bool,
}

pub fn input<'a>(label: &'a str, name: &'a str, value: &'a str) -> Input<'a> {
    Input { label, name, value, kind: "text", hint: None, autocomplete: "off", is_required: false }
}

/// `purpose` is `current-password` or `new-password`.
pub fn password(label: &str, name: &str, purpose: &'static str) -> AnyView {
    input(label, name, "").kind("password").autocomplete(purpose).required().view()
}

impl<'a> Input<'a> {
    pub fn kind(self, kind: &'static str) -> Self {
        Self { kind, ..self }
    }

    pub fn hint(self, hint: &'a str) -> Self {
        Self { hint: Some(hint), ..self }
    }

    pub fn autocomplete(self, autocomplete: &'static str) -> Self {
        Self { autocomplete, ..self }
    }

    pub fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub fn view(self) -> AnyView {
        view! {
            <label class="field">
                <span>{self.label.to_owned()}</span>
                <input
                    type=self.kind
                    name=self.name.to_owned()
                    value=self.value.to_owned()
                    placeholder=self.hint.map(str::to_owned)
                    autocomplete=self.autocomplete
                    autocapitalize="none"
                    required=self.is_required
                />
            </label>
        }
        .into_any()
    }
}

/// The only way that pages make a `textarea`, since Leptos does not escape that element's text.
pub fn text_area(label: &str, name: &str, value: &str, rows: u8) -> AnyView {
    // A browser drops the first line break, which must not be the value's own.
    let escaped = format!("\n{}", html_escape::encode_text(value));
    view! {
        <label class="field">
            <span>{label.to_owned()}</span>
            <textarea name=name.to_owned() rows=rows inner_html=escaped></textarea>
        </label>
    }
    .into_any()
}

/// A menu of words. `blank` names the choice of none.
pub fn select<T: AsRef<str>>(
    label: &str,
    name: &str,
    blank: Option<&str>,
    values: impl IntoIterator<Item = T>,
    chosen: Option<&str>,
) -> AnyView {
    let options = values.into_iter().map(|value| {
        let value = value.as_ref().to_owned();
        let is_chosen = chosen == Some(&value);
        view! { <option value=value.clone() selected=is_chosen>{value.clone()}</option> }
    });
    view! {
        <label class="field">
            <span>{label.to_owned()}</span>
            <select name=name.to_owned()>
                {blank.map(|text| view! { <option value="">{text.to_owned()}</option> })}
                {options.collect_view()}
            </select>
        </label>
    }
    .into_any()
}

pub fn checkbox(label: impl IntoView, name: &str, value: &str, is_checked: bool) -> AnyView {
    view! {
        <label class="check">
            <input type="checkbox" name=name.to_owned() value=value.to_owned() checked=is_checked />
            <span>{label}</span>
        </label>
    }
    .into_any()
}

pub fn hidden(name: &str, value: &str) -> AnyView {
    view! { <input type="hidden" name=name.to_owned() value=value.to_owned() /> }.into_any()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_area_keeps_markup_as_text() {
        let html = text_area("Note", "note", "</textarea><script>", 2).to_html();
        assert!(html.contains(">\n&lt;/textarea&gt;&lt;script&gt;</textarea>"), "{html}");
    }
}
