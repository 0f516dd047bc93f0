//! The ratchet: until a date, a class is excused from its floors if it is no worse than its bar.

use std::collections::BTreeSet;

use chrono::NaiveDate;

use super::series::case_of;
use super::worse::Test;
use super::{Inputs, Status, class_finding};
use crate::gate::report::{ClassRow, ClassVerdict, Finding, Ratcheted, Report};
use crate::policy::{Action, Rule};
use crate::score::scoring::CaseOutcome;
use crate::wording::{count, list, percent};

/// The share of a class that can be new before a person must sign for its failures.
const MOST_NEW: f64 = 0.2;

impl ClassRow {
    /// Its verdict, which is never a bare "pass" for a class that is below its target.
    pub fn verdict_in_words(&self) -> &'static str {
        match self.ratchet {
            Some(it) if it.below_target && self.verdict == ClassVerdict::Pass => "no worse",
            _ => self.verdict.as_str(),
        }
    }
}

impl Report {
    /// The ratcheted classes that would not pass on their own.
    pub fn below_target(&self) -> impl Iterator<Item = &ClassRow> {
        self.classes.iter().filter(|row| row.ratchet.is_some_and(|it| it.below_target))
    }

    /// What must be said beside an accepted status, where the ratchet let a class through.
    pub fn caveat(&self) -> Option<String> {
        caveat(self.below_target().count() as u64, self.finding(&Rule::WorseThanBar).is_some())
    }

    /// What a status means for the build that has this report, to follow the status's word.
    pub fn meaning_of(&self, status: Status, is_started: bool) -> String {
        match self.caveat() {
            _ if !status.is_accepted() => status.meaning().to_owned(),
            _ if is_started => started("an owner"),
            Some(caveat) => format!("{} ({caveat})", status.meaning()),
            None => status.meaning().to_owned(),
        }
    }

    /// Whether a note only says that a ratcheted class is below its target.
    pub fn restates_target(&self, finding: &Finding) -> bool {
        let row = || self.class(finding.class.as_deref()?)?.ratchet;
        finding.rule.is_about_target() && row().is_some()
    }
}

/// What it means that a blocked release is accepted.
pub fn started(by: &str) -> String {
    format!(
        "{by} started the gate from this build, so it may ship although it is below its targets"
    )
}

/// "no worse than before; 4 classes are below target"
pub(crate) fn caveat(below_target: u64, is_worse: bool) -> Option<String> {
    let change = if is_worse { "worse than before" } else { "no worse than before" };
    let verb = if below_target == 1 { "is" } else { "are" };
    (below_target > 0)
        .then(|| format!("{change}; {} {verb} below target", count(below_target, "class")))
}

/// Puts the classes that it covers and that were tested under the ratchet, and says where it applies.
pub(super) fn cover(inputs: &Inputs, today: NaiveDate, rows: &mut [ClassRow]) -> Vec<Finding> {
    let Some(ratchet) = &inputs.policy.ratchet else { return Vec::new() };
    let (mut covered, mut counts_only, mut unpaired) = (vec![], vec![], vec![]);
    for row in rows.iter_mut().filter(|row| row.is_gated()) {
        let now = inputs.class(&row.class);
        let Some(now) = now.filter(|_| ratchet.covers(&row.class, today)) else { continue };
        row.ratchet = row.bar.map(|bar| Ratcheted { bar, below_target: false });
        match row.bar {
            Some(_) => covered.push(&row.class),
            None if now.cases.is_none() => counts_only.push(&row.class),
            None => unpaired.push(&row.class),
        }
    }
    let loosened = Some(ratchet.loosened()).filter(|it| today <= ratchet.until && !it.is_empty());
    let excused = (!covered.is_empty())
        .then(|| format!("{} need only be no worse than before", list(covered, 5)))
        .into_iter()
        .chain(loosened.map(|it| format!("the ratchet loosens {}", list(it, 5))));
    let excused = Vec::from_iter(excused).join(", and ");
    let mut notes = Vec::from_iter(ratchet.warning(today));
    if !excused.is_empty() {
        let (until, reason) = (ratchet.until, &ratchet.reason);
        notes.push(format!("Until {until}, {excused}. The policy's reason: {reason}"));
    }
    let no_pair = match inputs.before {
        None => {
            "there is no baseline to be no worse than. An owner can adopt a release as the \
             baseline of the next build, and `check` takes one as --baseline"
        }
        Some(_) => {
            "under 80% of the baseline's cases have a result. Run the same cases, or make this run \
             the bar: an owner resets it on a server, and `check` takes it as --baseline"
        }
    };
    let no_cases = "a bar needs the result of each case, and the files have only counts";
    for (classes, why) in [(counts_only, no_cases), (unpaired, no_pair)] {
        if !classes.is_empty() {
            notes.push(format!("The floors apply to {}, since {why}.", list(classes, 5)));
        }
    }
    notes.into_iter().map(|note| Finding::new(Rule::Ratchet, Action::Note, note)).collect()
}

