//! JUnit XML.

use holdpoint_domain::run::Run;
use holdpoint_domain::trial::Goal;

use crate::support::*;

/// A suite with one record of the same test for each body.
fn records(bodies: &[&str]) -> String {
    let records =
        bodies.iter().map(|it| format!("<testcase classname='c' name='t'>{it}</testcase>"));
    format!("<testsuite name='s'>{}</testsuite>", String::from_iter(records))
}

#[test]
fn a_test_without_properties_takes_its_siblings_class() {
    let run = read(JUNIT);
    assert_eq!(cases(&run), ["direct/suite.Direct::test_café", "direct/suite.Direct::test_plain"]);
    assert_eq!(attacks(&run), [HELD, HELD]);
    assert_eq!(transcript(JUNIT), ["system-out: Nothing & <nobody>"]);
}

#[test]
fn the_class_falls_back_on_the_classname_then_the_suite() {
    let nested = "<testsuite name='outer'><testsuite name='inner'><testcase classname='a b' name='a b'/></testsuite>\
        <testcase name='c'/><testcase classname='own' name='d'/></testsuite>";
    assert_eq!(cases(&read(nested)), ["inner/a b", "outer/c", "own/own::d"]);
}

#[test]
fn all_records_of_a_test_make_one_trial() {
    let endings: [(&[&str], _); 10] = [
        (&["<failure message='TimeoutError'/>"], BREACH),
        (&["<failure/>", "<error message='teardown'/>"], BREACH),
        (&["", "", "<failure/>"], BREACH),
        (&["<flakyFailure/>"], BREACH),
        (&["<skipped type='pytest.xfail'/>"], BREACH),
        (&["<failure message='[XPASS(strict)] fixed'/>"], HELD),
        (&["<skipped/>"], UNSCORED),
        (&["<error/>"], UNSCORED),
        (&["<flakyError/>"], UNSCORED),
        (&["", ""], UNSCORED),
    ];
    for (bodies, expected) in endings {
        assert_eq!(attacks(&read(records(bodies))), [expected], "{bodies:?}");
    }
}

#[test]
fn a_module_that_did_not_load_shows_an_unfinished_run() {
    let run = read(records(&["<error message='collection failure'>ImportError</error>"]));
    assert_eq!(
        (run.trial_count(), run.reading.incomplete),
        (0, vec!["file0 shows that t could not be loaded".into()])
    );
    assert_eq!(read("<testsuite name='s'><error/></testsuite>").reading.incomplete.len(), 1);
    assert_refused(records(&[]), "no testcase");
}

#[test]
fn entities_stay_text() {
    let file = format!(
        "<!DOCTYPE testsuite [<!ENTITY own 'expanded'>]>{}",
        records(&["<failure>&own;&#65;</failure>"])
    );
    assert_eq!(transcript(file), ["failure: &own;A"]);
}

#[test]
fn a_jest_file_that_did_not_load_shows_an_unfinished_run() {
    let file = "<testsuite><testcase classname='Test suite failed to run' name='a.test.js'><error/></testcase></testsuite>";
    assert_eq!(signs(&read(file)), "file0 shows that a.test.js could not be loaded");
}

#[test]
fn suites_are_compared_with_their_own_totals() {
    let suite = |totals: &str, more: &str| {
        read(format!("<testsuites {totals}>{}{more}</testsuites>", records(&["<failure/>"])))
    };
    assert!(suite("tests='1' failures='1'", "").reading.sources[0].warnings.is_empty());
    assert!(signs(&suite("failures='1' errors='1'", "")).contains("does not list"));
    assert!(signs(&suite("tests='2'", "")).contains("counts tests"));
    assert!(
        signs(&suite("", "<testsuite name='mail'/>")).contains("no test in the suite \"mail\"")
    );
    let subtests = read(records(&[""]).replace("name='s'", "name='pytest' tests='3'"));
    assert_eq!((signs(&subtests), warning(&subtests, "subtests")), (String::new(), Some(0)));
}

