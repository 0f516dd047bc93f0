//! All agents, the most breached first, under what waits for the visitor.

use std::sync::Arc;

use chrono::{Datelike, Utc};
use holdpoint_domain::gate::Figures;
use holdpoint_domain::stats::Rate;
use holdpoint_domain::wording::{count, excerpt, number, percent};
use holdpoint_exports::charts::small;
use holdpoint_exports::period::day;
use holdpoint_store::portfolio::{Agent, RECENT_DAYS};
use holdpoint_store::projects::Project;
use holdpoint_store::releases::{Summary, WaitingHold};
use holdpoint_web::{PeriodQuery, links};
use leptos::prelude::*;
use serde::Deserialize;

use super::admin::ProjectForm;
use super::project::reasons;
use crate::islands::span;
use crate::ui::numbers::{blank, row_name, supported};
use crate::ui::{
    Card, CodeBlock, Field, Follow, Grid, Menu, Pager, Picture, Reply, Stat, StatusBadge, Strip,
    link, page, standing_tone, status_words, text,
};
use crate::visit::{Params, Visitor, use_query, use_visit, use_visitor};

const PAGE_SIZE: usize = 25;
const SHOWN_HOLDS: usize = 5;
const SHOWN_ARCHIVED: usize = 100;

#[derive(Deserialize)]
struct Query {
    /// How many agents to skip.
    skip: Option<usize>,
}

#[component]
pub fn Home() -> impl IntoView {
    page("All agents", async {
        let (visit, visitor) = (use_visit(), &*use_visitor());
        let (store, skip) = (&visitor.app.store, use_query::<Query>()?.skip.unwrap_or(0));
        let (agents, mut trends) = (store.agents(&visitor.principal).await?, Vec::new());
        let shown = &agents[skip.min(agents.len())..];
        for agent in shown.iter().take(PAGE_SIZE) {
            trends.push(store.trend(agent).await?);
        }
        let yours = super::project::failures::yours().await?;
        let from = |skip: usize, text| (format!("/?skip={skip}"), text);
        let previous = (skip > 0).then(|| from(skip.saturating_sub(PAGE_SIZE), "Previous agents"));
        let next = (shown.len() > PAGE_SIZE).then(|| from(skip + PAGE_SIZE, "More agents"));
        let headings = [
            "Agent",
            "May ship",
            "Newest build",
            ">Cases breached",
            "Trend",
            ">Tasks solved",
            "Excused until",
            "Recent builds",
        ];
        let rows = shown.iter().zip(&trends).map(|(agent, trend)| row(agent, trend)).collect();
        let table = (!agents.is_empty()).then(|| view! {
            {totals(&agents)}
            {waiting(&visit.bearings.waiting)}
            <Card id="agents" class="agents">
                <Grid name="Agents" headings rows />
                <Pager previous next />
                <p class="legend">
                    <small>
                        "The figures are those of the main branch's newest build that may ship, or else of its \
                         newest. Blue may ship on a person's word, or because it is no worse than before."
                    </small>
                </p>
            </Card>
        }.into_any());
        Ok(view! {
            <Follow />
            <div class="heading">
                <h1>"All agents"</h1>
                {(!agents.is_empty()).then(report_form)}
            </div>
            {table}
            <div id="yours">{yours}</div>
            {archive(&visit.bearings.projects)}
            {visit.bearings.projects.is_empty().then(|| no_projects(visitor))}
        })
    })
}

pub async fn report(visitor: Visitor, Params(period): Params<PeriodQuery>) -> Reply {
    Ok(period.respond(&visitor.app.store, &visitor.principal).await?)
}

/// It offers this quarter.
fn report_form() -> AnyView {
    let today = Utc::now().date_naive();
    let since =
        today.with_day(1).and_then(|it| it.with_month0(today.month0() / 3 * 3)).unwrap_or(today);
    view! {
        <Menu label="Report">
            <form method="get" action="/report.html" data-leaves>
                <p class="muted">
                    "One printable page: what shipped and on whose word, and what was stopped."
                </p>
                <Field
                    label="From"
                    name="since"
                    kind="date"
                    value=since.to_string()
                    required=true
                />
                <Field label="To" name="until" kind="date" value=today.to_string() />
                <p class="actions">
                    <button class="primary">"Download the report"</button>
                </p>
            </form>
        </Menu>
    }
    .into_any()
}

fn totals(agents: &[Arc<Agent>]) -> AnyView {
    let sum = |of: fn(&Agent) -> u64| agents.iter().map(|it| of(it)).sum::<u64>();
    let first_expiry = agents.iter().filter_map(|it| it.open_holds.1).min();
    let first_end = agents.iter().filter_map(|it| Some(it.excuses.first()?.until)).min();
    let of = |part: u64, whole: u64| format!("{} of {}", number(part), number(whole));
    view! {
        <div class="stats">
            <Stat
                name="Waiting for a decision"
                figure=number(sum(|it| it.open_holds.0))
                support=first_expiry
                    .map_or(
                        "no build is held".to_owned(),
                        |at| {
                            format!(
                                "the first expires in {}",
                                span((at - Utc::now()).num_seconds()),
                            )
                        },
                    )
            />
            <Stat
                name="Below their targets"
                figure=of(sum(|it| (it.figures.below_target > 0).into()), agents.len() as u64)
                support=first_end
                    .map_or(
                        "nothing is excused".to_owned(),
                        |it| format!("the first is excused until {}", day(it)),
                    )
            />
            <Stat
                name="Open failures"
                figure=number(sum(|it| it.open_failures))
                support=format!("in {}", count(sum(|it| (it.open_failures > 0).into()), "agent"))
            />
            <Stat
                name="Accepted on a person's word"
                figure=of(sum(|it| it.approved.0), sum(|it| it.approved.1))
                support=format!("releases of all branches, in {RECENT_DAYS} days")
            />
        </div>
    }
    .into_any()
}

