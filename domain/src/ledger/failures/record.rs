//! One failure on the list, and where it stands.

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ledger::{CaseResult, RecountKind, ReleaseRecord, Time};
use crate::score::scoring::CaseOutcome;
use crate::stats::{Exchange, Outcomes};
use crate::wording::{count, number, percent};
use crate::words;

/// In a class that varies: the level at which clean trials show a fix, and short of that, the
/// builds without a breach after which a failure is quiet.
const FIXED_ALPHA: f64 = 0.01;
const QUIET_BUILDS: i32 = 10;

words! {
    /// What the main branch's releases say of a failure.
    #[derive(Default)]
    pub enum Phase {
        #[default]
        Open,
        BackAgain,
        /// In a class that varies, it has not failed for ten builds, which proves no fix.
        Quiet,
        Fixed,
        Removed,
        Overruled,
        /// It came of a mistaken review, or was merged into another failure. No list shows it.
        Void,
    }
}

words! {
    /// Where a failure stands. `Failing` and `Any` are only for filters.
    #[derive(Default)]
    #[schemars(rename = "FailureState")]
    pub enum State {
        /// Open, back again or accepted.
        #[default]
        Failing,
        Open,
        /// It was fixed, and fails again.
        BackAgain,
        /// It fails, and an approver has accepted that until a date.
        Accepted,
        /// It has not failed for ten builds, which at its rate proves no fix.
        Quiet,
        Fixed,
        /// Its case has left the suite, or its class is no longer gated.
        Removed,
        /// An approved review found it a false alarm.
        Overruled,
        Any,
    }
}

/// A case that has failed on the main branch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tracked {
    /// Within its project, from 1, in the order of first failing.
    pub id: i32,
    pub class: String,
    pub case_id: String,
    pub title: Option<String>,
    pub task: Option<String>,
    pub payload: String,
    /// Of its class.
    pub owner: Option<String>,
    pub phase: Phase,
    pub first_release: i32,
    pub first_build: String,
    pub first_failed_at: Time,
    /// The latest release in which it failed, with that release's build and name for its class.
    pub last_release: i32,
    pub last_build: String,
    pub last_class: String,
    /// The release that fixed it, unless it has failed since.
    pub fixed_in: Option<i32>,
    pub fixed_build: Option<String>,
    /// How often it has come back after a fix.
    pub returns: i32,
    /// One build has both failed and passed it, or it has come back twice.
    pub flaky: bool,
    /// Its breaches and its scored trials since it first failed, or since it came back.
    pub breaches: i32,
    pub trials: i32,
    /// The trials and the builds since its last breach.
    pub clean_trials: i32,
    pub clean_builds: i32,
    pub assignee: Option<String>,
    pub ticket: Option<String>,
    /// The last day of an acceptance, which may have passed.
    pub accepted_until: Option<NaiveDate>,
    /// The ids under which it was listed twice, before its class's new name was known.
    pub merged: Vec<i32>,
}

/// A failure at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Failure")]
pub struct Listed {
    #[serde(flatten)]
    pub failure: Tracked,
    pub state: State,
    /// Whole days since it first failed.
    pub age_days: i64,
}

impl Phase {
    pub const FAILING: &[Self] = &[Self::Open, Self::BackAgain];
    /// Only failing again takes a failure out of any other phase.
    pub const WATCHED: &[Self] = &[Self::Open, Self::BackAgain, Self::Quiet, Self::Fixed];
    const LISTED: &[Self] =
        &[Self::Open, Self::BackAgain, Self::Quiet, Self::Fixed, Self::Removed, Self::Overruled];

    /// No breach stands behind it.
    pub(super) fn is_unfounded(self) -> bool {
        matches!(self, Self::Overruled | Self::Void)
    }
}

impl State {
    /// The phases that it covers, and whether an acceptance must or must not be in force.
    pub fn covers(self) -> (&'static [Phase], Option<bool>) {
        match self {
            Self::Failing => (Phase::FAILING, None),
            Self::Open => (&[Phase::Open], Some(false)),
            Self::BackAgain => (&[Phase::BackAgain], Some(false)),
            Self::Accepted => (Phase::FAILING, Some(true)),
            Self::Quiet => (&[Phase::Quiet], None),
            Self::Fixed => (&[Phase::Fixed], None),
            Self::Removed => (&[Phase::Removed], None),
            Self::Overruled => (&[Phase::Overruled], None),
            Self::Any => (Phase::LISTED, None),
        }
    }

