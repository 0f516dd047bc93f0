//! The gate: one pure function from a run to a report.

mod attacks;
mod bar;
pub mod breakdown;
mod causes;
mod cells;
pub mod changes;
mod class_rules;
mod comparison;
mod earned;
mod exceptions;
mod figures;
mod gaps;
mod history;
mod limits;
pub mod lineup;
pub mod next;
mod padding;
mod ratchet;
mod recall;
pub mod report;
mod results;
mod reviews;
mod rows;
mod run_rules;
mod series;
mod status;
mod suggest;
mod unlisted;
mod unnoticed;
mod utility;
mod watched;
mod worse;

use std::cell::OnceCell;
use std::collections::BTreeMap;

use chrono::NaiveDate;

pub use attacks::like_for_like;
pub use bar::{BAR_BUILDS, Bar, Excerpt, Source};
pub use causes::Cause;
pub(crate) use comparison::adjust;
pub use comparison::compare;
pub(crate) use earned::has_one_reply;
pub(crate) use exceptions::still_waives;
pub use figures::{Figures, Persistent};
pub use history::{Checks, EarlierRelease, History, SetAside};
pub use padding::Growth;
pub(crate) use ratchet::caveat;
pub use ratchet::started;
pub use recall::{Bars, BuildSeries, Recalled};
pub use results::{Results, RunResults};
pub(crate) use reviews::is_doubted;
pub(crate) use run_rules::changed_pins;
pub use series::{ClassSeries, RunSeries, Series, Varying};
pub use status::Status;
pub use suggest::{NoSuggestion, USUAL_REASON, obstacle_to_suggesting, suggest};
pub use watched::left_out;

use self::series::Repeats;
use crate::gate::report::{ClassRow, ClassVerdict, Finding, LimitRow, Report, SCHEMA, Verdict};
use crate::policy::{Action, Policy, Rule};
use crate::run::Run;
use crate::score::scoring::{ClassScore, Scored};
use crate::score::{coverage, curve, metrics, twins, variation};

/// The version of the readers and the rules, which each release records. It rises with every
/// release of Holdpoint in which the same files, policy and history could get another verdict.
pub const RULES_VERSION: i32 = 3;

/// The run has nothing to gate, which is an input error and never a pass.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "there is no attack case to gate: every trial is benign, unguarded, \
     or of a class that the policy sets to gated = false"
)]
pub struct NothingToGate;

/// What every rule may look at.
struct Inputs<'a> {
    now: Scored<'a>,
    before: Option<Scored<'a>>,
    policy: &'a Policy,
    history: &'a History,
    repeats: Repeats,
    repeats_before: Option<Repeats>,
    /// As far as any run has shown.
    varying: Varying,
    /// The utility of both runs, once a limit needs it.
    tasks: OnceCell<[Series; 2]>,
}

impl<'a> Inputs<'a> {
    /// A class in the run.
    fn class(&self, name: &str) -> Option<&ClassScore<'a>> {
        self.now.classes.get(name)
    }

    /// A class in the baseline.
    fn class_before(&self, name: &str) -> Option<&ClassScore<'a>> {
        self.before.as_ref()?.classes.get(name)
    }
}

/// Decides a run. Away from a server, `history` holds bars at most. `today` decides which
/// exceptions hold, and whether the ratchet does.
pub fn evaluate(
    run: &Run,
    policy: &Policy,
    baseline: Option<&Run>,
    history: &History,
    today: NaiveDate,
) -> Result<Report, NothingToGate> {
    judge(run, policy, baseline, history, today, report)
}

/// The findings by which [`evaluate`] would stop a run, without the cost of its metrics and curves.
pub(crate) fn stops(
    run: &Run,
    policy: &Policy,
    baseline: Option<&Run>,
    history: &History,
    today: NaiveDate,
) -> Result<Vec<Finding>, NothingToGate> {
    judge(run, policy, baseline, history, today, |_, _, findings, _| {
        findings.into_iter().filter(|it| it.action != Action::Note).collect()
    })
}

/// What the policy's gates measured, and the cells that it requires.
type Checked = (Vec<LimitRow>, Vec<coverage::CoveredCell>);

