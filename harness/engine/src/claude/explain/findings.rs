//! The loader's problems with their rules and fixes, and what the host itself does not report.

use serde_json::{Value, json};

use super::verdicts::rule_of;
use crate::claude::config::diagnostic::Problem;
use crate::claude::config::endpoint::normal_url;
use crate::claude::config::entry::Target;
use crate::claude::config::expand::{Env, expand};
use crate::claude::config::layer::ConfiguredServer;
use crate::claude::config::names::BadName;
use crate::claude::config::parse::{Invalid, parse};
use crate::claude::config::places::Places;
use crate::claude::config::precedence::{Config, Outcome, Resolution};
use crate::claude::config::source::Source;
use crate::explanation::{Finding, shell_references};

pub fn of_problem(problem: &Problem, source: Source) -> Finding {
    let text = problem.to_string();
    let message = text.strip_prefix("Skipped — ").unwrap_or(&text);
    let error = |rule, fix: &str| Finding::error(message, rule).fix(fix);
    let warning = |rule, fix: &str| Finding::warning(message, rule).fix(fix);
    match problem {
        Problem::Unreadable { line, .. } => {
            error(rule_of(source), "Give the value the type that is expected.").at(*line)
        }
        Problem::WrongRootKey(_) => error(
            "claude.file.root-key",
            r#"Write { "mcpServers": { "NAME": { ... } } }. Only an installed plugin may leave out the wrapper."#,
        ),
        Problem::Misplaced => warning("claude.scope.project", "Move the entries."),
        Problem::BadMatcher(_) => warning("claude.settings.policy", r#"Write it as in { "serverName": "NAME" }."#),
        Problem::Repeated(_) => warning("mcp.config.repeated-name", "Rename or remove one of them."),
        Problem::BadManifest(_) => error("claude.plugin.manifest", "Mend the manifest."),
        Problem::Name(BadName::Reserved) => error("claude.name.reserved", "Rename the server."),
        Problem::Name(BadName::Blocked) => error("claude.name.blocked", "Rename the server."),
        Problem::Name(BadName::Characters) => error("claude.name.characters", "Rename the server."),
        Problem::Entry(Invalid::NotAnObject) => {
            error("claude.entry.command", "Write an object with a command or a url.")
        }
        Problem::Entry(Invalid::UrlWithoutType { .. }) => {
            error("claude.type.url-without-type", r#"To suit Muse Code too, write "http" as "streamable-http"."#)
        }
        Problem::Entry(Invalid::Missing(field)) => error(
            rule_of_field(field),
            r#"Add it. A program needs "command"; a remote server needs "type" and "url", not serverUrl or httpUrl."#,
        ),
        Problem::Entry(Invalid::Field { keys, .. }) if keys[0] == "type" => error(
            "claude.type.unknown",
            r#"Write "stdio" for a command, and "http" for a url unless the server speaks only SSE or WebSocket."#,
        ),
        Problem::Entry(Invalid::Field { keys, .. }) => error(rule_of_field(&keys[0]), "Give the field such a value."),
        Problem::WrongSource(_) => error("claude.type.unknown", "Use stdio, http, sse or ws."),
        Problem::ManagedWithoutHttps => error("claude.managed.https-only", "Use https, or managed-mcp.json."),
        Problem::UnsetOptions(_) => error("claude.plugin.required-option", "Set the option in pluginConfigs."),
        Problem::UndeclaredOptions(_) => error("claude.plugin.options", "Declare the option in the manifest."),
        Problem::Blocked(_) => warning("claude.settings.policy", "Change that list."),
        Problem::MissingVariables(names) => warning("claude.expand.missing", fix_for_missing(&names[0])),
        Problem::Whitespace(_) => warning("claude.expand.whitespace", "Remove it; it is passed on as written."),
        Problem::IgnoredFields(fields) => warning("claude.entry.other-fields", fix_for_ignored(&fields[0])),
        Problem::UntrustedHelper => warning("claude.helper.trust", "Start claude here and trust the workspace."),
    }
}

/// The findings for a problem in an entry, each with the keys that lead from the entry to its cause.
pub fn in_entry(problem: &Problem, source: Source) -> Vec<(Vec<String>, Finding)> {
    match problem {
        // The verdict says it.
        Problem::Blocked(_) => Vec::new(),
        Problem::Entry(Invalid::Field { keys, .. }) => vec![(keys.clone(), of_problem(problem, source))],
        Problem::IgnoredFields(fields) => {
            let alone = |field: &String| Problem::IgnoredFields(vec![field.clone()]);
            let keys = |field: &String| field.split('.').map(str::to_owned).collect();
            fields.iter().map(|field| (keys(field), of_problem(&alone(field), source))).collect()
        }
        Problem::MissingVariables(names) => {
            let alone = |name: &String| Problem::MissingVariables(vec![name.clone()]);
            names.iter().map(|name| (Vec::new(), of_problem(&alone(name), source))).collect()
        }
        _ => vec![(Vec::new(), of_problem(problem, source))],
    }
}

fn rule_of_field(field: &str) -> &'static str {
    match field {
        "command" => "claude.entry.command",
        "args" => "claude.entry.args",
        "env" => "claude.entry.env",
        "url" => "claude.type.http",
        "headers" => "claude.entry.headers",
        "headersHelper" => "claude.entry.headers-helper",
        "timeout" => "claude.timeout.limit",
        _ => "claude.entry.field-values",
    }
}

fn fix_for_missing(variable: &str) -> &'static str {
    match variable {
        "workspaceFolder" | "workspaceRoot" | "userHome" => {
            "Only editors fill this in; here it is passed on as written. Write a relative path, or use ${HOME}."
        }
        "CLAUDE_PLUGIN_ROOT" | "CLAUDE_PLUGIN_DATA" => {
            "It has a value only once this folder is loaded as a plugin; in a project it is passed on as written."
        }
        _ => "The reference is passed on as written. Set the variable, or write ${NAME:-default}.",
    }
}

