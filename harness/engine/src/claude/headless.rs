//! `claude -p`: one prompt, or a stream of prompts and control requests.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::cli::{Format, Turns};
use super::console::{print_json, print_lines, warn};
use super::control::{self, Line};
use super::error::Error;
use super::host::Host;
use super::permissions::{Access, Approver, access};
use super::report;
use super::session::Session;
use super::status::State;
use crate::model::{Message, ToolCall, ToolResult};
use crate::naming::Registered;
use crate::terminal::Input;

pub async fn run(host: Host, flags: Turns) -> Result<(), Error> {
    if flags.input_format == Format::StreamJson && flags.output_format == Format::Text {
        return Err("--input-format stream-json needs --output-format stream-json.".to_owned().into());
    }
    let mut session = Session::start(host, flags).await?;
    report::diagnostics(&session.config).into_iter().for_each(warn);
    if session.flags.input_format == Format::StreamJson {
        return stream(&mut session).await;
    }
    let prompt = match session.flags.prompt.take() {
        Some(prompt) => prompt,
        None => all_of(&Input::stdin()).await,
    };
    if prompt.trim().is_empty() {
        return Err("--print needs a prompt, as an argument or on standard input.".to_owned().into());
    }
    turn(&mut session, &prompt).await
}

async fn all_of(input: &Input) -> String {
    let mut lines = Vec::new();
    while let Some(line) = input.line().await {
        lines.push(line);
    }
    lines.join("\n")
}

/// Lines are handled in order; only an interrupt overtakes a running turn.
async fn stream(session: &mut Session) -> Result<(), Error> {
    let input = Input::stdin();
    let mut queue = VecDeque::new();
    let mut outcome = Ok(());
    loop {
        let line = match queue.pop_front() {
            Some(line) => line,
            None => match next_line(&input).await? {
                Some(line) => line,
                None => return outcome,
            },
        };
        match line {
            Line::ControlRequest { request_id, request } => {
                print_json(&control::answer(session, &request_id, request).await);
            }
            Line::User { message } => {
                let prompt = message.into_text();
                outcome = tokio::select! {
                    biased;
                    outcome = turn(session, &prompt) => outcome,
                    interrupt = read_until_interrupt(&input, &mut queue) => {
                        interrupt?;
                        print_json(&result(true, "Interrupted"));
                        Ok(())
                    }
                };
            }
        }
    }
}

async fn next_line(input: &Input) -> Result<Option<Line>, String> {
    while let Some(text) = input.line().await {
        if !text.trim().is_empty() {
            return serde_json::from_str(&text).map(Some).map_err(|error| format!("Invalid input line: {error}"));
        }
    }
    Ok(None)
}

async fn read_until_interrupt(input: &Input, queue: &mut VecDeque<Line>) -> Result<(), String> {
    while let Some(line) = next_line(input).await? {
        let interrupts = line.is_interrupt();
        queue.push_back(line);
        if interrupts {
            return Ok(());
        }
    }
    std::future::pending().await
}

async fn turn(session: &mut Session, prompt: &str) -> Result<(), Error> {
    session.wait_for_startup().await;
    for row in session.rows().filter(|row| !matches!(row.state, State::Connected | State::Disabled | State::InProcess))
    {
        warn(format!("MCP server \"{}\": {}", row.server.name, row.state));
    }
    for server in session.connections.servers() {
        server.skipped_tools.iter().for_each(|reason| warn(format!("MCP server \"{}\": {reason}", server.name)));
    }
    session.unmatched_deny_rules().into_iter().for_each(warn);
    let approver = approver(session)?;
    if session.flags.output_format == Format::Text {
        print_lines(session.submit(prompt, approver, &|_| {}).await?);
        return Ok(());
    }
    print_json(&init(session));
    let reply = session.submit(prompt, approver, &|message| print_json(&event(message))).await;
    let last = match &reply {
        Ok(lines) => result(false, &lines.join("\n")),
        Err(error) => result(true, &error.to_string()),
    };
    print_json(&last);
    reply.map(drop)
}

fn approver(session: &mut Session) -> Result<Approver<'static>, String> {
    let Some(name) = session.flags.permission_prompt_tool.clone() else { return Ok(Approver::Nobody) };
    let tool = session.catalog().find(&name).cloned();
    tool.map(Approver::Tool).ok_or_else(|| format!("The permission prompt tool {name} was not found."))
}

fn init(session: &mut Session) -> Value {
    let catalog = session.catalog();
    let shown = |tool: &&Registered| {
        access(&session.config.servers[&tool.server], &session.permissions, tool) != Access::Hidden
    };
    json!({
        "type": "system",
        "subtype": "init",
        "cwd": session.host.places.cwd.to_string_lossy(),
        "tools": Vec::from_iter(catalog.tools().iter().filter(shown).map(|tool| &tool.id)),
        "mcp_servers": Value::from_iter(session.rows().map(|row| row.summary())),
        "slash_commands": Vec::from_iter(session.prompt_commands().into_iter().map(|(command, ..)| command)),
    })
}

fn event(message: &Message) -> Value {
    let text_block = |text: &str| (!text.is_empty()).then(|| json!({ "type": "text", "text": text }));
    let tool_use =
        |call: &ToolCall| json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments });
    let tool_result = |ToolResult { call_id, output, .. }: &ToolResult| {
        let content = output.to_anthropic();
        json!({ "type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": output.is_error })
    };
    let (role, content): (_, Value) = match message {
        Message::User(text) => ("user", text_block(text).into_iter().collect()),
        Message::Assistant { text, calls } => {
            ("assistant", text_block(text).into_iter().chain(calls.iter().map(tool_use)).collect())
        }
        Message::Results(results) => ("user", results.iter().map(tool_result).collect()),
    };
    json!({ "type": role, "message": { "role": role, "content": content } })
}

fn result(is_error: bool, text: &str) -> Value {
    let subtype = if is_error { "error_during_execution" } else { "success" };
    json!({ "type": "result", "subtype": subtype, "is_error": is_error, "result": text })
}
