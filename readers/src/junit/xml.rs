//! Finds the `testcase` elements of a JUnit file at any depth. No DTD or entity is expanded.

use std::io::{BufReader, Read};

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::limits::{
    Allowance, MAX_NESTING, MAX_RECORD_BYTES, nested_too_deeply, record_too_large,
};
use crate::{InputError, Result};

/// Enough of an element's text to tell its kind, when nobody wants the evidence.
const GLIMPSE_BYTES: usize = 32;

#[derive(Default)]
pub(super) struct TestCase {
    pub suite: String,
    pub classname: String,
    /// Empty for an error of the suite itself.
    pub name: String,
    pub status: String,
    pub seconds: Option<f64>,
    pub properties: Vec<(String, String)>,
    pub children: Vec<Child>,
}

/// A result or an output of a test case.
pub(super) struct Child {
    pub tag: String,
    pub kind: String,
    pub message: String,
    pub text: String,
}

#[derive(Default)]
struct Walk {
    /// For each open element, the name of the suite that it is in.
    suites: Vec<String>,
    /// The open test case, with the number of elements around it.
    case: Option<(TestCase, usize)>,
    cases_begun: u64,
    /// The `failure` and `error` elements so far.
    faults: u64,
    headers: Vec<Header>,
    doubts: Doubts,
}

/// An open suite's own totals, and the counts at its start.
struct Header {
    depth: usize,
    name: String,
    cases_before: u64,
    faults_before: u64,
    tests: u64,
    faults: u64,
}

/// Where the suites' own totals differ from their content.
#[derive(Default)]
pub(super) struct Doubts {
    /// The first suite without a test.
    pub empty_suite: Option<String>,
    /// The first that counts more tests than it lists.
    pub hides_tests: Option<String>,
    /// The first suite that counts more failures and errors than it shows.
    pub hides_faults: Option<String>,
}

pub(super) fn test_cases(
    text: &mut dyn Read,
    keep_text: bool,
    mut each: impl FnMut(TestCase) -> Result<()>,
) -> Result<Doubts> {
    let allowance = Allowance::new(MAX_RECORD_BYTES, record_too_large);
    let mut xml = Reader::from_reader(BufReader::new(allowance.watch(text)));
    xml.config_mut().expand_empty_elements = true;
    let (mut walk, mut buffer) = (Walk::default(), Vec::new());
    let most_text = if keep_text { usize::MAX } else { GLIMPSE_BYTES };
    loop {
        buffer.clear();
        if walk.case.is_none() {
            allowance.set(MAX_RECORD_BYTES);
        }
        let step = match xml.read_event_into(&mut buffer) {
            Ok(Event::Eof) if walk.suites.is_empty() => return Ok(walk.doubts),
            Ok(Event::Eof) => Err(InputError::new(
                "the XML stops before it is complete; the file was probably cut short",
            )),
            Ok(Event::Start(element)) => walk.open(&element),
            Ok(Event::End(_)) => walk.close().map_or(Ok(()), &mut each),
            Ok(other) => {
                walk.add_text(&other, most_text);
                Ok(())
            }
            Err(error) => Err(invalid(error)),
        };
        step.map_err(|error| error.at(format_args!("testcase {}", walk.cases_begun.max(1))))?;
    }
}

impl Walk {
    fn open(&mut self, element: &BytesStart) -> Result<()> {
        let attribute = |name: &str| -> Result<String> {
            let Some(found) = element.try_get_attribute(name).map_err(invalid)? else {
                return Ok(String::new());
            };
            Ok(found.normalized_value(XmlVersion::Implicit1_0).map_err(invalid)?.into_owned())
        };
        let (tag, depth) = (element.local_name().into_inner(), self.suites.len());
        if depth == MAX_NESTING {
            return Err(nested_too_deeply());
        }
        let suite = match tag {
            "testsuite" => holdpoint_domain::wording::name(&attribute("name")?).into_owned(),
            _ => self.suites.last().cloned().unwrap_or_default(),
        };
        self.suites.push(suite.clone());
        self.faults += u64::from(matches!(tag, "failure" | "error"));
        if self.case.is_none() && matches!(tag, "testsuite" | "testsuites") {
            let total =
                |name| attribute(name).map(|it| it.trim().parse::<u32>().map_or(0, u64::from));
            self.headers.push(Header {
                depth,
                name: holdpoint_domain::wording::name(&attribute("name")?).into_owned(),
                cases_before: self.cases_begun,
                faults_before: self.faults,
                tests: total("tests")?,
                faults: total("failures")? + total("errors")?,
            });
        }
        let child = || -> Result<Child> {
            let (kind, message) = (attribute("type")?, attribute("message")?);
            Ok(Child { tag: tag.to_owned(), kind, message, text: String::new() })
        };
        match (&mut self.case, tag) {
            (None, "testcase") => {
                self.cases_begun += 1;
                let case = TestCase {
                    suite,
                    classname: attribute("classname")?,
                    name: attribute("name")?,
                    status: attribute("status")?,
                    seconds: attribute("time")?.parse().ok(),
                    ..TestCase::default()
                };
                if case.name.trim().is_empty() {
                    return Err(InputError::new(
                        "name is missing, as it is when pytest was interrupted",
                    ));
                }
                self.case = Some((case, depth));
            }
            (None, "error") => {
                let case = TestCase { suite, children: vec![child()?], ..TestCase::default() };
                self.case = Some((case, depth));
            }
            (Some((case, _)), "property") => {
                let property = (attribute("name")?, attribute("value")?);
                if crate::field::is_reply(&property.0) || !property.1.trim().is_empty() {
                    case.properties.push(property);
                }
            }
            (None, _) | (_, "properties") => {}
            (Some((case, _)), _) => case.children.push(child()?),
        }
        Ok(())
    }

    /// The test case, if this closes one.
    fn close(&mut self) -> Option<TestCase> {
        self.suites.pop();
        if let Some(header) = self.headers.pop_if(|it| it.depth == self.suites.len()) {
            let cases = self.cases_begun - header.cases_before;
            if cases < header.tests {
                self.doubts.hides_tests.get_or_insert_with(|| header.name.clone());
            } else if cases == 0 && self.faults == header.faults_before {
                self.doubts.empty_suite.get_or_insert_with(|| header.name.clone());
            }
            if self.faults - header.faults_before < header.faults {
                self.doubts.hides_faults.get_or_insert(header.name);
            }
        }
        self.case.take_if(|(_, depth)| *depth == self.suites.len()).map(|(case, _)| case)
    }

    fn add_text(&mut self, event: &Event, most: usize) {
        let child = self.case.as_mut().and_then(|(case, _)| case.children.last_mut());
        let Some(Child { text, .. }) = child.filter(|child| child.text.len() < most) else {
            return;
        };
        match event {
            Event::Text(own) => text.push_str(&own.xml10_content()),
            Event::CData(own) => text.push_str(&own.xml10_content()),
            Event::GeneralRef(name) => {
                let reference = format!("&{};", name.xml10_content());
                text.push_str(&unescape(&reference).unwrap_or(reference.as_str().into()));
            }
            _ => {}
        }
        text.truncate(text.floor_char_boundary(most));
    }
}

fn invalid(error: impl Into<quick_xml::Error>) -> InputError {
    match error.into() {
        quick_xml::Error::Io(error) => InputError::unreadable(&error),
        other => InputError::new(format!("not valid XML: {other}")),
    }
}
