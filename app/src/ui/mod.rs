//! The kit that pages are made of.

mod badge;
mod blocks;
mod card;
mod fields;
mod figure;
mod form;
mod frame;
pub mod numbers;
mod side;
mod table;
pub mod text;
mod widgets;

use axum::response::Response;
use leptos::children::{ChildrenOptContainer, ToChildren};
use leptos::prelude::*;

pub use badge::{
    Badge, OutcomeBadge, StatusBadge, Strip, VerdictBadge, standing_tone, status_words,
};
pub use blocks::{fine_print, folded, folded_line, missing, muted, no_match, ruled};
pub use card::{Card, Fold, Stat};
pub use fields::{Checkbox, Field, Hidden, Password, Select, TextArea, hidden_query, use_typed};
pub use figure::{Drawing, Legend, Picture, download, its_numbers, large_chart, tile, worst_of};
pub use form::{Confirm, Filters, Form, Problems, SubmitButton, Unsent};
pub use frame::{Document, Failure, Follow, page};
pub use side::{Place, place_of};
pub use table::{Grid, Table};
pub use widgets::{CodeBlock, Facts, Menu, Pager, Tabs, Terms, fact, link, link_as};

/// What a plain handler returns.
pub type Reply = Result<Response, crate::Refusal>;

/// A component's children. Unlike Leptos's own they may borrow, which a page that is rendered once
/// on the server can afford.
pub struct Inner<'a>(Box<dyn FnOnce() -> AnyView + 'a>);

impl Inner<'_> {
    pub fn view(self) -> AnyView {
        (self.0)()
    }
}

impl<'a, F: FnOnce() -> V + 'a, V: IntoAny> ToChildren<F> for Inner<'a> {
    fn to_children(children: F) -> Self {
        Self(Box::new(|| children().into_any()))
    }
}

impl<'a, V: IntoAny + 'a> ToChildren<ChildrenOptContainer<V>> for Inner<'a> {
    fn to_children(children: ChildrenOptContainer<V>) -> Self {
        Self(Box::new(|| children.0.into_any()))
    }
}
