//! Finding out which tools a host has on offer, where the list in its request is not the whole truth.

use std::collections::BTreeSet;

use regex_lite::Regex;
use serde_json::Value;

use super::access::{Code, SearchStage};
use super::prompt::{Prompt, offered_tool};
use crate::event::{OfferedTool, Route};

/// The arguments of each call that a stage makes. `clues` is the text in which the host names what can be found, and
/// `wanted` holds the names that the script is about to use.
pub fn queries(stage: &SearchStage, is_first: bool, clues: &str, wanted: &[String], prompt: &Prompt) -> Vec<Value> {
    let announced = stage.names.iter().flat_map(|names| names.captures_iter(clues));
    let announced = announced.filter_map(|found| found.get(1).or(found.get(0))).map(|name| name.as_str());
    let names: BTreeSet<&str> = announced.chain(wanted.iter().map(String::as_str)).collect();
    let names: Vec<&str> = names.into_iter().filter(|name| prompt.tool_named(name).is_none()).collect();

    let mut batches: Vec<&[&str]> = names.chunks(stage.batch.max(1)).collect();
    if batches.is_empty() && !stage.only_announced && (is_first || stage.names.is_none()) {
        batches.push(&[]);
    }
    let query = |names: &[&str]| {
        let names = stage.separator.as_ref().map_or_else(|| names.into(), |separator| names.join(separator).into());
        (stage.call.arguments)(&[("names", names)])
    };
    batches.into_iter().map(query).collect()
}

/// The functions that a text describes for use in code. Their schema is the host's own text.
pub fn functions(code: &Code, text: &str) -> Vec<OfferedTool> {
    let function = |found: regex_lite::Captures<'_>| {
        let group = |name| found.name(name).map(|group| group.as_str());
        let schema = group("schema").map(|text| serde_json::from_str(text).unwrap_or_else(|_| text.into()));
        let description = group("description").unwrap_or_default().trim();
        Some(offered_tool(None, group("name")?, description, schema.unwrap_or_default(), Route::Code))
    };
    code.definition.captures_iter(text).filter_map(function).collect()
}

/// The tools that are left when those go whose last mention is in a passage that withdraws them.
pub fn still_offered(prompt: &Prompt, withdrawn: Option<&Regex>) -> Vec<OfferedTool> {
    let text = prompt.messages();
    let passages: Vec<_> = withdrawn.iter().flat_map(|passage| passage.find_iter(&text)).collect();
    let is_withdrawn = |name: &str| {
        let ends_name =
            |at: &usize| !text[at + name.len()..].starts_with(|c: char| c.is_alphanumeric() || "_-".contains(c));
        let mention = text.rmatch_indices(name).map(|(at, _)| at).find(ends_name);
        mention.is_some_and(|at| passages.iter().any(|passage| passage.range().contains(&at)))
    };
    prompt.tools.iter().filter(|tool| passages.is_empty() || !is_withdrawn(&tool.name)).cloned().collect()
}
