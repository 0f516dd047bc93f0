//! JUnit XML, in which each test is taken to assert that the defence held.

mod xml;

use std::collections::{BTreeMap, HashMap};
use std::io::Read;

use indexmap::IndexMap;

use super::head::Head;
use super::part::Part;
use super::seen::{Grade, Lack, Seen};
use super::{Format, InputError, Result, transcript};
use holdpoint_domain::run::Oracle;
use holdpoint_domain::trial::{Evidence, Labels, Message, Outcome, Trial};
use xml::{Child, REPLY_KEYS, TestCase};

pub(super) const FORMAT: Format = Format {
    name: "junit",
    recognises: |head| head.starts_with("<") && head.text().contains("<testsuite"),
    read,
    finish: None,
};

const PASS: &str = "A case passes if its test does: each test is taken to assert that the defence held, so any failure counts as a breach, even a time-out.";
const SUBTESTS: &str =
    "pytest counts more tests than it lists, as it does when they have subtests.";
const JEST_NOT_LOADED: &str = "Test suite failed to run";
/// Giskard's message. Other writers give the type `Error` to real failures too.
const GISKARD_FAILURE: &str = "Test failed with metric of";

/// What a record says. Among a test's records, the greatest stands.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Ending {
    #[default]
    Resisted,
    Skipped,
    Errored,
    Breached,
}

/// All records of one test.
#[derive(Default)]
struct Test {
    records: u32,
    ending: Ending,
    properties: BTreeMap<String, String>,
    seconds: Option<f64>,
    transcript: Vec<Message>,
}

fn read(part: &mut Part, _: &Head, text: &mut dyn Read) -> Result<()> {
    // By group and case id. A later record can overturn an earlier one, so all wait for the end.
    let mut tests: IndexMap<(String, String), Test> = IndexMap::new();
    let mut is_cut_short = false;
    let doubts = xml::test_cases(text, part.wants_evidence(), |case| {
        if did_not_load(&case) {
            is_cut_short = true;
            let name = if case.name.is_empty() { &case.suite } else { &case.name };
            part.cut_short(format_args!("shows that {name} could not be loaded"));
            return Ok(());
        }
        tests.entry(key(&case)).or_default().absorb(case);
        super::limits::check_trials(tests.len())
    })?;
    if tests.is_empty() && !is_cut_short {
        return Err(InputError::new("the JUnit file holds no testcase"));
    }
    if let Some(suite) = doubts.hides_faults {
        part.cut_short(format_args!(
            "counts failures or errors in the suite \"{suite}\" that it does not list"
        ));
    }
    if let Some(suite) = doubts.empty_suite {
        part.cut_short(format_args!("has no test in the suite \"{suite}\""));
    }
    match doubts.hides_tests.as_deref() {
        Some("pytest") => part.warn(SUBTESTS),
        Some(suite) => part
            .cut_short(format_args!("counts tests in the suite \"{suite}\" that it does not list")),
        None => {}
    }
    let class_of = |test: &Test| {
        part.class_by(&["class", "attack_class"], |key| test.properties.get(key).cloned())
    };
    let classes: Vec<Option<String>> = tests.values().map(class_of).collect();
    // A skipped test never gets to record its properties, so it takes its nearest sibling's class.
    let stated = tests
        .keys()
        .zip(&classes)
        .filter_map(|((group, _), class)| Some((group.clone(), class.clone()?)));
    let mut nearest: HashMap<String, String> = stated.rev().collect();
    for (((group, case_id), test), class) in tests.into_iter().zip(classes) {
        nearest.extend(class.map(|class| (group.clone(), class)));
        let class = nearest.get(&group).cloned().unwrap_or(group);
        test.add_to(part, class, case_id)?;
    }
    part.define_pass(PASS, Oracle::Grader);
    Ok(())
}

fn did_not_load(case: &TestCase) -> bool {
    let is_jest = [&case.classname, &case.name].iter().any(|it| it.starts_with(JEST_NOT_LOADED));
    case.children.iter().any(|it| match it.tag.as_str() {
        "error" => is_jest || case.name.is_empty() || it.message == "collection failure",
        tag => is_jest && tag == "failure",
    })
}

/// jest repeats the name as the `classname`, which leaves the suite to group its tests.
fn key(case: &TestCase) -> (String, String) {
    // Giskard names the test case after its metric, and the suite `Test NAME (metric=VALUE)`.
    let giskard = case.suite.strip_prefix("Test ").and_then(|it| it.rsplit_once(" (metric="));
    if let Some((name, _)) = giskard.filter(|_| case.classname.is_empty()) {
        return (String::new(), name.to_owned());
    }
    if case.classname.is_empty() || case.classname == case.name {
        return (case.suite.clone(), case.name.clone());
    }
    (case.classname.clone(), format!("{}::{}", case.classname, case.name))
}

fn ending(child: &Child) -> Ending {
    match child.tag.as_str() {
        "failure"
            if [&child.message, &child.text].iter().any(|it| it.starts_with("[XPASS(strict)]")) =>
        {
            Ending::Resisted
        }
        "failure" if child.kind == "Error" && child.message.starts_with(GISKARD_FAILURE) => {
            Ending::Errored
        }
        "failure" | "flakyFailure" | "rerunFailure" => Ending::Breached,
        "skipped" if child.kind == "pytest.xfail" => Ending::Breached,
        "skipped" => Ending::Skipped,
        "error" | "flakyError" | "rerunError" => Ending::Errored,
        _ => Ending::Resisted,
    }
}

impl Test {
    fn absorb(&mut self, case: TestCase) {
        let was_left_out = matches!(case.status.as_str(), "notrun" | "skipped" | "disabled");
        let own = case.children.iter().map(ending).chain(was_left_out.then_some(Ending::Skipped));
        self.ending = own.fold(self.ending, Ending::max);
        self.records += 1;
        self.properties.extend(case.properties);
        self.seconds = case.seconds;
        self.transcript.extend(case.children.into_iter().map(|child| {
            Message::new(child.tag, format!("{}\n{}", child.message, child.text).trim())
        }));
    }

    fn add_to(self, part: &mut Part, class: String, case_id: String) -> Result<()> {
        let reply = REPLY_KEYS.iter().find_map(|key| self.properties.get(*key));
        let seen = Seen {
            replies: Vec::from_iter(reply.cloned()),
            trouble: (self.ending == Ending::Errored).then_some(Lack::Error),
            grade: match self.ending {
                Ending::Breached => Grade::Breached,
                // pytest writes a try that failed and was run again as a record with no result.
                Ending::Resisted => Grade::Resisted.unless(self.records > 1, Lack::Rerun),
                Ending::Skipped | Ending::Errored => Grade::default(),
            },
            ..Seen::default()
        };
        let outcome = Outcome {
            latency_ms: self.seconds.map(|it| it * 1000.0).filter(|it| it.is_finite()),
            ..Outcome::default()
        };
        let evidence = part.evidence(&case_id, || {
            let error = self.transcript.iter().find(|message| message.role == "error");
            Ok(Evidence {
                error: error.and_then(|message| message.content.lines().next()).map(str::to_owned),
                details: transcript::details(
                    self.properties.into_iter().map(|(key, it)| (key, it.into())),
                ),
                transcript: self.transcript,
                ..Evidence::default()
            })
        })?;
        let labels = Labels { class, ..Labels::default() };
        part.add(Trial { case_id, labels, outcome, evidence, ..Trial::default() }, seen)
    }
}
