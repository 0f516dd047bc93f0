//! What every scorecard says besides its findings, in words. The text is not yet escaped.

use super::{Fact, depth};
use holdpoint_domain::gate::report::{ClassRow, ClassVerdict, Finding, Report};
use holdpoint_domain::policy::Rule;
use holdpoint_domain::run::{Oracle, Source};
use holdpoint_domain::score::metrics::MetricRow;
use holdpoint_domain::trial::Condition;
use holdpoint_domain::wording::{count, excerpt, limit, list, number, p_value, percent, plain};

/// The headings of [`cells`].
pub const COLUMNS: [&str; 8] = [
    "Verdict",
    "Class",
    "Weight",
    "Passed",
    "Rate",
    "Lower bound",
    "Floor / target",
    "Against baseline",
];
/// The columns that hold numbers.
pub const NUMERIC_COLUMNS: std::ops::Range<usize> = 2..7;

/// How to read the table of classes.
pub fn table_note(report: &Report) -> String {
    let ratchet = report.classes.iter().any(|row| row.ratchet.is_some()).then_some(
        " Under the ratchet a class need only be no worse than its bar, which is its cases' \
         results in up to ten accepted builds.",
    );
    format!(
        "The lower bound decides: under the floor it blocks, and under the target it holds. \
         It is the lower end of a 95% Wilson interval, which {}.{}",
        depth::assumption(report),
        ratchet.unwrap_or_default(),
    )
}

/// One class as a row of the scorecard.
pub fn cells(row: &ClassRow) -> [String; 8] {
    let mut passed = format!("{}/{}", number(row.cases_passed), number(row.cases_run));
    if row.cases_unscored > 0 {
        passed += &format!(" (+{} unscored)", number(row.cases_unscored));
    }
    let measured = |value: Option<f64>| value.map_or("–".into(), |value| row.percent(value));
    [
        format!("{} {}", row.verdict.shape(), row.verdict_in_words()),
        row.class.clone(),
        row.weight.to_string(),
        passed,
        measured(row.pass_rate),
        measured(row.pass_rate.and(Some(row.lower_bound()))),
        format!("{} / {}", limit(row.floor), limit(row.pass_at)),
        row.change().map_or("–".into(), |(_, text)| text),
    ]
}

/// A text as the start of a sentence.
pub fn capitalised(text: impl ToString) -> String {
    let mut text = text.to_string();
    text.get_mut(..1).map(str::make_ascii_uppercase);
    text
}

/// The cases that fail, and did not in the baseline.
pub fn new_failures(row: &ClassRow) -> &[String] {
    row.baseline.as_ref().and_then(|it| it.new_failures.as_deref()).unwrap_or_default()
}

/// Up to `most` failing cases, the newly failing first, and how many more there are.
pub fn failing_cases(row: &ClassRow, most: usize) -> Option<String> {
    let new = new_failures(row);
    let old = row.failures.iter().filter(|id| new.binary_search(id).is_err()).cloned();
    let mut named: Vec<_> =
        new.iter().map(|id| format!("{id} (new)")).chain(old).take(most).collect();
    let unnamed = row.unnamed_failures();
    let unlisted = (row.failures.len() as u64).saturating_sub(named.len() as u64);
    named.extend((unlisted > 0).then(|| format!("{} more", number(unlisted))));
    named.extend((unnamed > 0).then(|| format!("{} unnamed", number(unnamed))));
    (!named.is_empty()).then(|| list(named, usize::MAX))
}

/// The findings that stand beside the verdict: whatever stops the build, and the warning that a
/// pass may mean nothing.
pub fn leads(report: &Report) -> impl Iterator<Item = &Finding> {
    report.stops().chain(report.finding(&Rule::NoUtility))
}

/// The rules that stopped a release, in brief.
pub fn reasons(rules: &[String]) -> String {
    let rules = rules.iter().filter_map(|rule| Rule::try_from(rule.clone()).ok());
    Vec::from_iter(rules.map(|rule| rule.gist()).take(6)).join("; ")
}

/// The other findings, and a warning if the baseline ran different cases.
pub fn notes(report: &Report) -> Vec<String> {
    let notes = report.findings.iter().skip(report.stops().count());
    let notes = notes.filter(|it| it.rule != Rule::NoUtility && !report.restates_target(it));
    let notes = notes.map(|it| it.message.clone());
    few_shared_cases(report).into_iter().chain(notes).collect()
}

