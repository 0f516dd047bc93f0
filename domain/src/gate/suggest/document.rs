//! The text of a suggested policy: what it changes, with comments, and what it keeps.

use chrono::NaiveDate;
use toml::{Table, Value};

use crate::policy::{DEFAULT_GATES, default_settings};
use crate::wording::visible_line;

const HEADING: &str = "# A starting policy: the run that it came from passes, and a clearly worse run does not.\n\
                       # Whatever it does not name keeps its default.\n";

pub(super) struct Document {
    /// The earlier policy's settings that are no default.
    kept: Table,
    /// These two are the ratchet's.
    keys: Vec<String>,
    tables: Vec<String>,
}

type Settings<'a> = Vec<(&'a str, Value)>;

impl Document {
    /// `base` is a valid policy.
    pub fn new(base: &str) -> Self {
        let mut kept = table(base);
        drop_defaults(&mut kept, &table(&default_settings()));
        kept.remove("ratchet");
        Self { kept, keys: Vec::new(), tables: Vec::new() }
    }

    pub fn loosens(&self) -> bool {
        !self.keys.is_empty() || !self.tables.is_empty()
    }

    pub fn set(&mut self, comment: &str, key: &str, value: Value) {
        self.keys.push(format!("{}{key} = {value}\n", commented(comment)));
    }

    pub fn set_class(&mut self, comment: &str, class: &str, settings: Settings) {
        // As a value, TOML might write it in a form that no key can have. JSON's form suits both.
        let head = format!("[ratchet.class.{}]", serde_json::Value::from(literal(class)));
        self.add_table(comment, &head, None, settings);
    }

    pub fn set_gate(&mut self, comment: &str, name: &str, settings: Settings) {
        let find = |policy: &Table| {
            let is_named = |gate: &Value| Some(gate.get("name")?.as_str()?.trim() == name);
            policy.get("gate")?.as_array()?.iter().find(|it| is_named(it) == Some(true)).cloned()
        };
        let usual = find(&self.kept).or_else(|| find(&table(DEFAULT_GATES)));
        self.add_table(comment, "[[ratchet.gate]]", usual, settings);
    }

    fn add_table(&mut self, comment: &str, head: &str, earlier: Option<Value>, settings: Settings) {
        let mut entry: Table = earlier.and_then(|it| it.try_into().ok()).unwrap_or_default();
        entry.extend(settings.into_iter().map(|(key, value)| (key.to_owned(), value)));
        let mut entry = Vec::from_iter(entry);
        entry.sort_by_key(|(key, _)| (key != "name", key != "metric"));
        let lines: String = entry.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
        self.tables.push(format!("{}{head}\n{lines}", commented(comment)));
    }

    /// The ratchet is its comment, last day and reason.
    pub fn finish(self, ratchet: Option<(&str, NaiveDate, &str)>) -> String {
        let ratchet = ratchet.map(|(comment, until, reason)| {
            let reason = Value::from(Vec::from_iter(reason.split_whitespace()).join(" "));
            format!(
                "{}[ratchet]\nclasses = [\"*\"]\n\
                 until = {until} # its last day, and that of every setting below\nreason = {reason}\n{}",
                commented(comment),
                self.keys.concat(),
            )
        });
        let kept = (!self.kept.is_empty())
            .then(|| format!("# Kept from the earlier policy.\n{}", self.kept));
        let parts = [HEADING.to_owned()].into_iter().chain(kept).chain(ratchet).chain(self.tables);
        Vec::from_iter(parts).join("\n")
    }
}

fn table(policy: &str) -> Table {
    policy.parse().expect("a valid policy is TOML")
}

fn is_empty(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty) || value.as_table().is_some_and(Table::is_empty)
}

fn drop_defaults(settings: &mut Table, defaults: &Table) {
    settings.retain(|key, value| {
        if let (Value::Table(inner), Some(Value::Table(usual))) = (&mut *value, defaults.get(key)) {
            drop_defaults(inner, usual);
        }
        defaults.get(key) != Some(value) && !is_empty(value)
    });
}

fn commented(comment: &str) -> String {
    comment.lines().map(|line| format!("# {}\n", visible_line(line))).collect()
}

/// A pattern that matches this name alone.
fn literal(name: &str) -> String {
    globset::escape(name).replace('\\', "\\\\")
}
