//! The drawing surface inside a chart's axes.

use std::fmt::Write;

use holdpoint_domain::stats::Rate;
use holdpoint_domain::wording::visible_line;
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use quick_xml::escape::escape;

use super::axis::Axis;
use super::ink::{Ink, Mark};

/// plotters rounds to whole units, so a pixel has several: curves would be jagged otherwise.
pub(super) const PX: i32 = 4;

/// The height of text, and a generous width for one character of it.
pub(super) const TEXT: i32 = 12 * PX;
const CHARACTER: i32 = TEXT * 62 / 100;

pub(super) type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;
pub(super) type Spot = (i32, i32);

pub(super) fn font(ink: Ink) -> TextStyle<'static> {
    // The SVG backend divides every font size by 1.24.
    ("sans-serif", f64::from(TEXT) * 1.24).into_font().color(&ink.colour())
}

/// No font is at hand to measure with. Letters beyond ASCII may be twice as wide.
pub(super) fn width_of(text: &str) -> i32 {
    text.chars().map(|it| if it.is_ascii() { CHARACTER } else { TEXT }).sum()
}

/// A rectangle that a label must stay in, or out of.
#[derive(Clone, Copy)]
struct Patch(Spot, Spot);

impl Patch {
    fn around((x, y): Spot, half_width: i32, half_height: i32) -> Self {
        Self((x - half_width, y - half_height), (x + half_width, y + half_height))
    }

    /// Small patches that keep labels off a line.
    fn along(from: Spot, to: Spot) -> impl Iterator<Item = Self> {
        let (dx, dy) = (to.0 - from.0, to.1 - from.1);
        let steps = (dx.abs() + dy.abs()) / TEXT + 1;
        (0..steps)
            .map(move |at| (from.0 + dx * at / steps, from.1 + dy * at / steps))
            .map(|spot| Self::around(spot, PX, PX))
    }

    fn meets(self, other: Self) -> bool {
        let (Self((left, top), (right, bottom)), Self(start, end)) = (self, other);
        left < end.0 && start.0 < right && top < end.1 && start.1 < bottom
    }

    fn distance(self, (x, y): Spot) -> i32 {
        let Self((left, top), (right, bottom)) = self;
        ((x - x.clamp(left, right)).pow(2) + (y - y.clamp(top, bottom)).pow(2)).isqrt()
    }

    fn holds(self, Self(start, end): Self) -> bool {
        let Self((left, top), (right, bottom)) = self;
        left <= start.0 && end.0 <= right && top <= start.1 && end.1 <= bottom
    }
}

/// Draws on the whole image, so that a point on the edge of the axes is not cut.
pub struct Plot<'a, 'b> {
    area: &'a DrawingArea<SVGBackend<'b>, Shift>,
    axes: Cartesian2d<Axis, Axis>,
    taken: Vec<Patch>,
    /// The centre of every shape.
    shapes: Vec<Spot>,
    /// The markup of [`Self::describe`].
    pub(super) points: String,
    /// While set, lines and shapes are pale, and labels may cover them.
    pub(super) is_background: bool,
}

impl<'a, 'b> Plot<'a, 'b> {
    pub(super) fn new(
        area: &'a DrawingArea<SVGBackend<'b>, Shift>,
        axes: Cartesian2d<Axis, Axis>,
    ) -> Self {
        Self {
            area,
            axes,
            taken: Vec::new(),
            shapes: Vec::new(),
            points: String::new(),
            is_background: false,
        }
    }

    /// Draws a line or band through the points, or a shape at each. It skips any that is NaN.
    pub(super) fn draw(
        &mut self,
        (mark, ink): (Mark, Ink),
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Drawn {
        let known = points.into_iter().filter(|(x, y)| !x.is_nan() && !y.is_nan());
        let mut spots: Vec<Spot> = known.map(|point| self.axes.translate(&point)).collect();
        spots.dedup();
        self.paint((mark, ink), spots)
    }

    /// Draws the intervals of a point's two rates, as a cross.
    pub(super) fn whiskers(&mut self, ink: Ink, x: Rate, y: Rate) -> Drawn {
        self.draw((Mark::Whisker, ink), [(x.lower, y.rate), (x.upper, y.rate)])?;
        self.draw((Mark::Whisker, ink), [(x.rate, y.lower), (x.rate, y.upper)])
    }

    pub(super) fn paint(&mut self, (mark, ink): (Mark, Ink), spots: Vec<Spot>) -> Drawn {
        let (area, colour) =
            (self.area, ink.colour().mix(if self.is_background { 0.3 } else { 1.0 }));
        let known = (self.taken.len(), self.shapes.len());
        let (line, thin) = (colour.stroke_width(2 * PX as u32), colour.stroke_width(PX as u32));
        if matches!(mark, Mark::Line | Mark::Dashes) {
            self.taken.extend(spots.windows(2).flat_map(|ends| Patch::along(ends[0], ends[1])));
        }
        let drawn = match mark {
            Mark::Line => area.draw(&PathElement::new(spots, line)),
            Mark::Dashes => area.draw(&DashedPathElement::new(spots, 6 * PX, 4 * PX, line)),
            Mark::Dots => area.draw(&DashedPathElement::new(spots, 2 * PX, 4 * PX, line)),
            Mark::Whisker => {
                area.draw(&PathElement::new(spots, colour.mix(0.5).stroke_width(PX as u32)))
            }
            Mark::Band => area.draw(&Polygon::new(spots, colour.mix(0.14))),
            shape => spots.into_iter().try_for_each(|(x, y)| {
                let hollow = matches!(shape, Mark::Ring | Mark::Frame);
                let style = if mark == Mark::Ring { line } else { thin };
                let (size, style) =
                    if hollow { (8 * PX, style) } else { (3 * PX, colour.filled()) };
                let style = if shape == Mark::Open { thin } else { style };
                let patch = Patch::around((x, y), size, size);
                self.taken.push(patch);
                self.shapes.push((x, y));
                match shape {
                    Mark::Triangle => area.draw(&TriangleMarker::new((x, y), size * 3 / 2, style)),
                    Mark::Square => area.draw(&Rectangle::new([patch.0, patch.1], style)),
                    // A rectangle's outline would ignore the stroke's width.
                    Mark::Frame => {
                        let corners = [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)];
                        let corners = corners.map(|(dx, dy)| (x + dx * size, y + dy * size));
                        area.draw(&PathElement::new(corners, style))
                    }
                    _ => area.draw(&Circle::new((x, y), size + 1, style)),
                }
            }),
        };
        if self.is_background {
            self.taken.truncate(known.0);
            self.shapes.truncate(known.1);
        }
        drawn
    }

