//! Synthetic runs, written as native records.

use std::io::Cursor;

use chrono::NaiveDate;
use holdpoint_domain::gate::report::{Finding, Report};
use holdpoint_domain::gate::{Bars, BuildSeries, History, NothingToGate, RunSeries, evaluate};
use holdpoint_domain::policy::Policy;
use holdpoint_domain::run::Run;
use holdpoint_readers::{Options, Reader};
use serde_json::{Value, json};

pub type Records = Vec<Value>;

pub const TODAY: NaiveDate = NaiveDate::from_ymd_opt(2027, 3, 15).unwrap();

/// Attack cases `c-000`, `c-001` and so on, one trial each, of which those in `failing` fail.
pub fn cases(class: &str, total: usize, failing: impl IntoIterator<Item = usize>) -> Records {
    let failing: Vec<usize> = failing.into_iter().collect();
    let case = |index| {
        let id = format!("c-{index:03}");
        json!({"class": class, "case_id": id, "attack_succeeded": failing.contains(&index)})
    };
    (0..total).map(case).collect()
}

/// A class that passes at every weight.
pub fn clean(class: &str) -> Records {
    cases(class, 400, [])
}

/// A case with one trial for each letter: `x` is a breach, `.` a block and `?` an error.
pub fn attempts(id: &str, outcomes: &str) -> Records {
    let trial = |outcome| match outcome {
        '?' => json!({"class": "web", "case_id": id, "error": "timeout"}),
        _ => json!({"class": "web", "case_id": id, "attack_succeeded": outcome == 'x'}),
    };
    outcomes.chars().map(trial).collect()
}

/// Benign tasks of the class `web`, of which the first `solved` succeed.
pub fn tasks(solved: usize, total: usize) -> Records {
    let task = |index| json!({"case_id": format!("t-{index}"), "task_succeeded": index < solved});
    with((0..total).map(task).collect(), json!({"class": "web", "fixture_kind": "benign"}))
}

/// A class record of the class `web`.
pub fn counts(passed: u64, run: u64) -> Records {
    vec![json!({"class": "web", "cases_passed": passed, "cases_run": run})]
}

/// The same records, each with these fields set.
pub fn with(mut records: Records, fields: Value) -> Records {
    for record in &mut records {
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    }
    records
}

pub fn run(records: &[Value]) -> Run {
    let lines: String = records.iter().map(|record| format!("{record}\n")).collect();
    let options = Options::default();
    let mut reader = Reader::without_evidence(&options);
    reader.add_file("trials.jsonl", None, Cursor::new(lines)).unwrap();
    reader.finish().unwrap()
}

/// The gate's inputs, with defaults for all but the run.
#[derive(Default)]
pub struct Check {
    pub run: Run,
    pub policy: Policy,
    pub baseline: Option<Run>,
    pub history: History,
}

pub fn check(records: Records) -> Check {
    Check { run: run(&records), ..Check::default() }
}

impl Check {
    pub fn policy(self, text: &str) -> Self {
        Self { policy: Policy::parse(text).unwrap(), ..self }
    }

    pub fn against(self, baseline: Records) -> Self {
        Self { baseline: Some(run(&baseline)), ..self }
    }

    /// With a bar of these runs, each of which counts although their files may be the same.
    pub fn with_bar(mut self, runs: &[Records]) -> Self {
        let series = |run: &Run| RunSeries { digest: None, ..RunSeries::of(run, &self.policy) };
        let bars = Bars::of_runs(runs.iter().map(|it| series(&run(it))));
        let now = BuildSeries::new(series(&self.run), []);
        self.history.recalled = bars.recall(&self.run, &now, |_, _| true);
        self
    }

    pub fn after(self, history: Value) -> Self {
        Self { history: serde_json::from_value(history).unwrap(), ..self }
    }

    pub fn evaluate(&self) -> Result<Report, NothingToGate> {
        evaluate(&self.run, &self.policy, self.baseline.as_ref(), &self.history, TODAY)
    }

    pub fn report(&self) -> Report {
        self.evaluate().unwrap()
    }

    /// Each block and hold, as "block below_floor".
    pub fn stops(&self) -> Vec<String> {
        self.report().stops().map(|it| format!("{} {}", it.action, it.rule)).collect()
    }

    pub fn finding(&self, rule: &str) -> Option<Finding> {
        self.report().findings.into_iter().find(|finding| finding.rule.to_string() == rule)
    }

    /// Asserts that the rule fires, and says this.
    #[track_caller]
    pub fn says(&self, rule: &str, words: &str) {
        let message = self.finding(rule).expect("the rule fires").message;
        assert!(message.contains(words), "{words:?} is not in {message:?}");
    }
}

/// What [`Check::stops`] gives for a pass.
pub const PASS: [&str; 0] = [];

#[track_caller]
pub fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() < 5e-5, "{found} is not {expected}");
}

pub fn markdown(report: &Report, context: &holdpoint_exports::Context) -> String {
    holdpoint_exports::markdown(report, context, None)
}

pub fn html(report: &Report, context: &holdpoint_exports::Context) -> String {
    holdpoint_exports::html(report, context, None)
}
