//! From a chart's data to SVG: the frame, the axes and the legend.

use holdpoint_domain::wording::{excerpt, list, visible_line};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::Axis;
use super::ink::{Ink, Mark};
use super::plot::{Drawn, PX, Plot, Spot, TEXT, font, width_of};
use crate::escape;

const LEGEND_ROW: i32 = 20 * PX;
const SAMPLE: i32 = 18 * PX;

/// Text keeps its size, so a chart is drawn for the room that it has rather than shrunk.
#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    /// For a phone.
    Narrow,
    /// One of several in a row: narrow, and without a legend.
    Tile,
    Wide,
    /// To be saved: wide, with a title and without links.
    File,
}

impl Size {
    pub(super) fn is_narrow(self) -> bool {
        matches!(self, Self::Narrow | Self::Tile)
    }

    /// The width and height of the axes with their labels, in pixels.
    fn pixels(self) -> (i32, i32) {
        match self {
            Self::Narrow => (340, 250),
            Self::Tile => (310, 230),
            Self::Wide | Self::File => (660, 340),
        }
    }

    /// How many labels fit along the horizontal axis.
    pub(super) fn ticks(self) -> usize {
        if self.is_narrow() { 6 } else { 12 }
    }
}

/// One entry of a legend.
pub type Key = ((Mark, Ink), &'static str);

/// Data that can be drawn on two axes.
pub trait Chart {
    fn title(&self) -> String;

    /// What the chart shows, for someone who cannot see it.
    fn summary(&self) -> String;

    fn axes(&self, size: Size) -> (Axis, Axis);

    fn legend(&self) -> Vec<Key>;

    fn draw(&self, plot: &mut Plot, size: Size) -> Drawn;

    /// A whole `<svg>` element, in which all text is escaped.
    fn svg(&self, size: Size) -> String {
        let (width, height) = size.pixels();
        let top = if size == Size::File { 2 * TEXT } else { 0 };
        let keys = if size == Size::Tile { Vec::new() } else { self.legend() };
        let legend = lay_out(keys, width * PX, top + height * PX);
        let bottom = legend.last().map_or(top + height * PX, |((_, y), _)| y + LEGEND_ROW * 3 / 4);
        let (mut drawn, mut points) = (String::new(), String::new());
        let mut paint = || -> Drawn {
            let backend = SVGBackend::with_string(&mut drawn, ((width * PX) as u32, bottom as u32));
            let area = backend.into_drawing_area();
            if size == Size::File {
                area.fill(&Ink::Paper.colour())?;
                area.draw_text(&excerpt(&self.title(), 90), &font(Ink::Text), (TEXT, TEXT))?;
            }
            let frame = area.margin(top, bottom - top - height * PX, 0, 0);
            let mut plot = Plot::new(&area, grid(&frame, self.axes(size))?);
            self.draw(&mut plot, size)?;
            draw_legend(&area, &mut plot, &legend)?;
            points = if size == Size::File { String::new() } else { plot.points };
            Ok(())
        };
        paint().expect("drawing into a string cannot fail");
        wrap(&drawn, &points, (width, bottom), &format!("{}. {}", self.title(), self.summary()))
    }
}

/// A legend alone, with each key once.
pub fn legend(keys: &[Key], size: Size) -> String {
    let is_first = |(index, key): &(usize, &Key)| !keys[..*index].contains(key);
    let keys: Vec<Key> = keys.iter().enumerate().filter(is_first).map(|(_, key)| *key).collect();
    let name = format!("Legend: {}", list(keys.iter().map(|key| key.1), usize::MAX));
    let (width, mut drawn) = (size.pixels().0, String::new());
    let legend = lay_out(keys, width * PX, 0);
    let bottom = legend.last().map_or(0, |((_, y), _)| y + LEGEND_ROW * 3 / 4);
    {
        let backend = SVGBackend::with_string(&mut drawn, ((width * PX) as u32, bottom as u32));
        let (area, axis) = (backend.into_drawing_area(), || Axis::percent("", [0.0]));
        let mut plot = Plot::new(&area, Cartesian2d::new(axis(), axis(), (0..1, 0..1)));
        draw_legend(&area, &mut plot, &legend).expect("drawing into a string cannot fail");
    }
    wrap(&drawn, "", (width, bottom), &name)
}

fn draw_legend(
    area: &DrawingArea<SVGBackend, plotters::coord::Shift>,
    plot: &mut Plot,
    legend: &[(Spot, Key)],
) -> Drawn {
    legend.iter().try_for_each(|&((x, y), (pen, text))| {
        plot.paint(pen, sample(pen.0, (x, y)))?;
        let style = font(Ink::Muted).pos(Pos::new(HPos::Left, VPos::Center));
        area.draw_text(text, &style, (x + SAMPLE + 5 * PX, y))
    })
}

/// plotters' own opening tag has no room for a name, and sets the size in its units.
pub(super) fn wrap(drawn: &str, points: &str, (width, bottom): (i32, i32), name: &str) -> String {
    let shapes = drawn.split_once('>').map_or("", |(_, rest)| rest).replace("</svg>", "");
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{}" viewBox="0 0 {} {bottom}" role="{}" aria-label="{}">{}{points}</svg>"#,
        bottom / PX,
        width * PX,
        if points.contains("<a ") { "group" } else { "img" },
        escape(&visible_line(name)),
        Ink::classify(shapes),
    )
}

