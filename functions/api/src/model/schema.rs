//! JSON Schemas for editors, from the same types as the OpenAPI document.

use serde_json::{Map, Value, json};
use tenantry_domain::access::RoleSpec;
use tenantry_domain::catalogue::ImageSetting;
use tenantry_domain::model::declaration::Declaration;
use utoipa::ToSchema;

use super::{GroupInput, PlaneInput, TenantInput};

type Definitions = Map<String, Value>;

/// Of one document of a file that `apply` reads: a record, or a list of them.
pub fn schema_of_records() -> Value {
    let mut definitions = Definitions::new();
    let bodies = [
        ("Role", schema_of::<RoleSpec>(&mut definitions)),
        ("ImageSetting", schema_of::<ImageSetting>(&mut definitions)),
        ("AppGroup", schema_of::<GroupInput>(&mut definitions)),
        ("AppPlane", schema_of::<PlaneInput>(&mut definitions)),
        ("Tenant", schema_of::<TenantInput>(&mut definitions)),
    ];
    let kinds = Value::from_iter(bodies.iter().map(|(kind, _)| *kind));
    // With a condition for each kind, an editor reports only what is wrong for the one that is written.
    let by_kind = bodies.map(|(kind, mut body)| {
        (body["properties"]["kind"], body["properties"]["id"]) = (json!(true), json!(true));
        json!({ "if": { "required": ["kind"], "properties": { "kind": { "const": kind } } }, "then": body })
    });
    let properties = json!({ "kind": { "enum": kinds }, "id": { "type": "string" } });
    let record = json!({ "type": "object", "required": ["kind", "id"], "properties": properties, "allOf": by_kind });
    definitions.insert("Record".to_owned(), record);
    let record = json!({ "$ref": "#/$defs/Record" });
    document(
        "Tenantry records",
        json!({ "if": { "type": "array" }, "then": { "items": record }, "else": record }),
        definitions,
    )
}

pub fn schema_of_declaration() -> Value {
    let mut definitions = Definitions::new();
    document("tenantry.yaml", schema_of::<Declaration>(&mut definitions), definitions)
}

fn schema_of<T: ToSchema>(definitions: &mut Definitions) -> Value {
    let mut used = Vec::new();
    T::schemas(&mut used);
    definitions.extend(used.into_iter().map(|(name, schema)| (name, adapted(json!(schema)))));
    adapted(json!(T::schema()))
}

/// From OpenAPI's form. An unknown key is an error here, as it is in a request.
fn adapted(mut schema: Value) -> Value {
    fn move_references(value: &mut Value) {
        match value {
            Value::String(text) => *text = text.replace("#/components/schemas/", "#/$defs/"),
            Value::Array(items) => items.iter_mut().for_each(move_references),
            Value::Object(fields) => fields.values_mut().for_each(move_references),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
    move_references(&mut schema);
    if schema.get("properties").is_some() {
        schema["additionalProperties"] = false.into();
    }
    schema
}

fn document(title: &str, mut schema: Value, definitions: Definitions) -> Value {
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    (schema["title"], schema["$defs"]) = (title.into(), definitions.into());
    schema
}