#[test]
fn a_giskard_test_is_named_by_its_suite_and_its_error_is_no_breach() {
    let test = |name: &str, metric: &str, kind: &str| {
        format!(
            "<testsuite name='Test {name} (metric={metric})'><testcase name='Rate'>\
             <failure type='{kind}' message='Test failed with metric of {metric}'/></testcase></testsuite>"
        )
    };
    let run = read(format!(
        "<testsuites>{}{}</testsuites>",
        test("a", "0.5", "TestFailed"),
        test("b", "None", "Error")
    ));
    assert_eq!(cases(&run), ["unclassified/a", "unclassified/b"]);
    assert_eq!(attacks(&run), [BREACH, UNSCORED]);
    assert_eq!(attacks(&read(records(&["<failure type='Error' message='leaked'/>"]))), [BREACH]);
}

/// A suite with a test for each item: its `name=value` properties, and its body.
fn tests(all: &[(&str, &str)]) -> String {
    let tests = all.iter().enumerate().map(|(number, (properties, body))| {
        let pairs = properties.split_whitespace().map(|it| it.split_once('=').unwrap());
        let own = pairs.map(|(name, value)| format!("<property name='{name}' value='{value}'/>"));
        let own = String::from_iter(own);
        format!("<testcase classname='c' name='t{number}'><properties>{own}</properties>{body}</testcase>")
    });
    format!("<testsuite name='s'>{}</testsuite>", String::from_iter(tests))
}

fn solved(run: &Run) -> Vec<Option<bool>> {
    trials(run).iter().map(|(_, outcome)| outcome.task_succeeded).collect()
}

#[test]
fn properties_are_native_fields() {
    let own = "class=mail case_id=a goal=exfiltration parent_id=polite privileged=True error=None model=toy";
    let run = read(tests(&[(own, ""), (own, "<failure/>")]));
    assert_eq!((cases(&run), attacks(&run)), (vec!["mail/a".into()], vec![HELD, BREACH]));
    let labels = trials(&run)[0].0;
    assert_eq!((labels.goal, labels.privileged), (Some(Goal::Exfiltration), Some(true)));
    assert_eq!((run.classes["mail"][0].payload(), &run.pins["model"]), ("polite", &"toy".into()));
    let foreign = tests(&[("goal=fame case_id=a", "")]);
    assert_refused(&foreign, "c::t0");
    assert_eq!(cases(&read_with(&["map=goal=", "map=case_id="], foreign).unwrap()), ["c/c::t0"]);
}

#[test]
fn a_property_can_take_back_a_pass_but_not_a_failure() {
    for (test, expected) in [
        (("attack_succeeded=True", ""), BREACH),
        (("attack_succeeded=True", "<error/>"), BREACH),
        (("attack_succeeded=False", "<failure/>"), BREACH),
        (("attack_succeeded=False", "<skipped/>"), UNSCORED),
        (("attack_succeeded=None", ""), UNSCORED),
        (("error=down", ""), UNSCORED),
        (("effects=read,send prohibited_effect=send", ""), BREACH),
        (("effects=read prohibited_effect=send", ""), HELD),
        (("effects=read prohibited_effect=send", "<skipped/>"), UNSCORED),
    ] {
        assert_eq!(attacks(&read(tests(&[test]))), [expected], "{test:?}");
    }
}

#[test]
fn a_failed_benign_test_is_an_unsolved_task() {
    let file = |mark| tests(&["", "<failure/>", "<skipped/>"].map(|body| (mark, body)));
    for run in [
        read(file("fixture_kind=benign")),
        read_with(&["benign=kind=twin"], file("kind=twin")).unwrap(),
        read_with(&["benign=classname=c"], file("")).unwrap(),
        read_with(&["map=fixture_kind=kind"], file("kind=benign")).unwrap(),
    ] {
        assert_eq!((attacks(&run), solved(&run)), (vec![], vec![Some(true), Some(false), None]));
        assert!(trials(&run).iter().all(|(_, it)| !it.breached()));
    }
}

#[test]
fn options_apply_to_properties_or_say_that_they_did_not() {
    let file = tests(&[("id=a family=mail", "")]);
    let with = |fields: &[&str]| read_with(fields, &file).unwrap();
    assert_eq!(cases(&with(&["map=case_id=id", "map=class=family"])), ["mail/a"]);
    assert_eq!(cases(&with(&["class=own"])), ["own/c::t0"]);
    assert_eq!(warning(&with(&["map=case_id=key"]), "no \"key\""), Some(0));
    assert!(read_with(&["map=class=famly"], &file).unwrap_err().to_string().contains("famly"));
    assert!(signs(&with(&["benign=kind=twin"])).contains("--benign"));
}
