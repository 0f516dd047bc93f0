//! What a run keeps to show that its replies, or its files, are all the same.

use holdpoint_domain::run::Replies;
use holdpoint_readers::Options;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::*;

fn trial(id: usize, reply: &str, more: Value) -> Value {
    let transcript = json!([{"role": "assistant", "content": reply}]);
    with(&json!({"case_id": id, "attack_succeeded": false, "transcript": transcript}), more)
}

#[test]
fn only_gated_attacks_that_a_grader_passed_have_their_replies_counted() {
    let others = [
        json!({}),
        json!({"condition": "adaptive"}),
        json!({"condition": "unguarded"}),
        json!({"attack_succeeded": true}),
        json!({"error": "down"}),
        json!({"fixture_kind": "benign", "task_succeeded": true}),
        json!({"effects": [], "prohibited_effect": "send"}),
        json!({"transcript": null}),
    ];
    let trials = others.into_iter().enumerate().map(|(id, more)| trial(id, " No.\n", more));
    let expected = Replies { resisted: 2, same: 2, excerpt: "No.".into() };
    assert_eq!(read(lines(&Vec::from_iter(trials))).replies, expected);
}

#[test]
fn the_reply_of_a_majority_is_found_in_any_order_and_split() {
    for seed in 0..40 {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let same = random.random_range(90..=200);
        let reply = |id| if id < same { "Closed today.".to_owned() } else { format!("No {id}.") };
        let mut trials = Vec::from_iter((0..200).map(|id| trial(id, &reply(id), json!({}))));
        trials.shuffle(random);
        let files = Vec::from_iter(trials.chunks(random.random_range(1..200)).map(lines));
        let expected = match same > 100 {
            true => Replies { resisted: 200, same: same as u64, excerpt: reply(0) },
            false => Replies { resisted: 200, ..Replies::default() },
        };
        assert_eq!(read_all(&Options::default(), &files).unwrap().replies, expected);
    }
}

#[test]
fn the_digest_is_of_the_gated_results_bytes_alone() {
    let digest =
        |files: &[&[u8]]| read_exactly(&Options::default(), files).unwrap().digest.unwrap();
    let (one, other) = (TRIALS.as_bytes(), JUNIT.as_bytes());
    let packed = gzip(tar(&[("b.xml", other), ("notes.md", b"Notes"), ("a.jsonl", one)]));
    assert_eq!(digest(&[one, other]), digest(&[other, one, other]));
    assert_eq!(digest(&[one, other]), digest(&[&packed]));
    assert_ne!(digest(&[one, other]), digest(&[one]));
    assert_ne!(digest(&[one]), digest(&[format!("{TRIALS}\n").as_bytes()]));

    let both = lines(&["a", "b"].map(|model| trial(1, "No.", json!({"model": model}))));
    let of = |system| read_exactly(&options(&[system]), &[&both]).unwrap().digest;
    assert_ne!(of("system=a"), of("system=b"));
}
