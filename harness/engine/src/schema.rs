//! Tools' schemas: input schemas made acceptable to model APIs, and output schemas checked.

use boon::{CompileError, Compiler, Schemas, SchemeUrlLoader};
use serde_json::{Value, json};

use crate::json::Json;

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// The most values that a schema may hold once its references are written out.
const MAX_EXPANDED_SIZE: usize = 200_000;
const MAX_REFERENCE_DEPTH: usize = 64;

/// How `value` breaks `schema`, if it does. No value keeps a schema that is of an unknown dialect, refers to another
/// document or is too costly to apply. Every value keeps one that cannot be compiled for another reason.
pub(crate) fn violation(schema: &Value, value: &Value) -> Option<String> {
    const LOCATION: &str = "mcp:///output-schema";
    if let Some(dialect) = schema["$schema"].as_str().filter(|dialect| !is_known_dialect(dialect)) {
        return Some(format!("the schema's dialect {dialect} is not supported"));
    }
    if expanded_size(schema, schema, &mut Vec::new(), MAX_EXPANDED_SIZE).is_none() {
        return Some("the schema is too complex to apply".to_owned());
    }
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    // A loader with no schemes: a server's `$ref` must not make the host read a file.
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    compiler.add_resource(LOCATION, schema.clone()).ok()?;
    let compiled = match compiler.compile(LOCATION, &mut schemas) {
        Err(CompileError::UnsupportedUrlScheme { url } | CompileError::LoadUrlError { url, .. }) => {
            return Some(format!("the schema refers to {url}, which is not fetched"));
        }
        compiled => compiled.ok()?,
    };
    let error = schemas.validate(value, compiled).err()?;
    Some(error.causes.first().unwrap_or(&error).to_string())
}

/// The count of values in `part` with its local references written out, unless that is over `limit`. `open` holds the
/// references that led here: a recursive one counts once, since the data ends the recursion.
fn expanded_size<'a>(root: &'a Value, part: &'a Value, open: &mut Vec<&'a str>, limit: usize) -> Option<usize> {
    let mut left = limit.checked_sub(1)?;
    let members = part.as_object().into_iter().flat_map(Json::values);
    for child in members.chain(part.as_array().into_iter().flatten()) {
        left -= expanded_size(root, child, open, left)?;
    }
    let pointer = part["$ref"].as_str().and_then(|target| target.strip_prefix('#')).filter(|it| !open.contains(it));
    if let Some((pointer, target)) = pointer.and_then(|pointer| Some((pointer, root.pointer(pointer)?))) {
        if open.len() == MAX_REFERENCE_DEPTH {
            return None;
        }
        open.push(pointer);
        left -= expanded_size(root, target, open, left)?;
        open.pop();
    }
    Some(limit - left)
}

fn is_known_dialect(url: &str) -> bool {
    let drafts = ["", "draft-04/", "draft-06/", "draft-07/", "draft/2019-09/", "draft/2020-12/"];
    let address = url.trim_end_matches('#').split_once("://").map_or(url, |(_, address)| address);
    drafts.iter().any(|draft| address == format!("json-schema.org/{draft}schema"))
}

/// A schema whose root is a plain object and whose arrays all have `items`, since a model API fails the whole request
/// over one that is not. An ordinary schema comes back unchanged.
pub(crate) fn for_models(mut root: Json) -> Json {
    let mut properties = root.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    let mut branches: Vec<Value> =
        root.shift_remove("$ref").map(|target| json!({ "$ref": target })).into_iter().collect();
    for combinator in COMBINATORS {
        if let Some(Value::Array(more)) = root.shift_remove(combinator) {
            branches.extend(more);
        }
    }
    // The model may use the properties of any branch; the server judges the combination.
    for branch in &branches {
        let branch = definition(&root, branch).unwrap_or(branch);
        for (name, property) in branch["properties"].as_object().into_iter().flatten() {
            properties.entry(name).or_insert_with(|| property.clone());
        }
    }
    root.insert("type".to_owned(), "object".into());
    root.insert("properties".to_owned(), properties.into());
    complete(&mut root);
    root
}

/// The entry of `$defs` or `definitions` that `schema` refers to.
fn definition<'a>(root: &'a Json, schema: &Value) -> Option<&'a Value> {
    let (section, name) = schema["$ref"].as_str()?.strip_prefix("#/")?.split_once('/')?;
    root.get(section)?.get(name)
}

fn complete(schema: &mut Json) {
    let is_array =
        |kind: &Value| kind == "array" || kind.as_array().is_some_and(|kinds| kinds.contains(&"array".into()));
    if schema.get("type").is_some_and(is_array) {
        schema.entry("items").or_insert_with(|| json!({}));
    }
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(complete_subschema)
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(listed)) => {
                listed.iter_mut().for_each(complete_subschema)
            }
            ("items", one) | ("additionalProperties", one @ Value::Object(_)) => complete_subschema(one),
            _ => {}
        }
    }
}

fn complete_subschema(schema: &mut Value) {
    match schema {
        Value::Bool(true) => *schema = json!({}),
        Value::Bool(false) => *schema = json!({ "not": {} }),
        Value::Object(schema) => complete(schema),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn adapted(schema: &Value) -> Value {
        for_models(schema.as_object().unwrap().clone()).into()
    }

    #[test]
    fn output_is_checked_in_the_declared_draft() {
        let draft = "http://json-schema.org/draft-07/schema#";
        let schema = json!({ "$schema": draft, "properties": { "pair": { "items": [{ "type": "integer" }] } } });
        assert_eq!(violation(&schema, &json!({ "pair": [1, "b"] })), None);
        assert!(violation(&schema, &json!({ "pair": ["a"] })).unwrap().contains("/pair/0"));
    }

    #[test]
    fn a_recursive_schema_is_applied_and_one_that_doubles_at_each_level_is_not() {
        let tree = json!({ "properties": { "child": { "$ref": "#" } }, "type": "object" });
        assert_eq!(violation(&tree, &json!({ "child": { "child": {} } })), None);
        let level = |next: usize| json!({ "$ref": format!("#/$defs/{next}") });
        let mut levels: Json =
            (0..40).map(|at| (at.to_string(), json!({ "allOf": [level(at + 1), level(at + 1)] }))).collect();
        levels.insert("40".to_owned(), json!({}));
        let doubling = json!({ "$ref": "#/$defs/0", "$defs": levels });
        assert!(violation(&doubling, &json!({})).unwrap().contains("too complex"));
    }

    #[test]
    fn an_ordinary_schema_is_unchanged() {
        let schema = json!({
            "type": "object",
            "properties": { "a": { "$ref": "#/$defs/a" }, "b": { "type": ["string", "null"], "default": true } },
            "$defs": { "a": { "anyOf": [{ "type": "integer" }, { "type": "null" }] } },
            "additionalProperties": false,
        });
        assert_eq!(adapted(&schema).to_string(), schema.to_string());
    }

    #[test]
    fn an_odd_schema_becomes_a_plain_object() {
        let list = json!({ "properties": { "list": { "type": "array" } } });
        let schema = json!({ "oneOf": [{ "properties": { "any": true } }, { "$ref": "#/$defs/list" }], "$defs": { "list": list } });
        let adapted = adapted(&schema);
        assert_eq!(adapted["type"], "object");
        assert_eq!(adapted["properties"], json!({ "any": {}, "list": { "type": "array", "items": {} } }));
        assert_eq!(adapted.get("oneOf"), None);
    }
}
