//! Derives `docs/schema.json` from the result types, so that the two cannot drift apart.

use super::{Evaluation, Fit, Landscape, Proof, Roots, Sample, Solution, Tail, Values};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::json;

impl JsonSchema for Values {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Values".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A number for each name. One that is not finite is null.",
            "type": "object",
            "additionalProperties": {"type": ["number", "null"]},
        })
    }
}

#[test]
fn the_published_schema_describes_the_result_types() {
    let mut generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let results = [
        generator.subschema_for::<Solution>(),
        generator.subschema_for::<Evaluation>(),
        generator.subschema_for::<Landscape>(),
        generator.subschema_for::<Proof>(),
        generator.subschema_for::<Tail>(),
        generator.subschema_for::<Sample>(),
        generator.subschema_for::<Fit>(),
        generator.subschema_for::<Roots>(),
        json_schema!({"$ref": "#/$defs/Refusal"}),
    ];
    let mut definitions = generator.take_definitions(true);
    let error = json!({
        "type": "object",
        "properties": {
            "message": {"type": "string"},
            "help": {"type": ["string", "null"]},
            "line": {"type": ["integer", "null"]},
            "column": {"type": ["integer", "null"]},
        },
        "required": ["message"],
    });
    let refusal = json!({
        "description": "Bad input or usage, or a run that ended with no result (`not_found`). As a row of a sweep, it has a status.",
        "type": "object",
        "properties": {"error": error, "status": {"enum": ["error", "not_found"]}},
        "required": ["error"],
        "not": {"required": ["variables"]},
    });
    definitions.insert("Refusal".into(), refusal);
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "The JSON output of sa-jit",
        "description": "One object, or in a sweep one a line. A result has `error` too if a file could not be written. Later releases may add keys and words.",
        "type": "object",
        "properties": {"schema": {"const": 1}, "set": {"description": "In a sweep, this row's values.", "$ref": "#/$defs/Values"}},
        "required": ["schema"],
        "oneOf": results,
        "$defs": definitions,
    });
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/schema.json");
    if std::env::var_os("SA_JIT_WRITE_SCHEMA").is_some() {
        std::fs::write(path, format!("{schema:#}\n")).unwrap();
    }
    let published: serde_json::Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    assert!(published == schema, "docs/schema.json is out of date: run this test with SA_JIT_WRITE_SCHEMA=1");
}