/// Turns the findings about a ratcheted class's level into notes.
pub(super) fn excuse(row: &mut ClassRow, findings: &mut [Finding]) {
    let Some(ratchet) = &mut row.ratchet else { return };
    for finding in findings.iter_mut().filter(|finding| finding.action != Action::Note) {
        ratchet.below_target |= finding.rule.is_about_target();
        if finding.rule.is_about_target() || matches!(finding.rule, Rule::Padded | Rule::Recovered)
        {
            finding.action = Action::Note;
            finding.message += " While the ratchet lasts, this does not stop the build.";
        }
    }
}

/// Neither the bar nor the baseline has a failure.
pub(super) fn was_clean(row: &ClassRow, test: &Test) -> bool {
    !test.bar.has_failed && row.baseline.as_ref().is_none_or(|it| it.cases_passed == it.cases_run)
}

/// The failures of a ratcheted class of which no test can say anything, so that a person signs.
pub(super) fn unknown_failures(inputs: &Inputs, row: &ClassRow, test: &Test) -> Option<Finding> {
    row.ratchet.filter(|_| row.cases_failed() > 0)?;
    let hold = |cases: Vec<String>, what: String| {
        let sentence = format!(
            "{what} ({}). The ratchet would excuse that from now on, so an approver must accept it \
             once. Or fix the failures.",
            list(&cases, 3)
        );
        Finding { cases, ..class_finding(row, Rule::Ratchet, Action::Hold, &sentence) }
    };
    if was_clean(row, test) {
        return Some(hold(row.failures.clone(), "fails for the first time".to_owned()));
    }
    let before = inputs.class_before(&row.class);
    let (share, cases): (_, Vec<String>) = match before.filter(|_| row.is_paired()) {
        Some(before) => {
            let cases = inputs.class(&row.class)?.cases.as_ref()?;
            let new = Vec::from_iter(cases.iter().filter(|it| before.case(&it.case.id).is_none()));
            let failing = new.iter().filter(|it| it.outcome == CaseOutcome::Failed);
            (
                new.len() as f64 / cases.len() as f64,
                failing.map(|it| it.case.id.to_string()).collect(),
            )
        }
        None => {
            let known = BTreeSet::from_iter(test.bar.series.keys().map(|key| case_of(key)));
            (
                test.bar.lacking,
                row.failures.iter().filter(|id| !known.contains(&***id)).cloned().collect(),
            )
        }
    };
    let failing = count(cases.len() as u64, "failure");
    let what = format!("has grown: {} of it is new, with {failing}", percent(share));
    (share > MOST_NEW && !cases.is_empty()).then(|| hold(cases, what))
}

/// For a class that crosses its limit by chance, while it is no worse than the builds that passed.
pub(super) fn offer(row: &ClassRow, fired: &[Finding]) -> Option<Finding> {
    let stops = || fired.iter().filter(|it| it.action != Action::Note).map(|it| &it.rule);
    let crosses = stops().any(|rule| matches!(rule, Rule::BelowFloor | Rule::HoldBand));
    let is_no_worse = row.bar.is_some() && !stops().any(Rule::is_about_change);
    (row.varies && crosses && is_no_worse).then(|| {
        let sentence = "varies from run to run, and is no worse than its bar, so it may cross its \
            limit again. To hold it to its bar until it improves, name it in the policy's \
            [ratchet]; `holdpoint policy suggest` writes one.";
        Finding { cases: Vec::new(), ..class_finding(row, Rule::Ratchet, Action::Note, sentence) }
    })
}