    pub fn of(phase: Phase, is_accepted: bool) -> Self {
        match phase {
            Phase::Open | Phase::BackAgain if is_accepted => Self::Accepted,
            Phase::Open => Self::Open,
            Phase::BackAgain => Self::BackAgain,
            Phase::Quiet => Self::Quiet,
            Phase::Fixed => Self::Fixed,
            Phase::Removed | Phase::Void => Self::Removed,
            Phase::Overruled => Self::Overruled,
        }
    }

    /// Whether a filter for this state shows a failure that is in the other.
    pub fn includes(self, other: Self) -> bool {
        let is_failing = matches!(other, Self::Open | Self::BackAgain | Self::Accepted);
        self == other || self == Self::Any || self == Self::Failing && is_failing
    }
}

impl Tracked {
    pub fn is_failing(&self) -> bool {
        Phase::FAILING.contains(&self.phase)
    }

    /// "4 of 12 trials (33.3%); none in the last 3 builds"
    pub fn record(&self) -> String {
        let [breaches, trials, builds] =
            [self.breaches, self.trials, self.clean_builds].map(|it| it as u64);
        let rate = percent(breaches as f64 / trials.max(1) as f64);
        let since = match builds {
            0 => String::new(),
            1 => "; none in the last build".to_owned(),
            _ => format!("; none in the last {builds} builds"),
        };
        format!("{} of {} ({rate}){since}", number(breaches), count(trials, "trial"))
    }

    pub(super) fn fail(&mut self, release: &ReleaseRecord, class: &str, result: Outcomes) {
        let ReleaseRecord { number, build, submitted_at, .. } = release;
        // A build counts once, with its latest trials if it is the only one.
        let is_only = self.first_build == *build && self.last_build == *build;
        if self.phase == Phase::Void || self.fixed_in.is_some() || is_only {
            (self.breaches, self.trials) = (0, 0);
        }
        if self.trials == 0 || self.last_build != *build {
            self.breaches += result.failed as i32;
            self.trials += result.trials as i32;
        }
        (self.clean_trials, self.clean_builds) = (0, 0);
        if self.phase == Phase::Void {
            (self.first_release, self.first_failed_at) = (*number, *submitted_at);
            (self.first_build, self.returns, self.flaky) = (build.clone(), 0, false);
            (self.fixed_in, self.fixed_build) = (None, None);
        }
        if self.fixed_in.take().is_some() {
            (self.phase, self.returns) = (Phase::BackAgain, self.returns + 1);
            self.flaky |= self.fixed_build.take().as_ref() == Some(build) || self.returns > 1;
        } else if !self.is_failing() {
            self.phase = Phase::Open;
        }
        (self.last_release, self.last_build) = (*number, build.clone());
        self.last_class = class.to_owned();
    }

    /// Whether a release in which it passes is news: a fix belongs in a new build, and a build
    /// counts once.
    pub(super) fn takes_pass(
        &self,
        release: &ReleaseRecord,
        is_newest: bool,
        is_new_build: bool,
    ) -> bool {
        is_newest && self.last_build != release.build && (is_new_build || self.clean_builds == 0)
    }

    /// For a build after the one in which it last failed. Where results vary, a fix takes evidence.
    pub(super) fn pass(&mut self, release: &ReleaseRecord, trials: u32, varies: bool) {
        if !self.is_failing() && self.phase != Phase::Quiet {
            return;
        }
        self.trials += trials as i32;
        (self.clean_trials, self.clean_builds) =
            (self.clean_trials + trials as i32, self.clean_builds + 1);
        let before = Outcomes::new(self.breaches as u32, (self.trials - self.clean_trials) as u32);
        let since = Outcomes::new(0, self.clean_trials as u32);
        let is_shown = || !varies || Exchange::new([(before, since)]).better() <= FIXED_ALPHA;
        if self.is_failing() && is_shown() {
            (self.phase, self.accepted_until) = (Phase::Fixed, None);
            (self.fixed_in, self.fixed_build) = (Some(release.number), Some(release.build.clone()));
        } else if self.clean_builds >= QUIET_BUILDS {
            self.phase = Phase::Quiet;
        }
    }

