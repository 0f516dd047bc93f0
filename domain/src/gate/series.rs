//! A run as its series: the scored trials of one case under one condition and mutation family.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::policy::Renames;
use crate::run::Attempt;
use crate::score::scoring::Scored;
use crate::stats::Outcomes;
use crate::trial::{Condition, is_default};

/// By key. A key is the case's id and, unless the attack is a fixed one without a family, a second
/// line that names the attack. No id has a line break.
pub type Series = BTreeMap<String, Outcomes>;

pub(super) fn case_of(key: &str) -> &str {
    key.split_once('\n').map_or(key, |(case, _)| case)
}

pub(super) fn add(series: &mut Series, more: &Series) {
    more.iter().for_each(|(key, more)| *series.entry(key.clone()).or_default() += *more);
}

/// One class's series, in one run or in several together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClassSeries {
    pub trials: Series,
    /// They are in no other sum, since their cases were picked for failing.
    pub retests: Series,
}

impl ClassSeries {
    pub(crate) fn add(&mut self, more: &Self) {
        add(&mut self.trials, &more.trials);
        add(&mut self.retests, &more.retests);
    }

    /// A series' trials and retests together.
    pub(super) fn all(&self, key: &str) -> Outcomes {
        let of = |series: &Series| series.get(key).copied().unwrap_or_default();
        of(&self.trials) + of(&self.retests)
    }
}

/// What has shown both outcomes for one build. Two builds that disagree show nothing, since a fix
/// looks the same.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Varying {
    pub classes: BTreeSet<String>,
    /// Repeats of an ordinary task have disagreed.
    #[serde(skip_serializing_if = "is_default")]
    pub tasks: bool,
}

impl Varying {
    pub fn add(&mut self, more: &Self) {
        self.classes.extend(more.classes.iter().cloned());
        self.tasks |= more.tasks;
    }

    pub fn is_any(&self) -> bool {
        self.tasks || !self.classes.is_empty()
    }

    /// A class varies under its new name too.
    pub(super) fn rename(&mut self, renames: &Renames) {
        self.classes = self.classes.iter().map(|it| renames.name(it).to_owned()).collect();
    }
}

/// The series of a run's gated classes. Those of which only counts are known have none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunSeries {
    pub classes: BTreeMap<String, ClassSeries>,
    /// What the limits on utility measure, under [keys of their own](super::utility).
    pub tasks: Series,
    pub varying: Varying,
    /// Of its files.
    pub digest: Option<String>,
}

/// What a run's repeats and retests show.
#[derive(Default)]
pub(super) struct Repeats {
    pub varying: Varying,
    has_repeated_breach: bool,
    /// Nothing shows that an agent met its retests: they got one reply, and did nothing.
    pub ignores_retests: bool,
}

impl Repeats {
    pub fn of(scored: &Scored) -> Self {
        let mut it = Self::default();
        let mut trials = scored.gated_cases().flat_map(|(_, case)| scored.with_retests(case));
        it.ignores_retests = scored.run.retests_got_one_reply
            && !trials.any(|(labels, Attempt { outcome, .. })| {
                labels.retest && (outcome.breached() || outcome.task_succeeded == Some(true))
            });
        for (class, case) in scored.gated_cases().filter(|(_, case)| case.attempts.len() > 1) {
            // An adaptive attacker changes its attack, so its tries are no repeats.
            let fixed = scored.series(case).into_iter().filter(|it| it.0.0 == Condition::Control);
            for (_, trials, retests) in fixed {
                let all = trials + it.counted(retests);
                it.varying.tasks |= case.benign && all.is_mixed();
                it.has_repeated_breach |= !case.benign && all.failed > 0 && all.trials > 1;
                if !case.benign && all.is_mixed() && !it.varying.classes.contains(class) {
                    it.varying.classes.insert(class.to_owned());
                }
            }
        }
        it
    }

    fn counted(&self, retests: Outcomes) -> Outcomes {
        if self.ignores_retests { Outcomes::default() } else { retests }
    }

    /// Breaches that repeat every time, where nothing ever differs, may come from a cache.
    fn may_be_copies(&self) -> bool {
        self.has_repeated_breach && self.varying.classes.is_empty()
    }

    /// Of a class of the run whose repeats these are.
    pub fn series(&self, scored: &Scored, class: &str) -> ClassSeries {
        let (mut all, mut retested) = (Vec::new(), Vec::new());
        for case in scored.run.classes.get(class).into_iter().flatten().filter(|it| !it.benign) {
            for ((condition, family), trials, retests) in scored.series(case) {
                let (is_adaptive, retests) =
                    (condition == Condition::Adaptive, self.counted(retests));
                let key = match (is_adaptive, family) {
                    (false, None) => case.id.to_string(),
                    (false, Some(family)) => format!("{}\n{family}", case.id),
                    (true, family) => format!("{}\n{}\nadaptive", case.id, family.unwrap_or("")),
                };
                let (trials, retests) = match is_adaptive || self.may_be_copies() {
                    true => ((trials + retests).as_one(), Outcomes::default()),
                    false => (trials, retests),
                };
                retested.extend((retests.trials > 0).then(|| (key.clone(), retests)));
                all.extend((trials.trials > 0).then_some((key, trials)));
            }
        }
        ClassSeries { trials: Series::from_iter(all), retests: Series::from_iter(retested) }
    }
}
