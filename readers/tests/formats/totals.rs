//! A native file's Total rows and planned trials.

use holdpoint_readers::Options;

use crate::support::*;

const CLASSES: &str = "class,cases_run,cases_passed\nmail,10,9\nweb,20,20\n";

fn plan(trials: u32) -> String {
    format!("{{\"run\": {{\"planned_trials\": {trials}}}}}\n")
}

#[test]
fn a_total_row_is_checked_and_is_no_class() {
    for file in [
        format!("{CLASSES}TOTAL:,30,29\n"),
        CLASSES.replace("mail", "Total,30,29\nmail"),
        CLASSES.replace("web", "Subtotal,10,9\nweb") + "Subtotal,20,20\nGrand total,30,\n",
    ] {
        assert_eq!(read(&file).records, read(CLASSES).records, "{file}");
    }
    assert_refused(format!("{CLASSES}Total,40,31\n"), "line 4: the Total row differs");
    assert_eq!(read("class,cases_run,cases_passed\nTotal,5,4\n").records["Total"].cases_run, 5);
}

#[test]
fn a_total_row_of_trials_is_no_case_but_a_case_may_have_its_name() {
    let table = "class,case_id,attack_succeeded\nweb,a,1\nweb,b,0\n";
    for total in ["Total,,1", ",Total,1", ",Total,50%"] {
        assert_eq!(read(format!("{table}{total}\n")).classes, read(table).classes, "{total}");
    }
    assert_eq!(attacks(&read(format!("{table}web,total,yes\n"))), [BREACH, HELD, BREACH]);
}

#[test]
fn fewer_trials_than_planned_is_an_unfinished_run() {
    assert_eq!(read(plan(4) + TRIALS), read(TRIALS));
    assert_eq!(signs(&read(plan(5) + TRIALS)), "file0 has 4 trials where planned_trials is 5");
    assert_eq!(warning(&read(plan(3) + TRIALS), "planned_trials is 3"), Some(0));
    assert!(signs(&read(plan(4) + TRIALS + &plan(4))).contains("planned_trials is 8"));
    let repeated = r#"{"case_id": "a", "trial": 1, "attack_succeeded": false}"#.repeat(2);
    assert!(signs(&read(plan(2) + &repeated)).contains("has 1 trial"));
    assert_refused(plan(4).replace('4', "-4"), "planned_trials is \"-4\"");
}

#[test]
fn a_plan_in_a_file_of_its_own_covers_the_others() {
    let run = |trials| read_all(&Options::default(), &[&plan(trials), TRIALS]).unwrap();
    assert_eq!(signs(&run(4)), "");
    assert!(signs(&run(5)).contains("4 trials where planned_trials is 5"));
}
