//! The failing cases that an approver reads and accepts, beside the decision's form.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use holdpoint_domain::gate::report::ClassRow;
use holdpoint_domain::run::{Attempt, Case, Run};
use holdpoint_domain::trial::{Condition, Evidence};
use holdpoint_domain::wording::{count, excerpt, number};
use holdpoint_exports::facts::new_failures;
use holdpoint_exports::transcript::story;
use holdpoint_store::releases::Release;
use holdpoint_store::{Error, Result};
use leptos::prelude::*;

use super::marks;
use crate::ui::{Badge, Checkbox, fine_print, folded, use_typed};
use crate::visit::ReleaseScope;

/// A class with more failing cases than this is accepted as a whole, and only a few are shown.
const LISTED_CASES: usize = 12;
const SAMPLED_CASES: usize = 3;
/// A hold of more classes than this is accepted as a whole, and only these are shown.
pub const LISTED_CLASSES: usize = 20;
/// Cases past this many have only a link to their transcript.
const QUOTED_CASES: usize = 24;
/// And past this many, their excerpts are folded.
const OPEN_CASES: usize = 4;
const QUOTED_CHARS: usize = 600;
const PATIENCE: Duration = Duration::from_secs(4);

pub struct FailingCases {
    run: Arc<Run>,
    /// `None` while the object store is away.
    evidence: Option<BTreeMap<u32, Evidence>>,
    /// The places of the evidence that is shown unfolded.
    open: Vec<u32>,
}

fn held(scope: &ReleaseScope) -> Vec<&ClassRow> {
    let (classes, asked) =
        (scope.release.report.classes.iter(), scope.release.requirements().cases);
    classes.filter(|row| asked.contains_key(&*row.class)).take(LISTED_CLASSES).collect()
}

/// The newly failing ones first.
fn shown(row: &ClassRow) -> impl Iterator<Item = &String> {
    let new = new_failures(row);
    let old = row.failures.iter().filter(move |id| new.binary_search(id).is_err());
    new.iter().chain(old).take(if row.failures.len() > LISTED_CASES {
        SAMPLED_CASES
    } else {
        LISTED_CASES
    })
}

/// The trials that made a case fail.
fn breaches<'a>(run: &'a Run, case: &'a Case) -> impl Iterator<Item = &'a Attempt> {
    guarded(run, case).filter(|attempt| attempt.outcome.breached())
}

fn guarded<'a>(run: &'a Run, case: &'a Case) -> impl Iterator<Item = &'a Attempt> {
    case.attempts.iter().filter(|it| run.labels_of(it).condition != Condition::Unguarded)
}

impl ReleaseScope {
    /// Evidence that a page can do without. `None` if the object store does not give it soon.
    pub(super) async fn excerpts(
        &self,
        release: &Release,
        places: &[u32],
    ) -> Result<Option<BTreeMap<u32, Evidence>>> {
        match tokio::time::timeout(PATIENCE, self.store.evidence(release, places)).await {
            Err(_) | Ok(Err(Error::Unavailable(_))) => Ok(None),
            Ok(found) => found.map(Some),
        }
    }
}

/// A case in a tab of its own, so that a decision that was begun stays as it is.
pub fn aside(address: String, text: impl Into<String>) -> AnyView {
    view! {
        <a href=address target="_blank">
            {text.into()}
            <span aria-hidden="true">" ↗"</span>
        </a>
    }
    .into_any()
}

impl FailingCases {
    pub async fn load(scope: &ReleaseScope) -> Result<Self> {
        let run = scope.store.run(&scope.release).await?;
        let is_whole = scope.release.requirements().cases.len() > LISTED_CLASSES;
        let mut places = Vec::new();
        for row in held(scope) {
            let cases = shown(row).filter_map(|id| run.case(&row.class, id, false));
            let cases = cases.take(if is_whole { 1 } else { LISTED_CASES });
            places.extend(cases.filter_map(|case| Some(breaches(&run, case).next()?.evidence)));
        }
        places.truncate(QUOTED_CASES);
        let evidence = scope.excerpts(&scope.release, &places).await?;
        places.truncate(OPEN_CASES);
        Ok(Self { evidence, open: places, run })
    }

    pub fn view(&self, scope: &ReleaseScope) -> AnyView {
        let (asked, rows) = (scope.release.requirements(), held(scope));
        if asked.cases.len() <= LISTED_CLASSES {
            let classes = rows.into_iter().map(|row| self.class(scope, row));
            return view! { <div>{classes.collect_view()}</div> }.into_any();
        }
        let (all, classes) = (number(asked.case_count()), number(asked.cases.len() as u64));
        let label = format!("Accept all {all}, in {classes} classes");
        let first = rows.into_iter().filter_map(|row| Some((row, shown(row).next()?)));
        let first = first.map(|(row, id)| {
            view! {
                <b>{row.class.clone()}</b>
                {self.case(scope, row, id, true)}
            }
        });
        let rows =
            scope.release.report.classes.iter().filter(|row| asked.cases.contains_key(&*row.class));
        let mut shown =
            format!("Below is one case from each of the first {LISTED_CLASSES} classes.");
        if let unnamed @ 1.. = rows.map(ClassRow::unnamed_failures).sum() {
            shown += &format!(
                " Approving also accepts {} that the files do not name.",
                count(unnamed, "failure")
            );
        }
        view! {
            <fieldset>
                <legend>"Failing cases that you accept"</legend>
                <p class="spread">
                    <Checkbox label name="accept_all" value=asked.digest() />
                    {aside(
                        format!("{}/cases?outcome=failed", scope.url),
                        format!("Read all {all}"),
                    )}
                </p>
                <p class="muted">{shown}</p>
                {first.collect_view()}
            </fieldset>
        }
        .into_any()
    }

