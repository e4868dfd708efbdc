//! JSON Schemas of the files that users write and read, generated from the types.

use hostcheck_mocks::Script;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::baseline::BaselineFile;
use crate::parse::adapter::Adapter;
use crate::parse::rulebook::RulesFile;
use crate::parse::scenario::{ScenarioFile, StepsFile};
use crate::results::Results;

#[derive(Clone, Copy, Debug, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum FileKind {
    Scenario,
    Steps,
    Rules,
    Mock,
    Adapter,
    Baseline,
    Results,
}

/// In draft 07, which editors know best.
pub fn schema(kind: FileKind) -> Value {
    let generator = SchemaSettings::draft07().into_generator();
    match kind {
        FileKind::Scenario => with_variables(generator.into_root_schema_for::<ScenarioFile>().to_value()),
        FileKind::Steps => with_variables(generator.into_root_schema_for::<StepsFile>().to_value()),
        FileKind::Rules => generator.into_root_schema_for::<RulesFile>().to_value(),
        FileKind::Mock => generator.into_root_schema_for::<Script>().to_value(),
        FileKind::Adapter => generator.into_root_schema_for::<Adapter>().to_value(),
        FileKind::Baseline => generator.into_root_schema_for::<BaselineFile>().to_value(),
        FileKind::Results => generator.into_root_schema_for::<Results>().to_value(),
    }
}

/// In a scenario any value may be a variant's variable.
fn with_variables(mut schema: Value) -> Value {
    allow_variables(&mut schema);
    schema["definitions"]["Variable"] = json!({ "type": "string", "pattern": r"^\{\{var\.[^{}]+\}\}$" });
    schema
}

fn allow_variables(schema: &mut Value) {
    let or_variable = |value: &mut Value| {
        if value.is_object() {
            allow_variables(value);
            let description = value.as_object_mut().and_then(|fields| fields.shift_remove("description"));
            *value = json!({ "anyOf": [value.take(), { "$ref": "#/definitions/Variable" }] });
            description.into_iter().for_each(|text| value["description"] = text);
        }
    };
    for (keyword, inner) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), inner) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(or_variable),
            ("items" | "additionalProperties", inner) => or_variable(inner),
            ("definitions", Value::Object(named)) => named.values_mut().for_each(allow_variables),
            ("anyOf" | "oneOf" | "allOf", Value::Array(choices)) => choices.iter_mut().for_each(allow_variables),
            _ => {}
        }
    }
}

impl FileKind {
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;
}
