//! The delivery log.

use chrono::Utc;
use holdpoint_domain::wording::count;
use holdpoint_exports::notify::DeliveryState;
use holdpoint_store::notify::Delivery;
use holdpoint_store::releases::Page;
use leptos::prelude::*;

use super::{ReplayDelivery, RowButton, address};
use crate::ui::{Badge, Card, Pager, Table, link, text};
use crate::visit::{Address, ProjectScope};

pub fn card(scope: &ProjectScope, deliveries: &Page<Delivery>, is_older: bool) -> AnyView {
    let rows = deliveries.items.iter().map(|delivery| row(scope, delivery)).collect();
    let headings = ["State", "What", "Release", "To", "Queued", "Last answer", "Action"];
    let otherwise = view! { <p>"There are none yet. Send a test to try a target."</p> }.into_any();
    let newest = is_older.then(|| (address("#log"), "Newest"));
    let older = deliveries.next.map(|next| (address(&format!("?before={next}#log")), "Older"));
    view! {
        <Card id="log" title="Deliveries">
            <Table name="Deliveries" headings rows otherwise stacked=true />
            <Pager previous=newest next=older />
        </Card>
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
        let next = is_delayed.then(|| {
            view! {
                "; the next in "
                {text::time_until(delivery.next_at)}
            }
        });
        view! { <small>{count(delivery.attempts.unsigned_abs().into(), "attempt")}{next}</small> }
    });
    let row = format!("delivery {}", delivery.id);
    let again = match delivery.is_outdated {
        true => view! { <span class="muted">"The hold has ended"</span> }.into_any(),
        false => view! {
            <RowButton
                action=ReplayDelivery::address()
                about=[("id", delivery.id.to_string())]
                text=action
                row=&row
            />
        }
        .into_any(),
    };
    view! {
        <tr>
            <td>
                <Badge tone shape word=delivery.state.as_str() />
            </td>
            <td>{delivery.purpose.describe()}</td>
            <td>{release}</td>
            <td class="name">{to}</td>
            <td>{text::ago(delivery.queued_at)}</td>
            <td class="wide">{delivery.remark.clone()}{attempts}</td>
            <td>{again}</td>
        </tr>
    }
    .into_any()
}
