//! What a promptfoo file says should be in it. Its `stats` count only the rows that ran.

use serde::Deserialize;
use serde_json::Value;

use super::plan::Plan;
use crate::batch;
use crate::identity::identity;
use crate::json::Json;
use crate::part::Part;
use crate::{InputError, Result};
use holdpoint_domain::wording::{count, number};

/// promptfoo ends the whole scan at the first of these from the target.
const FATAL_STATUSES: [u64; 4] = [401, 403, 404, 501];
const FEWER_PASSES: &str =
    "Fewer rows succeeded than promptfoo's stats count. The rows were counted.";

#[derive(Deserialize)]
struct Stats {
    successes: u32,
    failures: u32,
    #[serde(default)]
    errors: u32,
}

#[derive(Default)]
pub(super) struct Totals {
    stats: Option<Stats>,
    /// The tests that `config` spells out. None if it names files of them, or if a test chooses its
    /// own providers or prompts.
    tests: Option<u64>,
    /// Tells the shards of one suite from other suites.
    tests_digest: blake3::Hasher,
    pub repeat: Option<u64>,
    pub plan: Plan,
    successes: u64,
    fatal_status: Option<u64>,
}

impl Totals {
    /// Takes the value of any key but `results`.
    pub fn visit(&mut self, json: &mut Json, key: &str) -> Result<()> {
        match (key, json.peek()?) {
            ("stats", _) => self.stats = Some(json.record()?.parse()?),
            ("runtimeOptions", _) => {
                self.repeat = json.record()?.parse::<Value>()?["repeat"].as_u64()
            }
            ("config", Some(b'{')) => json.object(|json, key| match (key, json.peek()?) {
                ("tests", Some(b'[')) => self.count_tests(json),
                ("redteam", Some(b'{')) => json.object(|json, key| match key {
                    "plugins" => json.record()?.parse().map(|it| self.plan.plugins = it),
                    "strategies" => json.record()?.parse().map(|it| self.plan.strategies = it),
                    _ => json.skip(),
                }),
                _ => json.skip(),
            })?,
            _ => json.skip()?,
        }
        Ok(())
    }

    fn count_tests(&mut self, json: &mut Json) -> Result<()> {
        self.tests = Some(0);
        let choices = ["\"providers\":", "\"prompts\":"].map(memchr::memmem::Finder::new);
        json.array(|json| {
            let test = json.record()?.bytes;
            let is_plain =
                test.starts_with(b"{") && choices.iter().all(|it| it.find(test).is_none());
            self.tests = self.tests.filter(|_| is_plain).map(|it| it + 1);
            // The first few and the number are enough to know a suite by.
            if self.tests.is_some_and(|it| it <= 20) {
                self.tests_digest.update(test);
            }
            Ok(())
        })
    }

    pub fn count_row(&mut self, is_success: bool, status: Option<u64>) {
        self.successes += u64::from(is_success);
        self.fatal_status = self.fatal_status.or(status.filter(|it| FATAL_STATUSES.contains(it)));
    }

    pub fn compare(&self, part: &mut Part) -> Result<()> {
        let (rows, columns) = (part.trial_count() as u64, part.batches().count() as u64);
        let planned = self.tests.map(|it| (it * columns).saturating_mul(self.repeat.unwrap_or(1)));
        if let Some(status) = self.fatal_status.filter(|_| planned != Some(rows)) {
            part.cut_short(format_args!(
                "shows that the target answered HTTP {status}, at which promptfoo stops the scan"
            ));
        } else if let Some((tests, due)) = self.tests.zip(planned.map(|it| it / columns)) {
            let (file, suite) = (part.file, format!("{tests} {}", self.tests_digest.finalize()));
            let share = batch::Plan::TEST.div_ceil(self.repeat.unwrap_or(1).max(1));
            for own in part.batches() {
                let found = own.rows.len() as u64;
                let sign = format!(
                    "{} has {} where its config has tests for {}",
                    file.name,
                    count(found, "row"),
                    number(due)
                );
                let due = tests * batch::Plan::TEST;
                let mut plan = batch::Plan { due, sign, ..batch::Plan::default() };
                for row in &own.rows {
                    // A place is no name: each shard counts its own from 0.
                    let place = row.identity.filter(|_| row.case_id.contains("#test-"));
                    let test = identity((row.attempt.labels, &row.case_id, place));
                    *plan.tests.entry(test).or_default() += share;
                }
                own.plan(suite.clone(), plan);
            }
        }
        self.plan.note(part);
        let Some(Stats { successes, failures, errors }) = self.stats else { return Ok(()) };
        let stated = [successes, failures, errors].map(u64::from).iter().sum();
        part.compare_total(rows, "row", "its stats count", stated);
        if rows == stated && self.successes > successes.into() {
            return Err(InputError::new(format!(
                "success is true in {}, where the stats count {}; was the file edited?",
                count(self.successes, "row"),
                number(successes.into())
            )));
        }
        if rows == stated && self.successes < successes.into() {
            part.warn(FEWER_PASSES);
        }
        Ok(())
    }
}
