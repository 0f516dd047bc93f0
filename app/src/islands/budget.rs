//! The attacker's budget as a slider. The server draws every answer, so no statistics are repeated
//! in the browser.

use leptos::html::Input;
use leptos::prelude::*;
use web_sys::wasm_bindgen::closure::Closure;
use web_sys::wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, XmlHttpRequest};

/// The parts of the page that depend on the budget.
const PARTS: &str = "[data-budget]";
/// The slider stops at 1, 2, 3, 5, 10, 20 and so on, up to a million.
const STEPS: [u64; 4] = [1, 2, 3, 5];
const LAST_STOP: u32 = 24;

fn budget_at(stop: u32) -> u64 {
    STEPS[stop as usize % 4] * 10u64.pow(stop / 4)
}

fn stop_of(budget: u64) -> u32 {
    (0..LAST_STOP).find(|&stop| budget_at(stop) >= budget).unwrap_or(LAST_STOP)
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Asleep,
    Ready,
    Loading,
    Failed,
}

#[derive(Clone, Copy)]
struct Live {
    address: StoredValue<String>,
    budget: RwSignal<u64>,
    stage: RwSignal<Stage>,
}

/// The form's `budget` field, and a slider once it is live. `address` ends in `budget=`.
#[island]
pub fn BudgetSlider(budget: u64, most: u64, address: String) -> impl IntoView {
    let live = Live {
        address: StoredValue::new(address),
        budget: RwSignal::new(budget),
        stage: RwSignal::new(Stage::Asleep),
    };
    Effect::new(move || live.stage.set(Stage::Ready));
    // Not bound to the signal, or waking up would overwrite what has been typed by then.
    let field = NodeRef::<Input>::new();
    let slide = move |event| {
        if let (Ok(stop), Some(field)) = (event_target_value(&event).parse(), field.get_untracked())
        {
            field.set_value(&budget_at(stop).to_string());
            live.choose(budget_at(stop));
        }
    };
    let typed = move |event| match event_target_value(&event).parse() {
        Ok(budget) if (1..=most).contains(&budget) => live.choose(budget),
        _ => {}
    };
    let failure = move || match live.stage.get() {
        Stage::Failed => "The figures are not for this budget yet. Press Show to try again.",
        _ => " ",
    };
    view! {
        <label class="field">
            <span>"Attacker’s budget"</span>
            <input type="number" name="budget" min="1" max=most value=budget node_ref=field on:change=typed />
        </label>
        <input type="range" class="slider" aria-label="Attempts per case" min="0" max=LAST_STOP
            hidden=move || live.stage.get() == Stage::Asleep
            aria-valuetext=move || live.budget.get().to_string()
            prop:value=move || stop_of(live.budget.get()).to_string() on:input=slide />
        <span class="worse slider-failure" role="alert">{failure}</span>
    }
}

impl Live {
    fn choose(self, budget: u64) {
        self.budget.set(budget);
        if self.stage.get_untracked() != Stage::Loading {
            self.load();
        }
    }

    fn load(self) {
        self.stage.set(if self.request().is_ok() { Stage::Loading } else { Stage::Failed });
    }

    /// One request at a time: when it ends, the next asks for wherever the slider is by then.
    fn request(self) -> Result<(), JsValue> {
        let asked = self.budget.get_untracked();
        let address = format!("{}{asked}", self.address.get_value());
        let request = XmlHttpRequest::new()?;
        request.open("GET", &address)?;
        let reply = request.clone();
        let ended = Closure::once_into_js(move || match show(&reply) {
            None => self.stage.set(Stage::Failed),
            Some(()) if self.budget.get_untracked() != asked => self.load(),
            Some(()) => {
                let history = window().history();
                _ = history
                    .and_then(|it| it.replace_state_with_url(&JsValue::NULL, "", Some(&address)));
                self.stage.set(Stage::Ready);
            }
        });
        request.set_onloadend(Some(ended.unchecked_ref()));
        request.send()
    }
}

fn select(within: &Element, selector: &str) -> Vec<Element> {
    let Ok(found) = within.query_selector_all(selector) else { return Vec::new() };
    (0..found.length()).filter_map(|index| found.get(index)?.dyn_into().ok()).collect()
}

/// Swaps in the reply's parts, and keeps unfolded what the reader unfolded.
fn show(reply: &XmlHttpRequest) -> Option<()> {
    let page = document().create_element("div").ok()?;
    page.set_inner_html(&reply.response_text().ok()??);
    let (old, new) = (select(&document().document_element()?, PARTS), select(&page, PARTS));
    if reply.status().ok()? != 200 || old.len() != new.len() {
        return None;
    }
    for (old, new) in old.iter().zip(new) {
        for (old, new) in select(old, "details").iter().zip(select(&new, "details")) {
            new.toggle_attribute_with_force("open", old.has_attribute("open")).ok()?;
        }
        old.set_inner_html(&new.inner_html());
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_budget_has_a_stop() {
        assert_eq!(
            [1, 100, 101, u64::MAX].map(|it| budget_at(stop_of(it))),
            [1, 100, 200, 1_000_000]
        );
    }
}
