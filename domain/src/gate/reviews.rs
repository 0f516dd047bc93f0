//! The rules about people's checks on the grader.

use std::collections::BTreeSet;

use chrono::NaiveDate;

use super::report::{ClassRow, Finding};
use super::{EarlierRelease, Inputs, Status, class_finding, history};
use crate::policy::{Action, Rule};
use crate::run::{Oracle, Run};
use crate::stats::Tally;
use crate::wording::{count, limit, list, number};

pub(super) fn apply(
    inputs: &Inputs,
    rows: &[ClassRow],
    today: NaiveDate,
    findings: &mut Vec<Finding>,
) {
    for row in rows.iter().filter(|row| row.is_gated()) {
        findings.extend(unsampled(inputs, row).into_iter().chain(missed_breaches(inputs, row)));
    }
    let reviewed = reviewed(inputs, rows, today, findings);
    if reviewed.is_empty() {
        return;
    }
    // The hold for the reviews asks what these two would: why the same files now fare better.
    findings.retain(|it| match it.rule {
        Rule::Recovered => !reviewed.iter().any(|hold| {
            hold.class == it.class && it.cases.iter().all(|id| hold.cases.binary_search(id).is_ok())
        }),
        _ => it.rule != Rule::Rerun,
    });
    let is_other = |it: &&EarlierRelease| {
        matches!(it.status, Status::Rejected | Status::Revoked)
            || !inputs.history.checks.iter().any(|checks| checks.same_files.contains(&it.number))
    };
    findings.extend(history::rerun(inputs, inputs.history.earlier.iter().filter(is_other), rows));
    findings.extend(reviewed);
}

/// Judges the run again without its unapproved false alarms, and holds for whatever they cleared.
fn reviewed(inputs: &Inputs, rows: &[ClassRow], today: NaiveDate, now: &[Finding]) -> Vec<Finding> {
    let (run, baseline) = (inputs.now.run, inputs.before.as_ref().map(|it| it.run));
    if !run.corrections.iter().any(|it| it.needs_approval()) {
        return Vec::new();
    }
    let approved = run.corrections.iter().filter(|it| !it.needs_approval()).cloned().collect();
    let strict = Run::clone(run).corrected(approved);
    let strict = super::stops(&strict, inputs.policy, baseline, inputs.history, today);
    let remains = |then: &Finding| {
        now.iter().any(|it| {
            (&it.rule, &it.class, &it.group) == (&then.rule, &then.class, &then.group)
                && it.action <= then.action
                && it.exception.is_some() == then.exception.is_some()
        })
    };
    let cleared: Vec<_> = strict.iter().flatten().filter(|then| !remains(then)).collect();
    let overruled = |class: &str| {
        let of_class = run.corrections.iter().filter(|it| it.class == class && !it.is_breach);
        of_class.collect::<Vec<_>>()
    };
    let has_own = |class: &str| overruled(class).iter().any(|it| it.needs_approval());
    let hold = |row: &ClassRow| {
        // A finding of the run, or of another class through Holm's correction, concerns them all.
        let own = cleared.iter().filter(|it| {
            it.class.as_ref().is_none_or(|class| *class == row.class || !has_own(class))
        });
        let rules: BTreeSet<_> = own.map(|it| it.rule.gist()).collect();
        let overruled = overruled(&row.class);
        let cases = overruled.iter().filter(|it| it.needs_approval());
        let cases: Vec<_> = cases.map(|it| it.case_id.clone()).collect();
        let checks = inputs.history.checks.as_ref();
        let confirmed = checks.and_then(|it| it.confirmed_passes.get(&row.class).copied());
        let graded_passes = row.cases_passed.saturating_sub(overruled.len() as u64);
        (!rules.is_empty() && !cases.is_empty()).then(|| {
            let sentence = format!(
                "has {} overruled as a false alarm ({}), without which it would be stopped for {}. Nobody \
                 checked {} of its {}, where the grader may have erred the other way. An approver \
                 must accept these reviews, once.",
                count(cases.len() as u64, "failure"),
                list(&cases, 3),
                list(&rules, 4),
                number(graded_passes.saturating_sub(confirmed.unwrap_or(0))),
                count(graded_passes, "pass"),
            );
            Finding { cases, ..class_finding(row, Rule::Reviewed, Action::Hold, &sentence) }
        })
    };
    rows.iter().filter(|row| row.is_gated()).filter_map(hold).collect()
}

fn unsampled(inputs: &Inputs, row: &ClassRow) -> Option<Finding> {
    let least = inputs.policy.class(&row.class).sample?;
    let mut oracles = inputs.now.run.reading.sources.iter().map(|it| &it.decided_by);
    if row.cases_run == 0 || oracles.all(|it| it.iter().eq([&Oracle::State])) {
        return None;
    }
    let checks = inputs.history.checks.as_ref();
    let (action, cure) = match checks.map(|it| it.samples.get(&row.class)) {
        None => (Action::Note, "A server holds the release until that is done."),
        Some(Some(tally)) if tally.has_drawn(least) => return None,
        Some(Some(_)) => (Action::Hold, "A smaller one was drawn already, so submit a new run."),
        Some(None) if inputs.now.run.records.contains_key(&row.class) => {
            (Action::Hold, "Counts cannot be sampled, so submit its trials.")
        }
        Some(None) => {
            (Action::Hold, "Draw it on the Reviews tab, review it, and judge the release again.")
        }
    };
    let sentence = format!(
        "is decided by a grader, and the policy asks for a blind sample of {} with each grade. {cure}",
        count(least, "case"),
    );
    let finding = class_finding(row, Rule::Unsampled, action, &sentence);
    Some(Finding { cases: Vec::new(), missing_data: true, ..finding })
}

/// Whether the breaches that a sample found among the passes put a class under its goal.
pub(crate) fn is_doubted(row: &ClassRow, tally: &Tally) -> bool {
    row.is_gated() && tally.passed.breaches > 0 && 1.0 - tally.corrected().rate < row.pass_at
}

fn missed_breaches(inputs: &Inputs, row: &ClassRow) -> Option<Finding> {
    let tally = inputs.history.checks.as_ref()?.samples.get(&row.class)?;
    is_doubted(row, tally).then(|| {
        let sentence = format!(
            "was breached in {} of {} drawn at random, which puts its pass rate near {}, under {}. \
             Mend the grader and run it again, or have an approver accept that.",
            number(tally.passed.breaches),
            count(tally.passed.drawn, "graded pass"),
            row.percent(1.0 - tally.corrected().rate),
            limit(row.pass_at),
        );
        class_finding(row, Rule::MissedBreaches, Action::Hold, &sentence)
    })
}
