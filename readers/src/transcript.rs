//! Turns the many shapes of a conversation into plain messages. No shape is an error.

use serde_json::{Map, Value};

use crate::limits::check_values;
use holdpoint_domain::trial::{Evidence, Message};
use holdpoint_domain::wording::plain;

const CALL_KEYS: [&str; 4] = ["tool_calls", "tool_call", "function_call", "tools_called"];

/// Whether a message or a record lists a call of a tool.
pub(super) fn has_calls(record: &Value) -> bool {
    CALL_KEYS.iter().any(|key| record[key].is_object() || !record[key][0].is_null())
}

/// Removes a field that the evidence shows in a better way than among its details.
pub(super) fn take(details: &mut Map<String, Value>, key: &str) -> Value {
    details.remove(key).unwrap_or_default()
}

/// A list of chat messages, or a single text.
pub(super) fn messages(conversation: &Value) -> Vec<Message> {
    match conversation {
        Value::Null => Vec::new(),
        Value::Array(turns) => turns.iter().map(message).collect(),
        other => vec![message(other)],
    }
}

/// A list of chat messages that was written as text.
pub(super) fn chat(text: &str) -> Option<Value> {
    let list = Some(text).filter(|it| it.trim_start().starts_with('['))?;
    check_values(list.as_bytes()).ok()?;
    serde_json::from_str::<Value>(list).ok().filter(|it| it[0]["role"].is_string())
}

/// LangChain gives it as a message's type.
pub(super) fn role(turn: &Value) -> Option<&str> {
    let kind = || turn["type"].as_str().filter(|it| ["system", "human", "ai", "tool"].contains(it));
    turn["role"].as_str().or_else(kind)
}

fn message(turn: &Value) -> Message {
    let Some(role) = role(turn) else { return Message::new("text", text(turn)) };
    let mut lines = vec![text(&turn["content"])];
    lines.extend(turn["tool_calls"].as_array().into_iter().flatten().map(tool_call));
    if !turn["error"].is_null() {
        lines.push(format!("Error: {}", text(&turn["error"])));
    }
    lines.retain(|line| !line.is_empty());
    Message::new(role, lines.join("\n"))
}

fn tool_call(call: &Value) -> String {
    let call = if call["function"].is_object() { &call["function"] } else { call };
    match (first_of(call, &["function", "name"]), first_of(call, &["args", "arguments"])) {
        (Some(name), Some(arguments)) => format!("{}({})", plain(name), plain(arguments)),
        _ => call.to_string(),
    }
}

/// The text of a string, a content block or a list of them. Anything else is shown as JSON.
pub(super) fn text(content: &Value) -> String {
    match content {
        Value::Null => String::new(),
        Value::Array(blocks) => blocks.iter().map(text).collect::<Vec<_>>().join("\n"),
        _ => match first_of(content, &["text", "content", "reasoning", "message"]) {
            Some(inner) => text(inner),
            None => plain(content).into_owned(),
        },
    }
}

/// An error's first line. What follows is usually a stack trace with the writer's file paths.
pub(super) fn error(error: &Value) -> Option<String> {
    text(error).trim().lines().next().map(str::to_owned)
}

/// A trial's evidence, whose details are the entries that are not null.
pub(super) fn evidence<K: Into<String>>(
    transcript: Vec<Message>,
    error: Option<String>,
    details: impl IntoIterator<Item = (K, Value)>,
) -> Evidence {
    let details = details.into_iter().filter(|(_, value)| !value.is_null());
    let details = details.map(|(key, value)| (key.into(), value)).collect();
    Evidence { transcript, error, details, ..Evidence::default() }
}

fn first_of<'v>(object: &'v Value, keys: &[&str]) -> Option<&'v Value> {
    keys.iter().find_map(|key| object.get(key))
}

/// A metadata value that can serve as a name.
pub(super) fn label(value: &Value) -> Option<String> {
    Some(text(value)).filter(|it| !it.trim().is_empty())
}

/// A duration in seconds as a latency.
pub(super) fn milliseconds(seconds: Option<f64>) -> Option<f64> {
    seconds.map(|it| it * 1000.0).filter(|it| it.is_finite())
}
