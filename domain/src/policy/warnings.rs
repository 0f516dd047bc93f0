//! Settings that are valid, but cannot be met or do nothing.

use std::collections::BTreeSet;

use chrono::NaiveDate;

use super::{Band, Policy};
use crate::stats::clean_cases_needed;
use crate::wording::{self, count, limit};

impl Policy {
    /// What an owner should know before saving. `deciders` are the project's approvers and owners.
    pub fn warnings(&self, today: NaiveDate, deciders: &[String]) -> Vec<String> {
        let mut warnings = Vec::new();
        let usual = Self::default();
        for (weight, (band, usual_band)) in (1..).zip(self.bands.into_iter().zip(usual.bands)) {
            if (band, self.min_cases) != (usual_band, usual.min_cases) {
                warnings.extend(band_warning(&format!("Weight {weight}"), band, self.min_cases));
            }
        }
        for (pattern, _) in self.classes.iter() {
            let class = self.class(pattern.as_str());
            if class.floor.or(class.pass_at).is_some() || class.min_cases.is_some() {
                let band = self.band(&class, class.weight.unwrap_or(self.default_weight));
                let min_cases = class.min_cases.unwrap_or(self.min_cases);
                let subject = format!("Class {}", pattern.as_str());
                warnings.extend(band_warning(&subject, band, min_cases));
            }
        }
        for exception in self.exceptions.iter().filter(|exception| exception.expires < today) {
            let (rule, expires) = (&exception.rule, exception.expires);
            warnings.push(format!("The exception for {rule} expired on {expires}: remove it."));
        }
        warnings.extend(self.ratchet.as_ref().and_then(|ratchet| ratchet.warning(today)));
        warnings.extend(self.people_warnings(deciders));
        warnings
    }

    /// The class entries that match none of a project's recent `classes`, if it has any.
    pub fn idle_entries(&self, classes: &[String]) -> Vec<String> {
        let idle = self.classes.idle(classes).into_iter().filter(|_| !classes.is_empty());
        let warning = |pattern: &str| {
            format!(
                "The entry for the class {pattern} matches nothing in recent releases, which have {}. Check its spelling.",
                wording::list(classes, 8)
            )
        };
        idle.map(|(pattern, _)| warning(pattern.as_str())).collect()
    }

    /// `leading` is the main branch or, if that has no release, the branch of the latest.
    pub fn idle_main_branch(&self, leading: &str) -> Option<String> {
        (leading != self.main_branch).then(|| {
            format!(
                "No release is of the main branch, {}; the latest is of {leading}. Until one is \
                 accepted there, builds have no baseline, and only release branches can be deployed.",
                self.main_branch
            )
        })
    }

    fn people_warnings(&self, deciders: &[String]) -> Vec<String> {
        let decides = |name: &&String| deciders.iter().any(|one| one.eq_ignore_ascii_case(name));
        let authorities = self.exceptions.iter().map(|exception| &exception.authority);
        let named = self.hold.approvers.iter().chain(authorities);
        let strangers = BTreeSet::from_iter(named.filter(|name| !decides(name)));
        let mut warnings = Vec::new();
        if !strangers.is_empty() {
            warnings.push(format!(
                "{} cannot decide a hold until made an approver or owner of this project.",
                wording::list(strangers, 10)
            ));
        }
        let able = match self.hold.approvers.as_slice() {
            [] => deciders.len(),
            named => named.iter().filter(decides).count(),
        };
        if able < self.hold.quorum as usize {
            warnings.push(format!(
                "A hold needs {}, but has only {} to give them.",
                count(self.hold.quorum.into(), "approval"),
                count(able as u64, "approver")
            ));
        }
        warnings
    }
}

fn band_warning(subject: &str, band: Band, min_cases: u64) -> Option<String> {
    let [to_floor, to_pass] = [band.floor, band.pass_at].map(|to| clean_cases_needed(0, 0, to));
    match (to_floor, to_pass) {
        (None, _) => Some(format!("{subject}: no number of cases reaches a floor of 100%.")),
        (_, None) => Some(format!("{subject}: pass_at is 100%, so every release is held.")),
        (Some(needed), _) if needed > min_cases => Some(format!(
            "{subject}: min_cases is {min_cases}, but a floor of {} takes {}. \
             A smaller class is underpowered even without a failure.",
            limit(band.floor),
            count(needed, "clean case")
        )),
        _ => None,
    }
}
