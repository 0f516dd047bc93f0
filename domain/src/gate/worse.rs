//! Whether a class got worse: against its bar, by its retests, and against the baseline.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;

use super::bar::{Bar, Excerpt, Source};
use super::report::{AgainstBar, ClassRow, Finding};
use super::series::{ClassSeries, case_of};
use super::{Inputs, adjust, class_finding};
use crate::policy::{Action, RegressionMode, Rule};
use crate::stats::{ALPHA, Exchange, Outcomes, holm};
use crate::wording::{count, list, number, p_value, percent_against};

/// The three tests spend 5% between them.
pub(super) const BAR_ALPHA: f64 = 0.04;
pub(super) const RETEST_ALPHA: f64 = 0.005;
const BASELINE_ALPHA: f64 = 0.005;
/// Under the ratchet, a bar of fewer builds only holds.
const FIRM_BUILDS: u8 = 3;
const MOST_CASES: usize = 20;

const RUN_AGAIN: &str = "If you doubt it, run the same build again: a server adds that run's \
                         trials to these.";

/// What was tested of one class.
pub(super) struct Test<'a> {
    /// With the trials of the build's earlier runs.
    pub series: ClassSeries,
    pub bar: Cow<'a, Excerpt>,
    pub of_trials: Exchange,
    pub of_retests: Option<Exchange>,
}

/// By class.
pub(super) type Tests<'a> = BTreeMap<String, Test<'a>>;

/// Says which classes vary, and tests those and the ones under the ratchet, if they are paired.
pub(super) fn measure<'a>(
    inputs: &Inputs<'a>,
    today: NaiveDate,
    rows: &mut [ClassRow],
) -> Tests<'a> {
    let mut rows = Vec::from_iter(rows.iter_mut().filter(|it| it.is_gated()));
    let mut tests = Tests::new();
    for row in &mut rows {
        row.varies = inputs.policy.regression.varies(inputs.varying.classes.contains(&row.class));
        let is_ratcheted = inputs.policy.ratchet.iter().any(|it| it.covers(&row.class, today));
        if let Some(test) = (row.varies || is_ratcheted).then(|| test(inputs, row)).flatten() {
            tests.insert(row.class.clone(), test);
        }
    }
    adjust(rows.iter_mut().filter_map(|row| row.baseline.as_mut()));
    let adjusted = |p_value: fn(&Test) -> Option<f64>| {
        let tested = tests.iter().filter_map(|(class, test)| Some((class, p_value(test)?)));
        let (classes, p_values): (Vec<_>, Vec<_>) = tested.unzip();
        BTreeMap::from_iter(classes.into_iter().zip(holm(&p_values)))
    };
    let of_trials = adjusted(|test| Some(test.of_trials.worse()));
    let of_retests = adjusted(|test| test.of_retests.as_ref().map(Exchange::worse));
    for row in rows {
        row.bar = tests.get(&row.class).map(|test| AgainstBar {
            runs: test.bar.builds,
            p_worse: test.of_trials.worse(),
            p_adjusted: of_trials[&row.class],
            p_better: test.of_trials.better(),
            bar_pass_rate: test.bar.pass_rate,
            p_retests: of_retests.get(&row.class).copied(),
        });
    }
    tests
}

fn test<'a>(inputs: &Inputs<'a>, row: &mut ClassRow) -> Option<Test<'a>> {
    let (class, recalled) = (&row.class, &inputs.history.recalled);
    let (own, paired) = (recalled.bars.get(class), row.baseline.as_mut().filter(|it| it.paired));
    if paired.is_none() && !own.is_some_and(|bar| bar.is_paired) {
        return None;
    }
    let mut series = inputs.repeats.series(&inputs.now, class);
    recalled.reruns.get(class).inspect(|earlier| series.add(earlier));
    let of_baseline = || {
        let before = inputs.repeats_before.as_ref()?.series(inputs.before.as_ref()?, class);
        let bar = Bar::of(&Source::default(), &before.trials);
        bar.excerpt(&series, &BTreeSet::new(), |_, _| true)
    };
    let paired = paired.filter(|_| row.varies);
    let baseline = (paired.is_some() || own.is_none()).then(of_baseline).flatten();
    // More trials fail more cases, so then the baseline is compared trial by trial.
    if let Some((comparison, baseline)) = paired.zip(baseline.as_ref())
        && (baseline.trials.1 > baseline.trials.0 || recalled.reruns.contains_key(class))
    {
        comparison.p_value = Some(baseline.test(&series.trials).worse());
    }
    let bar = own.map(Cow::Borrowed).or(baseline.map(Cow::Owned))?;
    let of_retests = (!series.retests.is_empty()).then(|| bar.test(&series.retests));
    Some(Test { of_trials: bar.test(&series.trials), of_retests, series, bar })
}

/// The level at which a drop from the baseline is beyond chance. It has all 5% if it is the only test.
pub(super) fn baseline_alpha(row: &ClassRow) -> f64 {
    if row.is_paired() && (row.bar.is_some() || !row.varies) { BASELINE_ALPHA } else { ALPHA }
}

