//! A class's interval, or its past lower bounds, drawn against its floor and hold band.

use holdpoint_domain::gate::report::ClassRow;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

const WIDTH: i32 = 220;
const MARGIN: i32 = 8;

// The style sheet finds these colours by value, and swaps them in the dark theme.
const BLOCK: RGBColor = RGBColor(0xFB, 0xE0, 0xDE);
const HOLD: RGBColor = RGBColor(0xFD, 0xEE, 0xCB);
const PASS: RGBColor = RGBColor(0xDF, 0xF3, 0xE6);
const INK: RGBColor = RGBColor(0x1A, 0x22, 0x30);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// The scale that all rows of one scorecard share: from a round figure up to 100%.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    from_percent: i32,
}

impl Scale {
    pub fn fitting<'a>(rows: impl Iterator<Item = &'a ClassRow>) -> Self {
        let ends =
            rows.map(
                |row| if row.cases_run > 0 { row.lower_bound().min(row.floor) } else { row.floor },
            );
        let lowest = ends.fold(1.0, f64::min) * 100.0;
        let fits = |from: &i32| f64::from(*from) < lowest;
        Self { from_percent: [94, 88, 80, 60, 40].into_iter().find(fits).unwrap_or(0) }
    }

    fn x(self, rate: f64) -> i32 {
        let share =
            (rate * 100.0 - f64::from(self.from_percent)) / f64::from(100 - self.from_percent);
        MARGIN + (share.clamp(0.0, 1.0) * f64::from(WIDTH - 2 * MARGIN)).round() as i32
    }

    /// The labels that stand above the intervals.
    pub fn axis(self) -> String {
        let middle = (self.from_percent + 100) / 2;
        let ticks = [(self.from_percent, HPos::Left), (middle, HPos::Center), (100, HPos::Right)];
        draw(14, |area| {
            ticks.into_iter().try_for_each(|(percent, side)| {
                let style =
                    ("sans-serif", 14).into_font().color(&INK).pos(Pos::new(side, VPos::Center));
                area.draw_text(
                    &format!("{percent}%"),
                    &style,
                    (self.x(f64::from(percent) / 100.0), 7),
                )
            })
        })
    }

    /// The tick marks the lower bound, which decides; the dot is the pass rate.
    pub fn interval(self, row: &ClassRow) -> String {
        let zones =
            [(0.0, row.floor, BLOCK), (row.floor, row.pass_at, HOLD), (row.pass_at, 1.0, PASS)];
        let (lower, upper) = row.bounds();
        let (lower, upper, line) = (self.x(lower), self.x(upper), INK.stroke_width(2));
        draw(22, |area| {
            for (from, to, colour) in zones {
                area.draw(&Rectangle::new([(self.x(from), 3), (self.x(to), 19)], colour.filled()))?;
            }
            let Some(rate) = row.pass_rate else { return Ok(()) };
            area.draw(&PathElement::new([(lower, 5), (lower, 17)], line))?;
            area.draw(&PathElement::new([(lower, 11), (upper, 11)], line))?;
            area.draw(&Circle::new((self.x(rate), 11), 4, INK.filled()))
        })
    }
}

/// Lower bounds, oldest first, over the zones that block, hold and pass. A `None` leaves a gap.
pub fn history(bounds: &[Option<f64>], floor: f64, target: f64) -> String {
    const HEIGHT: i32 = 72;
    let least = bounds.iter().flatten().fold(floor.min(target), |least, it| least.min(*it));
    let span = ((1.0 - least) * 1.2).max(0.001);
    let y = |rate: f64| 4 + (((1.0 - rate) / span).min(1.0) * f64::from(HEIGHT - 8)).round() as i32;
    let steps = (bounds.len() as i32 - 1).max(1);
    let x = |back: i32| WIDTH - MARGIN - back * (WIDTH - 2 * MARGIN) / steps;
    let spots = bounds.iter().rev().zip(0..).map(|(bound, back)| bound.map(|it| (x(back), y(it))));
    let spots: Vec<_> = spots.collect();
    draw(HEIGHT as u32, |area| {
        for (top, bottom, colour) in
            [(0, y(target), PASS), (y(target), y(floor), HOLD), (y(floor), HEIGHT, BLOCK)]
        {
            area.draw(&Rectangle::new([(0, top), (WIDTH, bottom)], colour.filled()))?;
        }
        for unbroken in spots.split(Option::is_none) {
            let line: Vec<_> = unbroken.iter().flatten().copied().collect();
            area.draw(&PathElement::new(line, INK.stroke_width(2)))?;
        }
        let mut dots = spots.iter().flatten().enumerate();
        dots.try_for_each(|(back, spot)| {
            area.draw(&Circle::new(*spot, if back == 0 { 4 } else { 2 }, INK.filled()))
        })
    })
}

fn draw(height: u32, paint: impl FnOnce(&Area) -> Drawn) -> String {
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (WIDTH as u32, height)).into_drawing_area();
        paint(&area).and_then(|()| area.present()).expect("drawing into a string cannot fail");
    }
    svg
}
