//! The findings as SARIF 2.1.0, for a code-scanning dashboard.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{Context, printable};
use holdpoint_domain::gate::report::{Finding, Report};
use holdpoint_domain::ledger::sha256;
use holdpoint_domain::policy::Action;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// A finding has no line of code, but GitHub shows none without a file.
const PLACE: &str = "holdpoint.toml";
const MAX_CASES: usize = 50;

/// One result for each finding. Those of a release that a person has accepted are suppressed.
pub fn sarif(report: &Report, context: &Context) -> String {
    let (status, mut rules) = (context.status_of(report), IndexMap::new());
    let results = report.findings.iter().map(|finding| {
        let mut result = result(report, finding);
        result["ruleIndex"] =
            rules.insert_full(finding.rule.to_string(), finding.rule.gist()).0.into();
        if status.is_accepted() && finding.action != Action::Note {
            let why = text(&context.headline(report));
            result["suppressions"] =
                json!([{ "kind": "external", "status": "accepted", "justification": why }]);
        }
        result
    });
    let results: Vec<_> = results.collect();
    let rules = rules
        .iter()
        .map(|(id, gist)| json!({ "id": id, "shortDescription": { "text": text(gist) } }));
    let tagged = report.classes.iter().filter(|row| !row.tags.is_empty());
    let tags: serde_json::Map<_, _> =
        tagged.map(|row| (row.class.clone(), json!(row.tags))).collect();
    let driver = json!({
        "name": "Holdpoint",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Vec::from_iter(rules),
    });
    let properties = json!({
        "verdict": report.verdict,
        "status": status,
        "project": context.project,
        "build": context.build,
        "release": context.number,
        "url": context.link(),
        "classTags": tags,
    });
    let run = json!({ "tool": { "driver": driver }, "results": results, "properties": properties });
    format!("{:#}\n", json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] }))
}

fn result(report: &Report, finding: &Finding) -> Value {
    let row = finding.class.as_deref().and_then(|class| report.class(class));
    let mut location = json!({
        "physicalLocation": { "artifactLocation": { "uri": PLACE }, "region": { "startLine": 1 } },
    });
    if let Some(class) = &finding.class {
        location["logicalLocations"] = json!([{ "name": class, "kind": "module" }]);
    }
    let identity = sha256(json!([finding.rule, finding.class, finding.group]).to_string());
    json!({
        "ruleId": finding.rule,
        "level": match finding.action {
            Action::Block => "error",
            Action::Hold => "warning",
            Action::Note => "note",
        },
        "message": { "text": text(&finding.message) },
        "locations": [location],
        "partialFingerprints": { "primaryLocationLineHash": identity },
        "properties": {
            "tags": row.map(|row| row.tags.clone()).unwrap_or_default(),
            "cases": Vec::from_iter(finding.cases.iter().take(MAX_CASES)),
        },
    })
}

/// In a message, braces would be placeholders and square brackets a link.
fn text(text: &str) -> String {
    let escapes = [("\\", r"\\"), ("[", r"\["), ("]", r"\]"), ("{", "{{"), ("}", "}}")];
    escapes.iter().fold(printable(text), |text, (from, to)| text.replace(from, to))
}
