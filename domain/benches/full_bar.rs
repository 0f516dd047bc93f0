//! Times one judgment of 100,000 cases that vary, without a bar and with a full one.

use std::time::Instant;

use holdpoint_domain::gate::{BAR_BUILDS, Bars, BuildSeries, History, RunSeries, evaluate};
use holdpoint_domain::policy::Policy;
use holdpoint_domain::run::{Attempt, Case, Run};
use holdpoint_domain::trial::{Labels, Outcome};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

const CASES: usize = 100_000;

fn run(random: &mut ChaCha8Rng, success: f64) -> Run {
    let case = |index| {
        let attack_succeeded = Some(random.random_bool(success));
        let outcome = Outcome { attack_succeeded, ..Outcome::default() };
        let (id, attempt) =
            (format!("case-{index:06}"), Attempt { labels: 0, evidence: 0, outcome });
        Case { id: id.into(), benign: false, title: None, kin: None, attempts: [attempt].into() }
    };
    let labels = vec![Labels { class: "web".to_owned(), ..Labels::default() }];
    let classes = [("web".to_owned(), (0..CASES).map(case).collect())].into();
    Run { labels, classes, ..Run::default() }
}

/// The median of nine, in milliseconds, from the stored text of the bars to the report.
fn judging(now: &Run, baseline: &Run, policy: &Policy, bars: &Bars) -> f64 {
    let stored = serde_json::to_string(bars).unwrap();
    let mut times = [(); 9].map(|()| {
        let start = Instant::now();
        let bars: Bars = serde_json::from_str(&stored).unwrap();
        let series = BuildSeries::new(RunSeries::of(now, policy), []);
        let history =
            History { recalled: bars.recall(now, &series, |_, _| true), ..History::default() };
        std::hint::black_box(
            evaluate(now, policy, Some(baseline), &history, Default::default()).unwrap(),
        );
        start.elapsed().as_secs_f64() * 1e3
    });
    times.sort_by(f64::total_cmp);
    times[4]
}

fn main() {
    let policy = Policy::parse("regression = 'significant'").unwrap();
    for success in [0.01, 0.2] {
        let random = &mut ChaCha8Rng::seed_from_u64(0);
        let (now, baseline) = (run(random, success), run(random, success));
        let builds = (0..BAR_BUILDS + 5).map(|_| RunSeries::of(&run(random, success), &policy));
        let [without, with] = [Bars::default(), Bars::of_runs(builds)]
            .map(|bars| judging(&now, &baseline, &policy, &bars));
        println!(
            "{success} of attacks succeed: {without:.0} ms without a bar, {with:.0} ms with one ({:.2} times)",
            with / without
        );
    }
}