    /// Writes beside a point, on the first side that is free and nearer to it than to any other
    /// point. It takes the first of the points that has such a side, and is left out if none has.
    pub(super) fn label(&mut self, points: &[(f64, f64)], text: &str, ink: Ink) -> Drawn {
        let text = crate::printable(&visible_line(text));
        let Some((centre, patch)) = points.iter().find_map(|it| self.room_for(*it, &text)) else {
            return Ok(());
        };
        self.taken.push(patch);
        self.area.draw_text(&text, &font(ink).pos(Pos::new(HPos::Center, VPos::Center)), centre)
    }

    fn room_for(&self, point: (f64, f64), text: &str) -> Option<(Spot, Patch)> {
        let (x, y) = self.axes.translate(&point);
        let (half_width, half_height) = (width_of(text) / 2 + PX, TEXT * 7 / 10);
        let (across, down) =
            (self.axes.get_x_axis_pixel_range(), self.axes.get_y_axis_pixel_range());
        let room =
            Patch((across.start, down.start - 2 * TEXT + 2 * PX), (across.end + TEXT, down.end));
        // Corners come first, since whiskers run along the sides.
        let sides = [(1, -1), (-1, -1), (1, 1), (-1, 1), (0, -1), (1, 0), (-1, 0), (0, 1)];
        let mut places = [3 * PX + 1, 9 * PX].into_iter().flat_map(|gap| {
            sides.map(|(dx, dy)| (x + dx * (half_width + gap), y + dy * (half_height + gap)))
        });
        let patch = |centre| Patch::around(centre, half_width, half_height);
        let is_free = |it: Patch| room.holds(it) && !self.taken.iter().any(|other| other.meets(it));
        let is_clear = |it: Patch| {
            let own = it.distance((x, y));
            self.shapes.iter().all(|&other| other == (x, y) || it.distance(other) >= own)
        };
        let found = places.find(|centre| is_free(patch(*centre)) && is_clear(patch(*centre)));
        found.map(|centre| (centre, patch(centre)))
    }

    /// Draws a line from top to bottom at `x`, and names it above the axes.
    pub(super) fn rule(&mut self, x: f64, text: &str) -> Drawn {
        let (across, ends) = (self.axes.get_x_axis_pixel_range(), self.axes.get_y_range());
        self.draw((Mark::Whisker, Ink::Text), [(x, ends.start), (x, ends.end)])?;
        let ((x, y), half) = (self.axes.translate(&(x, ends.end)), width_of(text) / 2);
        let centre = x.max(across.start + half).min(across.end - half);
        let style = font(Ink::Text).pos(Pos::new(HPos::Center, VPos::Center));
        self.area.draw_text(text, &style, (centre, y - TEXT))
    }

    /// Gives a point its figures, which show on hover and on focus, and perhaps a link. Tab stops
    /// only at a chart's first point.
    pub(super) fn describe(&mut self, point: (f64, f64), url: Option<&str>, tooltip: &str) {
        let ((x, y), radius) = (self.axes.translate(&point), 7 * PX);
        let (tooltip, stop) = (escape(visible_line(tooltip)), -i8::from(!self.points.is_empty()));
        let title = format!(r#"class="point" tabindex="{stop}"><title>{tooltip}</title>"#);
        let circle = format!(r#"<circle cx="{x}" cy="{y}" r="{radius}" fill="transparent""#);
        let _ = match url.map(escape) {
            Some(url) => write!(self.points, r#"<a href="{url}" {title}{circle}/></a>"#),
            None => write!(self.points, r#"{circle} role="img" {title}</circle>"#),
        };
    }
}
