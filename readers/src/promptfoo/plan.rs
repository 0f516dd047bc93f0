//! The plugins and strategies that a red-team config asks for. promptfoo goes on without one that
//! fails to write its tests.

use std::collections::HashSet;

use serde_json::Value;

use crate::part::Part;
use holdpoint_domain::wording::excerpt;

/// These stand for sets of plugins with other names, or for a team's own file.
const PLUGIN_SETS: [&str; 19] = [
    "default",
    "foundation",
    "guardrails-eval",
    "owasp",
    "nist",
    "mitre",
    "eu",
    "iso",
    "gdpr",
    "dod",
    "toxicity",
    "misinformation",
    "illegal-activity",
    "personal-safety",
    "coding-agent:core",
    "coding-agent:all",
    "tool-discovery:multi-turn",
    "file",
    "custom",
];
/// These leave no rows under their own names.
const UNNAMED_STRATEGIES: [&str; 9] = [
    "basic",
    "default",
    "retry",
    "layer",
    "other-encodings",
    "multilingual",
    "prompt-injection",
    "file",
    "custom",
];

#[derive(Default)]
pub(super) struct Plan {
    /// The config's lists.
    pub plugins: Value,
    pub strategies: Value,
    plugins_run: HashSet<String>,
    strategies_run: HashSet<String>,
}

/// An id, and each family that it belongs to: `harmful:hate` is `harmful` too.
fn families(id: &str) -> impl Iterator<Item = &str> {
    id.match_indices(':').map(|(at, _)| &id[..at]).chain([id])
}

impl Plan {
    pub fn count_row(&mut self, plugin: Option<String>, strategy: Option<&String>) {
        self.plugins_run.extend(plugin);
        if let Some(new) = strategy.filter(|it| !self.strategies_run.contains(*it)) {
            self.strategies_run.insert(new.clone());
        }
    }

    pub fn note(&self, part: &mut Part) {
        let kinds = [
            ("plugin", &self.plugins, &self.plugins_run, &PLUGIN_SETS[..]),
            ("strategy", &self.strategies, &self.strategies_run, &UNNAMED_STRATEGIES[..]),
        ];
        for (kind, asked, run, unnamed) in kinds {
            for id in run.iter().flat_map(|id| id.split('/')).flat_map(families) {
                part.provide(&format!("{kind} {id}"));
            }
            for entry in asked.as_array().into_iter().flatten() {
                let Some(id) = entry.get("id").unwrap_or(entry).as_str() else { continue };
                let (id, config) = (id.trim_start_matches("promptfoo:redteam:"), &entry["config"]);
                let is_off =
                    entry["numTests"] == 0 || config["numTests"] == 0 || config["enabled"] == false;
                if !is_off && !families(id).any(|it| unnamed.contains(&it)) {
                    let sign = format!(
                        "asks for the {kind} {}, which has no test in any file",
                        excerpt(id, 80)
                    );
                    part.expect(&format!("{kind} {id}"), sign);
                }
            }
        }
    }
}
