//! Drawings without axes, for a table's cell or a figure's side.

use holdpoint_domain::gate::report::ClassRow;
use holdpoint_domain::stats::Difference;
use holdpoint_domain::wording::{limit, percent};
use plotters::coord::Shift;
use plotters::prelude::*;

use super::chart::wrap;
use super::ink::Ink;
use super::plot::{Drawn, PX, Spot};
use super::trend::Standing;

const WIDTH: i32 = 220;
const MARGIN: i32 = 6;

/// It takes places from 0 to 1, from the left and from the bottom.
struct Canvas<'a> {
    area: DrawingArea<SVGBackend<'a>, Shift>,
    size: (i32, i32),
}

impl Canvas<'_> {
    fn spot(&self, (x, y): (f64, f64)) -> Spot {
        let along = |share: f64, size| {
            MARGIN * PX + (share.clamp(0.0, 1.0) * f64::from((size - 2 * MARGIN) * PX)) as i32
        };
        (along(x, self.size.0), along(1.0 - y, self.size.1))
    }

    fn zone(&self, from: (f64, f64), to: (f64, f64), ink: Ink) -> Drawn {
        self.area.draw(&Rectangle::new([self.spot(from), self.spot(to)], ink.colour().filled()))
    }

    fn line(&self, places: impl IntoIterator<Item = (f64, f64)>, ink: Ink) -> Drawn {
        let spots = Vec::from_iter(places.into_iter().map(|it| self.spot(it)));
        self.area.draw(&PathElement::new(spots, ink.colour().stroke_width(7)))
    }

    fn dot(&self, place: (f64, f64), ink: Ink) -> Drawn {
        self.area.draw(&Circle::new(self.spot(place), 14, ink.colour().filled()))
    }

    /// Heights from left to right, of which the last has a dot. A `None` leaves a gap.
    fn series(&self, heights: &[Option<f64>], ink: Ink) -> Drawn {
        let last = heights.len().saturating_sub(1);
        let x = |index: usize| if last == 0 { 1.0 } else { index as f64 / last as f64 };
        let places = heights.iter().enumerate().map(|(index, it)| Some((x(index), (*it)?)));
        let places = Vec::from_iter(places);
        for unbroken in places.split(Option::is_none) {
            self.line(unbroken.iter().flatten().copied(), ink)?;
        }
        places.last().copied().flatten().map_or(Ok(()), |place| self.dot(place, Ink::Text))
    }
}

/// A whole `<svg>` element. `name` is for someone who cannot see it.
fn draw(size: (i32, i32), name: &str, paint: impl FnOnce(&Canvas) -> Drawn) -> String {
    let mut drawn = String::new();
    let backend = SVGBackend::with_string(&mut drawn, ((size.0 * PX) as u32, (size.1 * PX) as u32));
    paint(&Canvas { area: backend.into_drawing_area(), size })
        .expect("drawing into a string cannot fail");
    wrap(&drawn, "", (size.0, size.1 * PX), name)
}

/// The stretches of a scale, each with its colour. Under the ratchet the bar decides and nothing is
/// red, since a class far under its floor can pass.
fn zones(floor: f64, bar: Option<f64>, target: f64) -> [(f64, f64, Ink); 3] {
    let (first, inks) = match bar {
        Some(bar) => (bar.min(target), [Ink::Grid, Ink::NoWorse]),
        None => (floor.min(target), [Ink::Blocks, Ink::Holds]),
    };
    [(0.0, first, inks[0]), (first, target, inks[1]), (target, 1.0, Ink::Passes)]
}

/// The scale that all rows of one scorecard share: from a round figure up to 100%.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    from: f64,
}

