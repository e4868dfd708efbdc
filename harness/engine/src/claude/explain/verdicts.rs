//! The fate of an entry that has no error, with its reason.

use std::path::Path;

use super::approvals::{Approvals, RULE as APPROVAL};
use crate::claude::config::layer::{Hold, PluginState};
use crate::claude::config::places::Places;
use crate::claude::config::precedence::{Config, Outcome, Resolution};
use crate::claude::config::source::Source;
use crate::explanation::{Fate, Verdict};

pub fn of(entry: &Resolution, config: &Config, approvals: &Approvals) -> Verdict {
    match &entry.outcome {
        Outcome::Chosen => chosen(entry),
        Outcome::Invalid => unreachable!("an invalid entry has errors, which give its verdict"),
        Outcome::SameName(file) => {
            Verdict::new(Fate::Shadowed, format!("a higher entry in {file} has its name"), "claude.precedence.order")
                .fix("Rename or remove one of the two; their fields are not merged.")
        }
        Outcome::SameEndpoint(other) => {
            let reason = format!("the server {other} has the same command or URL");
            Verdict::new(Fate::Shadowed, reason, "claude.precedence.by-endpoint").fix("Remove one of the two.")
        }
        Outcome::PendingApproval => {
            let (reason, fix) = if config.decisions.trusted {
                ("nobody has approved it", "Approve it when claude asks, or name it in enabledMcpjsonServers.")
            } else {
                ("this workspace is not trusted", "Start claude here, trust the workspace and approve the server.")
            };
            Verdict::new(Fate::Unapproved, format!("{reason}; only claude -p starts it unasked"), APPROVAL).fix(fix)
        }
        Outcome::Rejected => Verdict::new(Fate::Disabled, approvals.rejection(&entry.name), APPROVAL)
            .fix("Take it out of that list, which outranks any approval."),
        Outcome::Blocked(blocked) => Verdict::new(Fate::Disabled, blocked.to_string(), "claude.settings.policy")
            .fix("Change that list, or ask whoever manages the settings."),
        Outcome::PluginNotLoaded(PluginState::Broken) => {
            Verdict::new(Fate::Ignored, "its plugin's manifest is not valid", "claude.plugin.manifest")
                .fix("Mend the manifest.")
        }
        Outcome::PluginNotLoaded(_) => {
            let reason = "its plugin is not enabled, or its marketplace is not known";
            Verdict::new(Fate::Disabled, reason, "claude.plugin.installed").fix("Enable the plugin with /plugin.")
        }
    }
}

fn chosen(entry: &Resolution) -> Verdict {
    let source = entry.origin.source;
    match entry.server.as_ref().and_then(|server| server.hold) {
        Some(Hold::Disabled) => {
            Verdict::new(Fate::Disabled, "it is switched off for this project", "claude.cli.turn-off")
                .fix("Switch it on with /mcp.")
        }
        Some(Hold::NotConfigured) => Verdict::new(Fate::Disabled, "its url is empty", "claude.entry.empty-url")
            .fix("Give it a url, or set the variable that the url refers to."),
        Some(Hold::UnsendableHeader) => {
            Verdict::new(Fate::Invalid, "one of its headers cannot be sent", "claude.headers.unsendable")
                .fix("Remove whitespace around a header's name, and characters beyond Latin-1 from its value.")
        }
        Some(Hold::WebSocketFragment) => {
            Verdict::new(Fate::Invalid, "a WebSocket's url cannot have a fragment", "claude.ws.fragment")
                .fix("Remove the # and what follows it.")
        }
        Some(Hold::OptionInHelper) => {
            Verdict::new(Fate::Invalid, "headersHelper refers to a plugin option", "claude.expand.user-config-helper")
                .fix("Use the option in headers instead.")
        }
        Some(Hold::PendingApproval | Hold::UntrustedFolder) | None => {
            let reason = format!("it is valid, and the highest entry of its name ({} scope)", source.scope_name());
            Verdict::new(Fate::Loads, reason, rule_of(source))
        }
    }
}

/// The rule by which servers come from this source.
pub fn rule_of(source: Source) -> &'static str {
    match source {
        Source::Managed | Source::Ide | Source::Session | Source::Connector => "claude.precedence.order",
        Source::Local => "claude.scope.local",
        Source::Project => "claude.scope.project",
        Source::User => "claude.scope.user",
        Source::Plugin => "claude.scope.plugin",
    }
}

/// The verdict on every other source, if the managed file exists.
pub fn shut_out(places: &Places) -> Option<Verdict> {
    let file = Some(places.exclusive_file()).filter(|file| file.exists())?;
    let reason = format!("while {} exists, only managed servers load", file.display());
    Some(Verdict::new(Fate::Ignored, reason, "claude.precedence.order").fix("Ask whoever manages that file."))
}

pub fn in_another_file() -> Verdict {
    Verdict::new(Fate::Ignored, "Claude Code does not read servers from this file", "claude.scope.project")
        .fix("To use it here too, copy the entry under mcpServers in .mcp.json or ~/.claude.json.")
}

/// For an entry that the loader passed over in a file that it read.
pub fn unread(file: &Path, keys: &[String], places: &Places) -> Verdict {
    match keys {
        [projects, project, ..] if projects == "projects" && *project != places.project_key() => {
            Verdict::new(Fate::Ignored, format!("it belongs to the project {project}"), "claude.scope.local")
                .fix("To have it in every project, add it with --scope user.")
        }
        _ if file.file_name().is_some_and(|name| name.to_string_lossy().contains("settings")) => in_another_file(),
        _ => Verdict::new(Fate::Ignored, "it is not directly under mcpServers", "claude.scope.project")
            .fix("Put the entry under the key mcpServers, spelt exactly so."),
    }
}
