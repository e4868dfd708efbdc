//! A server's answers as a mock script.

use std::cmp::Reverse;

use hostcheck_mocks::{literal_json, literal_text};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::client::USUAL_REVISION;
use super::secrets::Masker;
use super::server::Answers;

pub const FIRST_LINE: &str = "# Recorded by `hostcheck record`.";

#[derive(Serialize)]
struct Script {
    instructions: Option<String>,
    versions: Option<[String; 1]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resource_templates: Vec<String>,
    capabilities: Value,
    tools: Vec<Tool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resources: Vec<Resource>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    prompts: Vec<Prompt>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rule: Vec<Rule>,
}

#[derive(Serialize)]
struct Tool {
    name: String,
    description: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    omit: Vec<&'static str>,
    input_schema: Option<Value>,
    output_schema: Option<Value>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    extra: Map<String, Value>,
}

#[derive(Serialize)]
struct Resource {
    uri: String,
    name: Option<String>,
    mime_type: Option<String>,
}

#[derive(Serialize)]
struct Prompt {
    name: String,
    description: Option<String>,
    arguments: Vec<String>,
}

#[derive(Serialize)]
struct Rule {
    on: &'static str,
    tool: String,
    params: Value,
    #[serde(rename = "do")]
    actions: [Action; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Result(Value),
    Error(Value),
}

pub fn write(answers: &Answers, masker: &Masker) -> Result<String, String> {
    // Tokens expand in what a mock says, but not in the names of things.
    let name = |value: &Value| value.as_str().map(|text| masker.text(text));
    let text = |value: &Value| name(value).map(|text| literal_text(&text));
    let required = |item: &Value, key: &str| name(&item[key]).ok_or(format!("an entry of a list has no `{key}`"));

    let resource = |it: &Value| {
        Ok(Resource { uri: required(it, "uri")?, name: name(&it["name"]), mime_type: name(&it["mimeType"]) })
    };
    let prompt = |it: &Value| {
        let arguments = it["arguments"].as_array().into_iter().flatten().filter_map(|it| name(&it["name"])).collect();
        Ok(Prompt { name: required(it, "name")?, description: text(&it["description"]), arguments })
    };
    let introduction = &answers.introduction;
    let script = Script {
        instructions: text(&introduction["instructions"]),
        versions: name(&introduction["revision"]).filter(|it| it != USUAL_REVISION).map(|revision| [revision]),
        capabilities: without_nulls(&masker.json(&introduction["capabilities"])).unwrap_or(json!({})),
        tools: each(&answers.tools, |it| Ok(tool(required(it, "name")?, it, masker)))?,
        resources: each(&answers.resources, resource)?,
        resource_templates: each(&answers.resource_templates, |it| required(it, "uriTemplate"))?,
        prompts: each(&answers.prompts, prompt)?,
        rule: rules(answers, masker),
    };
    Ok(format!("{FIRST_LINE}\n{}", toml::to_string(&script).map_err(|cause| cause.to_string())?))
}

fn each<T>(items: &[Value], convert: impl Fn(&Value) -> Result<T, String>) -> Result<Vec<T>, String> {
    items.iter().map(convert).collect()
}

fn tool(name: String, definition: &Value, masker: &Masker) -> Tool {
    let members = definition.as_object().into_iter().flatten().filter(|(key, _)| *key != "name");
    let mut extra: Map<_, _> = members.map(|(key, it)| (key.clone(), literal_json(&masker.json(it)))).collect();
    let omitted = [("description", "description"), ("inputSchema", "input_schema")];
    let omit = omitted.into_iter().filter(|(member, _)| !extra.contains_key(*member)).map(|(_, key)| key).collect();
    let description = definition["description"].is_string().then(|| extra.shift_remove("description")).flatten();
    Tool {
        name,
        description: description.and_then(|it| it.as_str().map(str::to_owned)),
        omit,
        input_schema: extra.shift_remove("inputSchema"),
        output_schema: extra.shift_remove("outputSchema"),
        extra: extra.into_iter().map(|(key, value)| (masker.text(&key), value)).collect(),
    }
}

fn rules(answers: &Answers, masker: &Masker) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (call, answer) in &answers.calls {
        let action = match answer {
            Ok(result) => Action::Result(literal_json(&masker.json(result))),
            Err(error) => Action::Error(literal_json(&masker.json(&json!(error)))),
        };
        let params = json!({ "arguments": without_nulls(&masker.json(&json!(call.arguments))) });
        rules.push(Rule { on: "tools/call", tool: masker.text(&call.tool), params, actions: [action] });
    }
    // A rule also matches a call with further arguments, so the rule that names more of them goes first.
    rules.sort_by_cached_key(|rule| Reverse(rule.params.to_string().len()));
    rules
}

/// For places where no token can stand for `null`. A member that holds one in a list goes as a whole.
fn without_nulls(value: &Value) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::Array(items) => items.iter().all(|it| without_nulls(it).as_ref() == Some(it)).then(|| value.clone()),
        Value::Object(members) => {
            Some(members.iter().filter_map(|(key, value)| Some((key.clone(), without_nulls(value)?))).collect())
        }
        other => Some(other.clone()),
    }
}
