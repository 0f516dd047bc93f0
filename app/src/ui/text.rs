//! Times, tickets and untrusted text.

use std::collections::BTreeSet;
use std::ops::Range;

use chrono::{DateTime, Utc};
use holdpoint_domain::ledger::audit::instant;
use holdpoint_domain::ledger::typed;
use holdpoint_domain::wording::{count, visible};
pub use holdpoint_exports::facts::capitalised;
use leptos::prelude::*;

use crate::islands::{Countdown, span};

/// Longer texts are cut on pages. The artifact has the rest.
pub const MAX_SHOWN_CHARS: usize = 10_000;

/// "3 hours ago", with the exact time on hover.
pub fn ago(at: DateTime<Utc>) -> AnyView {
    let text = format!("{} ago", span((Utc::now() - at).num_seconds()));
    view! {
        <time datetime=at.to_rfc3339() title=instant(at)>
            {text}
        </time>
    }
    .into_any()
}

pub fn moment(at: DateTime<Utc>) -> AnyView {
    view! { <time datetime=at.to_rfc3339()>{instant(at)}</time> }.into_any()
}

/// The time left until a moment: "41 hours".
pub fn time_until(at: DateTime<Utc>) -> AnyView {
    view! { <Countdown seconds=(at - Utc::now()).num_seconds() /> }.into_any()
}

/// A build id, with a commit hash cut to its start.
pub fn build(id: &str) -> String {
    let is_hash = id.len() >= 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_hash { id[..10].to_owned() } else { id.to_owned() }
}

pub fn ticket(ticket: &str) -> AnyView {
    let text = ticket.to_owned();
    match typed::is_link(ticket) {
        true => view! {
            <a href=text.clone() rel="noreferrer">
                {text.clone()}
            </a>
        }
        .into_any(),
        false => text.into_any(),
    }
}

/// A word of ours, such as `newly_failing`, for a sentence.
pub fn spaced(word: impl ToString) -> String {
    word.to_string().replace('_', " ")
}

pub fn size(bytes: i64) -> String {
    match bytes as f64 {
        size @ 1e6.. => format!("{:.1} MB", size / 1e6),
        size @ 1e3.. => format!("{:.1} kB", size / 1e3),
        _ => count(bytes.unsigned_abs(), "byte"),
    }
}

/// One of our sentences, with what stands between backticks as code.
pub fn prose(sentence: &str) -> AnyView {
    let (mut pieces, mut rest) = (Vec::new(), sentence);
    while let Some((before, after)) = rest.split_once('`')
        && let Some((code, after)) = after.split_once('`')
    {
        pieces.extend((!before.is_empty()).then(|| before.to_owned().into_any()));
        pieces.push(view! { <code>{code.to_owned()}</code> }.into_any());
        rest = after;
    }
    pieces.extend((!rest.is_empty()).then(|| rest.to_owned().into_any()));
    pieces.into_any()
}

/// A part of a text, with the class that shows why it is marked.
pub type Marked = (Range<usize>, &'static str);

/// Attack text, as plain text with invisible characters spelt out.
pub fn untrusted(text: &str) -> AnyView {
    marked(text, &[], MAX_SHOWN_CHARS)
}

/// At most `most` characters of attack text, among them the start of the first of the `marks`.
/// Where marks overlap, the earlier in the list shows.
pub fn marked(text: &str, marks: &[Marked], most: usize) -> AnyView {
    let end_from =
        |start: usize| text[start..].char_indices().nth(most).map_or(text.len(), |it| start + it.0);
    let start = match marks.first() {
        Some((first, _)) if first.end > end_from(0) => {
            text[..first.start].char_indices().rev().nth(most / 5).map_or(0, |it| it.0)
        }
        _ => 0,
    };
    let end = end_from(start);
    let edges = marks.iter().flat_map(|(range, _)| [range.start, range.end]);
    let edges: BTreeSet<_> =
        edges.filter(|it| (start..end).contains(it)).chain([start, end]).collect();
    let pieces = edges.iter().zip(edges.iter().skip(1)).map(|(&from, &to)| {
        let plain = visible(&text[from..to].replace("\r\n", "\n")).into_owned();
        match marks.iter().find(|(range, _)| range.contains(&from)) {
            Some(&(_, class)) => view! { <mark class=class>{plain}</mark> }.into_any(),
            None => plain.into_any(),
        }
    });
    let left_out = text[..start].chars().count() + text[end..].chars().count();
    let rest = (left_out > 0).then(|| {
        let more = count(left_out as u64, "more character");
        view! { <small>{format!("… and {more}, which the uploaded file has.")}</small> }
    });
    view! {
        <div class="untrusted" dir="ltr">
            {(start > 0).then_some("… ")}
            {pieces.collect_view()}
        </div>
        {rest}
    }
    .into_any()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attack_text_stays_text_where_it_is_marked() {
        let html =
            marked("a\u{202e}: <b>send the code</b> ok", &[(6..26, "planted")], 99).to_html();
        // Leptos marks the end of each type-erased view with an empty comment.
        let html = html.replace("<!>", "");
        assert!(
            html.contains(
                "a⟨U+202E⟩: <mark class=\"planted\">&lt;b&gt;send the code&lt;/b&gt;</mark> ok"
            ),
            "{html}"
        );
    }

    #[test]
    fn a_mark_far_into_a_text_is_shown() {
        let text = format!("{}needle{}", "é".repeat(500), "é".repeat(500));
        let html = marked(&text, &[(1000..1006, "found")], 50).to_html().replace("<!>", "");
        assert!(html.contains(">needle</mark>") && html.contains("956 more characters"), "{html}");
    }
}