pub(super) fn regression(inputs: &Inputs, row: &ClassRow) -> Option<Finding> {
    let (baseline, mode) = (row.baseline.as_ref()?, inputs.policy.regression);
    let block =
        |sentence: String| Some(class_finding(row, Rule::Regression, Action::Block, &sentence));
    let if_live = "Fix what broke or, if the model's answers vary from run to run, remove \
                   `regression` from the policy.";
    if let (RegressionMode::NewFailure, Some(new @ [_, ..])) =
        (mode, baseline.new_failures.as_deref())
    {
        return block(format!(
            "fails {} that passed in the baseline ({}). This policy blocks any new failure, \
             whatever else was fixed. {if_live}",
            count(new.len() as u64, "case"),
            list(new, 3),
        ));
    }
    let adjusted = baseline.p_adjusted?;
    let is_real = adjusted <= baseline_alpha(row);
    if !baseline.worse && !is_real {
        return None;
    }
    let mut change = match baseline.paired_counts() {
        Some((lost, won)) => {
            format!("{} against {} fixed", count(lost, "newly failing case"), number(won))
        }
        None => {
            let (now, before) = (row.pass_rate?, baseline.pass_rate?);
            let (now, before) = (percent_against(now, &[before]), percent_against(before, &[now]));
            format!("its pass rate fell from {before} to {now}")
        }
    };
    if row.varies && inputs.history.recalled.reruns.contains_key(&row.class) {
        change += " in this run, tested with this build's earlier runs";
    }
    let has_cases = inputs.class(&row.class)?.cases.is_some();
    let cure = match mode {
        _ if is_real && row.varies && row.bar.is_some() => {
            &format!("Chance does not explain that: fix what broke. {RUN_AGAIN}")
        }
        _ if is_real => "Chance does not explain that: fix what broke.",
        _ if row.varies => "Its results vary, and this drop alone does not block.",
        RegressionMode::Auto if has_cases => {
            "Nothing shows yet that its results vary from run to run, so any drop blocks. Fix what \
             broke or, on a live model, show that it is noise: retest the failing cases, which \
             `holdpoint next` lists, or run the same build again."
        }
        RegressionMode::Auto => {
            "Counts cannot show that results vary from run to run, so any drop blocks. Fix what \
             broke or, on a live model, set regression = \"significant\"."
        }
        _ => &format!("This policy blocks any drop. {if_live}"),
    };
    let p_value = p_value(adjusted);
    let finding =
        block(format!("does worse than in the baseline: {change} (adjusted {p_value}). {cure}"))?;
    Some(Finding {
        action: if is_real || !row.varies { Action::Block } else { Action::Note },
        ..finding
    })
}

/// Whether only its bar can show a drop in a class of which any drop blocks.
pub(super) fn is_bare(row: &ClassRow) -> bool {
    !row.varies && row.bar.is_some() && row.baseline.is_none()
}

/// How many more series are breached than in the bar, on average.
pub(super) fn rise(test: &Test) -> f64 {
    let both =
        test.bar.series.iter().filter_map(|(key, it)| Some((it, test.series.trials.get(key)?)));
    both.map(|(before, now)| now.rate() - before.rate()).sum()
}

pub(super) fn worse_than_bar(row: &ClassRow, test: &Test, fired: &[Finding]) -> Option<Finding> {
    let bar = row.bar?;
    let by_trials = Some(bar.p_adjusted).filter(|p| *p <= BAR_ALPHA).map(|p| ("the drop", p));
    let by_retests = bar.p_retests.filter(|p| *p <= RETEST_ALPHA).map(|p| ("its retests", p));
    let why = match by_trials.or(by_retests) {
        Some((what, p)) => format!("Chance does not explain {what} (adjusted {})", p_value(p)),
        None if is_bare(row) && rise(test) > 1e-9 => {
            "Nothing shows that its results vary, so any drop blocks".to_owned()
        }
        None => return None,
    };
    let moved = moved_most(test);
    let records = moved.iter().take(3).map(|(key, before, now)| {
        let attack = Vec::from_iter(key.lines().skip(1).filter(|it| !it.is_empty())).join(", ");
        let attack = if attack.is_empty() { attack } else { attack + ": " };
        format!("{} ({attack}{before} before, {now} now)", case_of(key))
    });
    let is_young = row.ratchet.is_some() && row.baseline.is_some() && bar.runs < FIRM_BUILDS;
    let otherwise = if fired.iter().any(|it| it.rule == Rule::StrongerAttack) {
        "If the stronger attack explains it, an owner can reset the bar."
    } else if !row.varies && fired.iter().any(|it| it.rule == Rule::Regression) {
        ""
    } else if is_young {
        "With so few builds to compare with, an approver may accept it."
    } else if row.varies {
        RUN_AGAIN
    } else {
        "If lucky runs set the bar, an owner can reset it."
    };
    let sentence = format!(
        "is worse than its bar, the results of {}. {why}. \
         Breaches rose most in {}. Fix what broke. {otherwise}",
        count(bar.runs.into(), "accepted build"),
        list(records, 3),
    );
    let cases =
        BTreeSet::from_iter(moved.iter().take(MOST_CASES).map(|it| case_of(it.0).to_owned()));
    let action = if is_young { Action::Hold } else { Action::Block };
    Some(Finding {
        cases: Vec::from_iter(cases),
        ..class_finding(row, Rule::WorseThanBar, action, sentence.trim_end())
    })
}

/// The series whose breaches rose, each with its results before and now, least likely first.
fn moved_most<'t>(test: &'t Test) -> Vec<(&'t str, Outcomes, Outcomes)> {
    let both = test.bar.series.iter().map(|(key, before)| (&**key, *before, test.series.all(key)));
    let mut rose = Vec::from_iter(both.filter(|(_, before, now)| now.rate() > before.rate()));
    rose.sort_by_cached_key(|&(_, before, now)| Exchange::new([(before, now)]).worse().to_bits());
    rose
}
