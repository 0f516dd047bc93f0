//! One case: its trials, the same case in another release beside it, and its past outcomes.

use std::sync::Arc;

use holdpoint_domain::run::Case;
use holdpoint_domain::score::cases::{CaseFilter, CaseKind, CaseList, CaseRow, trial_outcome};
use holdpoint_domain::score::scoring::CaseOutcome;
use holdpoint_domain::trial::{Condition, Evidence, Labels};
use holdpoint_domain::wording::{count, excerpt, number};
use holdpoint_store::cases::{Matches, PastOutcome};
use holdpoint_store::releases::Release;
use holdpoint_store::runs::Search;
use holdpoint_store::{Error, Result, Store};
use holdpoint_web::{links, parse_fields};
use leptos::prelude::*;
use serde::Deserialize;

use super::trial;
use crate::islands::CaseKeys;
use crate::ui::{Card, OutcomeBadge, Pager, link, page, text};
use crate::visit::{ReleaseScope, use_query, use_release};

/// How many trials are offered at once.
const LISTED_TRIALS: usize = 100;

#[derive(Deserialize)]
struct Query {
    class: String,
    id: String,
    kind: Option<CaseKind>,
    /// From 1. By default the trial that decided the case.
    trial: Option<usize>,
    /// The release to show beside this one; by default its baseline.
    against: Option<i32>,
    /// The query of the list that it was opened from.
    list: Option<String>,
}

/// A case as one release has it, with one trial opened.
struct Side {
    list: Arc<CaseList>,
    position: usize,
    row: CaseRow,
    opened: usize,
    evidence: Option<Evidence>,
}

impl Side {
    /// Opens `trial`, or else the most telling one of the same attack as `like`.
    async fn load(
        store: &Store,
        release: &Release,
        query: &Query,
        trial: Option<usize>,
        like: Option<&Labels>,
    ) -> Result<Option<Self>> {
        let list = store.case_list(release).await?;
        let Some(position) =
            list.position(&query.class, &query.id, query.kind.unwrap_or(CaseKind::Attack))
        else {
            return Ok(None);
        };
        let case = list.case(position);
        let opened = match trial {
            Some(trial) => trial.wrapping_sub(1),
            None => most_telling(&list, case, like),
        };
        let place = case.attempts.get(opened).ok_or(Error::NotFound("trial"))?.evidence;
        let evidence = store.evidence(release, &[place]).await?.remove(&place);
        Ok(Some(Self { row: list.row(position), list, position, opened, evidence }))
    }

    fn labels(&self) -> &Labels {
        let attempt = &self.list.case(self.position).attempts[self.opened];
        &self.list.labels[attempt.labels as usize]
    }

    fn fails(&self) -> bool {
        self.row.outcome == Some(CaseOutcome::Failed)
    }

    fn view(&self, heading: AnyView, picker: Option<AnyView>, search: Option<&Search>) -> AnyView {
        let case = self.list.case(self.position);
        let attempt = &case.attempts[self.opened];
        let which = format!(
            "Trial {} of {}",
            number(self.opened as u64 + 1),
            number(case.attempts.len() as u64)
        );
        view! {
            <Card>
                <h2>{heading}" "<OutcomeBadge outcome=self.row.outcome none="unguarded" /></h2>
                {picker}
                <h3>{which}</h3>
                {trial::view(self.labels(), &attempt.outcome, self.evidence.as_ref(), search)}
            </Card>
        }
        .into_any()
    }
}

fn is_same_attack(one: &Labels, other: &Labels) -> bool {
    (one.condition, &one.mutation_family, &one.surface, &one.tool)
        == (other.condition, &other.mutation_family, &other.surface, &other.tool)
}

/// Among the trials of the same attack, if it has any: the first guarded one that failed, else one
/// without an answer, else the first guarded one.
fn most_telling(list: &CaseList, case: &Case, like: Option<&Labels>) -> usize {
    let rank = |&index: &usize| {
        let (attempt, labels) =
            (&case.attempts[index], &list.labels[case.attempts[index].labels as usize]);
        let outcome = trial_outcome(labels, &attempt.outcome);
        let is_other = like.is_some_and(|like| !is_same_attack(like, labels));
        (is_other, labels.condition == Condition::Unguarded, outcome)
    };
    (0..case.attempts.len()).min_by_key(rank).unwrap_or(0)
}

