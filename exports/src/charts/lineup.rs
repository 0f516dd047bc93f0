//! Several systems: the benign tasks that each solves against the cases in which it is breached.

use holdpoint_domain::gate::lineup::Lineup;
use holdpoint_domain::stats::Rate;
use holdpoint_domain::wording::{excerpt, list, percent};

use super::axis::Axis;
use super::chart::{Chart, Key, Size};
use super::ink::{Ink, Mark};
use super::plot::{Drawn, Plot};

const BEST: (Mark, Ink) = (Mark::Circle, Ink::Control);
const BEATEN: (Mark, Ink) = (Mark::Open, Ink::Text);
const FRONT: (Mark, Ink) = (Mark::Dashes, Ink::Control);
const WHISKER: (Mark, Ink) = (Mark::Whisker, Ink::Muted);

/// In the lineup's order, which is from the least breached on.
pub struct LineupChart(Vec<Placed>);

struct Placed {
    name: String,
    /// With its widest interval.
    breached: Rate,
    solved: Rate,
    on_frontier: bool,
}

impl Placed {
    fn place(&self) -> (f64, f64) {
        (self.breached.rate, self.solved.rate)
    }

    fn describe(&self) -> String {
        let [breached, solved] = [self.breached.rate, self.solved.rate].map(percent);
        format!("{}: {breached} breached, {solved} solved", self.name)
    }
}

impl LineupChart {
    /// `None` without utility.
    pub(crate) fn new(lineup: &Lineup, name: impl Fn(&str) -> String) -> Option<Self> {
        let placed = lineup.systems.iter().map(|it| {
            let own = it.case_asr;
            Some(Placed {
                name: name(&it.system),
                breached: it.clustered.map_or(own, |it| Rate {
                    lower: it.lower,
                    upper: it.upper,
                    ..own
                }),
                solved: it.benign_utility?,
                on_frontier: it.on_frontier,
            })
        });
        placed.collect::<Option<_>>().map(Self)
    }
}

impl Chart for LineupChart {
    fn title(&self) -> String {
        "Benign tasks solved against cases breached".to_owned()
    }

    fn summary(&self) -> String {
        list(self.0.iter().map(Placed::describe), 10)
    }

    fn axes(&self, _: Size) -> (Axis, Axis) {
        let breached = self.0.iter().flat_map(|it| [0.0, it.breached.upper]);
        let solved = self.0.iter().flat_map(|it| [it.solved.lower, it.solved.upper]);
        (Axis::percent("Cases breached", breached), Axis::percent("Benign tasks solved", solved))
    }

    fn legend(&self) -> Vec<Key> {
        vec![(BEST, "on the frontier"), (BEATEN, "behind it"), (WHISKER, "95% interval")]
    }

    fn draw(&self, plot: &mut Plot, size: Size) -> Drawn {
        plot.draw(FRONT, self.0.iter().filter(|it| it.on_frontier).map(Placed::place))?;
        for it in &self.0 {
            plot.whiskers(WHISKER.1, it.breached, it.solved)?;
            plot.draw(if it.on_frontier { BEST } else { BEATEN }, [it.place()])?;
            plot.describe(it.place(), None, &it.describe());
        }
        let most = if size.is_narrow() { 14 } else { 30 };
        self.0
            .iter()
            .try_for_each(|it| plot.label(&[it.place()], &excerpt(&it.name, most), Ink::Text))
    }
}
