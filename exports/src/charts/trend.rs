//! One class's pass rate and lower bound from release to release, against its floor.

use holdpoint_domain::stats::Rate;
use holdpoint_domain::wording::{count, limit, percent, percent_against};

use super::Landmark;
use super::axis::Axis;
use super::chart::{Chart, Key, Size};
use super::ink::{Ink, Mark};
use super::plot::{Drawn, Plot};

const RATE: (Mark, Ink) = (Mark::Circle, Ink::Muted);
const LOWER: (Mark, Ink) = (Mark::Line, Ink::Text);
const FLOOR: (Mark, Ink) = (Mark::Dashes, Ink::Floor);
const BAR: (Mark, Ink) = (Mark::Dashes, Ink::Control);
const TARGET: (Mark, Ink) = (Mark::Dots, Ink::Target);

/// A class in one release.
#[derive(Clone, Copy)]
pub struct Standing {
    pub passed: Rate,
    pub floor: f64,
    /// The pass rate of its bar, if the ratchet judged it.
    pub bar: Option<f64>,
}

impl Standing {
    /// On its true side of the floor.
    pub fn lower_bound(self) -> String {
        percent_against(self.passed.lower, &[self.floor])
    }

    fn describe(self) -> String {
        let (rate, lower, floor) =
            (percent(self.passed.rate), self.lower_bound(), limit(self.floor));
        match self.bar {
            Some(bar) => format!("{rate} pass, against a bar of {}", percent(bar)),
            None => {
                format!("{rate} pass, with a lower bound of {lower} against a floor of {floor}")
            }
        }
    }
}

/// Oldest release first. A release that scored no case of the class leaves a gap.
pub struct TrendChart<'a> {
    pub class: &'a str,
    /// The lower bound from which it passes today.
    pub target: Option<f64>,
    pub releases: Vec<(&'a Landmark, Option<Standing>)>,
}

impl TrendChart<'_> {
    pub fn has_bar(&self) -> bool {
        self.releases.iter().any(|(_, standing)| standing.is_some_and(|it| it.bar.is_some()))
    }
}

impl Chart for TrendChart<'_> {
    fn title(&self) -> String {
        format!("Pass rate by release: {}", self.class)
    }

    fn summary(&self) -> String {
        let scored: Vec<_> = self.releases.iter().filter_map(|(_, standing)| *standing).collect();
        let releases = count(scored.len() as u64, "release");
        match scored.last() {
            Some(latest) => format!("{releases}. In the latest, {}.", latest.describe()),
            None => "No release scored it.".to_owned(),
        }
    }

    fn axes(&self, size: Size) -> (Axis, Axis) {
        let numbers = self.releases.iter().map(|(release, _)| release.number.unsigned_abs().into());
        let standings = self.releases.iter().filter_map(|(_, standing)| *standing);
        let values =
            standings.flat_map(|it| [it.passed.rate, it.passed.lower, it.bar.unwrap_or(it.floor)]);
        (
            Axis::sequence("Release", &numbers.collect::<Vec<_>>(), size.ticks() - 1),
            Axis::percent("Cases passed", values.chain(self.target)),
        )
    }

    fn legend(&self) -> Vec<Key> {
        let mut keys = vec![(RATE, "pass rate"), (LOWER, "lower bound")];
        let has_floor = self.releases.iter().any(|it| it.1.is_some_and(|it| it.bar.is_none()));
        keys.extend(has_floor.then_some((FLOOR, "floor")));
        keys.extend(self.target.map(|_| (TARGET, "target")));
        keys.extend(self.has_bar().then_some((BAR, "bar")));
        keys
    }

    fn draw(&self, plot: &mut Plot, _: Size) -> Drawn {
        if let Some(target) = self.target {
            plot.draw(TARGET, [(-0.5, target), (self.releases.len() as f64 - 0.5, target)])?;
        }
        let placed: Vec<_> = (0..).map(f64::from).zip(&self.releases).collect();
        for unbroken in placed.split(|(_, (_, standing))| standing.is_none()) {
            let points = || unbroken.iter().filter_map(|(x, (it, at))| Some((*x, *it, (*at)?)));
            // Each release is drawn with the one of the two that decided.
            let limits = Vec::from_iter(points().map(|(x, _, it)| (x, it)));
            for part in limits.chunk_by(|one, next| one.1.bar.is_some() == next.1.bar.is_some()) {
                let limits = part.iter().map(|(x, it)| (x, it.bar.unwrap_or(it.floor)));
                let steps = limits.flat_map(|(x, y)| [(x - 0.5, y), (x + 0.5, y)]);
                plot.draw(if part[0].1.bar.is_some() { BAR } else { FLOOR }, steps)?;
            }
            let mut lower: Vec<_> = points().map(|(x, _, it)| (x, it.passed.lower)).collect();
            if let [(x, y)] = lower[..] {
                lower = vec![(x - 0.25, y), (x + 0.25, y)];
            }
            plot.draw(LOWER, lower)?;
            for (x, release, standing) in points() {
                let (top, tooltip) = ((x, standing.passed.rate), standing.describe());
                plot.draw((Mark::Whisker, RATE.1), [top, (x, standing.passed.lower)])?;
                plot.draw(RATE, [top])?;
                plot.describe(top, Some(&release.url), &format!("{}: {tooltip}", release.build));
            }
        }
        Ok(())
    }
}