fn fix_for_ignored(field: &str) -> &'static str {
    match field {
        "disabled" | "enabled" => "It does not turn the server off; /mcp does.",
        "cwd" => "The server starts in the folder in which claude was started.",
        "transport" => "Rename the field to type.",
        "environment" => "Rename the field to env.",
        "env" => "A remote server has no environment; use headers.",
        "tool_timeout_sec" => "Write timeout, in milliseconds.",
        "autoApprove" | "alwaysAllow" => "Allow tools under permissions in the settings.",
        _ => "Remove the field, unless another client reads this file.",
    }
}

/// Warnings about fields that the host takes without a word, each with the keys that lead to it in `written`.
pub fn doubtful_fields(entry: &Resolution, written: &Value) -> Vec<(Vec<String>, Finding)> {
    let Some(server) = &entry.server else { return Vec::new() };
    let (fields, members): (&[&str], _) = match server.entry.target {
        Target::Process(_) => (&["command", "args", "env"], "env"),
        Target::Remote(_) | Target::InProcess(_) => (&["url", "headers"], "headers"),
    };
    let mut found = shell_references(written, members, "claude.expand.syntax");
    for &field in
        fields.iter().filter(|&&field| server.references.foreign_syntax && has_foreign_syntax(&written[field]))
    {
        let message = format!("{field} has a ${{...}} that is not a variable's name, and is passed on as written");
        let fix = "Write ${NAME} or ${NAME:-default}. Only editors know ${env:NAME} and ${input:ID}.";
        found.push((vec![field.to_owned()], Finding::warning(message, "claude.expand.syntax").fix(fix)));
    }
    if server.entry.options.timeout.is_some() && server.entry.options.call_limit().is_none() {
        let warning = Finding::warning("a timeout below 1000 has no effect", "claude.timeout.below-minimum");
        found.push((vec!["timeout".to_owned()], warning.fix("Give it in milliseconds.")));
    }
    found
}

