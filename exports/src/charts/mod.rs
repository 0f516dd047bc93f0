//! Charts: plain functions from data to SVG, drawn by plotters.

mod asr;
mod axis;
mod chart;
mod frontier;
mod ink;
mod lineup;
mod plot;
pub mod small;
#[cfg(test)]
mod tests;
mod trend;

pub use asr::AsrChart;
pub use chart::{Chart, Key, Size, legend};
pub use frontier::FrontierChart;
pub use lineup::LineupChart;
pub use trend::{Standing, TrendChart};

/// The rules that tie a drawing's colours to the palette of the page that it is on.
pub const STYLE: &str = include_str!("chart.css");

/// A release, as a chart names it and links to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Landmark {
    pub number: i32,
    pub build: String,
    pub url: String,
}
