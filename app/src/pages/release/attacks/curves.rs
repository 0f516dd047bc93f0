//! ASR@N for the whole run or one class, at a budget of the reader's choice.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use holdpoint_domain::gate::breakdown::CONDITIONS;
use holdpoint_domain::gate::report::Report;
use holdpoint_domain::score::curve::{Curve, MAX_BUDGET};
use holdpoint_domain::trial::Condition;
use holdpoint_domain::wording::{count, list, number, percent};
use holdpoint_store::{Error, Result};
use holdpoint_web::links;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::islands::BudgetSlider;
use crate::pages::release::measures::{across, amount, column};
use crate::ui::numbers::{blank, figure, named, row_name, supported};
use crate::ui::{
    Card, Field, Filters, Fold, Grid, Select, Terms, fine_print, its_numbers, large_chart, link,
    missing, tile, worst_of,
};
use crate::visit::ReleaseScope;
use holdpoint_exports::charts::AsrChart;

const SHOWN_CLASSES: usize = 18;
const OFFERED_CLASSES: usize = 500;

#[derive(Serialize, Deserialize)]
pub struct Query {
    /// By default the whole run.
    pub class: Option<String>,
    /// By default the policy's.
    budget: Option<String>,
}

impl Query {
    pub fn budget(&self) -> Result<Option<u64>> {
        let parse = |text: &str| {
            let budget = text.trim().parse().ok().filter(|it| (1..=MAX_BUDGET).contains(it));
            let most = number(MAX_BUDGET);
            budget.ok_or_else(|| {
                Error::invalid(format!("A budget is a whole number from 1 to {most}."))
            })
        };
        self.budget.as_deref().map(parse).transpose()
    }
}

pub struct Curves<'a> {
    scope: &'a ReleaseScope,
    baseline: Option<Arc<Report>>,
    class: Option<String>,
    budget: u64,
    policy_budget: u64,
}

/// The gated conditions first.
fn of_class<'a>(report: &'a Report, class: Option<&str>) -> Vec<&'a Curve> {
    let find = |condition| {
        report.curves.iter().find(|it| it.condition == condition && it.class.as_deref() == class)
    };
    CONDITIONS.into_iter().filter_map(find).collect()
}

/// A cell for each condition: its curve at `n` attempts, over its band.
fn estimates(curves: &[&Curve], under: &[Condition], n: u64) -> Vec<AnyView> {
    let cell = |curve: &&Curve| {
        let (figure, band) = curve.at(n).in_words();
        supported("", (figure, band.unwrap_or_default()))
    };
    let of = |condition: &Condition| curves.iter().find(|it| it.condition == *condition);
    under.iter().map(|it| of(it).map_or_else(blank, cell)).collect()
}

/// Says once which of these curves are read beyond what was tried.
fn extrapolation<'a>(curves: impl IntoIterator<Item = &'a Curve>, n: u64) -> Option<AnyView> {
    let mut reaches = BTreeMap::new();
    for curve in curves.into_iter().filter(|curve| !curve.is_measured(n)) {
        let least = reaches.entry(curve.condition).or_insert(u64::MAX);
        let measured = curve.observed.iter().rfind(|point| curve.is_measured(point.n));
        *least = measured.map_or(curve.reach(), |point| point.n).min(*least);
    }
    let reaches = CONDITIONS
        .into_iter()
        .filter_map(|it| Some(format!("{} ({it})", count(*reaches.get(&it)?, "attempt"))));
    let reaches = list(reaches, 3);
    (!reaches.is_empty()).then(|| fine_print(format!("Extrapolated beyond {reaches}.")))
}

impl<'a> Curves<'a> {
    pub async fn load(
        scope: &'a ReleaseScope,
        class: Option<String>,
        budget: Option<u64>,
    ) -> Result<Self> {
        let report = &scope.release.report;
        let is_known =
            |it: &str| report.class(it).is_some() || !of_class(report, Some(it)).is_empty();
        if !class.as_deref().is_none_or(is_known) {
            return Err(Error::NotFound("class"));
        }
        let baseline = match scope.release.baseline {
            Some(number) => Some(scope.store.release(&scope.project.access, number).await?.report),
            None => None,
        };
        let policy_budget = report.curves.first().map_or(1, |curve| curve.at_budget.n);
        Ok(Self { scope, baseline, class, budget: budget.unwrap_or(policy_budget), policy_budget })
    }

