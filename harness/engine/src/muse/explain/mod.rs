//! `hostcheck explain` for Muse Code: the loader's findings, without a sandbox and so without a way to write.

mod advice;
mod entries;

use std::path::{Path, PathBuf};

use self::entries::Context;
use super::approval::Rules;
use super::config::layer::{LEGACY_SERVERS, Layer};
use super::config::{self, Config, PROJECT_FILE};
use super::error::Error;
use super::places::Places;
use super::plugins::installed::{PluginServer, State, package_roots, servers_in};
use super::plugins::package::MANIFEST;
use super::settings::Settings;
use super::trust::{self, Decision};
use crate::explanation::{Explanation, Fate, Finding, Report, Verdict};
use crate::files::{FileError, directory_chain, read_json};
use crate::json::without_values;

pub fn explain(home: &Path, cwd: PathBuf) -> Explanation {
    let places = &Places::new(cwd);
    let mut report = Report::default();
    let (settings_file, directories) = (places.settings_file(), directory_chain(&places.cwd));
    for file in [&settings_file, &places.approval_file(), &places.trust_file()] {
        report.consulted(file);
    }
    let settings =
        Settings::load(places).map_err(|error| report.add_to_file(&settings_file, settings_error(&error))).ok();
    let mut stop_at = |error: FileError| report.add_to_file(&error.path, file_error(&error));
    let rules = Rules::load(places).map_err(&mut stop_at);
    let decision = trust::stored(places).map_err(&mut stop_at);
    let trusted = decision == Ok(Some(Decision::Trusted));

    // A fault elsewhere in the settings stops the host, but their entries are still worth checking.
    let root = read_json(&settings_file).ok().flatten().unwrap_or_default();
    let load = |directories| config::load(Layer::settings(&settings_file, &root), directories, places);
    let (with_project, without_project) = (load(&directories), load(&[]));
    let actual = if trusted { &with_project } else { &without_project };
    let context = Context { host_starts: settings.is_some() && rules.is_ok() && decision.is_ok(), trusted };

    entries::add(&mut report, actual, &actual.layers[0], &context);
    entries::add_file_findings(&mut report, actual, &settings_file);
    // The files of a workspace that is not trusted are judged as they will be once it is.
    for file in directories.iter().map(|directory| directory.join(PROJECT_FILE)) {
        report.consulted(&file);
        entries::add_file_findings(&mut report, &with_project, &file);
    }
    for layer in &with_project.layers[1..] {
        entries::add(&mut report, &with_project, layer, &context);
    }
    add_plugins(&mut report, places, settings.as_ref(), actual, &context);

    let elsewhere =
        Verdict::new(Fate::Ignored, "Muse Code does not read servers from this file", "muse.project.loaded");
    let elsewhere =
        elsewhere.fix("To use it here too, copy the entry under mcpServers in .mcp.json or Muse Code's settings.");
    report.add_near_misses(&near_misses(home, places), &elsewhere);
    report.finish(|file, keys| {
        if file == settings_file && keys[0] == LEGACY_SERVERS {
            let reason = "the file also has mcpServers, or the entry is null";
            return Verdict::new(Fate::Invalid, reason, "muse.legacy.both-root-keys").fix("Keep only mcpServers.");
        }
        if file == settings_file || file.ends_with(PROJECT_FILE) {
            return Verdict::new(Fate::Ignored, "it is not directly under mcpServers", "muse.project.root-keys")
                .fix("Put the entry under the key mcpServers, spelt exactly so.");
        }
        elsewhere.clone()
    })
}

fn near_misses(home: &Path, places: &Places) -> Vec<PathBuf> {
    let in_project = [".muse/mcp.json", ".muse/settings.json", ".claude/mcp.json", ".claude/settings.json"];
    let in_home = [".muse/settings.json", ".config/muse/settings.json", ".config/muse/mcp.json", ".claude.json"];
    let workspace = trust::workspace(&places.cwd);
    let mut files = crate::explanation::files_of_other_clients(home, &workspace);
    files.extend(in_project.map(|file| workspace.join(file)));
    files.extend(in_home.map(|file| home.join(file)));
    files.extend(workspace.ancestors().map(|folder| folder.join(PROJECT_FILE)));
    files
}

fn settings_error(error: &Error) -> Finding {
    let (cause, line) = match error {
        Error::MalformedSettings { error, .. } => (without_values(&error.to_string()), Some(error.line())),
        Error::SchemaVersion { .. } => ("schema_version is not 1".to_owned(), None),
        other => (other.to_string(), None),
    };
    let cause = cause.replace("expected u64", "expected a whole number, with no point or quotes,");
    let rule = match error {
        Error::SchemaVersion { .. } => "muse.settings.schema-version-value",
        _ => "muse.settings.schema-version-missing",
    };
    let fix = r#"Make the file one valid JSON object that holds "schema_version": 1."#;
    Finding::error(format!("Muse Code does not start: {cause}"), rule).at(line).fix(fix)
}

fn file_error(error: &FileError) -> Finding {
    let message = format!("Muse Code does not start: {}", without_values(&error.cause.to_string()));
    let rule = if error.path.ends_with("trust.json") { "muse.trust.stored" } else { "muse.approval.policy" };
    Finding::error(message, rule).at(error.line()).fix("Mend the file, or remove it.")
}

fn add_plugins(report: &mut Report, places: &Places, settings: Option<&Settings>, config: &Config, context: &Context) {
    let not_loaded = |cause: String| {
        Finding::error(without_values(&cause), "muse.plugin.approval").fix("Mend the plugin and install it again.")
    };
    let roots = package_roots(places).unwrap_or_else(|error| {
        report.add_to_file(&error.path, not_loaded(error.cause.to_string()));
        Vec::new()
    });
    for root in roots {
        let manifest = root.join(MANIFEST);
        report.consulted(&manifest);
        let servers = servers_in(&root).unwrap_or_else(|error| {
            report.add_to_file(&manifest, not_loaded(error.to_string()));
            Vec::new()
        });
        for plugin in servers {
            let verdict = context.all_off(config).unwrap_or_else(|| plugin_verdict(&plugin, settings, config));
            let keys = ["capabilities", "mcpServers"].map(str::to_owned);
            let server = report.server(&plugin.server.name, &manifest, &keys, verdict);
            report.add_server(server);
        }
    }
}

fn plugin_verdict(plugin: &PluginServer, settings: Option<&Settings>, config: &Config) -> Verdict {
    let approve = format!("Run: muse plugins approve {}:{}", plugin.plugin, plugin.id);
    let verdict = |fate, reason| Verdict::new(fate, reason, "muse.plugin.approval");
    match settings.map_or(State::ReviewNeeded, |settings| plugin.state(settings)) {
        State::ReviewNeeded => verdict(Fate::Unapproved, "it has not been reviewed").fix(approve),
        State::Modified => {
            Verdict::new(Fate::Unapproved, "it has changed since its review", "muse.plugin.definition-hash")
                .fix(approve)
        }
        State::TrustedDisabled => verdict(Fate::Disabled, "it was rejected").fix(approve),
        State::TrustedEnabled if plugin.is_displaced_by(&config.servers) => {
            verdict(Fate::Shadowed, "a configured server has its name").fix("Rename the configured server.")
        }
        State::TrustedEnabled => verdict(Fate::Loads, "it is approved"),
    }
}
