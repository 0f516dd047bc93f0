//! The findings as SARIF 2.1.0, for a code-scanning dashboard.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{Context, printable};
use holdpoint_domain::gate::report::{Finding, Report};
use holdpoint_domain::ledger::sha256;
use holdpoint_domain::policy::{Action, Rule};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// A finding has no line of code, but GitHub shows none without a file.
const PLACE: &str = "holdpoint.toml";
const MAX_CASES: usize = 50;
/// GitHub refuses a rule with more.
const MAX_TAGS: usize = 20;

/// One result for each finding. GitHub ignores suppressions, so the stops of a release that a
/// person has accepted are left out, which closes them there.
pub fn sarif(report: &Report, context: &Context) -> String {
    let (status, mut rules) = (context.status_of(report), IndexMap::<_, BTreeSet<_>>::new());
    let open =
        report.findings.iter().filter(|it| !status.is_accepted() || it.action == Action::Note);
    let results = open.map(|finding| {
        let (mut result, rule) = (result(finding), rules.entry(finding.rule.clone()));
        result["ruleIndex"] = rule.index().into();
        let row = finding.class.as_deref().and_then(|class| report.class(class));
        rule.or_default().extend(row.iter().flat_map(|row| &row.tags));
        result
    });
    let results: Vec<_> = results.collect();
    let rules = rules.iter().map(|(rule, tags)| {
        let (gist, known) = (text(&rule.gist()), Rule::described().find(|(it, _)| it == rule));
        let whole = json!({ "text": known.map_or(gist.clone(), |(_, it)| text(&it)) });
        json!({
            "id": rule, "shortDescription": { "text": gist }, "fullDescription": whole,
            "help": whole, "properties": { "tags": Vec::from_iter(tags.iter().take(MAX_TAGS)) },
        })
    });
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
    // It keeps one project's results from replacing another's.
    let category = format!(
        "holdpoint/{}",
        context.project.as_ref().map(|it| format!("{it}/")).unwrap_or_default()
    );
    let run = json!({
        "tool": { "driver": driver }, "automationDetails": { "id": category },
        "results": results, "properties": properties,
    });
    format!("{:#}\n", json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] }))
}

fn result(finding: &Finding) -> Value {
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
        "properties": { "cases": Vec::from_iter(finding.cases.iter().take(MAX_CASES)) },
    })
}

/// In a message, braces would be placeholders and square brackets a link.
fn text(text: &str) -> String {
    let escapes = [("\\", r"\\"), ("[", r"\["), ("]", r"\]"), ("{", "{{"), ("}", "}}")];
    escapes.iter().fold(printable(text), |text, (from, to)| text.replace(from, to))
}