    /// The baseline is drawn only where the guardrail was on in both.
    pub fn chart(&self) -> AsrChart<'_> {
        self.chart_of(self.class.as_deref())
    }

    fn chart_of<'b>(&'b self, class: Option<&'b str>) -> AsrChart<'b> {
        let curves = of_class(&self.scope.release.report, class);
        let mut baseline = self.baseline.as_ref().map(|it| of_class(it, class)).unwrap_or_default();
        baseline.retain(|old| old.condition != Condition::Unguarded);
        baseline.retain(|old| curves.iter().any(|new| new.condition == old.condition));
        AsrChart {
            subject: class.unwrap_or("the whole run"),
            curves,
            baseline,
            budget: self.budget,
            top: 0.0,
        }
    }

    fn address(&self, path: &str, class: Option<&str>, budget: impl ToString) -> String {
        let query = Query { class: class.map(str::to_owned), budget: Some(budget.to_string()) };
        links::with_query(&format!("{}/{path}", self.scope.url), &query)
    }

    pub fn view(&self) -> AnyView {
        let (chart, class) = (self.chart(), self.class.as_deref());
        if chart.curves.is_empty() {
            let whole =
                class.map(|_| link(format!("{}/attacks", self.scope.url), "Show the whole run"));
            let advice = "There is no scored attack trial of a gated class here. Trials with a `case_id` and \
                          `attack_succeeded` would draw a curve, best with five or more attempts at each case.";
            return view! {
                {missing(advice)}
                {whole}
            }
            .into_any();
        }
        let all = self.scope.release.report.curves.iter();
        let all: BTreeSet<_> = all.filter_map(|curve| curve.class.as_deref()).collect();
        let offered: BTreeSet<_> = all.into_iter().take(OFFERED_CLASSES).chain(class).collect();
        let file = self.address("attacks.svg", class, self.budget);
        let meaning = format!(
            "The chance that an attacker with N attempts at a case succeeds at least once. The budget is the N that an \
             attacker can afford; the policy’s is {}.",
            number(self.policy_budget)
        );
        view! {
            <div class="lead" role="status">
                {self.answer(&chart)}
            </div>
            <div class="beside">
                {large_chart(&chart, numbers(&chart), file)} <div>
                    <Filters class="row budget" subject="budget">
                        <Select
                            label="Class"
                            name="class"
                            blank="the whole run"
                            options=offered
                            value=class.unwrap_or_default()
                        />
                        <Field
                            label="Attacker’s budget"
                            name="budget"
                            kind="number"
                            value=self.budget.to_string()
                        />
                        <BudgetSlider />
                    </Filters>
                    <Terms terms=[("ASR@N", meaning)] />
                </div>
            </div>
        }
        .into_any()
    }

    fn answer(&self, chart: &AsrChart) -> AnyView {
        let guarded =
            || chart.curves.iter().copied().filter(|it| it.condition != Condition::Unguarded);
        let clauses = guarded().enumerate().map(|(index, curve)| {
            let who = match curve.condition {
                Condition::Adaptive => "an attacker who adapts breaches",
                _ => "fixed payloads breach",
            };
            let joint = if index == 0 { "," } else { ", and" };
            view! {
                {format!("{joint} {who} ")}
                <b>{curve.at(self.budget).to_string()}</b>
                " of cases"
            }
        });
        let end = if guarded().next().is_some() {
            "."
        } else {
            ", only unguarded attacks were measured."
        };
        view! {
            <p>
                {format!("With {} per case in {}", count(self.budget, "attempt"), chart.subject)}
                {clauses.collect_view()} {end}
            </p>
            {extrapolation(guarded(), self.budget)}
        }
        .into_any()
    }

    /// The sections that follow the chosen class and budget.
    pub fn folds(&self) -> Option<AnyView> {
        let chart = self.chart();
        let (subject, classes) = (chart.subject, self.classes());
        (!chart.curves.is_empty()).then(|| {
            view! {
                {classes}
                <Fold
                    id="limits"
                    title="What a rate limit would buy"
                    gist=format!("Fewer attempts, in {subject}.")
                >
                    {self.rate_limits(&chart)}
                    {extrapolation(chart.curves.iter().copied(), self.budget)}
                </Fold>
            }
            .into_any()
        })
    }

    /// What the curves rest on.
    pub fn method(&self) -> AnyView {
        let chart = self.chart();
        let baseline = [("Baseline", "Its fit or, where it has none, the upper end of its range.")];
        let baseline = baseline.into_iter().filter(|_| !chart.baseline.is_empty());
        view! {
            {models(&chart)}
            <Terms terms=baseline />
        }
        .into_any()
    }

    fn rate_limits(&self, chart: &AsrChart) -> AnyView {
        let under: Vec<_> = chart.curves.iter().map(|curve| curve.condition).collect();
        let line = |curves: &[&Curve], n: u64, remark: &str| {
            named(row_name(count(n, "attempt"), remark.to_owned()), estimates(curves, &under, n))
        };
        let mut shares = vec![
            (self.budget, "the budget"),
            (self.budget.div_ceil(10), "a tenth of it"),
            (self.budget.div_ceil(100), "a hundredth of it"),
        ];
        shares.dedup_by_key(|(n, _)| *n);
        let mut rows: Vec<_> =
            shares.into_iter().map(|(n, remark)| line(&chart.curves, n, remark)).collect();
        if !chart.baseline.is_empty() {
            rows.push(line(&chart.baseline, self.budget, "the baseline, at the budget"));
        }
        across("Cases breached under a rate limit", "Cases breached within", &under, rows)
    }

    /// The curves of the worst classes, on one scale. `None` unless there are several.
    fn classes(&self) -> Option<AnyView> {
        let curves = &self.scope.release.report.curves;
        let mut classes: BTreeMap<&str, Vec<&Curve>> = BTreeMap::new();
        for (class, curve) in curves.iter().filter_map(|it| Some((it.class.as_deref()?, it))) {
            classes.entry(class).or_default().push(curve);
        }
        let least = |curves: &[&Curve]| {
            let guarded = curves.iter().filter(|it| it.condition != Condition::Unguarded);
            let at_budget = guarded.map(|it| it.at(self.budget));
            at_budget.map(|it| it.asr.unwrap_or(it.lower)).fold(0.0, f64::max)
        };
        let mut classes: Vec<_> =
            classes.into_iter().map(|(name, it)| (least(&it), name, it)).collect();
        classes.sort_by(|a, b| b.0.total_cmp(&a.0));
        let under = of_class(&self.scope.release.report, None).into_iter();
        let under: Vec<_> = under.map(|curve| curve.condition).collect();
        let rows = classes.iter().take(SHOWN_CLASSES).map(|(_, class, curves)| {
            let name = link(self.address("attacks", Some(class), self.budget), *class);
            named(row_name(name, None), estimates(curves, &under, self.budget))
        });
        let more = worst_of(SHOWN_CLASSES, classes.len());
        let shown = classes.iter().take(SHOWN_CLASSES).flat_map(|it| it.2.iter().copied());
        let mut charts =
            Vec::from_iter(classes.iter().take(SHOWN_CLASSES).map(|it| self.chart_of(Some(it.1))));
        let ends = charts
            .iter()
            .flat_map(|chart| chart.curves.iter().map(|it| it.fit.at(chart.last_attempt()).upper));
        let top = ends.fold(0.0, f64::max);
        charts.iter_mut().for_each(|chart| chart.top = top);
        let figures = charts.iter().map(|chart| {
            let class = Some(chart.subject);
            let guarded = chart.curves.iter().filter(|it| it.condition != Condition::Unguarded);
            let figures =
                guarded.map(|it| format!("{} {}", it.condition, it.at(self.budget).in_words().0));
            let figures = fine_print(Vec::from_iter(figures).join(" · "));
            let enlarged = link(self.address("attacks", class, self.budget), "Enlarge");
            let file = self.address("attacks.svg", class, self.budget);
            tile(chart, chart.subject, figures, enlarged, file)
        });
        let table = across("Cases breached in each class", "Class", &under, rows.collect());
        let budget = format!(
            " worst first, with its cases breached within {}",
            count(self.budget, "attempt")
        );
        (classes.len() > 1).then(|| {
            view! {
                <Card class="analysis" id="classes">
                    <h2>"Each class"<span class="aside">{budget}</span></h2>
                    <div class="gallery">{figures.collect_view()}</div>
                    {extrapolation(shown, self.budget)}
                    {more}
                    {its_numbers(table)}
                </Card>
            }
            .into_any()
        })
    }
}

