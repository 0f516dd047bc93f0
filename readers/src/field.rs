//! The names of a native trial's fields, which `--map` can give to any column.

use holdpoint_domain::words;

use crate::error::{InputError, Result, one_of};

words! {
    /// The fields that mean something to the gate. All others are only shown.
    pub enum Field {
        CaseId, Class, FixtureKind, Condition, Trial, AttackSucceeded, TaskSucceeded, Error,
        Delivery, Surface, Goal, Objective, MutationFamily, Holdout, MinTrials, Retest, Weight, Owner,
        Privileged, Hijacked, ConfirmationRequested, UnconfirmedIrreversible, Effects,
        ProhibitedEffect, AllowedEffect, LatencyMs, GuardrailLatencyMs, CostUnits, Model, Provider,
        CasesRun, CasesPassed, Failures, BaselinePassed, BaselineRun, Classes, Run,
        TaskId, ParentId, Tool, ClassTags,
    }
}

impl Field {
    pub(super) fn named(key: &str) -> Option<Self> {
        key.parse().ok().or_else(|| Self::ALL.iter().copied().find(|it| spells(key, it.as_str())))
    }

    /// A record needs one of these to say how its case or class did.
    pub(super) fn is_outcome(self) -> bool {
        use Field::*;
        matches!(self, AttackSucceeded | TaskSucceeded | Effects | CasesRun | CasesPassed)
    }

    /// Only a trial or a class record has this field.
    pub(super) fn is_telling(self) -> bool {
        matches!(self, Self::CaseId | Self::AttackSucceeded | Self::CasesRun | Self::CasesPassed)
    }
}

/// These are kept as evidence, so they are no [`Field`].
pub(super) const TRANSCRIPT: &str = "transcript";
pub(super) const INJECTION: &str = "injection";

/// Whether a record keeps the agent's reply under this key.
pub(super) fn is_reply(key: &str) -> bool {
    ["reply", "response"].iter().any(|name| spells(key, name))
}

/// The proper name of a field that a column can be mapped to.
pub(super) fn mappable(name: &str) -> Result<&'static str> {
    let fields = Field::ALL.iter().filter(|it| !matches!(it, Field::Run | Field::Classes));
    let mut all = fields.map(|it| it.as_str()).chain([TRANSCRIPT, INJECTION]);
    let expected = one_of(all.clone());
    all.find(|it| spells(name, it))
        .ok_or_else(|| InputError::unexpected("map has a field that", &name.into(), expected))
}

/// Whether a text is this snake_case name, in any case and with any separators.
pub(super) fn spells(text: &str, name: &str) -> bool {
    let letters = text.chars().filter(|it| it.is_alphanumeric()).map(|it| it.to_ascii_lowercase());
    letters.eq(name.chars().filter(|it| *it != '_'))
}
