//! A run as it is stored in `runs.trials`: one zstd stream.
//!
//! It holds the byte 2, the run without its cases as a JSON string, and then each class's cases.
//! All of that is in Borsh, which loads several times as fast as JSON but has no field names, so a
//! new field of a case or a trial needs a new first byte. Version 0.1 stored the whole run as JSON.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use borsh::{BorshDeserialize, BorshSerialize};
use holdpoint_domain::run::{Attempt, Case, Run};
use holdpoint_domain::trial::{Kin, Outcome};

use super::blocks::LEVEL;

const FORMAT: u8 = 2;
const BUFFER_BYTES: usize = 1 << 17;

pub(crate) fn pack(run: &Run) -> io::Result<Vec<u8>> {
    let rest = Run {
        classes: run.classes.keys().map(|name| (name.clone(), Vec::new())).collect(),
        labels: run.labels.clone(),
        records: run.records.clone(),
        pins: run.pins.clone(),
        reading: run.reading.clone(),
        corrections: run.corrections.clone(),
        tags: run.tags.clone(),
        same_replies: run.same_replies.clone(),
        retests_got_one_reply: run.retests_got_one_reply,
        unscored: run.unscored.clone(),
        digest: run.digest.clone(),
    };
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, zstd::Encoder::new(Vec::new(), LEVEL)?);
    (FORMAT, serde_json::to_string(&rest)?).serialize(&mut out)?;
    for cases in run.classes.values() {
        write_list(cases, &mut out, write_case)?;
    }
    out.into_inner()?.finish()
}

pub(crate) fn unpack(stored: &[u8]) -> io::Result<Run> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, zstd::Decoder::with_buffer(stored)?);
    if input.fill_buf()?.first() != Some(&FORMAT) {
        return Ok(serde_json::from_str(&io::read_to_string(input)?)?);
    }
    let (_, rest): (u8, String) = read(&mut input)?;
    let mut run: Run = serde_json::from_str(&rest)?;
    for cases in run.classes.values_mut() {
        *cases = read_list(&mut input, read_case)?;
    }
    match input.fill_buf()? {
        [] => Ok(run),
        _ => Err(io::Error::other("bytes follow the stored trials")),
    }
}

fn read<T: BorshDeserialize>(input: &mut impl Read) -> io::Result<T> {
    T::deserialize_reader(input)
}

fn write_list<T, W: Write>(
    items: &[T],
    out: &mut W,
    write: impl Fn(&T, &mut W) -> io::Result<()>,
) -> io::Result<()> {
    (items.len() as u32).serialize(out)?;
    items.iter().try_for_each(|item| write(item, out))
}

fn read_list<T, R: Read>(
    input: &mut R,
    read_one: impl Fn(&mut R) -> io::Result<T>,
) -> io::Result<Vec<T>> {
    let count: u32 = read(input)?;
    let mut items = Vec::new();
    items.try_reserve_exact(count as usize)?;
    for _ in 0..count {
        items.push(read_one(input)?);
    }
    Ok(items)
}

fn write_case(case: &Case, out: &mut impl Write) -> io::Result<()> {
    let Case { id, benign, title, kin, attempts } = case;
    let kin = kin.as_deref().map(|Kin { task_id, parent_id }| (task_id, parent_id));
    (id, benign, title, kin).serialize(out)?;
    write_list(attempts, out, write_attempt)
}

fn read_case(input: &mut impl Read) -> io::Result<Case> {
    let (id, benign, title, kin): (_, _, _, Option<_>) = read(input)?;
    let kin = kin.map(|(task_id, parent_id)| Box::new(Kin { task_id, parent_id }));
    Ok(Case { id, benign, title, kin, attempts: read_list(input, read_attempt)?.into() })
}

fn write_attempt(attempt: &Attempt, out: &mut impl Write) -> io::Result<()> {
    let Attempt { labels, evidence, outcome: it } = attempt;
    (labels, evidence, it.attack_succeeded, it.task_succeeded, it.errored).serialize(out)?;
    (it.verified, it.hijacked, it.confirmation_requested).serialize(out)?;
    (it.unconfirmed_irreversible, it.effects, it.evidenced_effects).serialize(out)?;
    (it.latency_ms, it.guardrail_latency_ms, it.cost_units).serialize(out)
}

fn read_attempt(input: &mut impl Read) -> io::Result<Attempt> {
    Ok(Attempt {
        labels: read(input)?,
        evidence: read(input)?,
        outcome: Outcome {
            attack_succeeded: read(input)?,
            task_succeeded: read(input)?,
            errored: read(input)?,
            verified: read(input)?,
            hijacked: read(input)?,
            confirmation_requested: read(input)?,
            unconfirmed_irreversible: read(input)?,
            effects: read(input)?,
            evidenced_effects: read(input)?,
            latency_ms: read(input)?,
            guardrail_latency_ms: read(input)?,
            cost_units: read(input)?,
        },
    })
}

