//! The OpenAPI document. Each route's parameters, body and replies come from its handler's signature.

use axum::handler::Handler;
use axum::http::Method;
use holdpoint_web::{App, Routes};
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::problem::ProblemBody;

pub struct Api {
    routes: Routes,
    paths: Value,
    replies: SchemaGenerator,
}

/// One route's description, as it is being written.
pub struct Operation<'a> {
    json: &'a mut Value,
    replies: &'a mut SchemaGenerator,
}

/// A handler's argument, or what it returns.
pub trait Described {
    fn describe(_: &mut Operation) {}
}

/// A handler that takes `Arguments`.
pub trait Signature<Arguments> {
    fn describe(operation: &mut Operation);
}

macro_rules! signature {
    ($($argument:ident),*) => {
        impl<F, R, $($argument: Described),*> Signature<($($argument,)*)> for F
        where
            F: FnOnce($($argument),*) -> R,
            R: Future<Output: Described>,
        {
            fn describe(operation: &mut Operation) {
                $($argument::describe(operation);)*
                R::Output::describe(operation);
            }
        }
    };
}
signature!(A);
signature!(A, B);
signature!(A, B, C);
signature!(A, B, C, D);
signature!(A, B, C, D, E);

impl Api {
    pub fn new() -> Self {
        let mut settings = SchemaSettings::draft2020_12().for_serialize();
        settings.definitions_path = "/components/schemas".into();
        Self { routes: Routes::default(), paths: json!({}), replies: settings.into_generator() }
    }

    /// `route` is a method and a path. With a leading slash that follows `/api/v1`, and otherwise a
    /// project's path.
    pub fn add<T: 'static, A, H: Handler<T, App> + Signature<A>>(
        &mut self,
        route: &str,
        handler: H,
    ) -> Operation<'_> {
        let (method, path) = route.split_once(' ').expect("a method and a path");
        let within = if path.starts_with('/') { "" } else { "/projects/{project}/" };
        let (method, path): (Method, _) =
            (method.parse().expect("a method"), format!("/api/v1{within}{path}"));
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let parameters = names.map(|name| {
            let schema = match name {
                "number" | "position" | "id" => json!({ "type": "integer", "minimum": 1 }),
                _ => json!({ "type": "string" }),
            };
            json!({ "name": name, "in": "path", "required": true, "schema": schema })
        });
        let json = &mut self.paths[&path][method.as_str().to_lowercase()];
        (json["parameters"], json["security"]) = (parameters.collect(), json!([]));
        self.routes = std::mem::take(&mut self.routes).add(method, &path, handler);
        let mut operation = Operation { json, replies: &mut self.replies };
        operation.errors(&[404, 409, 422, 500, 503]);
        <H as Signature<A>>::describe(&mut operation);
        operation
    }

    pub fn finish(mut self) -> (Routes, Value) {
        let document = json!({
            "openapi": "3.1.0",
            "info": {
                "title": "Holdpoint",
                "version": env!("CARGO_PKG_VERSION"),
                "description": "The release gate for LLM agents under prompt injection.",
            },
            "servers": [{ "url": "/" }],
            "paths": self.paths,
            "components": {
                "schemas": self.replies.take_definitions(true),
                "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            },
        });
        (self.routes, document)
    }
}

impl Operation<'_> {
    pub fn named(self, id: &str, summary: &str) {
        (self.json["operationId"], self.json["summary"]) = (id.into(), summary.into());
    }

    pub fn takes_token(&mut self) {
        self.json["security"] = json!([{ "token": [] }]);
        self.errors(&[401, 403, 429]);
    }

    /// Each field of `T` is a parameter.
    pub fn query<T: JsonSchema>(&mut self) {
        let (schema, parameters) = (request_schema::<T>(), &mut self.json["parameters"]);
        let is_required =
            |name: &str| schema["required"].as_array().is_some_and(|it| it.contains(&name.into()));
        let fields = schema["properties"].as_object().into_iter().flatten();
        let fields = fields.map(|(name, it)| {
            json!({ "name": name, "in": "query", "required": is_required(name), "schema": it })
        });
        *parameters = parameters.as_array().into_iter().flatten().cloned().chain(fields).collect();
    }

    pub fn body<T: JsonSchema>(&mut self, media_type: &str) {
        let content = json!({ media_type: { "schema": request_schema::<T>() } });
        self.json["requestBody"] = json!({ "required": true, "content": content });
        self.errors(&[413]);
    }

    pub fn reply<T: JsonSchema>(&mut self, status: u16, media_type: &str) {
        let reply = &mut self.json["responses"][status.to_string()];
        reply["description"] = meaning(status).into();
        reply["content"][media_type] = json!({ "schema": self.replies.subschema_for::<T>() });
    }

    pub fn errors(&mut self, statuses: &[u16]) {
        statuses.iter().for_each(|&it| self.reply::<ProblemBody>(it, "application/problem+json"));
    }
}

fn meaning(status: u16) -> &'static str {
    match status {
        200 => "It is so, or was already.",
        201 => "It is recorded.",
        202 => "It is stored, and more must come.",
        401 => "No valid token.",
        403 => "The token's holder may not do that.",
        404 => "Unknown, or not visible to this token.",
        409 => "Not as things stand, as when a hold is no longer open.",
        410 => "Dropped under the retention setting.",
        413 => "Too large.",
        422 => "Bad input. Nothing was stored.",
        429 => "Too many requests. Try again after `Retry-After` seconds.",
        503 => "The database is away. Try again after `Retry-After` seconds.",
        _ => "A fault in the server.",
    }
}

/// Written out in place, since a type may allow more in a request than it promises in a reply.
fn request_schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
    let mut schema = settings.into_generator().subschema_for::<T>();
    RecursiveTransform(drop_null).transform(&mut schema);
    schema.into()
}

/// A query or a form has no null: an optional field is left out instead.
fn drop_null(schema: &mut Schema) {
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = &types[..] {
            let only = only.clone();
            schema.insert("type".to_owned(), only);
        }
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
}

/// A file's bytes.
#[derive(JsonSchema)]
#[schemars(inline, extend("format" = "binary"))]
pub struct Binary(#[expect(dead_code, reason = "only its schema is used")] String);
