//! The reading options as JSON or TOML, for the API and the project file.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{InputError, OPTIONS, Options, Result};
use holdpoint_domain::wording::{excerpt, plain};

/// Reading options under the names of their form fields: a text each, or a list for one that may
/// be repeated.
#[derive(Default, Serialize, Deserialize)]
pub struct OptionFields(Map<String, Value>);

impl From<&Options> for OptionFields {
    fn from(options: &Options) -> Self {
        let fields = options.fields();
        let entries = OPTIONS.iter().filter_map(|option| {
            let own = fields.iter().filter(|(name, _)| *name == option.name);
            let values: Vec<_> = own.map(|(_, value)| value).collect();
            let first = values.first()?;
            Some((
                option.name.to_owned(),
                if option.may_repeat { json!(values) } else { json!(first) },
            ))
        });
        Self(entries.collect())
    }
}

impl OptionFields {
    pub fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        for (name, value) in &self.0 {
            let Some(option) = OPTIONS.iter().find(|it| it.name == name) else {
                return Err(InputError::new(format!(
                    "There is no reading option {}.",
                    excerpt(name, 40)
                )));
            };
            let values = value.as_array().filter(|_| option.may_repeat);
            for value in values.map_or(std::slice::from_ref(value), Vec::as_slice) {
                match value {
                    Value::Null => {}
                    Value::String(_) | Value::Number(_) => _ = options.set(name, &plain(value))?,
                    _ => return Err(InputError::new(format!("The option {name} must be text."))),
                }
            }
        }
        Ok(options)
    }
}

impl JsonSchema for OptionFields {
    fn schema_name() -> Cow<'static, str> {
        "ReadingOptions".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let mut properties = properties();
        properties.remove("pin");
        json_schema!({"type": "object", "properties": properties, "additionalProperties": false})
    }
}

/// Adds the reading options to the schema of a form.
pub fn add_options_to_form(schema: &mut Schema) {
    if let Some(own) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        own.extend(properties());
    }
}

fn properties() -> Map<String, Value> {
    let described = OPTIONS.iter().map(|option| {
        let mut property = match (option.may_repeat, option.choices()) {
            (true, _) => json!({"type": "array", "items": {"type": "string"}}),
            (false, choices) if choices.is_empty() => json!({"type": "string"}),
            (false, choices) => json!({"type": "string", "enum": choices}),
        };
        property["description"] = format!("`{}`. {}.", option.shape, option.help).into();
        (option.name.to_owned(), property)
    });
    described.collect()
}
