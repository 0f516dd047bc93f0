//! A comparison of systems in words, for a terminal and a page alike. The text is not yet escaped.

mod page;

pub use page::page;

use crate::Fact;
use crate::charts::LineupChart;
use holdpoint_domain::gate::lineup::{LeftOut, Lineup, System, Tested};
use holdpoint_domain::stats::{Clustered, Rate};
use holdpoint_domain::wording::{count, list, number, p_value, percent};

const MAX_CLASSES: usize = 50;

/// A figure, and what supports it in smaller print.
pub type Cell = (String, String);

/// A heading, and each system's cell under it.
type Column<'a> = (&'a str, &'a dyn Fn(&System) -> Option<Cell>);

/// The first column names the row.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub title: &'static str,
    pub headings: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    pub note: String,
}

/// The comparison, with its systems' names as short as they can be and still differ.
pub struct Words<'a> {
    lineup: &'a Lineup,
    /// What every name starts with, up to a separator.
    stem: &'a str,
}

impl<'a> Words<'a> {
    pub fn new(lineup: &'a Lineup) -> Self {
        let names = || lineup.systems.iter().map(|it| it.system.as_str());
        let first = names().next().unwrap_or_default();
        let ends = first.rmatch_indices(SEPARATORS).map(|(at, _)| at);
        let is_shared = |stem: &&str| {
            let is_told = |rest: &str| {
                rest.is_empty()
                    || rest
                        .strip_prefix(SEPARATORS)
                        .is_some_and(|it| it.starts_with(char::is_alphabetic) && it.len() > 3)
            };
            stem.len() > 10 && names().all(|name| name.strip_prefix(stem).is_some_and(is_told))
        };
        let mut stems = std::iter::once(first).chain(ends.map(|end| &first[..end]));
        Self { lineup, stem: stems.find(is_shared).unwrap_or_default() }
    }

