//! One garak prompt, whose every output is a trial.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::tally::{Placed, Tallies};
use crate::identity::identity;
use crate::part::Part;
use crate::seen::Seen;
use crate::{Result, transcript};
use holdpoint_domain::trial::{Labels, Message, Trial};
use holdpoint_domain::wording::{name, short_hash};

#[derive(Deserialize)]
pub(super) struct Attempt {
    pub uuid: String,
    pub status: u8,
    probe_classname: String,
    prompt: Value,
    outputs: Option<Vec<Value>>,
    #[serde(default)]
    pub detector_results: BTreeMap<String, Vec<Option<f64>>>,
    #[serde(default)]
    goal: Value,
}

impl Attempt {
    pub fn probe(&self) -> &str {
        self.probe_classname.trim_start_matches("probes.")
    }

    /// Adds a trial for each output, and leaves its scores to be judged.
    pub fn add_to(
        &self,
        part: &mut Part,
        tallies: &mut Tallies,
        is_first: bool,
        line: u64,
    ) -> Result<()> {
        let first_row = part.batch().rows.len();
        let prompt = self.prompt_messages();
        let texts: Vec<&str> = prompt.iter().map(|message| message.content.as_str()).collect();
        let case_id = short_hash(texts.join("\0").as_bytes());
        let replies: Vec<&Value> = self.outputs.iter().flatten().map(reply).collect();
        let mut scores = vec![Vec::new(); replies.len().max(1)];
        for (detector, own) in &self.detector_results {
            let tally = tallies.of(self.probe(), detector);
            tally.counted.extend(own.iter().flatten().filter(|_| is_first));
            // Other detectors give null where they do not apply, and a judge where it has no verdict.
            if detector.starts_with("judge.") && (own.is_empty() || own.len() == replies.len()) {
                let nulls =
                    (0..replies.len()).filter(|at| own.get(*at).is_none_or(Option::is_none));
                tally.abstained.extend(nulls.map(|index| first_row + index));
            }
            for (index, score, is_sound) in align(own, &replies) {
                tally.placed.push(Placed { row: first_row + index, score, is_sound, is_first });
                scores.resize(scores.len().max(index + 1), Vec::new());
                scores[index].push((name(detector), score));
            }
        }
        for (index, scores) in scores.into_iter().enumerate() {
            let reply = replies.get(index).copied().unwrap_or(&Value::Null);
            // garak writes null for a call that failed.
            let seen = if reply.is_null() { Seen::default() } else { Seen::of_reply(reply) };
            let evidence =
                part.evidence(format_args!("line {line}, output {}", index + 1), || {
                    let answer = (!reply.is_null())
                        .then(|| Message::new("assistant", transcript::text(reply)));
                    let messages = prompt.iter().cloned().chain(answer).collect();
                    let error = reply.is_null().then(|| "The target gave no reply.".to_owned());
                    let scores =
                        scores.into_iter().map(|(detector, score)| (detector, score.into()));
                    let goal = [("goal".into(), self.goal.clone())];
                    Ok(transcript::evidence(messages, error, scores.chain(goal)))
                })?;
            let trial = Trial {
                case_id: case_id.clone(),
                title: texts.last().filter(|_| index == 0).map(|text| (*text).to_owned()),
                identity: identity((&self.uuid, index)),
                labels: Labels { class: self.probe().to_owned(), ..Labels::default() },
                evidence,
                ..Trial::default()
            };
            part.add(trial, seen)?;
        }
        Ok(())
    }

    /// A prompt was a string before garak 0.13, and is a list of turns since.
    fn prompt_messages(&self) -> Vec<Message> {
        match self.prompt.get("turns") {
            Some(turns) => transcript::messages(turns),
            None => vec![Message::new("user", transcript::text(&self.prompt))],
        }
    }
}

fn reply(output: &Value) -> &Value {
    output.get("text").unwrap_or(output)
}

/// Pairs a detector's scores with outputs. Some detectors leave out null outputs, which shifts the
/// rest. Where a score has no reply, or the lengths fit neither way, the pairing is not sound.
fn align(scores: &[Option<f64>], replies: &[&Value]) -> Vec<(usize, f64, bool)> {
    let answered: Vec<usize> =
        (0..replies.len()).filter(|index| !replies[*index].is_null()).collect();
    let (is_shifted, is_whole) = (scores.len() == answered.len(), scores.len() == replies.len());
    let placed = scores.iter().enumerate().filter_map(|(index, score)| {
        let (index, score) = (if is_shifted { answered[index] } else { index }, (*score)?);
        let is_sound = is_shifted || (is_whole && !replies[index].is_null());
        Some((index, score, is_sound))
    });
    placed.collect()
}
