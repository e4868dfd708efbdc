//! What became of each tool on its way from the server to the model.

use hostcheck_mocks::{Event, OfferedTool, tool_refusals};
use indexmap::IndexMap;
use serde_json::Value;

use crate::evidence::Evidence;

const LISTED_CHANGES: usize = 4;

/// The lines of a report on one host. Nothing if the host never asked the model.
pub fn describe(tools: &[String], evidence: &Evidence) -> Option<Vec<String>> {
    let mut listed: IndexMap<&str, &Value> = IndexMap::new();
    let mut offered: IndexMap<&str, (&OfferedTool, Option<String>)> = IndexMap::new();
    let mut asked_model = false;
    for observed in &evidence.events {
        match observed.event() {
            Event::Sent { message, .. } => {
                let definitions = message["result"]["tools"].as_array().into_iter().flatten();
                listed.extend(definitions.filter_map(|it| Some((it["name"].as_str()?, it))));
            }
            Event::ModelRequest { api, tools, .. } => {
                asked_model = true;
                let judged = tools.iter().zip(tool_refusals(*api, tools));
                offered.extend(judged.filter_map(|(it, refusal)| Some((it.tool.as_deref()?, (it, refusal)))));
            }
            _ => {}
        }
    }

    // By what happened, so that a change which the host makes to many tools is told once.
    let mut fates: IndexMap<(&str, String), Vec<&str>> = IndexMap::new();
    let mut unchanged = 0;
    for name in tools {
        let found = match offered.get(name.as_str()) {
            Some((tool, refusal)) => fates_of(name, listed.get(name.as_str()).copied(), tool, refusal.clone()),
            None if listed.contains_key(name.as_str()) => vec![("dropped", "not offered to the model".to_owned())],
            None => vec![("dropped", "the host never fetched it".to_owned())],
        };
        unchanged += usize::from(found.is_empty());
        found.into_iter().for_each(|fate| fates.entry(fate).or_default().push(name));
    }
    fates.sort_by_key(|(kind, _), _| ["dropped", "refused", "renamed", "altered"].iter().position(|it| it == kind));
    let mut lines = vec![format!("{unchanged} of {} tools reach the model unchanged", tools.len())];
    lines.extend(fates.iter().map(|((kind, how), names)| format!("  {kind}  {}: {how}", names.join(", "))));
    asked_model.then_some(lines)
}

fn fates_of(
    name: &str,
    listed: Option<&Value>,
    offered: &OfferedTool,
    refusal: Option<String>,
) -> Vec<(&'static str, String)> {
    let mut fates = Vec::from_iter(refusal.map(|reason| ("refused", reason)));
    // Every host puts something before the name, to tell servers apart.
    if !offered.name.ends_with(name) {
        fates.push(("renamed", format!("offered as {}", offered.name)));
    }
    let Some(listed) = listed else { return fates };
    let description = listed["description"].as_str().unwrap_or_default().trim_end();
    if !offered.description.contains(description) {
        let is_shorter = offered.description.len() < description.len();
        fates.push(("altered", format!("the description is {}", if is_shorter { "cut" } else { "changed" })));
    }
    let mut changes = Vec::new();
    compare("", &listed["inputSchema"], &offered.schema, &mut changes);
    if changes.len() > LISTED_CHANGES {
        let more = changes.split_off(LISTED_CHANGES).len();
        changes.push(format!("has {more} more changes"));
    }
    fates.extend((!changes.is_empty()).then(|| ("altered", format!("the schema {}", changes.join(", ")))));
    fates
}

fn compare(path: &str, listed: &Value, offered: &Value, changes: &mut Vec<String>) {
    match (listed, offered) {
        _ if listed == offered => {}
        (Value::Object(listed), Value::Object(offered)) => {
            for (key, value) in listed {
                match offered.get(key) {
                    Some(other) => compare(&format!("{path}/{key}"), value, other, changes),
                    None => changes.push(format!("loses {path}/{key}")),
                }
            }
            let added = offered.keys().filter(|key| !listed.contains_key(*key));
            changes.extend(added.map(|key| format!("gains {path}/{key}")));
        }
        // JavaScript writes 1.0 as 1.
        (Value::Number(listed), Value::Number(offered)) if listed.as_f64() == offered.as_f64() => {}
        _ if path.is_empty() => changes.push("is replaced".to_owned()),
        _ => changes.push(format!("differs at {path}")),
    }
}
