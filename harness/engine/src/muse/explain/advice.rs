//! For each fault, the rule behind it and how to mend it.

use crate::muse::diagnostic::{Fault, Remark};

pub fn rule_and_fix(remark: &Remark) -> (&'static str, &'static str) {
    match remark.fault {
        Fault::Unreadable(_) => ("muse.project.invalid", "Make the file one JSON object."),
        Fault::ServersNotAnObject => ("muse.project.invalid", "Make it an object that maps each name to its entry."),
        Fault::Null => ("muse.settings.null", "Remove the null."),
        Fault::BothRootKeys => {
            ("muse.legacy.both-root-keys", "Move every entry under mcpServers, and remove mcp_servers.")
        }
        Fault::BothSpellings => ("muse.legacy.ambiguous-entry", "Keep one of the two fields."),
        Fault::Name => ("muse.entry.name", "Rename the server."),
        Fault::FieldType if remark.keys == ["type"] => (
            "muse.entry.field-types",
            r#"Write "stdio" for a command, or "streamable-http" for a url. Muse Code cannot use SSE or WebSocket."#,
        ),
        Fault::FieldType => ("muse.entry.field-types", "Give the field such a value."),
        Fault::HttpAlias => ("muse.entry.http-alias", r#"Write "streamable-http", which Claude Code takes too."#),
        Fault::BothOrNeither => {
            ("muse.entry.both-or-neither", "Give the entry either a command or a url, and a type that fits it.")
        }
        Fault::FramingOnHttp => ("muse.entry.framing-on-http", "Remove framing."),
        Fault::VariableName => ("muse.entry.blank-key", "Use the variable's name alone as the key."),
        Fault::HeaderName => ("muse.entry.header-name", "Use the header's name alone as the key."),
        Fault::HeaderCollision => {
            ("muse.entry.header-collision", "Keep one of them, or spell the name the same in each file.")
        }
        Fault::UnsetVariable => ("muse.expand.missing", "Set the variable, or give it a default, as in ${NAME:-}."),
        Fault::MalformedReference => (
            "muse.expand.malformed",
            "Write ${NAME} or ${NAME:-default}, and $$ for a plain $. Only editors know ${env:NAME} and ${input:ID}.",
        ),
        Fault::IgnoredRootKey => ("muse.project.root-keys", "Put servers under mcpServers, and remove other keys."),
        Fault::Repeated => ("mcp.config.repeated-name", "Rename or remove one of them."),
        Fault::IgnoredField => match remark.keys.first().map(String::as_str) {
            Some("transport") => ("muse.legacy.settings-only", "Rename the field to type."),
            Some("mode") => ("muse.legacy.settings-only", "Write required."),
            Some("disabled") => ("muse.entry.unknown-field", r#"To turn the server off, write "enabled": false."#),
            Some("environment") => ("muse.entry.unknown-field", "Rename the field to env."),
            Some("timeout") => ("muse.entry.unknown-field", "Write tool_timeout_sec, in seconds."),
            _ => ("muse.entry.unknown-field", "Remove the field, unless another client reads this file."),
        },
    }
}
