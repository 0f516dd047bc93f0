//! Utility against attack rate. Positions across are percentages, so the chart takes any width
//! while its text keeps its size.

use std::fmt::Write;

use super::Words;
use crate::escape;
use holdpoint_domain::gate::lineup::{Lineup, System};
use holdpoint_domain::wording::{limit, percent};

/// The rules that a page with the chart needs. They use its palette.
pub const CHART_STYLE: &str = include_str!("chart.css");

/// The plot's edges: across in percent, and down in pixels.
const ACROSS: [f64; 2] = [12.0, 95.0];
const DOWN: [f64; 2] = [310.0, 34.0];
/// Names are drawn only from this width up, in pixels, so their room is reckoned for it.
const NAMED_WIDTH: f64 = 640.0;
const CHAR_WIDTH: f64 = 7.0;

/// A scale between round values.
struct Axis {
    first: f64,
    last: f64,
    step: f64,
    edges: [f64; 2],
}

impl Axis {
    fn covering(values: impl Iterator<Item = f64>, edges: [f64; 2]) -> Self {
        let (least, most) =
            values.fold((1.0, 0.0), |(least, most), it| (it.min(least), it.max(most)));
        let steps = [0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2];
        let step = steps.into_iter().find(|step| (most - least) / step <= 6.0).unwrap_or(0.2);
        let first = (least / step).floor();
        Self { first, last: (most / step).ceil().max(first + 1.0), step, edges }
    }

    fn at(&self, value: f64) -> f64 {
        let share = (value / self.step - self.first) / (self.last - self.first);
        (10.0 * (self.edges[0] + share * (self.edges[1] - self.edges[0]))).round() / 10.0
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let values = (self.first as u32..=self.last as u32).map(|it| f64::from(it) * self.step);
        values.map(|value| (self.at(value), limit(value)))
    }
}

/// A system's two rates, each between the ends of its widest interval.
fn rates(system: &System) -> Option<[[f64; 3]; 2]> {
    let (asr, utility) = (system.case_asr, system.benign_utility?);
    let (lower, upper) = system.clustered.map_or((asr.lower, asr.upper), |it| (it.lower, it.upper));
    Some([[lower, asr.rate, upper], [utility.lower, utility.rate, utility.upper]])
}

/// A `figure` with the drawing and its key, in which all text is escaped. `None` without utility.
pub fn chart(lineup: &Lineup) -> Option<String> {
    let (words, systems) = (Words::new(lineup), &lineup.systems);
    let rates: Vec<_> = systems.iter().map(rates).collect::<Option<_>>()?;
    let across = Axis::covering(rates.iter().flat_map(|it| it[0]).chain([0.0]), ACROSS);
    let down = Axis::covering(rates.iter().flat_map(|it| it[1]), DOWN);
    let spans: Vec<_> =
        rates.iter().map(|[x, y]| (x.map(|it| across.at(it)), y.map(|it| down.at(it)))).collect();
    let dots: Vec<_> = spans.iter().map(|(x, y)| (x[1], y[1])).collect();

    let mut drawing = frame(&across, &down);
    for ([left, x, right], [low, y, high]) in &spans {
        drawing += &line("whisker", (*left, *y), (*right, *y));
        drawing += &line("whisker", (*x, *low), (*x, *high));
    }
    let front = dots.iter().zip(systems).filter(|(_, it)| it.on_frontier).map(|(dot, _)| *dot);
    drawing.extend(Vec::from_iter(front).windows(2).map(|ends| line("front", ends[0], ends[1])));

    let mut taken: Vec<_> =
        dots.iter().map(|&(x, y)| [pixels(x) - 10.0, pixels(x) + 10.0, y]).collect();
    let mut key = String::new();
    for (number, (system, &(x, y))) in (1..).zip(systems.iter().zip(&dots)) {
        let (name, kind) =
            (words.name(&system.system), if system.on_frontier { "best" } else { "beaten" });
        let [breached, solved] = rates[number - 1].map(|it| percent(it[1]));
        let _ = write!(
            drawing,
            "<g class=\"{kind}\"><title>{}: {breached} breached, {solved} solved</title>\
             <circle cx=\"{x}%\" cy=\"{y}\" r=\"10\"/>\
             <text x=\"{x}%\" y=\"{y}\" dy=\"4\" text-anchor=\"middle\">{number}</text></g>",
            escape(name)
        );
        drawing.extend(label(name, (x, y), &mut taken));
        let _ = write!(key, "<span><b>{number}</b> {}</span> ", escape(name));
    }
    Some(format!(
        "<figure class=\"lineup\"><svg width=\"100%\" height=\"356\" role=\"img\" aria-label=\"Benign \
         tasks solved against cases breached, for each system. The table of systems has the numbers.\">\
         {drawing}</svg><figcaption>{key}<small>Up and to the left is better. Filled points are on \
         the frontier, and the thin lines are 95% intervals.</small></figcaption></figure>"
    ))
}

fn pixels(across: f64) -> f64 {
    across * NAMED_WIDTH / 100.0
}

fn line(class: &str, (x1, y1): (f64, f64), (x2, y2): (f64, f64)) -> String {
    format!(r#"<line class="{class}" x1="{x1}%" y1="{y1}" x2="{x2}%" y2="{y2}"/>"#)
}

fn frame(across: &Axis, down: &Axis) -> String {
    let ([left, right], [bottom, top]) = (ACROSS, DOWN);
    let mut frame = format!(
        r#"<text y="14">Benign tasks solved</text><text x="{right}%" y="350" text-anchor="end">Cases breached</text>"#
    );
    for (x, label) in across.ticks() {
        frame += &line("grid", (x, bottom), (x, top));
        frame +=
            &format!(r#"<text x="{x}%" y="{bottom}" dy="20" text-anchor="middle">{label}</text>"#);
    }
    for (y, label) in down.ticks() {
        frame += &line("grid", (left, y), (right, y));
        frame += &format!(
            r#"<text x="{left}%" y="{y}" dx="-12" dy="4" text-anchor="end">{label}</text>"#
        );
    }
    frame
}

/// A name at the first free corner of its point, if there is one. `taken` holds the left, the right
/// and the middle height of what is drawn already.
fn label(name: &str, (x, y): (f64, f64), taken: &mut Vec<[f64; 3]>) -> Option<String> {
    let width = CHAR_WIDTH * name.chars().count() as f64;
    let corners = [(12.0, 14.0), (12.0, -14.0), (-12.0, 14.0), (-12.0, -14.0)];
    let mut rooms = corners.into_iter().map(|(dx, dy)| {
        let left = pixels(x) + dx - if dx < 0.0 { width } else { 0.0 };
        (dx, [left, left + width, y + dy])
    });
    let (dx, room) = rooms.find(|(_, [left, right, middle])| {
        let is_clear =
            |it: &[f64; 3]| *right <= it[0] || it[1] <= *left || (middle - it[2]).abs() >= 16.0;
        pixels(ACROSS[0]) <= *left && *right <= NAMED_WIDTH && taken.iter().all(is_clear)
    })?;
    taken.push(room);
    let (anchor, y, name) = (if dx < 0.0 { "end" } else { "start" }, room[2].round(), escape(name));
    Some(format!(
        r#"<text class="name" x="{x}%" y="{y}" dx="{dx}" dy="4" text-anchor="{anchor}">{name}</text>"#
    ))
}
