//! `hostcheck explain` for Claude Code: the loader's findings, without a sandbox and so without a way to write.

mod approvals;
mod findings;
mod verdicts;

use std::path::{Path, PathBuf};

use self::approvals::Approvals;
use super::config::load::{Given, Loaded, load, process_env};
use super::config::places::{MANAGED_DIR, PROJECT_FILE, Places};
use super::config::reader::unreadable;
use super::config::source::Source;
use crate::explanation::{Explanation, Fate, Report, Verdict, files_of_other_clients};

/// Where the real host looks for what an organization manages, on this system.
const SYSTEM_MANAGED_DIR: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/ClaudeCode" } else { MANAGED_DIR };

pub fn explain(home: &Path, cwd: PathBuf, managed_dir: Option<&Path>) -> Explanation {
    let managed_dir = managed_dir.unwrap_or(SYSTEM_MANAGED_DIR.as_ref()).to_owned();
    let places = Places { managed_dir, ..Places::new(home, cwd) };
    let given = Given { is_session: true, ..Given::default() };
    let Loaded { config, consulted, state_error, .. } = load(&places, &given, &process_env());

    let mut report = Report::default();
    for (source, file) in &consulted {
        // The real host gets its connectors from the account. The file is only the engine's stand-in for that.
        if !matches!(source, Source::Ide | Source::Connector) || file.exists() {
            report.consulted(file);
        }
    }
    if let Some(error) = &state_error {
        report.add_to_file(&error.path, findings::of_problem(&unreadable(error), Source::User));
    }
    for diagnostic in config.diagnostics.iter().filter(|diagnostic| diagnostic.server.is_none()) {
        let finding = findings::of_problem(&diagnostic.problem, diagnostic.origin.source);
        report.add_to_file(diagnostic.origin.location.as_ref(), finding);
    }
    let approvals = Approvals::read(&mut report, &consulted, &places);
    for entry in &config.entries {
        let file = Path::new(&entry.origin.location);
        let problems = entry.problems.iter().flat_map(|problem| findings::in_entry(problem, entry.origin.source));
        let mut found = report.locate(file, &entry.keys, problems.collect());
        let mut verdict = Verdict::of_errors(&found).unwrap_or_else(|| verdicts::of(entry, &config, &approvals));
        if state_error.is_some() && verdict.fate != Fate::Invalid {
            let reason = format!("Claude Code does not start while {} is invalid", places.state_file.display());
            verdict = Verdict::new(Fate::Disabled, reason, "claude.scope.user").fix("Mend that file.");
        }
        let doubtful = findings::doubtful_fields(entry, &report.value(file, &entry.keys));
        found.extend(report.locate(file, &entry.keys, doubtful));
        found.extend(approvals.misspellings(entry, &config));
        found.extend(findings::unreported(entry, &config, &places));
        let mut server = report.server(&entry.name, file, &entry.keys, verdict);
        server.findings = found;
        report.add_server(server);
    }

    let shut_out = verdicts::shut_out(&places);
    let project_files: Vec<_> = places.project_folders.iter().map(|folder| folder.join(PROJECT_FILE)).collect();
    if let Some(shut_out) = &shut_out {
        report.add_near_misses(&project_files, shut_out);
    }
    report.add_near_misses(&near_misses(home, &places), &verdicts::in_another_file());
    report.finish(|file, keys| shut_out.clone().unwrap_or_else(|| verdicts::unread(file, keys, &places)))
}

fn near_misses(home: &Path, places: &Places) -> Vec<PathBuf> {
    let misplaced = [".claude/mcp.json", ".claude/.mcp.json", ".claude/mcp_servers.json", ".claude/.claude.json"];
    let unread_here = [".claude.json", ".claude/settings.json"];
    let mut files = Vec::new();
    for folder in [&places.cwd, &places.project, home] {
        files.extend(misplaced.iter().chain(&unread_here).map(|file| folder.join(file)));
    }
    files.extend(files_of_other_clients(home, &places.project));
    files
}
