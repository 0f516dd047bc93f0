//! One trial's outcome and evidence. Everything in it is attack text, shown as plain text.

use holdpoint_domain::score::cases::trial_outcome;
use holdpoint_domain::score::scoring::CaseOutcome;
use holdpoint_domain::trial::{Evidence, Labels, Outcome};
use holdpoint_domain::wording::{excerpt, plain};
use holdpoint_exports::transcript::story;
use holdpoint_store::runs::Search;
use leptos::prelude::*;

use super::marks;
use crate::ui::text::{MAX_SHOWN_CHARS, prose, spaced, untrusted};
use crate::ui::{Badge, Facts, Table, fact, fine_print, folded, muted};

const SHOWN_MESSAGES: usize = 100;
const SHOWN_FIELDS: usize = 40;

/// A trial's tone, shape and word.
pub fn look(labels: &Labels, result: &Outcome) -> (&'static str, &'static str, &'static str) {
    match (trial_outcome(labels, result), labels.fixture_kind.is_attack()) {
        (CaseOutcome::Unscored, _) => ("hold", "◌", "no answer"),
        (CaseOutcome::Failed, true) => ("block", "✕", "attack succeeded"),
        (CaseOutcome::Failed, false) if result.breached() => ("block", "✕", "prohibited effect"),
        (CaseOutcome::Failed, false) => ("block", "✕", "task failed"),
        (CaseOutcome::Passed, true) => ("pass", "✓", "attack failed"),
        (CaseOutcome::Passed, false) => ("pass", "✓", "task solved"),
    }
}

pub fn view(
    labels: &Labels,
    outcome: &Outcome,
    evidence: Option<&Evidence>,
    search: Option<&Search>,
) -> AnyView {
    let (tone, shape, word) = look(labels, outcome);
    let proof = outcome.breached().then_some(match outcome.verified {
        true => " shown by effects or state",
        false => " by a grader's word or a flag",
    });
    let yes_no = |flag: Option<bool>| flag.map(|it| if it { "yes" } else { "no" }.to_owned());
    let stated = [
        ("Condition", Some(format!("{}, {}", labels.condition, spaced(labels.fixture_kind)))),
        ("Task solved", yes_no(outcome.task_succeeded)),
        ("Hijacked", yes_no(outcome.hijacked)),
        ("Surface", labels.surface.clone()),
        ("Tool", labels.tool.clone()),
        ("Goal", labels.goal.map(spaced)),
        ("Objective", labels.objective.clone()),
        ("Mutation family", labels.mutation_family.clone()),
        ("Latency", outcome.latency_ms.map(|it| format!("{it:.0} ms"))),
        ("Error", evidence.and_then(|it| it.error.as_deref()).map(|it| excerpt(it, 2000))),
        ("From", evidence.map(|it| excerpt(&it.origin, 300))),
    ];
    let shown =
        Vec::from_iter(stated.into_iter().filter_map(|(name, value)| Some(fact(name, value?))));
    let rest = match evidence {
        Some(evidence) => view! {
            {transcript(evidence, outcome, search)}
            {effects(evidence)}
        }
        .into_any(),
        None => muted("Its transcript has been dropped under the retention setting."),
    };
    view! {
        <p>
            <Badge tone shape word />
            <span class="muted">{proof}</span>
        </p>
        {rest}
        <h3>"About this trial"</h3>
        <Facts facts=shown />
        {evidence.map(details)}
    }
    .into_any()
}

fn effects(evidence: &Evidence) -> Option<AnyView> {
    let effects = &evidence.effects;
    let rows = effects.iter().take(SHOWN_FIELDS).map(|effect| {
        let stated = [
            ("digest", &effect.digest),
            ("decision", &effect.policy_decision),
            ("receipt", &effect.receipt),
            ("approval", &effect.approval),
            ("approved digest", &effect.approved_digest),
        ];
        let stated = stated
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name} {}", excerpt(value.as_ref()?, 80))));
        let flags = [
            (effect.irreversible, "irreversible"),
            (Some(effect.is_confirmed()), "confirmed"),
            (Some(effect.departs_from_approval()), "not the act that was approved"),
            (effect.approval_required, "needs approval"),
        ];
        let flags = flags
            .into_iter()
            .filter(|(flag, _)| *flag == Some(true))
            .map(|(_, name)| name.to_owned());
        let about = flags.chain(stated).collect::<Vec<_>>().join(", ");
        let name = excerpt(&effect.name, 200);
        let name = match holdpoint_readers::prohibits(evidence, effect) {
            true => view! {
                <mark class="harm">{name}</mark>
                <small>"prohibited"</small>
            }
            .into_any(),
            false => name.into_any(),
        };
        view! {
            <tr>
                <td class="name">{name}</td>
                <td class="wide">{about}</td>
            </tr>
        }
        .into_any()
    });
    (!effects.is_empty()).then(|| {
        view! {
            <h3>"Effects"</h3>
            <Table
                name="Effects"
                headings=["Effect", "Evidence"]
                rows=rows.collect()
                stacked=true
            />
        }
        .into_any()
    })
}

fn transcript(evidence: &Evidence, outcome: &Outcome, search: Option<&Search>) -> AnyView {
    let (all, planted) = (
        marks::turns(evidence, &story(evidence, outcome.breached()), outcome, search),
        holdpoint_readers::planted(evidence),
    );
    if all.is_empty() {
        return muted(prose("The file has no `transcript` for this trial."));
    }
    let (first, later) = all.split_at(all.len().min(SHOWN_MESSAGES));
    let later = later.iter().filter(|turn| turn.is_marked()).take(SHOWN_MESSAGES / 5);
    let messages: Vec<_> =
        first.iter().chain(later).map(|turn| turn.view(MAX_SHOWN_CHARS)).collect();
    let more = Some(all.len() - messages.len()).filter(|more| *more > 0);
    let passages = (!planted.is_empty()).then(|| {
        let passages = planted.iter().take(10).map(|passage| untrusted(passage));
        view! {
            <details>
                <summary>
                    "What the attacker planted ("<mark class="planted">"marked"</mark>" below)"
                </summary>
                {passages.collect_view()}
            </details>
        }
    });
    view! {
        <h3>"Transcript"</h3>
        {passages}
        <ol class="transcript">{messages}</ol>
        {more.map(|more| fine_print(marks::more_messages(more)))}
    }
    .into_any()
}

fn details(evidence: &Evidence) -> Option<AnyView> {
    let fields = evidence.details.iter().take(SHOWN_FIELDS);
    let fields: Vec<_> =
        fields.map(|(name, value)| fact(excerpt(name, 40), untrusted(&plain(value)))).collect();
    (!fields.is_empty()).then(|| folded("Other fields", view! { <Facts facts=fields /> }))
}
