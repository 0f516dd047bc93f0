//! Axes whose ticks are few, round and never overlap.

use std::convert::identity;
use std::ops::Range;

use holdpoint_domain::wording::{limit, number};
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

/// A titled scale with its own ticks. Values beyond its ends, and NaN, land on an end.
#[derive(Clone)]
pub struct Axis {
    pub(super) title: String,
    pub(super) range: Range<f64>,
    ticks: Vec<(f64, String)>,
    /// What is spaced evenly.
    scale: fn(f64) -> f64,
}

impl Axis {
    /// The round range of percentages that holds these fractions, in at most five steps.
    pub(super) fn percent(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let values = values.into_iter().filter(|it| it.is_finite()).map(|it| it.clamp(0.0, 1.0));
        let ends = values.map(|it| (it, it)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (least, most) = ends.unwrap_or((0.0, 1.0));
        // In thousandths, so that the ticks are exact.
        let (least, most) = ((least * 1000.0).floor() as u32, (most * 1000.0).ceil() as u32);
        let (least, most) = (least.min(999), most.max(least.min(999) + 1));
        let fits = |step: &u32| most.div_ceil(*step) - least / step <= 5;
        let step = [1, 2, 5, 10, 20, 50, 100].into_iter().find(fits).unwrap_or(200);
        let (first, last) = (least / step, most.div_ceil(step));
        let at = |index: u32| f64::from(index * step) / 1000.0;
        Self {
            title: title.to_owned(),
            range: at(first)..at(last),
            ticks: (first..=last).map(|index| (at(index), limit(at(index)))).collect(),
            scale: identity,
        }
    }

    /// Percentages from 0 on a square-root scale, which spreads out the small ones.
    pub(super) fn spread_percent(title: &str, most: f64) -> Self {
        let ticks: &[f64] = match most {
            ..=0.04 => &[0.0, 0.0025, 0.01, 0.02, 0.04],
            ..=0.1 => &[0.0, 0.005, 0.02, 0.05, 0.1],
            ..=0.3 => &[0.0, 0.01, 0.05, 0.15, 0.3],
            ..=0.6 => &[0.0, 0.02, 0.1, 0.3, 0.6],
            _ => &[0.0, 0.05, 0.2, 0.5, 1.0],
        };
        Self {
            title: format!("{title} (square-root scale)"),
            range: 0.0..ticks[ticks.len() - 1],
            ticks: ticks.iter().map(|&at| (at, limit(at))).collect(),
            scale: f64::sqrt,
        }
    }

    /// From 1 to the first power of ten that reaches `most`, with at most `room` ticks.
    pub(super) fn powers_of_ten(title: &str, most: u64, room: usize) -> Self {
        let last = (most.max(2) - 1).ilog10().min(8) + 1;
        let tick = |power: u32| {
            let suffix = ["", "k", "M", "G"][power as usize / 3];
            (10f64.powi(power as i32), format!("{}{suffix}", 10u32.pow(power % 3)))
        };
        let every = (last as usize + 1).div_ceil(room);
        Self {
            title: title.to_owned(),
            range: 1.0..10f64.powi(last as i32),
            ticks: (0..=last).step_by(every).map(tick).collect(),
            scale: f64::ln,
        }
    }

    /// Positions 0, 1 and so on, of which at most `room` show their number, the last included.
    pub(super) fn sequence(title: &str, numbers: &[u64], room: usize) -> Self {
        let every = numbers.len().div_ceil(room).max(1);
        let ticks = numbers.iter().enumerate().rev().step_by(every);
        Self {
            title: title.to_owned(),
            range: -0.5..numbers.len().max(1) as f64 - 0.5,
            ticks: ticks.map(|(index, it)| (index as f64, number(*it))).collect(),
            scale: identity,
        }
    }
}

impl Ranged for Axis {
    type ValueType = f64;
    type FormatOption = NoDefaultFormatting;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        let scaled = self.scale;
        let (start, end) = (scaled(self.range.start), scaled(self.range.end));
        let along = ((scaled(*value) - start) / (end - start)).clamp(0.0, 1.0);
        from + (along * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let wanted = !hint.weight().allow_light_points();
        self.ticks.iter().filter(|_| wanted).map(|(value, _)| *value).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks.iter().filter(|(at, _)| at == value).map(|(_, text)| text.as_str()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis) -> String {
        axis.ticks.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_percent_axis_holds_its_values_in_round_steps() {
        let of = |values: &[f64]| labels(Axis::percent("", values.iter().copied()));
        assert_eq!(of(&[0.942, 1.0]), "94% 96% 98% 100%");
        assert_eq!(of(&[1.0]), "99.9% 100%");
        assert_eq!(of(&[0.0]), "0% 0.1%");
        assert_eq!(of(&[f64::NAN, f64::INFINITY]), "0% 20% 40% 60% 80% 100%");
    }

    #[test]
    fn long_axes_skip_ticks() {
        assert_eq!(labels(Axis::powers_of_ten("", 8640, 6)), "1 10 100 1k 10k");
        assert_eq!(labels(Axis::powers_of_ten("", u64::MAX, 6)), "1 100 10k 1M 100M");
        assert_eq!(labels(Axis::sequence("", &[1, 2, 3, 5, 8, 1300], 3)), "1,300 5 2");
    }
}
