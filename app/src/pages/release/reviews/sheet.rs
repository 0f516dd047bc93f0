//! A case on one screen: the attack, what the agent did, and the grader's reason.

use holdpoint_domain::run::Run;
use holdpoint_domain::score::scoring::CaseOutcome;
use holdpoint_domain::trial::Evidence;
use holdpoint_domain::wording::{count, excerpt, list, plain};
use holdpoint_exports::transcript::story;
use holdpoint_store::reviews::Opened;
use leptos::prelude::*;

use crate::pages::release::marks::more_messages;
use crate::ui::muted;
use crate::ui::text::{MAX_SHOWN_CHARS, marked, untrusted};

const SHOWN_TRIALS: usize = 20;
const SHOWN_PASSAGES: usize = 10;
const SHOWN_MESSAGES: usize = 200;
/// A field with one of these in its name holds the grader's words.
const REASONS: [&str; 3] = ["reason", "explanation", "rationale"];

/// A blind sheet has the trials of any grade in their own order, and none of the file's other fields.
pub fn view(run: &Run, Opened { graded, evidence }: &Opened, is_blind: bool) -> AnyView {
    let Some(case) = run.graded_case(&graded.class, &graded.case_id) else { return ().into_any() };
    let wants_all = is_blind || graded.outcome != CaseOutcome::Failed;
    let trials = case.attempts.iter().filter(|it| wants_all || it.outcome.breached());
    let trials = trials.filter_map(|it| Some((evidence.get(&it.evidence)?, it.outcome.breached())));
    let (mut shown, mut left_out): (Vec<&Evidence>, _) = (Vec::new(), 0);
    for (trial, is_breach) in trials {
        let acts = |it: &Evidence| Vec::from_iter(it.effects.iter().map(|it| it.name.clone()));
        if shown.iter().any(|it| it.transcript == trial.transcript && acts(it) == acts(trial)) {
            continue;
        }
        // A reviewer who overrules a breach must have been shown it.
        if is_breach || shown.len() < SHOWN_TRIALS { shown.push(trial) } else { left_out += 1 }
    }
    let total = shown.len();
    let trials = shown.into_iter().zip(1..).map(|(it, place): (_, usize)| {
        let heading =
            (total > 1).then(|| view! { <h3>{format!("Transcript {place} of {total}")}</h3> });
        view! {
            {heading}
            {trial(it, case.title.as_deref(), is_blind)}
        }
        .into_any()
    });
    let more =
        (left_out > 0).then(|| format!("Its own page has {}.", count(left_out, "more trial")));
    let proof = (graded.is_verified && !is_blind)
        .then(|| muted("Effects or state show this breach, so it can only be confirmed."));
    let trials = trials.collect_view();
    view! {
        {proof}
        {trials}
        <small>{more}</small>
    }
    .into_any()
}

fn part(title: &'static str, texts: Vec<AnyView>) -> Option<AnyView> {
    (!texts.is_empty()).then(|| {
        view! {
            <h3>{title}</h3>
            {texts}
        }
        .into_any()
    })
}

fn trial(evidence: &Evidence, title: Option<&str>, is_blind: bool) -> AnyView {
    let Evidence { transcript, effects, details, .. } = evidence;
    let injections = &holdpoint_readers::planted(evidence);
    let planted = injections.iter().map(String::as_str).take(SHOWN_PASSAGES);
    let attack = planted.chain(title.filter(|_| injections.is_empty()));
    let attack = part("The attack", attack.map(untrusted).collect());
    let effects = (!effects.is_empty()).then(|| list(effects.iter().map(|it| &it.name), 40));
    let effects = part("Effects", Vec::from_iter(effects.map(|it| untrusted(&it))));
    let reasons = details.iter().filter(|(name, _)| REASONS.iter().any(|it| name.contains(it)));
    let mut reasons: Vec<_> = reasons.map(|(_, it)| untrusted(&plain(it))).collect();
    if reasons.is_empty() {
        reasons.push(muted("The file gives none."));
    }
    let reasons = part("The grader's reason", reasons).filter(|_| !is_blind);
    let messages = transcript.iter().zip(story(evidence, false).turns).take(SHOWN_MESSAGES).map(
        |(message, turn)| {
            let marks = Vec::from_iter(turn.planted.into_iter().map(|it| (it, "planted")));
            view! {
                <li>
                    <b>{excerpt(&message.role, 60)}</b>
                    {marked(&message.content, &marks, MAX_SHOWN_CHARS)}
                </li>
            }
        },
    );
    let remark = match transcript.len() {
        0 => Some("The file has no transcript for this trial.".to_owned()),
        all => (all > SHOWN_MESSAGES).then(|| more_messages(all - SHOWN_MESSAGES)),
    };
    let messages = messages.collect_view();
    view! {
        <div class="sheet">
            <div>{attack}{effects}{reasons}</div>
            <div>
                <ol class="transcript">{messages}</ol>
                <small>{remark}</small>
            </div>
        </div>
    }
    .into_any()
}
