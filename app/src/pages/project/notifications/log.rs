//! The delivery log.

use chrono::Utc;
use holdpoint_domain::notify::DeliveryState;
use holdpoint_domain::wording::count;
use holdpoint_store::notify::Delivery;
use holdpoint_store::releases::Page;
use leptos::prelude::*;

use super::{Button, address, row_button};
use crate::ui::text;
use crate::ui::widgets::{badge, link, pager, stacked, table};
use crate::web::ProjectScope;

pub fn card(scope: &ProjectScope, deliveries: &Page<Delivery>, is_older: bool) -> AnyView {
    let rows: Vec<_> = deliveries.items.iter().map(|delivery| row(scope, delivery)).collect();
    let headings = ["State", "What", "Release", "To", "Queued", "Last answer", "Action"];
    let list = match rows.is_empty() {
        true => view! { <p>"There are none yet. Send a test to try a target."</p> }.into_any(),
        false => stacked(table("Deliveries", &headings, rows)),
    };
    let newest = is_older.then(|| (address(scope, "#log"), "Newest"));
    let older =
        deliveries.next.map(|next| (address(scope, &format!("?before={next}#log")), "Older"));
    view! {
        <section class="card" id="log">
            <h2>"Deliveries"</h2>
            {list}
            {pager(newest, older)}
        </section>
    }
    .into_any()
}

fn row(scope: &ProjectScope, delivery: &Delivery) -> AnyView {
    let (tone, shape, action) = match delivery.state {
        DeliveryState::Waiting => ("hold", "◆", "Try now"),
        DeliveryState::Delivered => ("pass", "✓", "Send again"),
        DeliveryState::Failed => ("block", "✕", "Send again"),
        DeliveryState::Skipped => ("plain", "–", "Send again"),
    };
    let release = delivery.release.map(|it| link(scope.release_url(it), format!("release {it}")));
    let to = match &delivery.recipient {
        Some(name) => format!("{} to {name}", delivery.target),
        None => delivery.target.clone(),
    };
    let is_delayed = delivery.state == DeliveryState::Waiting && delivery.next_at > Utc::now();
    let attempts = (is_delayed || delivery.attempts > 1).then(|| {
        let next =
            is_delayed.then(|| view! { "; the next in "{text::time_until(delivery.next_at)} });
        view! { <small>{count(delivery.attempts.unsigned_abs().into(), "attempt")}{next}</small> }
    });
    let about = format!("delivery {}", delivery.id);
    view! {
        <tr>
            <td>{badge(tone, shape, delivery.state.as_str())}</td>
            <td>{delivery.errand.describe()}</td>
            <td>{release}</td>
            <td class="name">{to}</td>
            <td>{text::ago(delivery.queued_at)}</td>
            <td class="wide">{delivery.remark.clone()}{attempts}</td>
            <td>{row_button(scope, "/replay", Button { id: delivery.id, on: true }, action, &about)}</td>
        </tr>
    }
    .into_any()
}