fn grid(
    frame: &DrawingArea<SVGBackend, plotters::coord::Shift>,
    (x, y): (Axis, Axis),
) -> Result<Cartesian2d<Axis, Axis>, DrawingAreaErrorKind<std::io::Error>> {
    let (x_title, y_title) = (x.title.clone(), y.title.clone());
    let mut chart = ChartBuilder::on(frame)
        .margin(4 * PX)
        .margin_top(2 * TEXT)
        .margin_right(18 * PX)
        .x_label_area_size(46 * PX)
        .y_label_area_size(64 * PX)
        .build_cartesian_2d(x, y)?;
    chart
        .configure_mesh()
        .bold_line_style(Ink::Grid.colour().stroke_width(PX as u32))
        .axis_style(Ink::Grid.colour().stroke_width(PX as u32))
        .set_all_tick_mark_size(4 * PX)
        .set_tick_mark_size(LabelAreaPosition::Bottom, 6 * PX)
        .label_style(font(Ink::Muted))
        .axis_desc_style(font(Ink::Text))
        .x_desc(x_title)
        .y_desc(y_title)
        .draw()?;
    Ok(chart.as_coord_spec().clone())
}

/// Flows the legend's entries into rows under `top`.
fn lay_out(keys: Vec<Key>, width: i32, top: i32) -> Vec<(Spot, Key)> {
    let margin = 4 * PX;
    let (mut x, mut y) = (margin, top + LEGEND_ROW * 3 / 4);
    let place = |key: Key| {
        let needed = SAMPLE + 5 * PX + width_of(key.1);
        if x > margin && x + needed > width {
            (x, y) = (margin, y + LEGEND_ROW);
        }
        let spot = (x, y);
        x += needed + 8 * PX;
        (spot, key)
    };
    keys.into_iter().map(place).collect()
}

/// Where to draw a mark so that it fills a legend's sample.
fn sample(mark: Mark, (x, y): Spot) -> Vec<Spot> {
    let (end, half) = (x + SAMPLE, TEXT / 2);
    match mark {
        Mark::Line | Mark::Dashes | Mark::Dots | Mark::Whisker => vec![(x, y), (end, y)],
        Mark::Band => vec![(x, y - half), (end, y - half), (end, y + half), (x, y + half)],
        _ => vec![(x + SAMPLE / 2, y)],
    }
}
