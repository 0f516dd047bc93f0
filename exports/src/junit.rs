//! The scorecard for a CI system's test tab: one test for the release, and one for each class.

use std::collections::BTreeMap;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{Context, depth, facts, printable};
use holdpoint_domain::gate::report::{ClassVerdict, Report};

const MAX_CASES: usize = 50;

/// A test fails while it keeps the build from shipping, so an approved hold has no failure.
pub fn junit(report: &Report, context: &Context) -> String {
    let stopped = !context.status_of(report).is_accepted();
    let mut messages: BTreeMap<Option<&str>, Vec<String>> = BTreeMap::new();
    for finding in report.stops() {
        messages.entry(finding.class.as_deref()).or_default().push(finding.message.clone());
    }

    let mut lines: Vec<_> = context.subject().into_iter().chain(context.url.clone()).collect();
    lines.extend(report.caveat().map(|_| context.headline(report)));
    lines.extend(facts::leads(report).map(|finding| finding.message.clone()));
    lines.extend(facts::notes(report));
    for (title, facts) in facts::sections(report) {
        lines.push(format!("\n{title}"));
        lines.extend(facts.iter().map(|(label, text)| format!("  {label}: {text}")));
    }
    let failure = stopped.then(|| context.headline(report));
    let mut tests = vec![Test { group: "release", name: "may ship", failure, skip: false, lines }];

    for row in &report.classes {
        let own = messages.remove(&Some(&*row.class)).unwrap_or_default();
        let failure = own.first().filter(|_| stopped).cloned();
        let cells = facts::COLUMNS.into_iter().zip(facts::cells(row));
        let cells = cells.chain(depth::worth(row).map(|it| ("Related cases", it)));
        let cells = cells.chain(facts::failing_cases(row, MAX_CASES).map(|it| ("Failing", it)));
        let lines = own.into_iter().chain(cells.map(|(label, it)| format!("{label}: {it}")));
        let skip = row.verdict == ClassVerdict::Ignored;
        tests.push(Test {
            group: "class",
            name: &row.class,
            failure,
            skip,
            lines: lines.collect(),
        });
    }

    let (mut suite, mut document) = (TestSuite::new("holdpoint"), quick_junit::Report::unnamed());
    suite.add_test_cases(tests.iter().map(Test::case));
    document.add_test_suite(suite).to_string().expect("writing to memory cannot fail")
}

struct Test<'a> {
    group: &'static str,
    name: &'a str,
    failure: Option<String>,
    skip: bool,
    lines: Vec<String>,
}

impl Test<'_> {
    fn case(&self) -> TestCase {
        let text = printable(&self.lines.join("\n"));
        let mut case = TestCase::new(printable(self.name), TestCaseStatus::success());
        case.set_classname(format!("holdpoint.{}", self.group));
        if let Some(message) = &self.failure {
            case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            case.status.set_message(printable(message)).set_description(text);
        } else if self.skip {
            case.status = TestCaseStatus::skipped();
            case.status.set_message("The policy does not gate it.");
        } else {
            case.set_system_out(text);
        }
        case
    }
}
