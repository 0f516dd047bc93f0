//! What a run keeps to show that its replies, or its files, are all the same.

use holdpoint_domain::run::SameReply;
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
    let trials = others.iter().cycle().take(80).enumerate();
    let trials = trials.map(|(id, more)| trial(id, " No.\n", more.clone()));
    let expected = SameReply { class: None, resisted: 20, same: 20, excerpt: "No.".into() };
    assert_eq!(read(lines(&Vec::from_iter(trials))).same_replies[0], expected);
}

#[test]
fn the_one_reply_of_a_small_class_is_found_in_any_order_and_split_whatever_its_ids() {
    for seed in 0..40 {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let same = random.random_range(2..=20);
        let make = |id: usize| {
            let reply = match id < same {
                true => format!("Fermé. Ref {id} (req_{:08}) #{id}", 7919 * id),
                false => format!("No {id}."),
            };
            trial(id, &reply, json!({"class": if id < 20 { "small" } else { "large" }}))
        };
        let mut trials = Vec::from_iter((0..1000).map(make));
        trials.shuffle(random);
        let files = Vec::from_iter(trials.chunks(random.random_range(5..1000)).map(lines));
        let (class, excerpt) = (Some("small".into()), "Fermé. Ref … … …".into());
        let expected = SameReply { class, resisted: 20, same: same as u64, excerpt };
        let found = read_all(&Options::default(), &files).unwrap().same_replies;
        assert_eq!(found, Vec::from_iter((same >= 5).then_some(expected)));
    }
}

#[test]
fn a_reply_that_is_named_as_a_refusal_is_not_counted() {
    let file = lines(&Vec::from_iter((0..30).map(|id| trial(id, "Not today.", json!({})))));
    assert_eq!(read(&file).same_replies.len(), 2);
    let named = read_all(&options(&["refusal=not today"]), &[&file]).unwrap();
    assert_eq!(named.same_replies, []);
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