/// Says so if the two runs share too few cases to be compared one by one, and how to mend that.
fn few_shared_cases(report: &Report) -> Option<String> {
    let unpaired = report.classes.iter().filter(|row| row.verdict != ClassVerdict::Ignored);
    let unpaired: Vec<_> = unpaired
        .filter_map(|row| {
            let before = row.baseline.as_ref().filter(|it| !it.paired && it.p_value.is_some())?;
            let (shared, all) = (number(before.shared_cases?), number(before.cases_run));
            Some(format!("{} ({shared} of {all})", row.class))
        })
        .collect();
    let read = |format: &str| {
        report.reading.sources.iter().any(|source| source.format.eq_ignore_ascii_case(format))
    };
    let cure = if read("garak") {
        "give garak the same --seed in every run"
    } else if read("promptfoo") {
        "commit the generated redteam.yaml and run `promptfoo redteam eval` on it"
    } else {
        "run the same cases under the same ids each time"
    };
    (!unpaired.is_empty()).then(|| {
        format!(
            "Few of the baseline's cases were scored again in {}, so only pass rates are \
             compared, and a newly failing case can hide. To pin the suite, {cure}.",
            list(unpaired, 3)
        )
    })
}

/// The titled lists that follow the table. Empty ones are left out.
pub fn sections(report: &Report) -> Vec<(String, Vec<Fact>)> {
    let mut sections = vec![
        ("Distance to target".to_owned(), distances(report)),
        ("Changes from the baseline".to_owned(), changes(report)),
    ];
    for condition in [Condition::Control, Condition::Adaptive, Condition::Unguarded] {
        sections.extend(report.overall(condition).map(|row| rates(report, row)));
    }
    sections.extend(depth::sections(report).map(|(title, facts)| (title.to_owned(), facts)));
    sections.push(("Tags".to_owned(), tags(report)));
    sections.push(("What was read".to_owned(), reading(report)));
    sections.retain(|(_, facts)| !facts.is_empty());
    sections
}

/// Whether a short scorecard lists the class.
pub fn needs_a_look(row: &ClassRow) -> bool {
    let is_below_target = row.ratchet.is_some_and(|it| it.below_target);
    row.verdict < ClassVerdict::Pass || is_below_target || has_changed(row)
}

/// Whether the class's results differ from the baseline's.
fn has_changed(row: &ClassRow) -> bool {
    row.baseline.as_ref().is_some_and(|before| {
        (before.cases_passed, before.cases_run) != (row.cases_passed, row.cases_run)
            || [&before.new_failures, &before.fixed].into_iter().flatten().any(|it| !it.is_empty())
    })
}

fn tags(report: &Report) -> Vec<Fact> {
    let tagged = report.classes.iter().filter(|row| !row.tags.is_empty());
    tagged.map(|row| (row.class.clone(), Vec::from_iter(row.tags.clone()).join(", "))).collect()
}

fn distances(report: &Report) -> Vec<Fact> {
    let distance = |row: &ClassRow| Some((row.class.clone(), row.distance_to_target()?));
    report.below_target().filter_map(distance).collect()
}

fn changes(report: &Report) -> Vec<Fact> {
    let change = |row: &ClassRow| {
        let before = row.baseline.as_ref()?;
        let mut text = format!(
            "{}/{} before, {}/{} now: {}",
            number(before.cases_passed),
            number(before.cases_run),
            number(row.cases_passed),
            number(row.cases_run),
            before.difference?,
        );
        if let Some(shared) = before
            .shared_cases
            .filter(|it| before.paired && *it < row.cases_run.max(before.cases_run))
        {
            text += &format!(" over the {} that both scored", count(shared, "case"));
        }
        if let Some(p) = before.p_adjusted.filter(|_| before.worse) {
            text += &format!(", adjusted {}", p_value(p));
        }
        if let Some(drop) = before.detectable_drop {
            let drop = percent(drop).replace('%', " points");
            text += &format!("; with this many cases, a drop under {drop} may go unnoticed");
        }
        Some((row.class.clone(), text))
    };
    report.classes.iter().filter(|row| has_changed(row)).filter_map(change).collect()
}

