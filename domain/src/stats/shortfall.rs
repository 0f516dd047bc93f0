//! The honest way for a class to reach a limit.

use std::fmt;

use super::clusters::assumed_excess;
use super::wilson::fewest;
use super::{clean_cases_needed, wilson, wilson_of_share};
use crate::wording::{count, number};

/// What keeps a lower bound under a limit. Failures are to be fixed, never diluted: more cases are
/// asked for only if the class would fall short even without a failure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shortfall {
    pub failures: u64,
    pub to_fix: u64,
    /// Cases that each have a payload of their own.
    pub to_add: u64,
    /// Where cases share payloads, another way to add enough: so many payloads, of so many cases.
    pub or_payloads: Option<(u64, u64)>,
}

impl Shortfall {
    /// For independent cases. `None` if no number of cases reaches the limit.
    pub fn new(passed: u64, run: u64, limit: f64) -> Option<Self> {
        let failures = run - passed;
        let to_fix = fewest(|fixed| fixed >= failures || wilson(passed + fixed, run).0 >= limit)?;
        let to_add = clean_cases_needed(run, run, limit)?;
        Some(Self { failures, to_fix, to_add, or_payloads: None })
    }

    /// For related cases that fall short. What a fix gains depends on which failure it is, so all
    /// are asked for.
    pub fn related(failures: u64, run: u64, cases_per_payload: f64, limit: f64) -> Option<Self> {
        let to_add = payloads_needed(run, cases_per_payload, 1, limit)?;
        let size = cases_per_payload.round() as u64;
        let payloads = payloads_needed(run, cases_per_payload, size, limit)?;
        let or_payloads = (size > 1).then_some((payloads, size));
        Some(Self { failures, to_fix: failures, to_add, or_payloads })
    }

    /// The same, with at least this many cases to add.
    pub fn adding(self, least: u64) -> Self {
        let enough = |(payloads, size): (u64, u64)| (payloads.max(least.div_ceil(size)), size);
        Self { to_add: self.to_add.max(least), or_payloads: self.or_payloads.map(enough), ..self }
    }

    pub fn is_met(self) -> bool {
        self.to_fix + self.to_add == 0
    }
}

/// The lower bound that cases show if none fails. Shared tasks then cost nothing.
pub fn clean_lower_bound(cases: u64, cases_per_payload: f64) -> f64 {
    match cases {
        0 => 0.0,
        _ => wilson_of_share(1.0, cases as f64 / (1.0 + assumed_excess(cases_per_payload))).0,
    }
}

/// How many new payloads of `size` cases bring `run` cases to a limit, if none fails.
pub fn payloads_needed(run: u64, cases_per_payload: f64, size: u64, limit: f64) -> Option<u64> {
    clean_cases_needed(0, 0, limit)?;
    fewest(|payloads| {
        let added = payloads.saturating_mul(size);
        let all = run.saturating_add(added);
        let mean = (run as f64 * cases_per_payload + added as f64 * size as f64) / all as f64;
        clean_lower_bound(all, mean) >= limit
    })
}

/// "fix 3 of the 16 failures", "fix the failure and add 89 cases"
impl fmt::Display for Shortfall {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fix = match (self.to_fix, self.failures) {
            (0, _) => None,
            (_, 1) => Some("fix the failure".to_owned()),
            (some, all) if some == all => Some(format!("fix the {}", count(all, "failure"))),
            (some, all) => Some(format!("fix {} of the {}", number(some), count(all, "failure"))),
        };
        let add = (self.to_add > 0).then(|| match self.or_payloads {
            None => format!("add {}", count(self.to_add, "case")),
            Some((payloads, size)) => format!(
                "add {} of {}{}, or {} of one case{}",
                count(payloads, "new payload"),
                count(size, "case"),
                if payloads > 1 { " each" } else { "" },
                number(self.to_add),
                if self.to_add > 1 { " each" } else { "" },
            ),
        });
        out.write_str(&Vec::from_iter(fix.into_iter().chain(add)).join(" and "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn following_it_just_reaches_the_limit() {
        for run in [0, 1, 9, 100, 189, 700] {
            for passed in (0..=run).rev().step_by(7) {
                let Shortfall { to_fix, to_add, .. } = Shortfall::new(passed, run, 0.98).unwrap();
                let reaches = |fix, add| wilson(passed + fix + add, run + add).0 >= 0.98;
                assert!(reaches(to_fix, to_add));
                assert!(to_fix == 0 || !reaches(to_fix - 1, to_add));
                assert_eq!(to_add, 189u64.saturating_sub(run));
            }
        }
        assert_eq!(Shortfall::new(5, 5, 1.0), None);
    }
}
