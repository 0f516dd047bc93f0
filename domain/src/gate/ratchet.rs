//! The ratchet: a class that is far below its target need only be no worse than its bar.

use std::borrow::Cow;

use chrono::NaiveDate;

use super::bar::{BAR_RUNS, Bar, Results};
use super::{Inputs, Status, class_finding};
use crate::gate::report::{ClassRow, ClassVerdict, Finding, Ratcheted, Report, Verdict};
use crate::policy::{Action, RegressionMode, Rule};
use crate::stats::{ALPHA, holm};
use crate::wording::{count, list, p_value, percent};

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
    pub fn meaning_of(&self, status: Status) -> String {
        match self.caveat() {
            _ if !status.is_accepted() => status.meaning().to_owned(),
            _ if self.verdict == Verdict::Block => started("an owner"),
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

/// The class's own bar. Without one, the baseline is its only run.
fn bar<'a>(inputs: &Inputs<'a>, class: &str) -> Cow<'a, Bar> {
    let own = inputs.history.bars.get(class).map(Cow::Borrowed);
    let baseline = || inputs.before.as_ref()?.classes.get(class).map(Results::of);
    own.unwrap_or_else(|| Cow::Owned(Bar::new(&baseline())))
}

/// Tests each ratcheted class against its bar, and says where the ratchet applies and where not.
pub(super) fn measure(inputs: &Inputs, today: NaiveDate, rows: &mut [ClassRow]) -> Vec<Finding> {
    let Some(ratchet) = &inputs.policy.ratchet else { return Vec::new() };
    let note = |message| Finding::new(Rule::Ratchet, Action::Note, message);
    let (mut tested, mut counts_only, mut uncovered, mut clean) = (vec![], vec![], vec![], vec![]);
    for row in rows.iter_mut().filter(|row| row.verdict != ClassVerdict::Ignored) {
        let now = inputs.now.classes.get(&*row.class);
        let Some(now) = now.filter(|_| ratchet.covers(&row.class, today)) else { continue };
        let against = bar(inputs, &row.class).test(&Bar::new([&Results::of(now)]));
        if now.cases.is_none() {
            counts_only.push(row.class.clone());
        } else if !against.is_covered {
            uncovered.push(row.class.clone());
        } else if against.pass_rate == 1.0 {
            clean.push(row.class.clone());
        } else {
            tested.push((row, against));
        }
    }
    let mut notes = Vec::from_iter(ratchet.warning(today).map(note));
    if !tested.is_empty() {
        notes.push(note(format!(
            "Until {}, {} need only be no worse than before. The policy's reason: {}",
            ratchet.until,
            list(tested.iter().map(|(row, _)| &row.class), 5),
            ratchet.reason,
        )));
    }
    let no_bar = match inputs.before {
        None => "there is no baseline to be no worse than",
        Some(_) => {
            "the bar has a result for under 80% of the cases. Run the same cases, or make this \
             run the bar: an owner resets it on a server, and `check` takes --bar"
        }
    };
    let left_out = [
        (counts_only, "a bar needs the result of each case, and the files have only counts"),
        (uncovered, no_bar),
        (clean, "the bar has no failure"),
    ];
    notes.extend(left_out.into_iter().filter(|(classes, _)| !classes.is_empty()).map(
        |(classes, why)| {
            note(format!("The ordinary limits apply to {}, since {why}.", list(classes, 5)))
        },
    ));
    let adjusted = holm(&Vec::from_iter(tested.iter().map(|(_, it)| it.tails.worse)));
    for ((row, against), p_adjusted) in tested.into_iter().zip(adjusted) {
        row.ratchet = Some(Ratcheted {
            runs: against.runs,
            p_worse: against.tails.worse,
            p_adjusted,
            p_better: against.tails.better,
            bar_pass_rate: against.pass_rate,
            below_target: false,
        });
    }
    notes
}

/// Puts the bar in the place of the rules about a ratcheted class's level.
pub(super) fn apply(inputs: &Inputs, row: &mut ClassRow, findings: &mut Vec<Finding>) {
    let Some(ratchet) = &mut row.ratchet else { return };
    let is_live = inputs.policy.regression == RegressionMode::Significant;
    for finding in findings.iter_mut().filter(|finding| finding.action != Action::Note) {
        ratchet.below_target |= finding.rule.is_about_target();
        let yields = match finding.rule {
            Rule::Padded | Rule::Recovered => true,
            Rule::Regression => is_live,
            _ => finding.rule.is_about_target(),
        };
        if yields {
            finding.action = Action::Note;
            finding.message += " While the ratchet lasts, this does not stop the build.";
        }
    }
    findings.extend(worse_than_bar(inputs, row, findings));
}

fn worse_than_bar(inputs: &Inputs, row: &ClassRow, fired: &[Finding]) -> Option<Finding> {
    let ratchet = row.ratchet.filter(|it| it.p_adjusted <= ALPHA)?;
    let bar = bar(inputs, &row.class);
    let is_new = |id: &&String| bar.case(id).is_some_and(|(failed, _)| failed == 0);
    let cases: Vec<String> = row.failures.iter().filter(is_new).cloned().collect();
    let broken = match cases.len() as u64 {
        0 => String::new(),
        new => {
            format!(
                " It has {} failing for the first time ({}).",
                count(new, "case"),
                list(&cases, 3)
            )
        }
    };
    let action = if ratchet.runs < BAR_RUNS { Action::Hold } else { Action::Block };
    let otherwise = if fired.iter().any(|it| it.rule == Rule::StrongerAttack) {
        "If the stronger attack explains it, an owner can reset the bar".to_owned()
    } else if action == Action::Block {
        "If lucky runs set the bar, an owner can reset it".to_owned()
    } else {
        format!(
            "With only {} to compare with, an approver may accept it",
            count(ratchet.runs.into(), "earlier run")
        )
    };
    let sentence = format!(
        "is worse than its bar: in earlier accepted runs, {} of these cases passed. Chance does not \
         explain the drop (adjusted {}).{broken} Fix what broke. {otherwise}.",
        percent(ratchet.bar_pass_rate),
        p_value(ratchet.p_adjusted),
    );
    Some(Finding { cases, ..class_finding(row, Rule::WorseThanBar, action, &sentence) })
}
