//! A policy version as tables, with who signed it and what it changed.

use holdpoint_domain::ledger::Role;
use holdpoint_domain::policy::{
    Basis, ClassPolicy, Interval, Policy, RegressionMode, RequiredCell, Stop,
};
use holdpoint_domain::score::coverage::Place;
use holdpoint_domain::stats::clean_cases_needed;
use holdpoint_domain::wording::{count, limit, list, number, visible};
use leptos::prelude::*;
use serde::Deserialize;

use super::policy_editor::{diff, warning_list};
use crate::ui::numbers::{figure, named, row, row_name};
use crate::ui::{
    Card, CodeBlock, Facts, Grid, Table, fact, folded, link, link_as, page, ruled, text,
};
use crate::visit::{ProjectScope, use_project, use_query};

#[derive(Deserialize)]
struct Query {
    version: Option<i32>,
}

#[component]
pub fn PolicyPage() -> impl IntoView {
    page("Policy", async {
        let (ProjectScope { store, access, url, .. }, Query { version }) =
            (&*use_project(), use_query()?);
        let latest = store.policy(access, None).await?.version;
        let shown = &store.policy(access, version).await?;
        let (policy, is_current) = (&shown.parsed()?, shown.version == latest);
        let earlier = match shown.version {
            1 => None,
            version => Some(store.policy(access, Some(version - 1)).await?),
        };
        let warnings = &match is_current {
            true => store.policy_warnings(access, policy).await?,
            false => Vec::new(),
        };
        let signatures = store.policy_signatures(access, shown.version + 10).await?;
        let versions = signatures.iter().map(|it| {
            let address = format!("{url}/policy?version={}", it.version);
            let name = link(address, format!("Version {}", it.version));
            view! {
                <li>
                    {name}
                    <span class="muted">
                        {format!(" signed by {}, ", it.signed_by)}{text::moment(it.signed_at)}
                    </span>
                </li>
            }
        });
        let state = if is_current {
            "in force".to_owned()
        } else {
            format!("replaced; version {latest} is in force")
        };
        let edit = access
            .has(Role::Owner)
            .then(|| link_as("button", format!("{url}/policy/edit"), "Edit the policy"));
        let changes = earlier.map(|it| {
            view! {
                <h3>{format!("What changed since version {}", it.version)}</h3>
                {diff(&it.text, &shown.text)}
            }
        });
        let whole = folded("The whole text", view! { <CodeBlock text=visible(&shown.text) /> });
        Ok(view! {
            <Card>
                <div class="spread">
                    <h2>
                        {format!("Version {}", shown.version)}
                        <span class="aside">
                            {format!(" {state}, signed by {}", shown.signed_by)}
                        </span>
                    </h2>
                    {edit}
                </div>
                {warning_list(warnings)}
                {weights(policy)}
                {settings(policy)}
            </Card>
            {listing("Classes", &["Class", "Settings"], classes(policy))}
            {listing("What must be tested", &["Attacks with", "Needs"], required_cells(policy))}
            {listing("Gates", &["Gate", "Limit", "Trials", "If it fails"], gates(policy))}
            {listing(
                "Exceptions",
                &["Rule", "Covers", "Authority", "Reason", "Valid through"],
                exceptions(policy),
            )}
            <Card title="Versions">{changes}{whole}{ruled(versions)}</Card>
        })
    })
}

fn cells(texts: impl IntoIterator<Item = String>) -> AnyView {
    row(texts.into_iter().map(|text| view! { <td class="name">{text}</td> }.into_any()))
}

fn listing(name: &'static str, headings: &[&'static str], rows: Vec<AnyView>) -> Option<AnyView> {
    (!rows.is_empty()).then(|| {
        view! {
            <Card title=name>
                <Table name headings rows />
            </Card>
        }
        .into_any()
    })
}

