//! Asking a server what it offers, and making the calls that the user named.

use std::collections::HashSet;

use rmcp::model::{ErrorCode, ErrorData};
use serde_json::{Value, json};

use super::client::{Client, Failure};
use super::options::Call;
use crate::disk::MIB;
use crate::error::suggestion;
use crate::parse::source::MAX_SOURCE_BYTES;

const MAX_PAGES: usize = 10_000;

/// What a server said, secrets included.
pub struct Answers {
    pub introduction: Value,
    pub tools: Vec<Value>,
    pub resources: Vec<Value>,
    pub resource_templates: Vec<Value>,
    pub prompts: Vec<Value>,
    pub calls: Vec<(Call, Result<Value, ErrorData>)>,
}

/// A call that the user named is of no tool of the server.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UnknownTool(String);

pub async fn ask(client: &Client, calls: &[Call]) -> Result<Answers, Failure> {
    let introduction = client.introduction();
    let declared = async |capability: &str, method: &str, key: &str| match introduction["capabilities"].get(capability)
    {
        Some(_) => list(client, method, key).await,
        None => Ok(Vec::new()),
    };
    let tools = declared("tools", "tools/list", "tools").await?;
    let resources = declared("resources", "resources/list", "resources").await?;
    let resource_templates = declared("resources", "resources/templates/list", "resourceTemplates").await?;
    let prompts = declared("prompts", "prompts/list", "prompts").await?;

    // Before any call, since a call may have effects and a failed recording is made again.
    let names: Vec<&str> = tools.iter().filter_map(|tool| tool["name"].as_str()).collect();
    if let Some(Call { tool, .. }) = calls.iter().find(|call| !names.contains(&call.tool.as_str())) {
        return Err(UnknownTool(format!("the server has no tool `{tool}`{}", suggestion(tool, &names))).into());
    }
    let mut answered = Vec::new();
    for call in calls {
        let answer = client.request("tools/call", json!({ "name": call.tool, "arguments": call.arguments })).await?;
        if answer.as_ref().is_ok_and(|result| result["resultType"] == "input_required") {
            return Err(format!("`{}` asks for further input, which a recording cannot give", call.tool).into());
        }
        answered.push((call.clone(), answer));
    }
    Ok(Answers { introduction, tools, resources, resource_templates, prompts, calls: answered })
}

/// All pages.
async fn list(client: &Client, method: &str, key: &str) -> Result<Vec<Value>, Failure> {
    let (mut items, mut bytes, mut cursors, mut params) = (Vec::new(), 0, HashSet::new(), json!({}));
    loop {
        let mut page = match client.request(method, params).await? {
            Ok(page) => page,
            // Servers often declare resources or prompts without serving each list.
            Err(error) if error.code == ErrorCode::METHOD_NOT_FOUND && key != "tools" => return Ok(items),
            Err(error) => return Err(format!("{method} got the error {}: {}", error.code.0, error.message).into()),
        };
        bytes += page.to_string().len() as u64;
        if bytes > MAX_SOURCE_BYTES {
            return Err(format!("{method} gives more than the {} MiB of a script", MAX_SOURCE_BYTES / MIB).into());
        }
        let Some(Value::Array(listed)) = page.get_mut(key).map(Value::take) else {
            return Err(format!("the result of {method} has no `{key}` array").into());
        };
        items.extend(listed);
        let Some(cursor) = page["nextCursor"].as_str() else { return Ok(items) };
        if !cursors.insert(cursor.to_owned()) || cursors.len() >= MAX_PAGES {
            return Err(format!("the pages of {method} do not end").into());
        }
        params = json!({ "cursor": cursor });
    }
}
