//! The scenario that offers a script's tools to a host.

use std::path::{Path, PathBuf};

use hostcheck_mocks::Script;
use serde_json::{Value, json};

use crate::disk::{Output, check_outputs, write_atomically};
use crate::error::{Doing, Error, Result};
use crate::parse::source::Source;
use crate::parse::template::braced;

const FIRST_LINE: &str = "# Written by `hostcheck replay`.";
const AREA: &str = "recorded";
const RULES: &str = r#"level = "practice"

[rule."recorded.offered"]
statement = "Every tool of a recorded server is offered to the model."

[rule."recorded.accepted"]
statement = "The model API accepts the tools of a recorded server as the host offers them."

[rule."recorded.called"]
statement = "The recorded calls reach the server with their arguments."
"#;
/// Names that a server or a scenario's file cannot have.
const RESERVED: [&str; 6] = ["", "model", "browser", "host", "rules", "steps"];

pub struct Scenario {
    pub id: String,
    /// The names of the script's tools.
    pub tools: Vec<String>,
    text: String,
}

impl Scenario {
    pub fn of(file: &Path) -> Result<Self> {
        let source = Source::read(file)?;
        let tools = source.parse::<Script>()?.tool_names();
        if tools.is_empty() {
            return Err(Error::input_at(file, "the script has no tools"));
        }
        let (name, script): (_, Value) = (server_name(file), source.parse()?);

        let offered: Vec<_> = tools.iter().map(|tool| format!("{name}/{tool}")).collect();
        let mut checks = vec![
            json!({ "rule": "recorded.offered", "model": { "offered": offered } }),
            json!({ "rule": "recorded.accepted", "event": [{ "match": { "model_rejected": {} }, "count": 0 }] }),
        ];
        // A call that misses turns on the strict model without calling anything.
        let mut calls = vec![json!({ "mock": name, "tool": "hostcheck-no-tool", "absent": true, "strict": true })];
        let recorded = recorded_calls(&script);
        calls.extend(recorded.iter().map(|(tool, it)| json!({ "mock": name, "tool": tool, "arguments": it })));
        if !recorded.is_empty() {
            let called: Vec<_> = recorded.iter().map(|(tool, _)| tool).collect();
            let arguments: Vec<_> = recorded.iter().map(|(_, arguments)| json!({ "$equals": arguments })).collect();
            let mock = json!({ &name: { "called": called, "arguments": arguments } });
            checks.push(json!({ "rule": "recorded.called", "mock": mock }));
        }
        let scenario = json!({
            "title": format!("The tools of {name} reach the model"),
            "rules": checks.iter().map(|check| &check["rule"]).collect::<Vec<_>>(),
            "server": { &name: {} },
            "step": [{ "turn": { "calls": calls }, "expect": checks }],
            "mock": { &name: script },
        });
        let text = toml::to_string(&without_placeholders(scenario)).doing("write the scenario")?;
        Ok(Self { id: format!("{AREA}/{name}"), tools, text })
    }

    /// Writes it and its rules into a folder of scenarios, and returns its file.
    pub fn save(&self, folder: &Path, script: &Path) -> Result<PathBuf> {
        let (file, rules) = (folder.join(format!("{}.toml", self.id)), folder.join(AREA).join("rules.toml"));
        let output = |path| Output { option: "--save", path, is_same_kind: |head| head.starts_with(FIRST_LINE) };
        check_outputs(&[output(&file), output(&rules)], &[script])?;
        for (path, text) in [(&rules, RULES), (&file, &self.text)] {
            write_atomically(path, |out| write!(out, "{FIRST_LINE}\n{text}"))?;
        }
        Ok(file)
    }
}

/// The file's own name, since a host puts the server's name before each tool's, and length matters.
fn server_name(file: &Path) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<_> = stem.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    Some(words.join("-")).filter(|name| !RESERVED.contains(&name.as_str())).unwrap_or_else(|| AREA.to_owned())
}

/// The tool and the arguments of each rule that answers one call.
fn recorded_calls(script: &Value) -> Vec<(&str, &Value)> {
    let rules = script["rule"].as_array().into_iter().flatten().filter(|rule| rule["on"] == "tools/call");
    rules.filter_map(|rule| Some((rule["tool"].as_str()?, rule["params"].get("arguments")?))).collect()
}

/// In a script two braces are text, and in a scenario they open a placeholder.
fn without_placeholders(value: Value) -> Value {
    let escape = |text: String| text.replace("{{", &braced("open"));
    match value {
        Value::String(text) => escape(text).into(),
        Value::Array(items) => items.into_iter().map(without_placeholders).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(key, it)| (escape(key), without_placeholders(it))).collect()
        }
        other => other,
    }
}