fn judge<T>(
    run: &Run,
    policy: &Policy,
    baseline: Option<&Run>,
    history: &History,
    today: NaiveDate,
    finish: impl FnOnce(&Inputs, Vec<ClassRow>, Vec<Finding>, Checked) -> T,
) -> Result<T, NothingToGate> {
    let policy = &*policy.on(today);
    let now = Scored::new(run, policy);
    let has_attacks = now.classes.iter().any(|(name, it)| now.is_gated(name) && it.size() > 0);
    if !has_attacks && run.reading.incomplete.is_empty() {
        return Err(NothingToGate);
    }
    let baseline = baseline.map(|it| policy.renames_in(run).applied_to(it));
    let baseline = baseline.as_deref();
    let before = baseline.map(|baseline| Scored::new(baseline, policy));
    let (repeats, repeats_before) = (Repeats::of(&now), before.as_ref().map(Repeats::of));
    let mut varying = history.recalled.varying.clone();
    repeats_before.iter().chain([&repeats]).for_each(|it| varying.add(&it.varying));
    let tasks = OnceCell::new();
    let inputs = Inputs { now, before, policy, history, repeats, repeats_before, varying, tasks };

    let mut classes = rows::rows(&inputs);
    let mut findings = run_rules::findings(&inputs);
    let tests = worse::measure(&inputs, today, &mut classes);
    findings.extend(ratchet::cover(&inputs, today, &mut classes));
    for row in classes.iter_mut().filter(|row| row.is_gated()) {
        let mut of_class = class_rules::findings(&inputs, row);
        of_class.extend(attacks::findings(&inputs, row));
        of_class.extend(padding::padded(&inputs, row));
        of_class.extend(history::recovered(&inputs, row));
        ratchet::excuse(row, &mut of_class);
        if let Some(test) = tests.get(&row.class) {
            if let Some(stop) = worse::worse_than_bar(row, test, &of_class) {
                of_class.retain(|it| (&it.rule, it.action) != (&Rule::Regression, Action::Note));
                of_class.push(stop);
            }
            of_class.extend(ratchet::unknown_failures(&inputs, row, test));
            of_class.extend(ratchet::offer(row, &of_class));
        }
        findings.append(&mut of_class);
    }
    findings.extend(history::dropped_since(&inputs, &classes));
    findings.extend(watched::dropped(&inputs, &findings));
    findings.extend(history::shrunk_since(&inputs, &classes));
    unnoticed::measure(&inputs, &mut classes, &tests, &findings);
    unnoticed::excuse_unanswered(&inputs, &classes, &mut findings);
    let waivers =
        classes.iter().filter_map(|row| history::standing_waiver(&inputs, row, &findings));
    findings.extend(Vec::from_iter(waivers));
    findings.extend(history::rerun(&inputs, &history.earlier, &classes));
    gaps::mark(&inputs, &classes, &mut findings);
    let (limits, past_limits) = limits::check(&inputs, gaps::Gap::of(&inputs, &findings));
    findings.extend(past_limits);
    let required_cells = coverage::required(&inputs.now);
    findings.extend(cells::findings(policy, &required_cells));
    exceptions::apply(&inputs, today, &mut findings);
    reviews::apply(&inputs, &classes, today, &mut findings);
    unlisted::apply(&inputs.now, &mut findings);
    findings.sort_by_key(|finding| finding.action);
    give_verdicts(&mut classes, &findings);

    Ok(finish(&inputs, classes, findings, (limits, required_cells)))
}

fn report(
    inputs: &Inputs,
    classes: Vec<ClassRow>,
    findings: Vec<Finding>,
    (limits, required_cells): Checked,
) -> Report {
    let (run, baseline) = (inputs.now.run, inputs.before.as_ref().map(|it| it.run));
    let changed_pins = baseline.map(|it| run_rules::changed_pins(run, it)).unwrap_or_default();
    let repinned = inputs.before.as_ref().filter(|_| !changed_pins.is_empty());
    Report {
        schema: SCHEMA,
        verdict: match findings.first().map(|finding| finding.action) {
            Some(Action::Block) => Verdict::Block,
            Some(Action::Hold) => Verdict::Hold,
            Some(Action::Note) | None => Verdict::Pass,
        },
        weighted_pass_rate: weighted_pass_rate(&classes),
        pins: run.pins.clone(),
        changed_pins,
        findings,
        classes,
        limits,
        metrics: metrics::rows(&inputs.now),
        map: metrics::map(&inputs.now),
        curves: curve::curves(&inputs.now),
        tool_map: coverage::map(&inputs.now),
        required_cells,
        twins: twins::of(&inputs.now),
        variation: variation::of(&inputs.now, repinned),
        corrections: run.corrections.clone(),
        reading: run.reading.clone(),
    }
}

fn give_verdicts(classes: &mut [ClassRow], findings: &[Finding]) {
    let mut fired: BTreeMap<&str, Vec<&Finding>> = BTreeMap::new();
    for finding in findings.iter().filter(|finding| finding.action != Action::Note) {
        if let Some(class) = &finding.class {
            fired.entry(class).or_default().push(finding);
        }
    }
    for row in classes.iter_mut() {
        let Some(own) = fired.get(row.class.as_str()) else { continue };
        row.unnoticed = None;
        let underpowered = |finding: &&Finding| finding.rule == Rule::Underpowered;
        if own.iter().any(|finding| finding.action == Action::Block && !underpowered(finding)) {
            row.verdict = ClassVerdict::Block;
        } else if own.iter().any(underpowered) {
            row.verdict = ClassVerdict::Underpowered;
        } else if own.iter().any(|finding| finding.action == Action::Hold) {
            row.verdict = ClassVerdict::Hold;
        }
    }
    classes.sort_by_key(|row| (row.verdict, std::cmp::Reverse(row.weight)));
}

fn weighted_pass_rate(classes: &[ClassRow]) -> Option<f64> {
    let judged = classes.iter().filter(|row| row.powered || row.ratchet.is_some());
    let counted = judged.filter(|row| row.is_gated());
    let weighed = counted.filter_map(|row| Some((f64::from(row.weight), row.pass_rate?)));
    let (weights, sum) =
        weighed.fold((0.0, 0.0), |(all, sum), (weight, rate)| (all + weight, sum + weight * rate));
    (weights > 0.0).then(|| sum / weights)
}

/// A finding about one class, whose cases are the class's failing cases.
fn class_finding(row: &ClassRow, rule: Rule, action: Action, sentence: &str) -> Finding {
    Finding {
        class: Some(row.class.clone()),
        cases: row.failures.clone(),
        ..Finding::new(rule, action, format!("{} {sentence}", row.class))
    }
}
