//! The text of a suggested policy: what it changes, with comments, and what it keeps.

use chrono::NaiveDate;
use toml::{Table, Value};

use crate::policy::{DEFAULT_GATES, default_settings};
use crate::wording::visible_line;

const HEADING: &str = "# A starting policy: the run that it came from passes, and a clearly worse run does not.\n\
                       # Whatever it does not name keeps its default.\n";

pub(super) struct Document {
    /// The earlier policy's settings that are no default, and have not been replaced.
    kept: Table,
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

    pub fn has(&self, key: &str) -> bool {
        self.kept.contains_key(key)
    }

    pub fn set(&mut self, comment: &str, key: &str, value: Value) {
        self.kept.remove(key);
        self.keys.push(format!("{}{key} = {value}\n", commented(comment)));
    }

    pub fn set_ratchet(&mut self, comment: &str, classes: &[&str], until: NaiveDate, reason: &str) {
        let classes = Value::from(Vec::from_iter(classes.iter().map(|name| literal(name))));
        let reason = Value::from(Vec::from_iter(reason.split_whitespace()).join(" "));
        self.tables.push(format!(
            "{}[ratchet]\nclasses = {classes}\n\
             until = {until} # its last day; then the targets apply\nreason = {reason}\n",
            commented(comment)
        ));
    }

    pub fn set_class(&mut self, comment: &str, class: &str, settings: Settings) {
        let name = literal(class);
        let earlier = self.kept.get_mut("class").and_then(|it| it.as_table_mut()?.remove(&name));
        // As a value, TOML might write it in a form that no key can have. JSON's form suits both.
        let head = format!("[class.{}]", serde_json::Value::from(name));
        self.add_table(comment, &head, earlier, settings);
    }

    pub fn set_gate(&mut self, comment: &str, name: &str, settings: Settings) {
        let take = |policy: &mut Table| {
            let gates = policy.get_mut("gate")?.as_array_mut()?;
            let is_named = |gate: &Value| Some(gate.get("name")?.as_str()?.trim() == name);
            Some(gates.remove(gates.iter().position(|gate| is_named(gate) == Some(true))?))
        };
        let earlier = take(&mut self.kept).or_else(|| take(&mut table(DEFAULT_GATES)));
        self.add_table(comment, "[[gate]]", earlier, settings);
    }

    fn add_table(&mut self, comment: &str, head: &str, earlier: Option<Value>, settings: Settings) {
        let mut entry: Table = earlier.and_then(|it| it.try_into().ok()).unwrap_or_default();
        entry.extend(settings.into_iter().map(|(key, value)| (key.to_owned(), value)));
        let mut entry = Vec::from_iter(entry);
        entry.sort_by_key(|(key, _)| (key != "name", key != "metric"));
        let lines: String = entry.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
        self.tables.push(format!("{}{head}\n{lines}", commented(comment)));
    }

    pub fn finish(mut self) -> String {
        // An empty list of gates could not be added to.
        self.kept.retain(|_, value| !is_empty(value));
        let kept = (!self.kept.is_empty())
            .then(|| format!("# Kept from the earlier policy.\n{}", self.kept));
        let parts =
            [HEADING.to_owned()].into_iter().chain(self.keys).chain(kept).chain(self.tables);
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
