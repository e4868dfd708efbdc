//! The fate of each entry in the settings and the project's files.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use super::advice::rule_and_fix;
use crate::explanation::{Fate, FieldOrigin, Finding, Report, Verdict, shell_references};
use crate::json::shown_key;
use crate::muse::config::Config;
use crate::muse::config::entry::Transport;
use crate::muse::config::layer::Layer;
use crate::muse::diagnostic::{Diagnostic, Fault};
use crate::muse::rewrite::survives;

pub struct Context {
    /// False if a file is so broken that the process stops.
    pub host_starts: bool,
    pub trusted: bool,
}

impl Context {
    /// The verdict on a sound entry when no server at all is started.
    pub fn all_off(&self, config: &Config) -> Option<Verdict> {
        let verdict = if self.host_starts {
            let file = config.first_error()?.file.display();
            Verdict::new(
                Fate::Disabled,
                format!("an error in {file} turns all of MCP off"),
                "muse.expand.error-disables-all",
            )
        } else {
            let reason = "Muse Code does not start, because one of its own files is invalid";
            Verdict::new(Fate::Disabled, reason, "muse.settings.schema-version-missing")
        };
        Some(verdict.fix("Mend the errors that are shown for the other entries and files."))
    }
}

/// The findings about `file` that belong to no entry.
pub fn add_file_findings(report: &mut Report, config: &Config, file: &Path) {
    for diagnostic in config.diagnostics.iter().filter(|found| found.file == file && server_of(config, found).is_none())
    {
        let finding = finding(report, config, diagnostic);
        report.add_to_file(file, finding);
    }
}

pub fn add(report: &mut Report, config: &Config, layer: &Layer, context: &Context) {
    let is_settings = layer.file == config.layers[0].file;
    let mut by_server: HashMap<_, Vec<_>> = HashMap::new();
    for diagnostic in &config.diagnostics {
        by_server.entry(server_of(config, diagnostic)).or_default().push(diagnostic);
    }
    let all_off = context.all_off(config);
    for name in layer.servers.keys() {
        let about_it = by_server.remove(&Some(name)).unwrap_or_default().into_iter();
        let (here, elsewhere): (Vec<_>, Vec<_>) = about_it.partition(|found| found.file == layer.file);
        let mut findings: Vec<_> = here.iter().map(|diagnostic| finding(report, config, diagnostic)).collect();
        let fields = field_origins(report, config, name);
        let file = layer.file.to_string_lossy();

        let verdict = if let Some(invalid) = Verdict::of_errors(&findings) {
            invalid
        } else if !is_settings && !context.trusted {
            Verdict::new(Fate::Unapproved, "this workspace is not trusted", "muse.trust.untrusted")
                .fix("Start muse here and trust the workspace, or pass --trust-workspace.")
        } else if let Some(error) = elsewhere.iter().find(|found| found.is_error()) {
            let reason = format!("it is merged with an entry in {}: {}", error.file.display(), error.remark.message);
            let (rule, fix) = rule_and_fix(&error.remark);
            Verdict::new(Fate::Invalid, reason, rule).fix(fix)
        } else if let Some(off) = &all_off {
            off.clone()
        } else if !fields.is_empty() && fields.iter().all(|field| field.file != file) {
            Verdict::new(Fate::Shadowed, "later files replace every one of its fields", "muse.merge.order")
                .fix("Remove one of the entries, or rename it.")
        } else if config.merged[name].get("enabled") == Some(&Value::Bool(false)) {
            Verdict::new(Fate::Disabled, "enabled is false", "muse.entry.disabled").fix(r#"Set "enabled": true."#)
        } else if fields.is_empty() {
            let rule = if is_settings { "muse.settings.path-home" } else { "muse.project.loaded" };
            Verdict::new(Fate::Loads, "it is valid and enabled", rule)
        } else {
            Verdict::new(Fate::Loads, "it is merged with the other entries of its name", "muse.merge.objects")
        };

        let keys = [layer.key.to_owned(), name.clone()];
        findings.extend(report.locate(&layer.file, &keys, unexpanded_references(config, layer, name)));
        if is_settings {
            findings.extend(losses(report, &layer.file, &keys));
        }
        let mut server = report.server(name, &layer.file, &keys, verdict);
        (server.findings, server.fields) = (findings, fields);
        report.add_server(server);
    }
}

/// The entry that a diagnostic is about. A `null` is found before the entries are told apart.
fn server_of<'a>(config: &Config, diagnostic: &'a Diagnostic) -> Option<&'a String> {
    let inside_entry = |key: &String, name: &String| {
        let holds =
            |layer: &Layer| layer.file == diagnostic.file && layer.key == key && layer.servers.contains_key(name);
        config.layers.iter().any(holds)
    };
    match (&diagnostic.server, &diagnostic.remark.keys[..]) {
        (Some(server), _) => Some(server),
        (None, [key, name, _, ..]) if inside_entry(key, name) => Some(name),
        (None, _) => None,
    }
}