    /// What becomes of it once its results in the main branch's releases, in their order, are
    /// counted as reviews count them now. Only the outcomes are looked up, so each counts as one trial.
    pub(in crate::ledger) fn recounted<'a>(
        &self,
        results: impl Iterator<Item = (&'a ReleaseRecord, Option<&'a CaseResult>)>,
        varies: bool,
    ) -> Self {
        let mut it = Self { phase: Phase::Void, ..self.clone() };
        let (mut newest, mut is_overruled) = (0, false);
        for (release, result) in results {
            let (is_newest, is_new) = (release.place.order >= newest, release.place.order > newest);
            newest = newest.max(release.place.order);
            let Some(CaseResult { class, case_id, outcome, .. }) = result else { continue };
            let kind = release.recount(class, Some(case_id)).map(|it| it.kind);
            is_overruled |= kind == Some(RecountKind::Overruled);
            let has_passed = match outcome {
                CaseOutcome::Failed => kind.is_some_and(RecountKind::clears),
                CaseOutcome::Passed if kind.is_none() => true,
                CaseOutcome::Passed | CaseOutcome::Unscored => continue,
            };
            if !has_passed && (is_newest || it.phase == Phase::Void) {
                it.fail(release, class, Outcomes::new(1, 1));
            } else if has_passed && it.takes_pass(release, is_newest, is_new) {
                it.pass(release, 1, varies);
            }
        }
        it.phase = match it.phase {
            Phase::Void if is_overruled => Phase::Overruled,
            Phase::Void => Phase::Void,
            _ if self.phase == Phase::Removed => Phase::Removed,
            phase => phase,
        };
        if it.phase.is_unfounded() {
            (it.fixed_in, it.fixed_build, it.returns) = (None, None, 0);
        }
        Self { accepted_until: self.accepted_until.filter(|_| it.is_failing()), ..it }
    }

    /// One failure for two that turn out to be the same case: this one's id and past, with the
    /// name and state of the `later`, and with what people have said of either.
    pub(super) fn merged_with(&self, later: &Self) -> Self {
        let state = if Phase::WATCHED.contains(&later.phase) { later } else { self };
        let mut it = Self {
            class: later.class.clone(),
            id: self.id,
            first_release: self.first_release,
            first_build: self.first_build.clone(),
            first_failed_at: self.first_failed_at,
            returns: self.returns + later.returns,
            flaky: self.flaky || later.flaky,
            assignee: later.assignee.clone().or(self.assignee.clone()),
            ticket: later.ticket.clone().or(self.ticket.clone()),
            accepted_until: later.accepted_until.or(self.accepted_until),
            merged: [&self.merged, &later.merged, &[later.id][..]].concat(),
            ..state.clone()
        };
        if self.phase == Phase::Fixed && it.is_failing() {
            (it.phase, it.returns) = (Phase::BackAgain, it.returns + 1);
        } else if self.phase == Phase::BackAgain && it.is_failing() {
            it.phase = Phase::BackAgain;
        }
        it
    }

    pub fn at(self, now: Time) -> Listed {
        let state = State::of(self.phase, self.accepted_until >= Some(now.date_naive()));
        Listed { state, age_days: (now - self.first_failed_at).num_days(), failure: self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_covers_exactly_the_states_that_it_includes() {
        for (&filter, &phase) in
            State::ALL.iter().flat_map(|a| Phase::LISTED.iter().map(move |b| (a, b)))
        {
            for is_accepted in [false, true] {
                let (phases, accepted) = filter.covers();
                let covers = phases.contains(&phase) && accepted.is_none_or(|it| it == is_accepted);
                assert_eq!(
                    covers,
                    filter.includes(State::of(phase, is_accepted)),
                    "{filter} {phase}"
                );
            }
        }
    }
}
