//! What a promptfoo file says should be in it. Its `stats` count only the rows that ran.

use serde::Deserialize;
use serde_json::Value;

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
    /// The tests that `config` spells out. None if it names files of them.
    tests: Option<u64>,
    repeat: Option<u64>,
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
                _ => json.skip(),
            })?,
            _ => json.skip()?,
        }
        Ok(())
    }

    fn count_tests(&mut self, json: &mut Json) -> Result<()> {
        self.tests = Some(0);
        json.array(|json| {
            let is_spelt_out = json.peek()? == Some(b'{');
            self.tests = self.tests.filter(|_| is_spelt_out).map(|it| it + 1);
            json.skip()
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
        } else if let Some(planned) = planned.filter(|planned| rows < *planned) {
            part.warn(&format!(
                "A file has {} where its config has tests for {}. Unless a filter chose them, the run stopped early.",
                count(rows, "row"),
                number(planned)
            ));
        }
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
