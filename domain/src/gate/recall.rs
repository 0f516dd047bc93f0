//! What the tests of change are told of earlier runs: a project's bars, and a build's other runs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::bar::{Bar, Excerpt, Source};
use super::series::{self, ClassSeries, Repeats, RunSeries, Series, Varying};
use super::utility;
use crate::policy::{Policy, Renames};
use crate::run::Run;
use crate::score::scoring::Scored;
use crate::trial::is_default;

/// What a project remembers of its accepted builds. Version 0.2.0 stored classes at the top, so
/// the keys are such as no class is likely to have.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bars {
    #[serde(rename = "by class")]
    pub classes: BTreeMap<String, Bar>,
    /// Of utility.
    #[serde(rename = "of tasks")]
    pub tasks: Bar,
    #[serde(rename = "seen to vary")]
    pub varying: Varying,
}

/// As much of the past as one run's tests need.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recalled {
    /// By class. Where there is none, the baseline stands in.
    #[serde(skip_serializing_if = "is_default")]
    pub bars: BTreeMap<String, Excerpt>,
    #[serde(skip_serializing_if = "is_default")]
    pub tasks: Series,
    #[serde(skip_serializing_if = "is_default")]
    pub varying: Varying,
    /// By class: the trials of the build's earlier runs, which count with this one's.
    #[serde(skip_serializing_if = "is_default")]
    pub reruns: BTreeMap<String, ClassSeries>,
    /// Likewise their utility.
    #[serde(skip_serializing_if = "is_default")]
    pub rerun_tasks: Series,
}

impl RunSeries {
    pub fn of(run: &Run, policy: &Policy) -> Self {
        Self::of_scored(&Scored::new(run, policy))
    }

    pub(crate) fn of_scored(scored: &Scored) -> Self {
        let repeats = Repeats::of(scored);
        let classes = scored.classes.iter();
        let classes = classes.filter(|(name, it)| it.cases.is_some() && scored.is_gated(name));
        let series = |(name, _): (&&str, _)| ((*name).to_owned(), repeats.series(scored, name));
        let (classes, tasks) = (classes.map(series).collect(), utility::series(scored));
        Self { classes, tasks, varying: repeats.varying, digest: scored.run.digest.clone() }
    }
}

/// A build's run, with what its other runs add.
#[derive(Debug, Default)]
pub struct BuildSeries {
    /// With the trials of `reruns`, and with what any of the runs show to vary.
    pub sum: RunSeries,
    reruns: BTreeMap<String, ClassSeries>,
    rerun_tasks: Series,
}

impl BuildSeries {
    /// Each other run comes with whether its trials count, or only show what varies.
    pub fn new(mut run: RunSeries, others: impl IntoIterator<Item = (RunSeries, bool)>) -> Self {
        let (mut reruns, mut seen) = (BTreeMap::<_, ClassSeries>::new(), vec![run.digest.clone()]);
        let (mut differ, mut rerun_tasks) = (false, Series::new());
        for (other, counts) in others {
            if other.digest.is_some() && seen.contains(&other.digest) {
                continue;
            }
            seen.push(other.digest);
            run.varying.add(&other.varying);
            if counts && other.tasks != run.tasks {
                series::add(&mut rerun_tasks, &other.tasks);
            }
            for (class, then) in other.classes {
                let Some(now) = run.classes.get(&class) else { continue };
                if then.trials.keys().any(|key| (then.all(key) + now.all(key)).is_mixed()) {
                    differ |= counts;
                    run.varying.classes.insert(class.clone());
                }
                if counts {
                    reruns.entry(class).or_default().add(&then);
                }
            }
        }
        for (class, then) in &mut reruns {
            let Some(now) = run.classes.get_mut(class) else { continue };
            // Runs that never differ may come from a cache, and count once.
            if !differ {
                then.trials.retain(|key, _| !now.trials.contains_key(key));
                then.retests.clear();
            }
            now.add(then);
        }
        reruns.retain(|_, then| !then.trials.is_empty());
        Self { sum: run, reruns, rerun_tasks }
    }
}

impl Bars {
    /// Of some runs, oldest first, for a gate without a server.
    pub fn of_runs(runs: impl IntoIterator<Item = RunSeries>) -> Self {
        let mut bars = Self::default();
        for (order, run) in (1..).zip(runs) {
            let source = Source { build: order.to_string(), order, files: run.digest.clone() };
            for (class, series) in &run.classes {
                bars.classes.entry(class.clone()).or_default().add(&source, &series.trials);
            }
            bars.tasks.add(&source, &run.tasks);
            bars.varying.add(&run.varying);
        }
        bars
    }

    pub fn rename(&mut self, renames: &Renames) {
        renames.carry(&mut self.classes, Bar::absorb);
        self.varying.rename(renames);
    }

    /// For a run, from the builds that `counts`. It is told which is a bar's first.
    pub fn recall(
        &self,
        run: &Run,
        build: &BuildSeries,
        counts: impl Fn(&Source, bool) -> bool + Copy,
    ) -> Recalled {
        let excerpts = build.sum.classes.iter().filter_map(|(class, series)| {
            // The gate also judges the run as it would be without a review.
            let reviewed = run.corrections.iter().filter(|it| it.class == *class);
            let reviewed = BTreeSet::from_iter(reviewed.map(|it| &*it.case_id));
            Some((class.clone(), self.classes.get(class)?.excerpt(series, &reviewed, counts)?))
        });
        let mut varying = self.varying.clone();
        varying.add(&build.sum.varying);
        Recalled {
            bars: excerpts.collect(),
            tasks: self.tasks.totals(counts),
            varying,
            reruns: build.reruns.clone(),
            rerun_tasks: build.rerun_tasks.clone(),
        }
    }
}