/// The loader tells this only of a whole entry, so each string is put to it as an entry of its own.
fn has_foreign_syntax(value: &Value) -> bool {
    match value {
        Value::Array(elements) => elements.iter().any(has_foreign_syntax),
        Value::Object(members) => members.values().any(has_foreign_syntax),
        text => parse(&json!({ "command": text })).is_ok_and(|(it, _)| expand(&it, &Env::new(), None).1.foreign_syntax),
    }
}

/// What is worth knowing about the entry although `claude mcp list` would not say it.
pub fn unreported(entry: &Resolution, config: &Config, places: &Places) -> Vec<Finding> {
    let mut found = Vec::from_iter(real_host_starts_it(entry));
    let Some(server) = &entry.server else { return found };
    let references = &server.references;
    for name in &references.blanked {
        let message = format!("${{{name}}} reads as empty in url and headers, because it names a credential");
        found.push(Finding::warning(message, "claude.expand.credentials").fix("Use a variable of another name."));
    }
    if config.conflicts.contains_key(&server.name) {
        let message = "another scope gives this name another command or URL";
        found.push(Finding::warning(message, "claude.precedence.conflict-warning").fix("Keep one of the entries."));
    }
    found.extend(departures(server, entry, config, places));
    found
}

/// The departure for an entry whose only errors the real host overlooks.
fn real_host_starts_it(entry: &Resolution) -> Option<Finding> {
    let overlooked = |problem: &Problem| match problem {
        Problem::Name(BadName::Characters) => Some("claude.name.characters"),
        Problem::Name(BadName::Blocked) if ["constructor", "prototype"].contains(&entry.name.as_str()) => {
            Some("claude.name.blocked")
        }
        Problem::Entry(Invalid::UrlWithoutType { has_command: true }) => Some("claude.type.url-without-type"),
        _ => None,
    };
    let rules: Vec<_> = entry.problems.iter().map(overlooked).collect::<Option<_>>()?;
    Some(Finding::departure("the real Claude Code overlooks this error, and loads the entry", rules.first()?))
}

fn departures(server: &ConfiguredServer, entry: &Resolution, config: &Config, places: &Places) -> Vec<Finding> {
    let references = &server.references;
    let is_program = matches!(server.entry.target, Target::Process(_));
    let cases = [
        (
            references.project_dir && places.cwd != places.project,
            "the real Claude Code gives ${CLAUDE_PROJECT_DIR} as this folder, not as the project's root",
            "claude.expand.project-dir",
        ),
        (
            references.misplaced_option,
            "the real Claude Code replaces ${user_config.KEY} outside env and headers too",
            "claude.expand.user-config",
        ),
        (
            references.option_in_helper && server.plugin.as_ref().is_some_and(|plugin| plugin.vars.options.is_none()),
            "the real Claude Code runs this headersHelper and connects, since the plugin declares no options",
            "claude.expand.user-config-helper",
        ),
        (
            is_program && !references.host_only.is_empty(),
            "the real Claude Code reads its own tokens and OTEL_ variables as empty for a program too",
            "claude.expand.fields",
        ),
        (
            server.entry.options.bare_elicitation_capability == Some(true),
            "the real Claude Code applies bareElicitationCapability only to servers older than 2026-07-28",
            "claude.option.bare-elicitation",
        ),
        (
            matches!(entry.outcome, Outcome::SameName(_)) && respells_the_winner(server, config),
            "the real Claude Code takes the two spellings of the URL for different endpoints, and warns",
            "claude.precedence.same-endpoint",
        ),
    ];
    let applying = cases.into_iter().filter(|(applies, ..)| *applies);
    applying.map(|(_, message, rule)| Finding::departure(message, rule)).collect()
}

fn respells_the_winner(server: &ConfiguredServer, config: &Config) -> bool {
    let winner = config.servers.get(&server.name).and_then(|winner| winner.entry.remote());
    let Some((ours, theirs)) = server.entry.remote().zip(winner) else { return false };
    ours.url != theirs.url && normal_url(&ours.url) == normal_url(&theirs.url)
}