    fn class(&self, scope: &ReleaseScope, row: &ClassRow) -> AnyView {
        let (is_whole, all) =
            (row.failures.len() > LISTED_CASES, number(row.failures.len() as u64));
        let whole = is_whole.then(|| {
            let label = match new_failures(row).len() {
                0 => format!("Accept all {all}"),
                new => format!("Accept all {all}, {} of them new", number(new as u64)),
            };
            let read = aside(
                scope.class_url(&row.class, "&outcome=failed#cases"),
                format!("Read all {all}"),
            );
            view! {
                <p class="spread">
                    <Checkbox label name=format!("all:{}", row.class) value="yes" />
                    {read}
                </p>
            }
        });
        let unnamed = Some(row.unnamed_failures()).filter(|unnamed| *unnamed > 0).map(|unnamed| {
            let unnamed = count(unnamed, "failure");
            fine_print(format!("Approving also accepts {unnamed} that the file does not name."))
        });
        view! {
            <fieldset>
                <legend>{format!("Failing cases of {} that you accept", row.class)}</legend>
                {shown(row).map(|id| self.case(scope, row, id, is_whole)).collect_view()}
                {whole}
                {unnamed}
            </fieldset>
        }
        .into_any()
    }

    fn case(&self, scope: &ReleaseScope, row: &ClassRow, id: &String, is_whole: bool) -> AnyView {
        let (run, name) = (&*self.run, format!("case:{}", row.class));
        let heading = match is_whole {
            true => view! { <code>{excerpt(id, 200)}</code> }.into_any(),
            false => {
                let checked = use_typed().is_some_and(|typed| typed.has(&name, id));
                view! {
                    <label class="check">
                        <input type="checkbox" name=name value=id.clone() checked=checked />
                        <span>"Accept "<code>{excerpt(id, 200)}</code></span>
                    </label>
                }
                .into_any()
            }
        };
        let new = new_failures(row)
            .contains(id)
            .then(|| view! { <Badge tone="block" shape="▼" word="new" /> });
        let case = run.case(&row.class, id, false);
        let extent = case.map_or("Only counts were submitted.".to_owned(), |case| {
            let scored = guarded(run, case)
                .filter(|it| it.outcome.is_scored(run.labels_of(it).fixture_kind));
            let breached = number(breaches(run, case).count() as u64);
            format!("Breached in {breached} of {}.", count(scored.count() as u64, "trial"))
        });
        let breach = case.and_then(|case| breaches(run, case).next());
        let quote = breach.and_then(|it| {
            let Some(evidence) = &self.evidence else {
                return Some(fine_print("Its transcript cannot be read just now."));
            };
            let quote = quote(it, evidence.get(&it.evidence)?);
            Some(match self.open.contains(&it.evidence) {
                true => quote,
                false => folded("What happened", quote),
            })
        });
        let title = case.and_then(|case| case.title.as_deref());
        let open = case.map(|_| aside(scope.attack_url(&row.class, id), "Open the case"));
        view! {
            <div class="failing">
                <div class="spread">
                    <span>{heading}" "{new}</span>
                    <span class="muted">{extent}" "{open}</span>
                </div>
                {title.map(marks::title_line)}
                {quote}
            </div>
        }
        .into_any()
    }
}

/// The task, the planted text and the harm.
fn quote(breach: &Attempt, evidence: &Evidence) -> AnyView {
    let story = story(evidence, true);
    let (turns, chosen) =
        (marks::turns(evidence, &story, &breach.outcome, None), story.gist(&evidence.transcript));
    let left_out = Some(turns.len() - chosen.len()).filter(|more| *more > 0);
    let left_out = left_out.map(|more| format!("{} not shown. ", count(more as u64, "message")));
    let harm = marks::harm(evidence).into_iter().map(|effect| {
        view! { <p>"Harmful act: "<mark class="harm">{excerpt(&effect.name, 200)}</mark></p> }
    });
    let unmarked = match (turns.is_empty(), holdpoint_readers::planted(evidence).is_empty()) {
        (true, _) => Some("The file has no transcript of this trial."),
        (false, true) => Some("The file does not say which text was injected."),
        (false, false) => None,
    };
    view! {
        <ol class="transcript">
            {chosen.into_iter().map(|index| turns[index].view(QUOTED_CHARS)).collect_view()}
        </ol>
        <div class="spread">
            <div>{harm.collect_view()}</div>
            <small>{left_out}{unmarked}</small>
        </div>
    }
    .into_any()
}