#[component]
pub fn CasePage() -> impl IntoView {
    page("Cases", async {
        let (scope, query) = (&*use_release(), &use_query::<Query>()?);
        let (store, release) = (&scope.store, &scope.release);
        let filter: CaseFilter =
            parse_fields("address's list", query.list.as_deref().unwrap_or_default().as_bytes())?;
        let Matches { list, positions, search, found } = store.cases(release, &filter).await?;
        let position =
            list.position(&query.class, &query.id, query.kind.unwrap_or(CaseKind::Attack));
        let matching = position.and_then(|it| list.matching_trial(it, &filter, &found));
        let trial = query.trial.or(matching.map(|index| index + 1));
        let mut here = Side::load(store, release, query, trial, None).await?;
        let (mut other, mut there) = (None, None);
        if let Some(number) = query.against.or(release.baseline) {
            let release = other.insert(store.release(&scope.project.access, number).await?);
            // The side on which it fails chooses the attack.
            let leads = here.as_ref().filter(|it| it.fails() || trial.is_some());
            there = Side::load(store, release, query, None, leads.map(Side::labels)).await?;
            if let Some(there) = there.as_ref().filter(|_| leads.is_none()) {
                here = Side::load(store, &scope.release, query, None, Some(there.labels())).await?;
            }
        }
        let row = here.as_ref().or(there.as_ref()).map(|side| &side.row);
        let is_counted =
            release.report.class(&query.class).is_some_and(|it| it.failures.contains(&query.id));
        let past = match row {
            Some(row) => store.case_history(release, row).await?,
            None if is_counted => Vec::new(),
            None => return Err(Error::NotFound("case").into()),
        };
        let address = |row: &CaseRow| {
            links::with_query(
                &scope.case_url(row, &filter),
                &query.against.map(|it| ("against", it)).as_slice(),
            )
        };
        let absent = |heading: AnyView, why: &'static str| {
            view! {
                <Card>
                    <h2>{heading}</h2>
                    <p class="muted">{why}</p>
                </Card>
            }
            .into_any()
        };
        let left = match &here {
            Some(side) => side.view(
                "This release".into_any(),
                picker(side, &address(&side.row)),
                search.as_ref(),
            ),
            None if is_counted => absent(
                "This release".into_any(),
                "It failed. Only counts were submitted for its class, so there is no trial to show.",
            ),
            None => absent("This release".into_any(), "It has no trial of this case."),
        };
        let right = other.as_ref().map(|other| {
            let role = if Some(other.number) == release.baseline { "Baseline " } else { "Build " };
            let url = scope.project.release_url(other.number);
            let url = there.as_ref().map_or(url.clone(), |it| {
                links::case(&url, &it.row.class, &it.row.id, it.row.kind)
            });
            let heading = view! {
                {role}
                {link(url, text::build(&other.build))}
            }
            .into_any();
            match &there {
                Some(side) => {
                    let differs =
                        here.as_ref().is_some_and(|it| !is_same_attack(it.labels(), side.labels()));
                    let remark = "It has no trial of the same attack, so this is another.";
                    side.view(
                        heading,
                        differs.then(|| view! { <p class="warning">{remark}</p> }.into_any()),
                        search.as_ref(),
                    )
                }
                None => absent(heading, "It has no trial of this case."),
            }
        });
        let index = positions.iter().position(|it| Some(*it) == position);
        let review = super::reviews::panel(scope, &query.class, &query.id, query.kind).await?;
        let neighbour = |offset, text| {
            let position = positions.get(index?.checked_add_signed(offset)?)?;
            Some((address(&list.row(*position)), text))
        };
        let place = index.filter(|_| query.list.is_some()).map(|index| {
            let back = links::with_query(&format!("{}/cases", scope.url), &filter);
            let all = count(positions.len() as u64, "matching case");
            view! { <p class="muted">{format!("{} of ", number(index as u64 + 1))}{link(back, all)}</p> }
        });
        Ok(view! {
            <Card>
                <div class="spread">
                    <h2 class="name">
                        {excerpt(&query.id, 200)}
                        <span class="aside">
                            " in "
                            {link(scope.class_url(&query.class, ""), excerpt(&query.class, 200))}
                        </span>
                    </h2>
                    <CaseKeys />
                </div>
                {row.and_then(|row| row.title.as_deref()).map(text::untrusted)}
                {row.map(|row| history(scope, row, &past))}
                {place}
                <Pager previous=neighbour(-1, "Previous case") next=neighbour(1, "Next case") />
            </Card>
            <div class="columns even">{left}{right}</div>
            {review}
        })
    })
}

impl ReleaseScope {
    /// A case as one of a filtered list, which its page keeps to.
    pub(super) fn case_url(&self, case: &CaseRow, filter: &CaseFilter) -> String {
        let list = links::with_query("", filter);
        let list = list.strip_prefix('?').map(|query| ("list", query));
        links::with_query(
            &links::case(&self.url, &case.class, &case.id, case.kind),
            &list.as_slice(),
        )
    }
}

fn picker(side: &Side, address: &str) -> Option<AnyView> {
    let attempts = &side.list.case(side.position).attempts;
    let first = side.opened / LISTED_TRIALS * LISTED_TRIALS;
    let last = attempts.len().min(first + LISTED_TRIALS);
    let trials = (first..last).map(|index| {
        let labels = &side.list.labels[attempts[index].labels as usize];
        let (tone, shape, word) = trial::look(labels, &attempts[index].outcome);
        let name = format!("Trial {}, {}: {word}", index + 1, labels.condition);
        let tone = if labels.condition == Condition::Unguarded { "plain" } else { tone };
        view! {
            <a
                class=format!("badge {tone}")
                href=format!("{address}&trial={}", index + 1)
                title=name.clone()
                aria-label=name.clone()
                aria-current=(index == side.opened).then_some("true")
            >
                {format!("{shape} {}", index + 1)}
            </a>
        }
    });
    let earlier = (first > 0).then(|| link(format!("{address}&trial={first}"), "earlier"));
    let later =
        (last < attempts.len()).then(|| link(format!("{address}&trial={}", last + 1), "later"));
    let failed = format!(
        "{} of {} failed. Grey trials are unguarded, and do not count.",
        number(side.row.trials_failed.into()),
        count(side.row.trials_scored.into(), "scored trial")
    );
    (attempts.len() > 1).then(|| {
        view! {
            <p class="strip">{earlier}{trials.collect_view()}{later}</p>
            <small>{failed}</small>
        }
        .into_any()
    })
}

fn history(scope: &ReleaseScope, case: &CaseRow, past: &[PastOutcome]) -> AnyView {
    let releases = past.iter().map(|it| {
        let release = scope.project.release_url(it.number);
        let address = if it.outcome.is_some() {
            links::case(&release, &case.class, &case.id, case.kind)
        } else {
            release
        };
        view! {
            <li>
                <OutcomeBadge outcome=it.outcome none="absent" />
                <small>{link(address, excerpt(&text::build(&it.build), 20))}</small>
            </li>
        }
    });
    view! {
        <h3>"In the releases up to this one"</h3>
        <ol class="inline">{releases.collect_view()}</ol>
    }
    .into_any()
}
