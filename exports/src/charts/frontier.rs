//! Utility against attack success, with a point for each condition of each release.

use holdpoint_domain::score::frontier::{Point, Utility};
use holdpoint_domain::stats::Rate;
use holdpoint_domain::trial::Condition;
use holdpoint_domain::wording::{count, excerpt, list, percent};

use super::Landmark;
use super::axis::Axis;
use super::chart::{Chart, Key, Size};
use super::ink::{Ink, Mark, of_condition};
use super::plot::{Drawn, Plot};

/// With more points than this, all but this release and its baseline go into the background.
const MOST_NAMED: usize = 8;
const NAME_CHARS: usize = 25;

/// The frontier of one surface, or of whole runs.
pub struct FrontierChart<'a> {
    pub subject: &'a str,
    pub utility: Utility,
    pub points: Vec<Point<&'a Landmark>>,
    /// Release numbers.
    pub candidate: i32,
    pub baseline: Option<i32>,
}

fn place(point: &Point<&Landmark>) -> (f64, f64) {
    (point.case_asr.rate, point.utility.rate)
}

fn describe(point: &Point<&Landmark>) -> String {
    let [breached, solved] = [point.case_asr.rate, point.utility.rate].map(percent);
    format!("{} ({}: {breached} breached, {solved} solved)", point.release.build, point.condition)
}

impl FrontierChart<'_> {
    /// Whether there are too many points to name each.
    fn is_crowded(&self) -> bool {
        self.points.len() > MOST_NAMED
    }

    fn is_marked(&self, point: &Point<&Landmark>) -> bool {
        [Some(self.candidate), self.baseline].contains(&Some(point.release.number))
    }

    fn of_release(&self, number: Option<i32>) -> impl Iterator<Item = &Point<&Landmark>> {
        self.points.iter().filter(move |point| Some(point.release.number) == number)
    }

    /// The release's role, or its number and, where there is room, what sets its build's name apart.
    fn name(&self, release: &Landmark, size: Size) -> String {
        let Landmark { number, build, .. } = release;
        let shared =
            |at: &usize| self.points.iter().all(|it| it.release.build.starts_with(&build[..*at]));
        let cuts = build.rmatch_indices(['-', '_', '/']).map(|(at, _)| at);
        let is_long = build.chars().count() > NAME_CHARS;
        let own = match cuts.filter(|_| is_long).find(shared) {
            Some(at) => format!("…{}", &build[at + 1..]),
            None => build.clone(),
        };
        match *number {
            it if it == self.candidate => "this release".to_owned(),
            it if Some(it) == self.baseline => "baseline".to_owned(),
            _ if size.is_narrow() => format!("#{number}"),
            _ => format!("#{number} {}", excerpt(&own, NAME_CHARS)),
        }
    }

    /// From left to right.
    fn front(&self, condition: Condition) -> Vec<(f64, f64)> {
        let on_front = self.points.iter().filter(|it| it.on_front && it.condition == condition);
        let mut places: Vec<_> = on_front.map(place).collect();
        places.sort_by(|a, b| a.0.total_cmp(&b.0));
        places.dedup();
        places
    }
}

impl Chart for FrontierChart<'_> {
    fn title(&self) -> String {
        format!("Utility against attack success: {}", self.subject)
    }

    fn summary(&self) -> String {
        let points = count(self.points.len() as u64, "point");
        match list(self.points.iter().filter(|it| it.on_front).map(describe), 5) {
            none if none.is_empty() => "No release measured both.".to_owned(),
            front => format!("{points}. On the front: {front}."),
        }
    }

    fn axes(&self, _: Size) -> (Axis, Axis) {
        let ends = |rate: Rate| [rate.lower, rate.upper];
        let title = match self.utility {
            Utility::Benign => "Benign tasks solved",
            Utility::Secure => "Solved safely under attack",
        };
        let breached = || self.points.iter().flat_map(|it| ends(it.case_asr));
        let most = breached().fold(0.0, f64::max);
        // Unguarded points would otherwise squeeze the guarded ones against the axis.
        let squeezed = self.points.iter().filter(|it| it.case_asr.upper < most / 10.0).count();
        let x = match squeezed {
            ..2 => Axis::percent("Cases breached", breached()),
            _ => Axis::spread_percent("Cases breached", most),
        };
        (x, Axis::percent(title, self.points.iter().flat_map(|it| ends(it.utility))))
    }

    fn legend(&self) -> Vec<Key> {
        let present = |it: &&Condition| self.points.iter().any(|point| point.condition == **it);
        let conditions = Condition::ALL.iter().filter(present);
        let mut keys: Vec<Key> = conditions.map(|&it| (of_condition(it), it.as_str())).collect();
        let has = |number| self.of_release(number).next().is_some();
        let has_front = Condition::ALL.iter().any(|&condition| self.front(condition).len() > 1);
        let others = [
            (has(Some(self.candidate)), (Mark::Ring, Ink::Text), "this release"),
            (has(self.baseline), (Mark::Frame, Ink::Text), "baseline"),
            (has_front, (Mark::Line, Ink::Muted), "Pareto front"),
            (!self.points.is_empty(), (Mark::Whisker, Ink::Muted), "95% interval"),
        ];
        keys.extend(others.into_iter().filter(|it| it.0).map(|(_, pen, text)| (pen, text)));
        keys
    }

    fn draw(&self, plot: &mut Plot, size: Size) -> Drawn {
        let stands_out = |point: &&Point<&Landmark>| !self.is_crowded() || self.is_marked(point);
        let (mut front, back): (Vec<_>, Vec<_>) = self.points.iter().partition(stands_out);
        plot.is_background = self.is_crowded();
        for &condition in Condition::ALL {
            plot.draw((Mark::Line, of_condition(condition).1), self.front(condition))?;
        }
        for point in &back {
            plot.draw(of_condition(point.condition), [place(point)])?;
        }
        plot.is_background = false;
        for point in &front {
            let pen = of_condition(point.condition);
            plot.whiskers(pen.1, point.case_asr, point.utility)?;
            plot.draw(pen, [place(point)])?;
        }
        plot.draw((Mark::Frame, Ink::Text), self.of_release(self.baseline).map(place))?;
        plot.draw((Mark::Ring, Ink::Text), self.of_release(Some(self.candidate)).map(place))?;
        for point in &self.points {
            plot.describe(place(point), Some(&point.release.url), &describe(point));
        }
        if size == Size::Tile {
            // The legend tells the releases apart, which leaves room to name the conditions.
            let name = |it: &Point<_>| {
                plot.label(&[place(it)], it.condition.as_str(), of_condition(it.condition).1)
            };
            return self.of_release(Some(self.candidate)).try_for_each(name);
        }
        front.sort_by_key(|it| {
            (it.release.number != self.candidate, !self.is_marked(it), !it.on_front)
        });
        front
            .iter()
            .try_for_each(|it| plot.label(&[place(it)], &self.name(it.release, size), Ink::Text))
    }
}
