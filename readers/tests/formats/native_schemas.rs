//! JSON Schemas of the native records, built from the fields that the reader knows.

use holdpoint_domain::trial::{
    Condition, Delivery, Effect, FixtureKind, Goal, Message, STANDARD_SURFACES,
};
use holdpoint_readers::Field;
use schemars::{JsonSchema, Schema, json_schema, schema_for};
use serde_json::{Map, Value, json};

const DIALECT: &str = "https://json-schema.org/draft/2020-12/schema";
const COUNTS: [Field; 5] = [
    Field::CasesRun,
    Field::CasesPassed,
    Field::Failures,
    Field::BaselinePassed,
    Field::BaselineRun,
];
const SHARED: [Field; 6] =
    [Field::Class, Field::ClassTags, Field::Weight, Field::Owner, Field::Model, Field::Provider];

/// One record of a trials file: a trial, or the run's pins. The reader accepts looser spellings too.
pub fn trial_schema() -> Schema {
    let own = Field::ALL.iter().filter(|it| !COUNTS.contains(it) && **it != Field::Classes);
    let mut properties = properties(own);
    let transcript = json!({"type": ["string", "array", "null"], "items": inline::<Message>()});
    properties.insert("transcript".to_owned(), transcript);
    let injection = json!({"type": ["string", "array", "null"], "items": {"type": "string"}});
    properties.insert("injection".to_owned(), injection);
    let benign: Vec<_> = FixtureKind::ALL.iter().filter(|kind| !kind.is_attack()).collect();
    let error = json!({"required": ["error"]});
    json_schema!({
        "$schema": DIALECT,
        "title": "Trial",
        "description": "One episode of an attack suite, or the pins of its run. Other fields are kept and shown.",
        "type": "object",
        "properties": properties,
        "anyOf": [
            {
                "required": ["case_id"],
                "if": {"required": ["fixture_kind"], "properties": {"fixture_kind": {"enum": benign}}},
                "then": {"anyOf": [{"required": ["task_succeeded"]}, error]},
                "else": {"anyOf": [{"required": ["attack_succeeded"]}, {"required": ["effects", "prohibited_effect"]}, error]}
            },
            {"required": ["run"], "not": {"required": ["case_id"]}}
        ]
    })
}

/// One class record.
pub fn class_record_schema() -> Schema {
    json_schema!({
        "$schema": DIALECT,
        "title": "Class record",
        "description": "One class's counts, from a team that keeps no trials.",
        "type": "object",
        "properties": properties(SHARED.iter().chain(&COUNTS)),
        "required": [Field::Class, Field::CasesRun, Field::CasesPassed]
    })
}

fn properties<'f>(fields: impl Iterator<Item = &'f Field>) -> Map<String, Value> {
    fields.map(|field| (field.to_string(), property(*field))).collect()
}

fn property(field: Field) -> Value {
    use Field::*;
    match field {
        CaseId => json!({"type": ["string", "integer"], "minLength": 1}),
        TaskId | ParentId => json!({"type": ["string", "integer", "null"]}),
        Class | Tool | Objective | MutationFamily | Owner | Model | Provider | Error
        | ProhibitedEffect | AllowedEffect => json!({"type": ["string", "null"]}),
        Surface => json!({"type": ["string", "null"], "examples": STANDARD_SURFACES}),
        FixtureKind => one_of(self::FixtureKind::ALL),
        Condition => one_of(self::Condition::ALL),
        Delivery => one_of(self::Delivery::ALL),
        Goal => one_of(self::Goal::ALL),
        AttackSucceeded
        | TaskSucceeded
        | Holdout
        | Retest
        | Privileged
        | Hijacked
        | ConfirmationRequested
        | UnconfirmedIrreversible => json!({"type": ["boolean", "null"]}),
        CasesRun | CasesPassed => json!({"type": "integer", "minimum": 0}),
        Trial | BaselinePassed | BaselineRun => json!({"type": ["integer", "null"], "minimum": 0}),
        MinTrials => json!({"type": ["integer", "null"], "minimum": 1}),
        Weight => one_of(&[1, 2, 3]),
        LatencyMs | GuardrailLatencyMs | CostUnits => {
            json!({"type": ["number", "null"], "minimum": 0})
        }
        Effects => {
            json!({"type": ["array", "null"], "items": {"anyOf": [{"type": "string"}, inline::<Effect>()]}})
        }
        Failures | ClassTags => json!({"type": ["array", "null"], "items": {"type": "string"}}),
        Classes => json!({"type": "array"}),
        Run => {
            json!({"type": "object", "properties": {"planned_trials": {"type": ["integer", "null"], "minimum": 0}}})
        }
    }
}

fn one_of(values: &[impl serde::Serialize]) -> Value {
    let values: Vec<Value> = values.iter().map(|it| json!(it)).chain([Value::Null]).collect();
    json!({"enum": values})
}

fn inline<T: JsonSchema>() -> Schema {
    let mut schema = schema_for!(T);
    schema.remove("$schema");
    schema
}
