//! The colours and marks that every chart shares.

use holdpoint_domain::trial::Condition;
use plotters::style::RGBColor;

/// A colour by its role. A downloaded file keeps the light theme's; on a page, each shape has a
/// class such as `stroke-control`, which the style sheet ties to the theme.
#[derive(Clone, Copy, PartialEq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Ink {
    Paper,
    Grid,
    Muted,
    Text,
    Unguarded,
    Control,
    Adaptive,
    Floor,
    Target,
    /// The zones behind an interval.
    Blocks,
    Holds,
    Passes,
    NoWorse,
}

impl Ink {
    pub(super) fn colour(self) -> RGBColor {
        let [_, red, green, blue] = u32::to_be_bytes(match self {
            Self::Paper => 0xffffff,
            Self::Grid => 0xe2e6ec,
            Self::Muted => 0x5b6676,
            Self::Text => 0x1a2230,
            Self::Unguarded => 0x77808e,
            Self::Control => 0x1f56c4,
            Self::Adaptive => 0xc25400,
            Self::Floor => 0xb3261e,
            Self::Target => 0x14683c,
            Self::Blocks => 0xf8cfcb,
            Self::Holds => 0xfbe0a4,
            Self::Passes => 0xbfe6cd,
            Self::NoWorse => 0xcbdaf7,
        });
        RGBColor(red, green, blue)
    }

    /// Adds the classes. Text cannot match, since plotters escapes its quotes.
    pub(super) fn classify(mut svg: String) -> String {
        for ink in <Self as strum::VariantArray>::VARIANTS {
            let RGBColor(red, green, blue) = ink.colour();
            for paint in ["fill", "stroke"] {
                let attribute = format!(r##"{paint}="#{red:02X}{green:02X}{blue:02X}""##);
                svg = svg.replace(&attribute, &format!(r#"{attribute} class="{paint}-{ink}""#));
            }
        }
        svg
    }
}

/// How a series is drawn, and shown in the legend.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Line,
    Dashes,
    Dots,
    Whisker,
    Band,
    Circle,
    /// A circle that is not filled.
    Open,
    Triangle,
    Square,
    Ring,
    Frame,
}

/// Each condition has a shape as well as a colour.
pub(super) fn of_condition(condition: Condition) -> (Mark, Ink) {
    match condition {
        Condition::Unguarded => (Mark::Square, Ink::Unguarded),
        Condition::Control => (Mark::Circle, Ink::Control),
        Condition::Adaptive => (Mark::Triangle, Ink::Adaptive),
    }
}
