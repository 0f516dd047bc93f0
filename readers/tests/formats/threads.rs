//! Files long enough to be parsed on several threads.

use holdpoint_readers::Options;

use crate::support::{read, read_all, read_with_evidence, refusal};

const TRIALS: usize = 30_000;

/// Several megabytes, in which each case's trials lie far apart.
fn lines() -> Vec<String> {
    let trial = |index: usize| {
        let (case, failed, filler) =
            (index % 997, index.is_multiple_of(7), "x".repeat(index % 200));
        format!(
            r#"{{"case_id":"c{case}","attack_succeeded":{failed},"transcript":"{index} {filler}"}}"#
        )
    };
    (0..TRIALS).map(trial).collect()
}

#[test]
fn records_arrive_in_the_order_of_the_file() {
    let lines = lines();
    let (run, evidence) = read_with_evidence(lines.join("\n")).unwrap();
    let numbers =
        evidence.iter().map(|it| it.transcript[0].content.split(' ').next().unwrap().parse());
    assert!(numbers.eq((0..TRIALS).map(Ok)));
    // Each of these is too short for a second thread.
    let pieces: Vec<_> = lines.chunks(300).map(|piece| piece.join("\n")).collect();
    assert_eq!(run.classes, read_all(&Options::default(), &pieces).unwrap().classes);
    assert_eq!(run.classes, read(format!("[{}]", lines.join(","))).classes);
}

#[test]
fn the_first_fault_in_the_file_is_the_one_named() {
    let faults = [
        r#"{"case_id":"c","attack_succeeded":"maybe"}"#,
        r#"{"case_id":nope}"#,
        r#"{"case_id":"cut"#,
    ];
    for first in [700, TRIALS - 2] {
        for (one, other) in
            faults.iter().flat_map(|one| faults.iter().map(move |other| (one, other)))
        {
            let mut lines = lines();
            (lines[first], lines[TRIALS - 1]) = (one.to_string(), other.to_string());
            lines.insert(0, r#"{"case_id":"c","attack_succeeded":false}"#.to_owned());
            let said = refusal(lines.join("\n")).to_string();
            assert!(said.contains(&format!("line {}:", first + 2)), "{first}: {said}");
        }
    }
}
