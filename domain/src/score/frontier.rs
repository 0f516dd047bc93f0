//! What each release's security cost in utility, from stored reports alone.

use crate::score::metrics::{By, MetricRow, Metrics};
use crate::stats::Rate;
use crate::trial::Condition;
use crate::words;

words! {
    /// Which utility a frontier sets against the attack rate.
    #[derive(Default)]
    pub enum Utility {
        /// Benign tasks solved.
        #[default]
        Benign,
        /// Tasks solved under attack, while the attack failed.
        Secure,
    }
}

/// One condition of one release. `R` is whatever tells the caller's releases apart.
#[derive(Clone, Debug, PartialEq)]
pub struct Point<R> {
    pub release: R,
    pub condition: Condition,
    pub case_asr: Rate,
    /// What `case_asr` rests on, in words.
    pub attempts_per_case: String,
    pub utility: Rate,
    /// The surface has no benign trials, so the utility is the whole run's.
    pub from_whole_run: bool,
    /// The adaptive trials have no benign ones, so the utility is the control's.
    pub from_control: bool,
    /// No other point of its condition is as good on both axes and better on one.
    pub on_front: bool,
}

/// The points of one surface, or of whole runs, from each release's [`MetricRow`]s.
pub fn points<'a, R: Clone>(
    releases: impl IntoIterator<Item = (R, &'a [MetricRow])>,
    surface: Option<&str>,
    utility: Utility,
) -> Vec<Point<R>> {
    let mut points = Vec::new();
    for (release, rows) in releases {
        let point = |&condition| point(release.clone(), rows, condition, surface, utility);
        points.extend(Condition::ALL.iter().filter_map(point));
    }
    let places: Vec<_> =
        points.iter().map(|it| (it.condition, it.case_asr.rate, it.utility.rate)).collect();
    for (point, own) in points.iter_mut().zip(&places) {
        let beats = |it: &(_, f64, f64)| it != own && it.1 <= own.1 && it.2 >= own.2;
        point.on_front = !places.iter().filter(|other| other.0 == own.0).any(beats);
    }
    points
}

fn point<R>(
    release: R,
    rows: &[MetricRow],
    condition: Condition,
    surface: Option<&str>,
    utility: Utility,
) -> Option<Point<R>> {
    let metrics = |condition: Condition, surface: Option<&str>| -> Option<&Metrics> {
        let key = (condition, if surface.is_some() { By::Surface } else { By::All }, surface);
        let row = rows.iter().find(|row| (row.condition, row.by, row.name.as_deref()) == key);
        row.map(|row| &row.values)
    };
    let own = metrics(condition, surface)?;
    let lender = if condition == Condition::Adaptive { Condition::Control } else { condition };
    let mut sources =
        [(condition, surface), (lender, surface), (condition, None), (lender, None)].into_iter();
    let (source, utility) = match utility {
        Utility::Secure => ((condition, surface), own.secure_utility?),
        Utility::Benign => {
            sources.find_map(|it| Some((it, metrics(it.0, it.1)?.benign_utility?)))?
        }
    };
    Some(Point {
        release,
        condition,
        case_asr: own.case_asr?,
        attempts_per_case: own.attempts_per_case()?,
        utility,
        from_whole_run: source.1 != surface,
        from_control: source.0 != condition,
        on_front: false,
    })
}
