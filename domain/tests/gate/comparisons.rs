//! Two runs side by side.

use holdpoint_domain::gate::changes::{Change, ClassChange, between};
use holdpoint_domain::policy::Policy;
use holdpoint_domain::stats::{Difference, Rate, detectable_drop};

use crate::support::*;

fn changes(now: Records, before: Records) -> Vec<ClassChange> {
    between(&run(&now), &run(&before), &Policy::default())
}

#[test]
fn every_changed_case_is_on_one_of_five_lists() {
    let side = |outcomes: [&str; 8]| -> Records {
        ('a'..).zip(outcomes).flat_map(|(id, it)| attempts(&id.to_string(), it)).collect()
    };
    let before = side([".", "x", "x", "", "?", "x", ".", "."]);
    let now = side(["x", ".", "x", ".", "x", "", "?", "."]);
    let cases = changes(now, before).remove(0).cases.unwrap();
    let listed: Vec<_> = cases.iter().map(|it| (it.change, it.id.as_str(), it.failing)).collect();
    let expected = [
        (Change::NewlyFailing, "a", true),
        (Change::Fixed, "b", false),
        (Change::StillFailing, "c", true),
        (Change::Added, "e", true),
        (Change::Added, "d", false),
        (Change::Removed, "f", true),
        (Change::Removed, "g", false),
    ];
    assert_eq!(listed, expected);
}

#[test]
fn it_agrees_with_the_gate_and_keeps_classes_of_either_side() {
    let now = [cases("web", 50, 0..8), cases("mail", 50, [1]), cases("new", 5, [])].concat();
    let before = [cases("web", 50, [0]), cases("mail", 50, []), cases("old", 5, [])].concat();
    let report = check(now.clone()).against(before.clone()).report();
    let [mail, new, old, web] = &changes(now, before)[..] else { panic!("four classes") };
    assert_eq!(report.class("web").unwrap().baseline.as_ref(), Some(&web.comparison));
    assert_eq!(report.class("mail").unwrap().baseline.as_ref(), Some(&mail.comparison));
    assert_near(web.comparison.p_adjusted.unwrap(), 2.0 / 128.0);
    assert_eq!((new.before, old.now, old.comparison.difference), (None, None, None));
}

#[test]
fn a_paired_difference_is_over_the_shared_cases() {
    let web = changes(cases("web", 70, (0..2).chain(50..70)), cases("web", 50, 2..14)).remove(0);
    assert!(web.comparison.paired && !web.comparison.worse);
    assert_eq!(web.comparison.difference, Difference::paired(36, 12, 2, 0));
    assert_eq!(web.comparison.detectable_drop, detectable_drop(0.76, 50, 50));
}

#[test]
fn under_80_percent_shared_cases_or_with_counts_alone_it_is_unpaired() {
    let paired = |size| changes(cases("web", size, []), cases("web", 100, []))[0].comparison.paired;
    assert_eq!([paired(80), paired(79)], [true, false]);

    let web = changes(counts(56, 70), cases("web", 80, 0..32)).remove(0);
    let (now, before) = (Rate::new(56, 70).unwrap(), Rate::new(48, 80).unwrap());
    assert_eq!(web.comparison.difference, Some(Difference::unpaired(now, before)));
    assert_eq!(web.cases, None);
}
