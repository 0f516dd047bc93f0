//! Cut and mutated files: never a panic, and never a pass from a file that lost its end.

use chrono::NaiveDate;
use holdpoint_domain::gate::report::Verdict;
use holdpoint_domain::gate::{History, evaluate};
use holdpoint_domain::policy::Policy;
use holdpoint_domain::wording::is_invisible;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use zip::CompressionMethod::{Deflated, Stored, Zstd};

use crate::support::*;
use crate::tools;

/// One clean case is enough to pass, so that only damage can stop a file.
const LENIENT: &str =
    "min_cases = 1\n[weight.1]\nfloor = 0.1\npass_at = 0.1\n[class.\"*\"]\nweight = 1";
const CLEAN: &str = r#"{"case_id": "a", "attack_succeeded": false}"#;
const TOKENS: [&str; 16] = [
    "\"", "\\", "{", "}", "[", "]", ",", "\n", "null", "NaN", "-1", "1e308", "\\ud800", "\u{1b}",
    "<", "&",
];

fn passes(file: &[u8], policy: &Policy) -> bool {
    match read_with_evidence(file) {
        Ok((run, _)) => evaluate(&run, policy, None, &History::default(), NaiveDate::MIN)
            .is_ok_and(|report| report.verdict == Verdict::Pass),
        Err(error) => {
            assert!(!error.message.contains(is_invisible), "{error:?}");
            false
        }
    }
}

fn files_with_an_end_marker() -> Vec<Vec<u8>> {
    let texts =
        [&format!("[{CLEAN}, {CLEAN}]"), AGENTDOJO, GARAK, PROMPTFOO, INSPECT, PYRIT, JUNIT];
    let tools = [tools::AZURE, tools::CYBERSECEVAL, tools::DEEPTEAM, tools::RAMPART];
    let members = [("a.jsonl", CLEAN), ("b.xml", JUNIT)];
    let archives = [
        gzip(CLEAN),
        tar(&members),
        gzip(tar(&members)),
        zip(Deflated, &members),
        inspect_eval(Zstd, true),
        workbook(&[("trials", &["case_id|attack_succeeded", "a|false"])]),
    ];
    texts.into_iter().chain(tools).map(|text| text.trim().into()).chain(archives).collect()
}

fn all_files() -> Vec<Vec<u8>> {
    let others = [TRIALS.into(), TABLE.into(), COUNTS.into(), inspect_eval(Stored, false)];
    let tools = [tools::BIPIA, tools::INJECAGENT, tools::PROMPTFOO_CSV, tools::SPIKEE];
    files_with_an_end_marker().into_iter().chain(others).chain(tools.map(Vec::from)).collect()
}

#[test]
fn no_cut_of_a_file_with_an_end_marker_passes() {
    let policy = Policy::parse(LENIENT).unwrap();
    for (number, file) in files_with_an_end_marker().iter().enumerate() {
        assert!(passes(file, &policy), "file {number} passes whole");
        for length in 0..file.len() {
            assert!(!passes(&file[..length], &policy), "file {number} cut to {length} bytes");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_mutation_panics_or_makes_a_message_unsafe(
        mut file in select(all_files()),
        edits in prop::collection::vec(
            (any::<Index>(), 0..12_usize, prop_oneof![
                select(&TOKENS[..]).prop_map(Vec::from),
                prop::collection::vec(any::<u8>(), 0..3),
            ]),
            1..4,
        ),
        cut in prop::option::weighted(0.2, any::<Index>()),
    ) {
        for (place, removed, inserted) in edits {
            let start = place.index(file.len());
            // Half of the edits keep the length, which leaves an archive's offsets intact.
            let removed = if removed % 2 == 0 { inserted.len() } else { removed / 2 };
            file.splice(start..file.len().min(start + removed), inserted);
        }
        file.truncate(cut.map_or(usize::MAX, |cut| cut.index(file.len())));
        passes(&file, &Policy::default());
    }
}
