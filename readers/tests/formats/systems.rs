//! Several systems, conditions and pins in one run.

use std::io::{self, Cursor};

use holdpoint_domain::run::Run;
use holdpoint_domain::trial::Given;
use holdpoint_readers::{InputError, Options, Reader};
use serde_json::json;

use crate::support::*;

fn choosing(system: &str) -> Options {
    Options { systems: vec![system.to_owned()], ..Options::default() }
}

fn other_model() -> String {
    TRIALS.replace("toy-1", "toy-2").replace("a-1", "b-1")
}

fn with_unguarded(gated: &str, unguarded: &str) -> Result<Run, InputError> {
    let options = Options::default();
    let mut reader = Reader::without_evidence(&options);
    reader.add_file("gated", None, Cursor::new(gated))?;
    reader.add_file("bare", Some(Given::Unguarded), Cursor::new(unguarded))?;
    reader.finish()
}

#[test]
fn two_models_are_never_pooled() {
    let (pins, rest) = TRIALS.split_once('\n').unwrap();
    let pins_last = format!("{rest}{pins}");
    for files in [vec![pins_last, other_model()], vec![format!("{TRIALS}{}", other_model())]] {
        let choice = read_all(&Options::default(), &files).unwrap_err().choice.unwrap();
        assert_eq!(
            (choice.option, choice.values),
            ("system", vec!["toy-1".into(), "toy-2".into()])
        );
        let run = read_all(&choosing("toy-2"), &files).unwrap();
        assert_eq!(
            (cases(&run), &run.pins),
            (cases(&read(other_model())), &read(other_model()).pins)
        );
    }
    assert_refused(
        "case_id,model,error\na,one,x\na,two,x\n",
        "\"one\" and \"two\". Choose one with --system",
    );
}

#[test]
fn a_choice_leaves_other_tools_alone() {
    let run = read_all(&choosing("toy-1"), &[TRIALS, &other_model(), GARAK]).unwrap();
    assert_eq!(Vec::from_iter(run.classes.keys()), ["café", "toy.Word"]);
    assert_eq!(run.pins["model"], "toy, toy-1");
}

#[test]
fn a_system_that_matches_nothing_is_an_error_except_in_a_baseline() {
    let options = choosing("toy-9");
    assert!(
        read_all(&options, &[TRIALS]).unwrap_err().message.contains("\"toy-9\" matches nothing")
    );
    let mut reader = Reader::without_evidence(&options);
    reader.add_file("file0", None, Cursor::new(TRIALS)).unwrap();
    assert_eq!(reader.finish_baseline(), read_exactly(&Options::default(), &[TRIALS]));
}

#[test]
fn an_unguarded_system_sets_no_pin_and_stops_no_release() {
    let run = with_unguarded(TRIALS, &other_model()).unwrap();
    assert_eq!((run.trial_count(), &run.pins["model"]), (8, &json!("toy-1")));
    assert_eq!(with_unguarded(GARAK, GARAK).unwrap().trial_count(), 4);
    let run = with_unguarded(TRIALS, &PYRIT.replace("COMPLETED", "FAILED")).unwrap();
    assert_eq!((run.reading.incomplete.len(), warning(&run, "FAILED")), (0, Some(0)));
}

#[test]
fn signs_of_an_unfinished_run_leave_with_their_system() {
    let failed = PYRIT.replace("COMPLETED", "FAILED").replace("ToyTarget", "Other");
    let signs =
        |system| read_all(&choosing(system), &[PYRIT, &failed]).unwrap().reading.incomplete.len();
    assert_eq!((signs("ToyTarget"), signs("Other")), (0, 1));
}

#[test]
fn a_given_pin_wins() {
    let options = Options { pins: [("model".into(), "given".into())].into(), ..Options::default() };
    assert_eq!(read_all(&options, &[TRIALS]).unwrap().pins["model"], "given");
}

#[test]
fn evidence_that_cannot_be_kept_stops_the_reading() {
    let (options, mut fail) = (Options::default(), |_| Err(io::Error::other("disk full")));
    let error =
        Reader::new(&options, &mut fail).add_file("a", None, Cursor::new(TRIALS)).unwrap_err();
    assert!(error.message.contains("disk full"), "{error}");
}