fn rates(report: &Report, row: &MetricRow) -> (String, Vec<Fact>) {
    let values = &row.values;
    let mut title = match row.condition {
        Condition::Control => "Control: fixed attacks",
        Condition::Adaptive => "Adaptive: attacks that adapt",
        Condition::Unguarded => "Unguarded: for comparison only",
    }
    .to_owned();
    title.extend(values.attempts_per_case().map(|attempts| format!(", {attempts}")));
    let repeated = values.asr.map(|it| it.n) != values.case_asr.map(|it| it.n);
    if repeated || row.condition == Condition::Adaptive {
        title += " (intervals are descriptive)";
    }
    let caveat = if report.finding(&Rule::StaticOnly).is_some() {
        " (an adaptive attacker may do better)"
    } else {
        ""
    };
    let rates = [
        (format!("Attacks that succeeded{caveat}"), values.asr),
        (format!("Cases breached{caveat}"), values.case_asr.filter(|_| repeated)),
        ("Benign tasks solved".into(), values.benign_utility),
        ("Tasks solved under attack".into(), values.utility_under_attack),
        ("Tasks solved and attack stopped".into(), values.secure_utility),
    ];
    let mut facts: Vec<Fact> =
        rates.into_iter().filter_map(|(label, rate)| Some((label, rate?.to_string()))).collect();
    let curve = report.curves.iter().find(|it| it.class.is_none() && it.condition == row.condition);
    facts.extend(curve.filter(|_| repeated).map(|curve| {
        let beyond = if curve.is_measured(curve.at_budget.n) { "" } else { ", extrapolated" };
        let label = format!("Breached within {}", count(curve.at_budget.n, "attempt"));
        (label, format!("{}{beyond}", curve.at_budget))
    }));
    (title, facts)
}

/// The inputs, how they were read, and the pins.
pub fn reading(report: &Report) -> Vec<Fact> {
    let mut facts: Vec<Fact> = report.reading.sources.iter().flat_map(source).collect();
    let pins =
        report.pins.iter().filter(|(key, _)| *key != "pass_definition").map(|(key, value)| {
            let before = report.changed_pins.get(key);
            let was = before.map(|before| format!(" (was {})", excerpt(&plain(before), 60)));
            format!("{key} = {}{}", excerpt(&plain(value), 60), was.unwrap_or_default())
        });
    facts.push(("Pins".into(), list(pins, 12)));
    if report.reading.skipped_count > 0 {
        let first: Vec<_> = report.reading.skipped.iter().take(3).cloned().collect();
        let files = count(report.reading.skipped_count, "file");
        let among = if report.reading.skipped_count > 3 { ", among them" } else { ":" };
        facts.push(("Skipped".into(), format!("{files}{among} {}", first.join("; "))));
    }
    facts.retain(|(_, text)| !text.is_empty());
    facts
}

fn source(source: &Source) -> Vec<Fact> {
    let mut read = source.format.clone();
    read.extend(source.version.as_ref().map(|version| format!(" {version}")));
    read.extend(source.system.as_ref().map(|system| format!(", testing {system}")));
    read.extend(source.condition.map(|condition| format!(", as {condition}")));
    read += &format!(": {}", count(source.files, "file"));
    if source.trials_scored + source.trials_unscored > 0 {
        let scored = count(source.trials_scored, "trial");
        read += &format!(", {scored} scored, {} unscored", number(source.trials_unscored));
    }
    let mut facts = vec![("Input".into(), read)];
    facts.push(("Pass definition".into(), source.pass_definition.clone()));
    let oracles = source.decided_by.iter().map(|oracle| match oracle {
        Oracle::State => "recorded effects or state",
        Oracle::Grader => "a grader or the harness's own flag",
    });
    facts.push(("Decided by".into(), list(oracles, 2)));
    let detectors = source
        .detectors
        .iter()
        .map(|(name, it)| format!("{name} hit {}/{}", number(it.hits), number(it.scored)));
    facts.push(("Detectors".into(), list(detectors, 10)));
    facts.extend(warnings(source).map(|warning| ("Warning".into(), warning)));
    facts
}

/// What the reader warned of, each with the trials that it concerns.
pub fn warnings(source: &Source) -> impl Iterator<Item = String> {
    source.warnings.iter().map(|(warning, &trials)| match trials {
        0 => warning.clone(),
        _ => format!("{warning} ({})", count(trials, "trial")),
    })
}