impl Scale {
    pub fn fitting<'a>(rows: impl Iterator<Item = &'a ClassRow>) -> Self {
        let least = |row: &ClassRow| {
            let limit = row.ratchet.map_or(row.floor, |it| it.bar.bar_pass_rate);
            if row.cases_run > 0 { row.lower_bound().min(limit) } else { limit }
        };
        let lowest = rows.map(least).fold(1.0, f64::min);
        Self {
            from: [0.94, 0.88, 0.8, 0.6, 0.4].into_iter().find(|it| *it < lowest).unwrap_or(0.0),
        }
    }

    /// "88% to 100%"
    pub fn range(self) -> String {
        format!("{} to 100%", limit(self.from))
    }

    /// The dot is the pass rate. The tick is what decides: the lower bound, or the ratchet's bar.
    pub fn interval(self, row: &ClassRow) -> String {
        let x = |rate: f64| (rate - self.from) / (1.0 - self.from);
        let ((lower, upper), bar) = (row.bounds(), row.ratchet.map(|it| it.bar.bar_pass_rate));
        let name = format!("{} to {}; {}", row.percent(lower), row.percent(upper), limits(row));
        draw((WIDTH, 28), &name, |canvas| {
            for (from, to, ink) in zones(row.floor, bar, row.pass_at) {
                canvas.zone((x(from), 0.78), (x(to), 0.22), ink)?;
            }
            let Some(rate) = row.pass_rate else { return Ok(()) };
            let (tick, ink) = bar.map_or((lower, Ink::Text), |bar| (bar, Ink::Control));
            canvas.line([(x(tick), 0.0), (x(tick), 1.0)], ink)?;
            canvas.line([(x(lower), 0.5), (x(upper), 0.5)], Ink::Text)?;
            canvas.dot((x(rate), 0.5), Ink::Text)
        })
    }
}

/// What a class is judged against, in words.
pub fn limits(row: &ClassRow) -> String {
    let target = limit(row.pass_at);
    match row.ratchet {
        Some(it) => format!("its bar is {}, its target {target}", percent(it.bar.bar_pass_rate)),
        None => format!("blocks under {}, passes from {target}", limit(row.floor)),
    }
}

/// A class in each release, oldest first, over the zones by which the latest was judged.
pub fn history(name: &str, standings: &[Option<Standing>], target: f64) -> String {
    let latest = standings.iter().flatten().next_back();
    let (floor, bar) = latest.map_or((0.0, None), |it| (it.floor, it.bar));
    let deciding = |it: Standing| if bar.is_some() { it.passed.rate } else { it.passed.lower };
    let values = Vec::from_iter(standings.iter().map(|it| it.map(deciding)));
    let least = values.iter().flatten().fold(bar.unwrap_or(floor).min(target), |a, b| a.min(*b));
    let y = |rate: f64| 1.0 - (1.0 - rate) / ((1.0 - least) * 1.2).max(0.001);
    draw((WIDTH, 76), name, |canvas| {
        for (from, to, ink) in zones(floor, bar, target) {
            canvas.zone((0.0, y(to)), (1.0, y(from)), ink)?;
        }
        canvas.series(&Vec::from_iter(values.iter().map(|it| it.map(y))), Ink::Text)
    })
}

/// Rates from build to build, oldest first. Its height spans two points at least, so that a steady
/// figure looks steady. Empty unless there are two to join.
pub fn trend(rates: &[Option<f64>]) -> String {
    let known = Vec::from_iter(rates.iter().flatten().copied());
    let [first, .., last] = known[..] else { return String::new() };
    let (least, most) = known.iter().fold((first, first), |(a, b), it| (a.min(*it), b.max(*it)));
    let y = |rate: f64| 0.5 + (rate - least.midpoint(most)) / (most - least).max(0.02);
    let name = format!("From {} to {} over {} builds", percent(first), percent(last), known.len());
    draw((96, 36), &name, |canvas| {
        canvas.series(&Vec::from_iter(rates.iter().map(|it| it.map(y))), Ink::Muted)
    })
}

/// A change with its interval, on a scale that goes `reach` either way from no change. It is
/// coloured only if it `is_real`.
pub fn change(difference: Difference, reach: f64, is_real: bool) -> String {
    let x = |value: f64| 0.5 + value / (2.0 * reach.max(0.01));
    let ink = match (is_real, difference.estimate > 0.0) {
        (false, _) => Ink::Muted,
        (true, true) => Ink::Target,
        (true, false) => Ink::Floor,
    };
    draw((280, 32), &difference.to_string(), |canvas| {
        canvas.line([(0.5, 0.0), (0.5, 1.0)], Ink::Grid)?;
        canvas.line([(x(difference.lower), 0.5), (x(difference.upper), 0.5)], ink)?;
        canvas.dot((x(difference.estimate), 0.5), ink)
    })
}