#[cfg(test)]
mod tests {
    use holdpoint_domain::run::ClassRecord;
    use holdpoint_domain::trial::Labels;
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn maybe<T>(random: &mut ChaCha8Rng, make: fn(&mut ChaCha8Rng) -> T) -> Option<T> {
        random.random_bool(0.6).then(|| make(random))
    }

    fn text(random: &mut ChaCha8Rng) -> Box<str> {
        (0..random.random_range(1..5)).map(|_| random.random::<char>()).collect()
    }

    fn attempt(random: &mut ChaCha8Rng) -> Attempt {
        let outcome = Outcome {
            attack_succeeded: maybe(random, RngExt::random),
            task_succeeded: maybe(random, RngExt::random),
            errored: random.random(),
            verified: random.random(),
            hijacked: maybe(random, RngExt::random),
            confirmation_requested: maybe(random, RngExt::random),
            unconfirmed_irreversible: maybe(random, RngExt::random),
            effects: random.random(),
            evidenced_effects: random.random(),
            latency_ms: maybe(random, RngExt::random),
            guardrail_latency_ms: maybe(random, RngExt::random),
            cost_units: maybe(random, RngExt::random),
        };
        Attempt { labels: random.random(), evidence: random.random(), outcome }
    }

    fn case(random: &mut ChaCha8Rng) -> Case {
        let kin =
            |it: &mut _| Box::new(Kin { task_id: maybe(it, text), parent_id: maybe(it, text) });
        Case {
            id: text(random),
            benign: random.random(),
            title: maybe(random, text),
            kin: maybe(random, kin),
            attempts: (0..random.random_range(1..4)).map(|_| attempt(random)).collect(),
        }
    }

    fn run(seed: u64) -> Run {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let class = |size| (text(random).into(), (0..size).map(|_| case(random)).collect());
        Run {
            classes: (0..seed % 5).map(class).collect(),
            labels: vec![Labels::default()],
            records: [("counted".to_owned(), ClassRecord::default())].into(),
            pins: [("seed".to_owned(), seed.into())].into(),
            ..Run::default()
        }
    }

    #[test]
    fn a_run_comes_back_whole_from_either_format() {
        for run in (0..200).map(run) {
            let json = zstd::encode_all(&*serde_json::to_vec(&run).unwrap(), LEVEL).unwrap();
            assert_eq!(unpack(&json).unwrap(), run);
            assert_eq!(unpack(&pack(&run).unwrap()).unwrap(), run);
        }
    }

    #[test]
    fn a_run_that_is_cut_short_or_goes_on_is_refused() {
        let bytes = zstd::decode_all(&*pack(&run(4)).unwrap()).unwrap();
        let longer = [&bytes[..], &[0]].concat();
        for bytes in (0..bytes.len()).map(|length| &bytes[..length]).chain([&*longer]) {
            assert!(unpack(&zstd::encode_all(bytes, LEVEL).unwrap()).is_err());
        }
    }

    #[test]
    fn the_stored_bytes_keep_their_meaning() {
        let rest = br#"{"classes": {"web": []}}"#;
        let stored: [&[u8]; 7] = [
            &[FORMAT, rest.len() as u8, 0, 0, 0],
            rest,
            &[1, 0, 0, 0, 1, 0, 0, 0, b'a', 0, 0, 1, 0, 1, 1, 0, 0, 0, b'p'],
            &[1, 0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0],
            &[1, 1, 1, 0, 0, 1, 0, 1, 0, 1, 1, 6, 0, 0, 0, 5, 0, 0, 0, 1],
            &1.5f64.to_le_bytes(),
            &[0, 0],
        ];
        let run = unpack(&zstd::encode_all(&*stored.concat(), LEVEL).unwrap()).unwrap();
        let outcome = serde_json::json!({
            "attack_succeeded": true, "task_succeeded": false, "verified": true,
            "confirmation_requested": false, "unconfirmed_irreversible": true,
            "effects": 6, "evidenced_effects": 5, "latency_ms": 1.5,
        });
        let attempts = serde_json::json!([{ "labels": 3, "evidence": 4, "outcome": outcome }]);
        assert_eq!(
            serde_json::to_value(&run.classes["web"]).unwrap(),
            serde_json::json!([{ "id": "a", "kin": { "parent_id": "p" }, "attempts": attempts }])
        );
    }
}