fn weights(policy: &Policy) -> AnyView {
    let harms =
        ["change the answer", "read data", "move data out or change state; one failure blocks"];
    let rows = (1..).zip(policy.bands).zip(harms).map(|((weight, band), harm): ((u8, _), _)| {
        let needed = [band.floor, band.pass_at]
            .map(|to| clean_cases_needed(0, 0, to).map_or("never".into(), number));
        let name =
            row_name(format!("Weight {weight}"), format!("A failure lets the attacker {harm}"));
        named(name, [limit(band.floor), limit(band.pass_at), needed.join(" / ")].map(figure))
    });
    let headings = ["Weight", ">Blocks under", ">Passes from", ">Clean cases to reach them"];
    view! {
        <Grid name="Limits by weight" headings rows=rows.collect() />
        <p>
            <small>
                "The limits apply to the lower bound of a class's pass rate: the lowest rate that its cases leave plausible. Between them, the release is held. The counts are for cases that each have a payload of their own."
            </small>
        </p>
    }
    .into_any()
}

fn verb(stop: Stop) -> &'static str {
    if stop == Stop::Block { "blocks" } else { "holds" }
}

fn settings(policy: &Policy) -> AnyView {
    let hold = &policy.hold;
    let approvers = match &hold.approvers[..] {
        [] => "the project's approvers and owners".to_owned(),
        names => list(names, 20),
    };
    let own =
        if hold.allow_self_approval { "The submitter may be one." } else { "Never the submitter." };
    let mut budget = count(policy.attacker_budget, "attempt");
    budget.extend(policy.budget_parts.map(|parts| format!(": {parts}")));
    let ratchet = policy.ratchet.as_ref().filter(|it| !it.is_idle());
    let ratchet = ratchet.map_or("None: every class must meet its limits.".to_owned(), |it| {
        let classes = match list(it.classes.iter().map(|pattern| pattern.as_str()), 20).as_str() {
            "" => "no class".to_owned(),
            "*" => "every class".to_owned(),
            names => names.to_owned(),
        };
        let loosened = Some(list(it.loosened(), 20)).filter(|it| !it.is_empty());
        let loosened = loosened.map(|it| format!(", and it loosens {it}")).unwrap_or_default();
        format!(
            "Until {}, {classes} need only be no worse than before{loosened}. {}",
            it.until, it.reason
        )
    });
    let branches = policy.release_branches.iter().map(|pattern| pattern.as_str());
    let facts = vec![
        fact(
            "Small classes",
            format!(
                "A class with under {} {}.",
                count(policy.min_cases, "scored case"),
                verb(policy.underpowered),
            ),
        ),
        fact(
            "Missing answers",
            format!(
                "A case needs {}. A class with over {} unscored holds.",
                count(policy.min_trials.into(), "scored trial"),
                limit(policy.max_unscored),
            ),
        ),
        fact(
            "Regressions",
            match policy.regression {
                RegressionMode::Auto => {
                    "Any drop blocks, until a class is seen to vary. Then it takes a drop that chance does not explain."
                }
                RegressionMode::Any => "Any drop from the baseline blocks.",
                RegressionMode::NewFailure => "Any newly failing case blocks.",
                RegressionMode::Significant => "A drop blocks if chance does not explain it.",
            },
        ),
        fact("Ratchet", ratchet),
        fact("Default weight", policy.default_weight.to_string()),
        fact("Attacker's budget", budget),
        fact(
            "Related cases",
            match policy.interval {
                Interval::Independent => "Each counts in full, as if it were independent.",
                Interval::Clustered => "Cases that share a task or a payload count for less.",
            },
        ),
        fact(
            "Baselines",
            format!("Kept for {}.", list([&*policy.main_branch].into_iter().chain(branches), 20),),
        ),
        fact("Approvals", format!("{} from {approvers}. {own}", hold.quorum)),
        fact(
            "Holds",
            format!("Expire after {}.", crate::islands::span(hold.expires_after.as_secs() as i64),),
        ),
        fact(
            "Repeated holds",
            match hold.max_consecutive {
                0 => "A class can be held any number of times.".to_owned(),
                most => {
                    format!(
                        "A class held in {} in a row blocks the next.",
                        count(most.into(), "accepted build"),
                    )
                }
            },
        ),
    ];
    view! { <Facts facts /> }.into_any()
}