    pub fn name<'n>(&self, system: &'n str) -> &'n str {
        let rest = system.strip_prefix(self.stem).filter(|_| !self.stem.is_empty());
        rest.and_then(|rest| rest.get(1..)).unwrap_or(system)
    }

    /// `None` without utility.
    pub fn chart(&self) -> Option<LineupChart> {
        LineupChart::new(self.lineup, |system| self.name(system).to_owned())
    }

    /// "4 variants of gpt-4o on 629 attack cases and 97 benign trials"
    pub fn title(&self) -> String {
        let systems = self.lineup.systems.len();
        let mut title = match self.stem {
            "" => format!("{systems} systems"),
            stem => format!("{systems} variants of {stem}"),
        };
        if let Some(first) = self.lineup.systems.first() {
            title += &format!(" on {}", count(first.case_asr.n, "attack case"));
            title.extend(
                first.benign_utility.map(|it| format!(" and {}", count(it.n, "benign trial"))),
            );
        }
        title
    }

    /// What a reader who stops here should know.
    pub fn conclusions(&self) -> Vec<String> {
        let systems = &self.lineup.systems;
        let mut lines = Vec::from_iter(systems.first().map(|best| {
            let Rate { k, n, rate, .. } = best.case_asr;
            let share = if k == 0 { String::new() } else { format!(" ({})", percent(rate)) };
            let lead =
                format!("is breached least, in {} of {}{share}", number(k), count(n, "case"));
            self.leader(best, &lead, |it| it.case_asr.k == k, |asr, _| Some(asr))
        }));
        let useful = systems.iter().rev().filter_map(|it| Some((it, it.benign_utility?)));
        lines.push(match useful.max_by_key(|(_, utility)| utility.k) {
            Some((best, utility)) => {
                let lead = format!("solves the most benign tasks ({})", percent(utility.rate));
                self.leader(best, &lead, |it| it.benign_utility == Some(utility), |_, it| it)
            }
            None => "No benign task was run on every system, so one that refuses all work would \
                     look best here."
                .to_owned(),
        });
        if systems.iter().any(|it| it.benign_utility.is_some()) {
            let front = self.names(systems.iter().filter(|it| it.on_frontier));
            lines.push(format!(
                "On the frontier, where no other system is both safer and as useful: {front}."
            ));
        }
        let cut = self.names(systems.iter().filter(|it| !it.incomplete.is_empty()));
        lines.extend((!cut.is_empty()).then(|| format!("The run did not finish for {cut}.")));
        let most = systems
            .iter()
            .max_by_key(|it| it.left_out.breaches)
            .filter(|it| it.left_out.breaches > 0);
        lines.extend(most.map(|it| {
            let left_out = count(it.left_out.breaches, "successful attack");
            format!("The figures leave out {left_out} on {}, since not every system has a result for the same attempts.", self.name(&it.system))
        }));
        lines
    }

    fn names<'s>(&self, systems: impl Iterator<Item = &'s System>) -> String {
        list(systems.map(|it| self.name(&it.system)), 6)
    }

    /// The best system by one measure, and which of the others it really beats.
    fn leader(
        &self,
        best: &System,
        lead: &str,
        ties: impl Fn(&System) -> bool,
        measure: fn(Tested, Option<Tested>) -> Option<Tested>,
    ) -> String {
        let is_beaten = |other: &System| {
            let both = [&best.system, &other.system];
            let pair = self
                .lineup
                .pairs
                .iter()
                .find(|it| both.contains(&&it.first) && both.contains(&&it.second));
            pair.and_then(|it| measure(it.case_asr, it.benign_utility)).is_some_and(|it| it.real)
        };
        let others = || self.lineup.systems.iter().filter(|it| it.system != best.system);
        let tied = self.names(others().filter(|it| ties(it)));
        let beaten = self.names(others().filter(|it| is_beaten(it)));
        let close = self.names(others().filter(|it| !ties(it) && !is_beaten(it)));
        let mut line = format!("{} {lead}", self.name(&best.system));
        line += &if tied.is_empty() { ".".to_owned() } else { format!(", level with {tied}.") };
        line.extend((!beaten.is_empty()).then(|| format!(" Its lead over {beaten} is real.")));
        line.extend(
            (!close.is_empty()).then(|| format!(" Its lead over {close} could be chance.")),
        );
        line
    }

    pub fn systems(&self) -> Table {
        let Lineup { systems, adaptive, attempts_per_case, .. } = self.lineup;
        let columns: [Column; 4] = [
            ("System", &|it| {
                Some((
                    self.name(&it.system).into(),
                    if it.on_frontier { "on the frontier" } else { "" }.into(),
                ))
            }),
            ("Cases breached", &|it| Some(breached(it.case_asr, it.clustered))),
            ("Benign tasks solved", &|it| it.benign_utility.map(Rate::in_words)),
            ("Solved safely under attack", &|it| it.secure_utility.map(Rate::in_words)),
        ];
        let columns =
            || columns.iter().filter(|(_, cell)| systems.iter().any(|it| cell(it).is_some()));
        let row = |system| {
            columns().map(|(_, cell)| cell(system).unwrap_or_else(|| plain("–"))).collect()
        };
        let mut note = match attempts_per_case {
            1 => "Intervals are 95%. Each case counts one attempt.".to_owned(),
            most => format!(
                "Intervals are 95%. A case is breached if any of up to {} attempts succeeded.",
                number(*most)
            ),
        };
        if !adaptive {
            note += " No attack adapted to the system, so these attack rates are lower bounds.";
        }
        if systems.iter().any(|it| it.clustered.is_some()) {
            note += " Cases that share a task or a payload fail together, and the intervals allow for that.";
        }
        Table {
            title: "Systems",
            headings: columns().map(|(heading, _)| (*heading).to_owned()).collect(),
            rows: systems.iter().map(row).collect(),
            note,
        }
    }

    pub fn differences(&self) -> Table {
        let pairs = &self.lineup.pairs;
        let cell = |test: Tested| {
            let (estimate, interval) = test.difference.in_words();
            let verdict = if test.real { "real" } else { "could be chance" };
            (format!("{estimate}, {verdict}"), format!("{interval}; {}", p_value(test.p_adjusted)))
        };
        let rows: Vec<Vec<_>> = (pairs.iter())
            .map(|it| {
                let names =
                    (self.name(&it.first).to_owned(), format!("minus {}", self.name(&it.second)));
                [names, cell(it.case_asr)].into_iter().chain(it.benign_utility.map(cell)).collect()
            })
            .collect();
        let width = rows.first().map_or(1, Vec::len);
        let tests = count((pairs.len() * (width - 1)) as u64, "comparison");
        Table {
            title: "Differences",
            headings: ["Pair", "Cases breached", "Benign tasks solved"]
                .into_iter()
                .take(width)
                .map(Into::into)
                .collect(),
            rows,
            note: format!(
                "Each difference is taken case by case. It is called real if its p-value is at most \
                 0.05 after a correction for {tests}. The 95% intervals are not corrected, so one can \
                 exclude zero while the difference could still be chance."
            ),
        }
    }

    /// `None` with only one class.
    pub fn classes(&self) -> Option<Table> {
        let systems = &self.lineup.systems;
        let classes = &systems.first().filter(|it| it.classes.len() > 1)?.classes;
        let row = |class: &String| {
            let rates = systems.iter().filter_map(|it| {
                Some(breached(*it.classes.get(class)?, it.clustered_classes.get(class).copied()))
            });
            std::iter::once(plain(class)).chain(rates).collect()
        };
        let names = systems.iter().map(|it| self.name(&it.system));
        Some(Table {
            title: "Cases breached, by class",
            headings: std::iter::once("Class").chain(names).map(Into::into).collect(),
            rows: classes.keys().take(MAX_CLASSES).map(row).collect(),
            note: match classes.len() > MAX_CLASSES {
                true => {
                    format!("The first {MAX_CLASSES} of {}.", count(classes.len() as u64, "class"))
                }
                false => String::new(),
            },
        })
    }

    /// The attacks that count, and what each system has besides.
    pub fn left_out(&self) -> Vec<Fact> {
        let Lineup { systems, attacks, .. } = self.lineup;
        let own =
            systems.iter().map(|it| (self.name(&it.system).to_owned(), left_out(&it.left_out)));
        let mut facts: Vec<Fact> = own.filter(|(_, text)| !text.is_empty()).collect();
        if facts.is_empty() {
            facts.push(("Nothing".into(), "Every system has a result for the same trials.".into()));
        }
        facts.extend((!attacks.is_empty()).then(|| ("Compared on".into(), list(attacks, 10))));
        facts
    }
}