fn row(agent: &Agent, trend: &[Arc<Figures>]) -> Vec<AnyView> {
    let Agent { name, recent, figures, .. } = agent;
    let address = |release: &Summary| links::release(name, release.number);
    let cell = |content: AnyView| view! { <td>{content}</td> }.into_any();
    let none = |text: &'static str| view! { <span class="muted">{text}</span> }.into_any();
    let title = view! { <b>{link(links::project(name), name)}</b> };
    let shipping =
        agent.shipping.as_ref().map(|it| link(address(it), excerpt(&text::build(&it.build), 20)));
    let newest = recent.first().map(|it| {
        view! {
            <a href=address(it) title=it.caveat.clone()>
                <StatusBadge standing=it />
            </a>
            <small>{text::ago(it.submitted_at)}</small>
        }
        .into_any()
    });
    let weakest = figures.weakest.as_ref().filter(|it| it.1 < 1.0);
    let weakest =
        weakest.map(|(class, rate)| format!("{} in {}", percent(1.0 - rate), excerpt(class, 20)));
    let breached = |it: Rate| {
        let support = weakest.unwrap_or_else(|| format!("of {}", count(it.n, "case")));
        supported("", (view! { <b>{percent(it.rate)}</b> }, support))
    };
    let trend = Vec::from_iter(trend.iter().map(|it| it.breached.map(|it| it.rate)));
    let excused = agent.excuses.first().map(|it| {
        let all = if let [_] = agent.excuses[..] {
            it.what.clone()
        } else {
            format!("The first of {} to end", agent.excuses.len())
        };
        view! {
            <a href=format!("{}/policy", links::project(name)) title=all>
                {it.until.format("%-d %b %Y").to_string()}
            </a>
        }
        .into_any()
    });
    let cells = recent
        .iter()
        .rev()
        .map(|it| (standing_tone(it), format!("{}: {}", text::build(&it.build), status_words(it))));
    vec![
        row_name(title, agent.is_sample.then(|| "synthetic sample data".to_owned())),
        cell(shipping.unwrap_or_else(|| none("nothing"))),
        cell(newest.unwrap_or_else(|| none("none yet"))),
        figures.breached.map_or_else(blank, breached),
        cell(view! { <Picture svg=small::trend(&trend) /> }.into_any()),
        figures.solved.map_or_else(blank, |it| crate::ui::numbers::figure(percent(it.rate))),
        cell(excused.unwrap_or_else(|| none("–"))),
        cell(view! { <Strip cells=cells.collect() /> }.into_any()),
    ]
}

fn archive(projects: &[Project]) -> Option<AnyView> {
    let archived = projects.iter().filter(|it| it.is_archived).take(SHOWN_ARCHIVED);
    let items = Vec::from_iter(
        archived.map(|it| view! { <li>{link(links::project(&it.name), &it.name)}</li> }),
    );
    (!items.is_empty()).then(|| {
        view! {
            <Card title="Archived">
                <ul class="inline">{items}</ul>
            </Card>
        }
        .into_any()
    })
}

fn waiting(holds: &[WaitingHold]) -> Option<AnyView> {
    let items = |holds: &[WaitingHold]| {
        let items = holds.iter().map(|hold| {
            let name = format!("{}: {}", hold.project, text::build(&hold.build));
            view! {
                <li>
                    <b>{link(links::release(&hold.project, hold.number), name)}</b>
                    {format!(" on {} will be blocked in ", hold.branch)}
                    {text::time_until(hold.expires_at)}
                    " unless someone decides."
                    <small>{reasons(&hold.stopped_by)}</small>
                </li>
            }
        });
        view! { <ul class="lines">{items.collect_view()}</ul> }.into_any()
    };
    let (first, later) = holds.split_at(holds.len().min(SHOWN_HOLDS));
    let later = (!later.is_empty()).then(|| {
        view! {
            <details>
                <summary>{count(later.len() as u64, "more hold")}</summary>
                {items(later)}
            </details>
        }
    });
    (!holds.is_empty()).then(|| {
        view! {
            <Card id="waiting" class="tinted hold" title="Waiting for you">
                {items(first)}
                {later}
            </Card>
        }
        .into_any()
    })
}

fn no_projects(visitor: &Visitor) -> AnyView {
    if !visitor.user.is_admin {
        let advice = format!("Ask a project's owner to add {} as a member.", visitor.user.name);
        return view! {
            <Card title="You have no projects yet">
                <p>{advice}</p>
            </Card>
        }
        .into_any();
    }
    let commands = format!(
        "holdpoint admin project add my-agent\n\
         export HOLDPOINT_URL={}\n\
         export HOLDPOINT_TOKEN=$(holdpoint admin token add my-agent --branches main)\n\
         holdpoint submit results.jsonl --project my-agent --build v1",
        visitor.app.site.public_url
    );
    view! {
        <Card title="Add your first project">
            <p>"A project is one agent that you ship."</p>
            <ProjectForm />
            <p>"Or, on the server:"</p>
            <CodeBlock text=commands />
        </Card>
    }
    .into_any()
}