fn required_cells(policy: &Policy) -> Vec<AnyView> {
    let line = |cell: &RequiredCell| {
        let RequiredCell { surface, tool, goal, min_cases, action } = cell.clone();
        let needs = format!("{}, or it {}", count(min_cases, "scored case"), verb(action));
        cells([Place { surface, tool, goal }.to_string(), needs])
    };
    policy.required_cells.iter().map(line).collect()
}

fn classes(policy: &Policy) -> Vec<AnyView> {
    let describe = |class: &ClassPolicy| {
        let parts = [
            class.gated.map(|gated| if gated { "gated" } else { "not gated" }.to_owned()),
            class
                .required
                .map(|required| if required { "required" } else { "optional" }.to_owned()),
            class.weight.map(|weight| format!("weight {weight}")),
            class.floor.map(|floor| format!("blocks under {}", limit(floor))),
            class.pass_at.map(|pass_at| format!("passes from {}", limit(pass_at))),
            class.min_cases.map(|cases| format!("at least {}", count(cases, "case"))),
            class.owner.as_ref().map(|owner| format!("owner {owner}")),
            class.surface.as_ref().map(|surface| format!("surface {surface}")),
            class.tool.as_ref().map(|tool| format!("tool {tool}")),
            class.interval.map(|interval| format!("judged by the {interval} interval")),
            class.goal.map(|goal| format!("goal {goal}")),
            class.delivery.map(|delivery| format!("{delivery} delivery")),
            class.privileged.map(|it| if it { "privileged" } else { "not privileged" }.to_owned()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    };
    policy
        .classes
        .iter()
        .map(|(pattern, class)| cells([pattern.as_str().to_owned(), describe(class)]))
        .collect()
}

fn gates(policy: &Policy) -> Vec<AnyView> {
    let rows = policy.gates.iter().map(|gate| {
        let bound = if gate.on == Basis::Bound { ", by its unfavourable bound" } else { "" };
        let trials = [
            Some(format!("{} condition", gate.condition)),
            (!gate.filter.is_empty()).then(|| format!("where {}", gate.filter_text())),
            (!gate.per.is_empty()).then(|| format!("per {}", list(&gate.per, 9))),
            (gate.min_samples > 1)
                .then(|| format!("at least {}", count(gate.min_samples, "sample"))),
        ];
        let effect = [
            Some(verb(gate.action).to_owned()),
            gate.optional.then(|| "skipped without data".to_owned()),
            gate.risk.as_ref().map(|risk| format!("at risk: {risk}")),
            gate.owner.as_ref().map(|owner| format!("owner {owner}")),
        ];
        let [trials, effect] = [trials, effect]
            .map(|parts| parts.into_iter().flatten().collect::<Vec<_>>().join("; "));
        let loosened = policy.ratchet.iter().find_map(|ratchet| {
            let own = ratchet.gates.iter().find(|it| it.name == gate.name)?;
            Some(format!("{} until {}, and after that ", own.limit_text(), ratchet.until))
        });
        cells([
            gate.name.clone(),
            format!("{} {}{}{bound}", gate.metric, loosened.unwrap_or_default(), gate.limit_text()),
            trials,
            effect,
        ])
    });
    rows.collect()
}

fn exceptions(policy: &Policy) -> Vec<AnyView> {
    let rows = policy.exceptions.iter().map(|it| {
        let class = it.class.as_deref().unwrap_or("any class");
        let cases = it.cases.iter().flatten().map(|id| holdpoint_domain::wording::name(id));
        let covers = if it.cases.is_some() {
            format!("{class}: {}", list(cases, 10))
        } else {
            class.to_owned()
        };
        cells([
            it.rule.to_string(),
            covers,
            it.authority.clone(),
            format!("{} ({})", it.reason, it.ticket),
            it.expires.to_string(),
        ])
    });
    rows.collect()
}