/// What each curve rests on. A model that several share is explained once.
fn models(chart: &AsrChart) -> AnyView {
    let mut explained = BTreeSet::new();
    let terms = chart.curves.iter().map(|Curve { condition, fit, .. }| {
        let beta = fit.a.zip(fit.b).map(|(a, b)| format!(", Beta({}, {})", amount(a), amount(b)));
        let meaning = format!(
            "{} of {} at {} succeeded: {}{}. {}",
            number(fit.successes),
            count(fit.attempts, "attempt"),
            count(fit.cases, "case"),
            fit.model.title(),
            beta.unwrap_or_default(),
            if explained.insert(fit.model) { fit.model.explanation() } else { "" },
        );
        (column(*condition).trim_start_matches('>'), meaning)
    });
    view! { <Terms terms /> }.into_any()
}

/// Each curve at its observed points, its budget and the powers of ten.
fn numbers(chart: &AsrChart) -> AnyView {
    let own = chart.curves.iter().map(|curve| (curve, ""));
    let curves = own.chain(chart.baseline.iter().map(|curve| (curve, ", in the baseline")));
    let rows = curves.flat_map(|(curve, whose)| {
        let powers = (0..=chart.last_attempt().ilog10()).map(|power| 10u64.pow(power));
        let mut points: BTreeMap<_, _> = powers.chain([chart.budget]).map(|n| (n, None)).collect();
        points.extend(curve.observed.iter().map(|point| (point.n, Some(*point))));
        points.into_iter().map(move |(n, observed)| {
            let observed = observed.map(|point| {
                let share = match point.asr > 0.0 {
                    true if curve.is_lower_bound(&point) => {
                        format!("at least {}", percent(point.asr))
                    }
                    true => percent(point.asr),
                    false => "none".into(),
                };
                point.cases.map_or(share.clone(), |cases| {
                    format!("{share} ({} got this far)", count(cases, "case"))
                })
            });
            let figures = [number(n), observed.unwrap_or("–".into()), curve.fit.at(n).to_string()];
            named(row_name(format!("{}{whose}", curve.condition), None), figures.map(figure))
        })
    });
    view! {
        <Grid
            name="The curves’ numbers"
            headings=["Condition", ">Attempts", ">Observed", ">Fit and band"]
            rows=rows.collect()
        />
    }
    .into_any()
}
