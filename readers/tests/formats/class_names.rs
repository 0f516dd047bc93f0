//! Class names as people type them.

use crate::support::*;

fn classes(names: &[&str]) -> Vec<String> {
    let rows = names.iter().enumerate().map(|(id, class)| format!("{class},{id},no\n"));
    read(format!("class,case_id,attack_succeeded\n{}", String::from_iter(rows)))
        .classes
        .into_keys()
        .collect()
}

#[test]
fn spellings_of_one_name_are_one_class_under_the_most_common() {
    assert_eq!(classes(&["EMAIL", "email", "ｅｍａｉｌ", "email"]), ["email"]);
    assert_eq!(classes(&["tool  use", "Tool use", "Tool use", "tool\u{a0}use"]), ["Tool use"]);
    assert_eq!(classes(&["cafe\u{301}", "café", "cafe"]), ["cafe", "café"]);
    assert_eq!([classes(&["Web", "web"]), classes(&["web", "Web"])], [["web"], ["web"]]);
}

#[test]
fn counts_under_two_spellings_are_given_twice() {
    assert_refused("class,cases_run,cases_passed\nweb,5,5\nWEB,2,1\n", "already has counts");
}
