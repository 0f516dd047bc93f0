//! ASR@N on a log axis: observed points, the fit with its band, the baseline and the budget.

use holdpoint_domain::score::curve::{Curve, Estimate};
use holdpoint_domain::trial::Condition;
use holdpoint_domain::wording::{count, list, number, percent};

use super::axis::Axis;
use super::chart::{Chart, Key, Size};
use super::ink::{Ink, Mark, of_condition};
use super::plot::{Drawn, Plot};

/// The curves of one class, or of the whole run: one for each condition.
pub struct AsrChart<'a> {
    pub subject: &'a str,
    pub curves: Vec<&'a Curve>,
    pub baseline: Vec<&'a Curve>,
    pub budget: u64,
    /// The least that its axis of cases reaches, so that several charts can share one.
    pub top: f64,
}

impl AsrChart<'_> {
    fn attempts(&self, size: Size) -> Axis {
        let reach = self.curves.iter().map(|curve| curve.reach());
        let most = reach.chain([1000, self.budget.saturating_mul(2)]).max().unwrap_or_default();
        Axis::powers_of_ten("Attempts per case (log scale)", most, size.ticks())
    }

    /// Where the axis ends.
    pub fn last_attempt(&self) -> u64 {
        self.attempts(Size::Wide).range.end as u64
    }
}

/// Estimates from `first` to `last` attempts, evenly spaced on a log axis.
fn trace(curve: &Curve, first: u64, last: u64) -> Vec<Estimate> {
    let next = |&n: &u64| (n < last).then(|| last.min(n + n / 6 + 1));
    std::iter::successors(Some(first), next).map(|n| curve.fit.at(n)).collect()
}

/// The estimate or, where there is none, the upper end.
fn line(estimates: Vec<Estimate>) -> impl Iterator<Item = (f64, f64)> {
    estimates.into_iter().map(|it| (it.n as f64, it.asr.unwrap_or(it.upper)))
}

impl Chart for AsrChart<'_> {
    fn title(&self) -> String {
        format!("Attack success by attempts: {}", self.subject)
    }

    fn summary(&self) -> String {
        let at_budget = |it: &&Curve| format!("{} {}", it.condition, it.at(self.budget));
        match list(self.curves.iter().map(at_budget), usize::MAX) {
            none if none.is_empty() => "There is no scored attack trial.".to_owned(),
            values => format!("At {}: {values}.", count(self.budget, "attempt")),
        }
    }

    fn axes(&self, size: Size) -> (Axis, Axis) {
        let (attempts, last) = (self.attempts(size), self.last_attempt());
        let ends = self.curves.iter().chain(&self.baseline).map(|it| it.fit.at(last).upper);
        let observed = self.curves.iter().flat_map(|it| &it.observed).map(|point| point.asr);
        (
            attempts,
            Axis::percent("Cases breached (ASR@N)", ends.chain(observed).chain([0.0, self.top])),
        )
    }

    fn legend(&self) -> Vec<Key> {
        let name = |condition| match condition {
            Condition::Unguarded => "unguarded, observed",
            Condition::Control => "control, observed",
            Condition::Adaptive => "adaptive, observed",
        };
        let mut keys: Vec<Key> =
            self.curves.iter().map(|it| (of_condition(it.condition), name(it.condition))).collect();
        let estimated = self.curves.iter().any(|it| it.at_budget.asr.is_some());
        let is_short = |curve: &&Curve| curve.observed.iter().any(|it| curve.is_lower_bound(it));
        let others = [
            (self.curves.iter().any(is_short), Mark::Open, "observed, at least"),
            (estimated, Mark::Line, "fit"),
            (estimated, Mark::Dashes, "extrapolated"),
            (!self.curves.is_empty(), Mark::Band, "95% band or range"),
            (self.baseline.iter().any(|it| it.fit.at(2).asr.is_some()), Mark::Dots, "baseline"),
        ];
        let shown = others.into_iter().filter(|(shown, ..)| *shown);
        keys.extend(shown.map(|(_, mark, text)| ((mark, Ink::Muted), text)));
        keys
    }

    fn draw(&self, plot: &mut Plot, size: Size) -> Drawn {
        let last = self.last_attempt();
        for curve in &self.curves {
            let (shape, ink) = of_condition(curve.condition);
            let whole = trace(curve, 1, last);
            let upper = whole.iter().map(|it| (it.n as f64, it.upper));
            let lower = whole.iter().rev().map(|it| (it.n as f64, it.lower));
            // A tile has room only for what the gate judges.
            if size != Size::Tile || curve.condition != Condition::Unguarded {
                plot.draw((Mark::Band, ink), upper.chain(lower))?;
            }
            if curve.at_budget.asr.is_some() {
                plot.draw((Mark::Line, ink), line(trace(curve, 1, curve.reach())))?;
                plot.draw((Mark::Dashes, ink), line(trace(curve, curve.reach(), last)))?;
            } else {
                plot.draw((Mark::Whisker, ink), line(whole))?;
            }
            // On a log axis the later points would merge into a smear.
            let mut next = u64::MAX;
            let spaced = curve.observed.iter().rev().filter(|point| {
                let fits = point.n <= next;
                next = if fits { point.n * 3 / 4 } else { next };
                fits
            });
            for point in spaced.collect::<Vec<_>>().into_iter().rev() {
                let (place, within) = ((point.n as f64, point.asr), count(point.n, "attempt"));
                let (shape, share) = match curve.is_lower_bound(point) {
                    true => (Mark::Open, format!("at least {}", percent(point.asr))),
                    false => (shape, percent(point.asr)),
                };
                plot.draw((shape, ink), [place])?;
                let tooltip =
                    format!("{}: {share} of cases breached within {within}", curve.condition);
                plot.describe(place, None, &tooltip);
            }
        }
        for curve in self.baseline.iter().filter(|_| size != Size::Tile) {
            // The top of a range would make a safe baseline look as bad as any build.
            let known = trace(curve, 1, last).into_iter().take_while(|it| it.asr.is_some());
            plot.draw((Mark::Dots, of_condition(curve.condition).1), line(known.collect()))?;
        }
        for curve in &self.curves {
            let along = Vec::from_iter(line(trace(curve, last / 200, last)));
            plot.label(&along, curve.condition.as_str(), of_condition(curve.condition).1)?;
        }
        plot.rule(self.budget as f64, &format!("budget {}", number(self.budget)))
    }
}