fn finding(report: &mut Report, config: &Config, diagnostic: &Diagnostic) -> Finding {
    let Diagnostic { file, server, remark } = diagnostic;
    let layer = config.layers.iter().find(|layer| layer.file == *file);
    let to_entry = layer.zip(server.clone()).map(|(layer, server)| vec![layer.key.to_owned(), server]);
    let line = match remark.fault {
        Fault::Unreadable(line) => line,
        _ => report.line(file, &[to_entry.unwrap_or_default(), remark.keys.clone()].concat()),
    };
    let (rule, fix) = rule_and_fix(remark);
    let of_its_kind = if diagnostic.is_error() { Finding::error } else { Finding::warning };
    of_its_kind(remark.message.clone(), rule).at(line).fix(fix)
}

/// For an entry that several files define, where each field of the result came from.
fn field_origins(report: &mut Report, config: &Config, name: &str) -> Vec<FieldOrigin> {
    if config.layers.iter().filter(|layer| layer.servers.contains_key(name)).count() < 2 {
        return Vec::new();
    }
    let mut paths = Vec::new();
    for (field, value) in config.merged[name].as_object().into_iter().flatten() {
        match value.as_object().filter(|members| !members.is_empty()) {
            Some(members) => paths.extend(members.keys().map(|key| vec![field.clone(), key.clone()])),
            None => paths.push(vec![field.clone()]),
        }
    }
    let origin = |keys: Vec<String>| {
        let layer = config.supplier(name, &keys);
        let field = keys.iter().map(|key| shown_key(key)).collect::<Vec<_>>().join(".");
        let line = report.line(&layer.file, &[vec![layer.key.to_owned(), name.to_owned()], keys].concat());
        FieldOrigin { field, file: layer.file.to_string_lossy().into_owned(), line }
    };
    paths.into_iter().map(origin).collect()
}

/// A warning for each field from `layer` that looks as if it used a variable, with the keys that lead to it.
fn unexpanded_references(config: &Config, layer: &Layer, name: &str) -> Vec<(Vec<String>, Finding)> {
    let Ok(index) = config.servers.binary_search_by(|server| server.name.as_str().cmp(name)) else { return Vec::new() };
    let fields: &[&str] = match config.servers[index].transport {
        Transport::Stdio(_) => &["command", "args", "cwd"],
        Transport::Http { .. } => &["url", "headers"],
    };
    let has_reference = |field: &&&str| {
        let is_from_here = config.supplier(name, &[(**field).to_owned()]).file == layer.file;
        is_from_here && layer.servers[name].get(**field).is_some_and(|value| value.to_string().contains("${"))
    };
    let warning = |&field: &&str| {
        let message = format!("a ${{...}} in `{field}` is used as written");
        let fix = "Only the values of env are expanded; write the value out, or pass it through env.";
        (vec![field.to_owned()], Finding::warning(message, "muse.expand.env-values-only").fix(fix))
    };
    let mut found = shell_references(&layer.servers[name], "env", "muse.expand.bare-dollar");
    found.retain(|(keys, _)| config.supplier(name, keys).file == layer.file);
    found.extend(fields.iter().filter(has_reference).map(warning));
    found
}

/// What the next rewrite of the settings drops from the entry that `keys` lead to.
fn losses(report: &mut Report, file: &Path, keys: &[String; 2]) -> Vec<Finding> {
    let written = report.value(file, keys);
    let mut losses = Vec::new();
    for (field, value) in written.as_object().into_iter().flatten().filter(|(field, value)| !survives(field, value)) {
        let effect = match field.as_str() {
            "required" if *value == true => Some("the server then becomes optional"),
            "cwd" => Some("the server then starts in the session's folder"),
            "startup_timeout_sec" | "tool_timeout_sec" => Some("the default limit then applies"),
            _ => None,
        };
        let message = format!(
            "`{field}` is dropped when Muse Code saves its settings; {}",
            effect.unwrap_or("that changes nothing")
        );
        let line = report.line(file, &[&keys[..], std::slice::from_ref(field)].concat());
        let loss = Finding::loss(message, "muse.rewrite.dropped").at(line);
        losses.push(if effect.is_some() {
            loss.fix("Keep the field in a project's .mcp.json, which is never rewritten.")
        } else {
            loss
        });
    }
    losses
}
