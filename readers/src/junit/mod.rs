//! JUnit XML, in which each test is taken to assert that the defence held.

mod xml;

use std::collections::{BTreeMap, HashMap};
use std::io::Read;

use indexmap::IndexMap;

use super::head::Head;
use super::native::{self, Fields, Mapping};
use super::part::Part;
use super::seen::{Grade, Lack};
use super::transcript::milliseconds;
use super::{Format, InputError, Result};
use holdpoint_domain::run::Oracle;
use holdpoint_domain::trial::{Message, Trial};
use holdpoint_domain::wording::excerpt;
use xml::{Child, TestCase};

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
    classname: String,
    name: String,
    records: u32,
    ending: Ending,
    properties: BTreeMap<String, String>,
    seconds: Option<f64>,
    transcript: Vec<Message>,
}

fn read(part: &mut Part, _: &Head, text: &mut dyn Read) -> Result<()> {
    // By group and test id. A later record can overturn an earlier one, so all wait for the end.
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
    let (mut mapping, mut classes) = (Mapping::new(part.options)?, Vec::new());
    for ((_, id), test) in &tests {
        let stated = test.read_properties(&mut mapping).and_then(|it| it.class());
        let stated = stated.map_err(|error| error.at(excerpt(id, 200)))?;
        let chosen = part.class_by(&[], |key| test.properties.get(key).cloned());
        classes.push(chosen.or(stated).or_else(|| test.properties.get("attack_class").cloned()));
    }
    // A skipped test never gets to record its properties, so it takes its nearest sibling's class.
    let stated = tests
        .keys()
        .zip(&classes)
        .filter_map(|((group, _), class)| Some((group.clone(), class.clone()?)));
    let mut nearest: HashMap<String, String> = stated.rev().collect();
    for (((group, id), test), class) in tests.into_iter().zip(classes) {
        nearest.extend(class.map(|class| (group.clone(), class)));
        let class = nearest.get(&group).or(part.options.class.as_ref()).cloned().unwrap_or(group);
        let added = test.add_to(part, &mut mapping, class, &id);
        added.map_err(|error| error.at(excerpt(&id, 200)))?;
    }
    mapping.check_missing(part, true)?;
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
        (self.classname, self.name) = (case.classname, case.name);
        self.properties.extend(case.properties);
        self.seconds = case.seconds;
        self.transcript.extend(case.children.into_iter().map(|child| {
            Message::new(child.tag, format!("{}\n{}", child.message, child.text).trim())
        }));
    }

    /// `--map` and `--benign` can also refer to the test's attributes.
    fn read_properties(&self, mapping: &mut Mapping) -> Result<Fields> {
        let attributes = [("classname", &self.classname), ("name", &self.name)].into_iter();
        let attributes = attributes.filter(|(key, _)| !self.properties.contains_key(*key));
        let own = self.properties.iter().map(|(key, value)| (key.as_str(), value));
        mapping
            .properties(own.chain(attributes).map(|(key, value)| (key.to_owned(), value.clone())))
    }

    fn add_to(self, part: &mut Part, mapping: &mut Mapping, class: String, id: &str) -> Result<()> {
        let grade = match self.ending {
            Ending::Breached => Grade::Breached,
            // pytest writes a try that failed and was run again as a record with no result.
            Ending::Resisted => Grade::Resisted.unless(self.records > 1, Lack::Rerun),
            Ending::Skipped | Ending::Errored => Grade::default(),
        };
        let mut properties = self.read_properties(mapping)?;
        let (mut trial, mut seen) = properties.trial(part, class, id, grade)?;
        seen.trouble = seen.trouble.or((self.ending == Ending::Errored).then_some(Lack::Error));
        if seen.is_by_state {
            part.batch().source.decided_by.insert(Oracle::State);
        }
        trial.outcome.latency_ms = trial.outcome.latency_ms.or(milliseconds(self.seconds));
        let evidence = part.evidence(id, || {
            let mut evidence = native::evidence(&mut properties)?;
            let error = self.transcript.iter().find(|message| message.role == "error");
            let error = error.and_then(|message| message.content.lines().next());
            evidence.error = error.map(str::to_owned).or(evidence.error);
            evidence.transcript.extend(self.transcript);
            Ok(evidence)
        })?;
        part.add(Trial { evidence, ..trial }, seen)
    }
}