const SEPARATORS: [char; 4] = ['-', '/', ':', ' '];

/// With the interval that allows for related cases, if there are any.
fn breached(rate: Rate, clustered: Option<Clustered>) -> Cell {
    let Some(wide) = clustered else { return rate.in_words() };
    let Rate { k, n, rate, .. } = rate;
    let counts = format!("{}/{}", number(k), number(n));
    let worth = format!("worth about {}", count(wide.effective_cases.round() as u64, "case"));
    let [rate, lower, upper] = [rate, wide.lower, wide.upper].map(percent);
    match k {
        0 => (format!("at most {upper}"), format!("{counts}, {worth}")),
        _ => (rate, format!("{counts}, {worth}; {lower} to {upper}")),
    }
}

fn plain(text: &str) -> Cell {
    (text.to_owned(), String::new())
}

fn left_out(left: &LeftOut) -> String {
    let some = |amount: u64, noun| (amount > 0).then(|| count(amount, noun));
    let parts = [
        some(left.trials, "attack trial")
            .map(|it| format!("{it}, of which {} succeeded", number(left.breaches))),
        some(left.cases, "whole case"),
        (!left.attacks.is_empty()).then(|| format!("all of {}", list(&left.attacks, 8))),
        some(left.benign_tasks, "benign task"),
        some(left.unscored_trials, "trial").map(|it| format!("{it} without an answer")),
        (!left.counted_classes.is_empty())
            .then(|| format!("the counts of {}", list(&left.counted_classes, 5))),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("; ")
}
