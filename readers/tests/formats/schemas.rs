//! The published JSON Schemas.

use std::path::Path;

use holdpoint_domain::gate::lineup::Lineup;
use holdpoint_domain::gate::report::Report;
use schemars::Schema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::native_schemas::{class_record_schema, trial_schema};
use crate::support::*;

#[test]
fn the_published_schemas_are_current() {
    let written = || SchemaSettings::draft2020_12().for_serialize().into_generator();
    for (name, schema) in [
        ("trial", trial_schema()),
        ("class-record", class_record_schema()),
        ("report", written().into_root_schema_for::<Report>()),
        ("comparison", written().into_root_schema_for::<Lineup>()),
    ] {
        let path =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../docs/schemas/{name}.json"));
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(&path, serde_json::to_string_pretty(&schema).unwrap() + "\n").unwrap();
        }
        let published = parsed(&std::fs::read_to_string(path).unwrap());
        assert!(
            published == schema.to_value(),
            "{name}.json is stale: run `UPDATE_SCHEMAS=1 cargo test -p holdpoint-readers --test formats schemas`"
        );
    }
}

/// A record with a value of the first allowed kind in every field.
fn example(schema: &Schema) -> String {
    let value =
        |property: &Value| match property["type"].get(0).unwrap_or(&property["type"]).as_str() {
            Some("string") => json!("text"),
            Some("boolean") => json!(true),
            Some("integer" | "number") => json!(1),
            Some("array") => json!([]),
            Some("object") => json!({}),
            _ => property["enum"][0].clone(),
        };
    let properties = schema.get("properties").unwrap().as_object().unwrap();
    Value::from_iter(properties.iter().map(|(name, property)| (name, value(property)))).to_string()
}

#[test]
fn the_reader_accepts_every_field_as_the_schemas_type_it() {
    assert_eq!(attacks(&read(example(&trial_schema()))), [BREACH]);
    assert_eq!(read(example(&class_record_schema())).records["text"].baseline, Some((1, 1)));
}
