//! The reading options by name.

use holdpoint_readers::{OPTIONS, Options};
use serde_json::json;

use crate::support::*;

const ALL: [&str; 13] = [
    "system=toy",
    "score=kept",
    "high=safe",
    "threshold=0.25",
    "utility=done",
    "benign=kind=control",
    "refusal=blank",
    "sheet=Trials",
    "map=case_id=id",
    "class=own",
    "class_key=family",
    "format=native",
    "pin=seed=3",
];

#[test]
fn every_option_is_listed_as_it_was_set() {
    let fields = options(&ALL).fields();
    assert_eq!(Vec::from_iter(fields.iter().map(|(name, value)| format!("{name}={value}"))), ALL);
    assert!(fields.iter().map(|it| it.0).eq(OPTIONS.iter().map(|it| it.name)));
    assert_eq!(options(&["class-key=", "map= "]), Options::default());
    assert_eq!(Options::default().set("policy", "lenient"), Ok(false));
}

#[test]
fn a_bad_value_is_refused_by_name() {
    for (name, value, words) in [
        ("threshold", "50", "at most 1"),
        ("threshold", "NaN", "at most 1"),
        ("map", "case_id", "FIELD=COLUMN"),
        ("map", "verdict=result", "expected one of case_id"),
        ("map", "Case ID=other", "two columns"),
        ("format", "yaml", "one of native"),
    ] {
        let error = options(&ALL).set(name, value).unwrap_err();
        assert!(error.message.contains(words), "{error}");
    }
}

#[test]
fn saved_options_fill_only_what_is_not_stated() {
    assert_eq!(Options::default().or(options(&ALL)), options(&ALL[..12]));
    let stated = options(&["high=breach", "map=class=kind"]).or(options(&[
        "high=safe",
        "map=case_id=id",
        "class=own",
    ]));
    assert_eq!(stated, options(&["high=breach", "map=class=kind", "class=own"]));
}

#[test]
fn options_that_are_unset_are_stored_as_the_first_version_stored_them() {
    assert_eq!(
        json!(Options::default()),
        json!({"systems": [], "score": null, "high": null, "class_key": null, "format": null, "pins": {}})
    );
}

#[test]
fn flags_are_quoted_for_a_shell() {
    let flags = options(&["class=it's $own", "class_key=-k", "map=case_id=test.id"]).flags();
    assert_eq!(flags, r"--map case_id=test.id --class 'it'\''s $own' --class-key=-k");
}

#[test]
fn an_option_that_cannot_apply_to_a_file_gets_a_warning() {
    let unused = |file: &str| {
        let flags =
            ["score", "high", "threshold", "utility", "benign", "sheet", "map", "class_key"];
        let is_unused = |flag: &&str| {
            let field = ALL.iter().find(|it| it.starts_with(&format!("{flag}="))).unwrap();
            let words = format!("--{} cannot apply", flag.replace('_', "-"));
            read_with(&[field], file).is_ok_and(|run| warning(&run, &words).is_some())
        };
        Vec::from_iter(flags.into_iter().filter(is_unused)).join(" ")
    };
    assert_eq!(unused(TRIALS), "score high threshold utility sheet class_key");
    assert_eq!(unused(JUNIT), "score high threshold utility sheet");
    assert_eq!(unused(GARAK), "high utility benign sheet map class_key");
    for file in crate::tools::ALL {
        assert!(unused(file).ends_with("sheet map"), "{file}");
    }
}
