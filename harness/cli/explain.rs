//! `hostcheck explain`: what a host would make of a person's own config files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstyle::Style;
use clap::{Args, ValueEnum};
use hostcheck_engine::{Dialect, Explanation, Fate, FileState, Finding, FindingKind, ServerReport, printable};
use serde_json::{Value, json};

use crate::console::{BAD, BOLD, CAUTION, GOOD, say};

const AFTER_HELP: &str = "It only reads: it starts, contacts and writes nothing, and prints no configured value.
It exits with 1 when an entry or a file is invalid.

Example:
  hostcheck explain --dialect claude";

#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct ExplainArgs {
    /// The folder in which the host would be started
    #[arg(default_value = ".", value_parser = existing_folder)]
    dir: PathBuf,
    /// The host whose rules apply [default: both]
    #[arg(long)]
    dialect: Option<Dialect>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Read Claude Code's managed settings from this folder, in place of the system's
    #[arg(long, value_name = "DIR", value_parser = existing_folder)]
    managed_dir: Option<PathBuf>,
}

fn existing_folder(text: &str) -> Result<PathBuf, String> {
    let folder = std::fs::canonicalize(text).map_err(|error| error.to_string())?;
    if folder.is_dir() { Ok(folder) } else { Err("it is not a folder; name the folder that holds the file".to_owned()) }
}

pub fn run(args: &ExplainArgs) -> ExitCode {
    let Some(home) = std::env::var_os("HOME").filter(|home| !home.is_empty()).map(PathBuf::from) else {
        eprintln!("error: HOME is not set, so the user's own config files cannot be found");
        return ExitCode::from(2);
    };
    let dialects = args.dialect.map_or(vec![Dialect::Claude, Dialect::Muse], |dialect| vec![dialect]);
    let explain =
        |dialect| (dialect, hostcheck_engine::explain(dialect, &home, &args.dir, args.managed_dir.as_deref()));
    let explained: Vec<_> = dialects.into_iter().map(explain).collect();
    if args.json {
        say(format_args!("{:#}", as_json(&explained)));
    } else {
        let mut text = Text { home, dir: args.dir.clone(), lines: Vec::new() };
        explained.iter().for_each(|(dialect, explanation)| text.dialect(*dialect, explanation));
        if let [(_, claude), (_, muse)] = &explained[..] {
            text.side_by_side(claude, muse);
        }
        say(text.lines.join("\n").trim_end());
    }
    ExitCode::from(u8::from(explained.iter().any(|(_, explanation)| explanation.has_invalid())))
}

/// The files and the servers of all dialects, each marked with its own.
fn as_json(explained: &[(Dialect, Explanation)]) -> Value {
    let (mut files, mut servers) = (Vec::new(), Vec::new());
    for (dialect, explanation) in explained {
        let name = dialect.to_possible_value().map(|value| value.get_name().to_owned());
        let marked = |mut element: Value| {
            element["dialect"] = json!(name);
            element
        };
        files.extend(explanation.files.iter().map(|file| marked(json!(file))));
        servers.extend(explanation.servers.iter().map(|server| marked(json!(server))));
    }
    json!({ "files": files, "servers": servers })
}

/// The report for a terminal. All text from a file goes through `printable`.
struct Text {
    home: PathBuf,
    dir: PathBuf,
    lines: Vec<String>,
}

impl Text {
    fn dialect(&mut self, dialect: Dialect, explanation: &Explanation) {
        let host = match dialect {
            Dialect::Claude => "Claude Code",
            Dialect::Muse => "Muse Code",
        };
        self.lines.push(format!("{BOLD}{host}: files{BOLD:#}"));
        for file in &explanation.files {
            let style = match file.state {
                FileState::Read => GOOD,
                FileState::Missing => Style::new().dimmed(),
                FileState::Invalid => BAD,
                FileState::Ignored => CAUTION,
            };
            self.lines.push(format!("  {style}{:<10}{style:#}  {}", file.state, self.place(&file.file, None)));
            file.findings.iter().for_each(|finding| self.finding(finding));
        }
        self.lines.extend([String::new(), format!("{BOLD}{host}: servers{BOLD:#}")]);
        if explanation.servers.is_empty() {
            self.lines.push("  none".to_owned());
        }
        for group in explanation.servers.chunk_by(share_their_reason) {
            group.iter().for_each(|server| self.heading(server));
            self.details(&group[0]);
        }
        self.lines.push(String::new());
    }

    fn heading(&mut self, server: &ServerReport) {
        let ServerReport { name, file, line, verdict, .. } = server;
        let place = self.place(file, *line);
        self.lines.push(format!("  {}  {BOLD}{}{BOLD:#}  {place}", fate(Some(verdict.fate)), printable(name)));
    }

    fn details(&mut self, server: &ServerReport) {
        let ServerReport { verdict, findings, fields, .. } = server;
        // The reason for an invalid entry is made of its errors, which follow one by one.
        if findings.iter().all(|finding| finding.kind != FindingKind::Error) {
            self.statement(&verdict.reason, verdict.rule, verdict.fix.as_deref());
        }
        findings.iter().for_each(|finding| self.finding(finding));
        for origin in fields {
            self.detail(&format!("{} from {}", origin.field, self.place(&origin.file, origin.line)));
        }
    }

    fn finding(&mut self, finding: &Finding) {
        let line = finding.line.map(|line| format!(", line {line}")).unwrap_or_default();
        self.statement(&format!("{}{line}: {}", finding.kind, finding.message), finding.rule, finding.fix.as_deref());
    }

    fn statement(&mut self, message: &str, rule: &str, fix: Option<&str>) {
        self.detail(&format!("{message} [{rule}]"));
        if let Some(fix) = fix {
            self.detail(&format!("  fix: {fix}"));
        }
    }

    fn detail(&mut self, text: &str) {
        // Reasons name files by their whole paths, which are shortened here as in `place`.
        let text = text.replace(&format!(" {}/", self.dir.display()), " ./");
        let text = text.replace(&format!(" {}/", self.home.display()), " ~/");
        self.lines.push(format!("      {}", printable(&text)));
    }

    fn side_by_side(&mut self, claude: &Explanation, muse: &Explanation) {
        let mut rows = BTreeMap::<_, [Option<Fate>; 2]>::new();
        for (column, explanation) in [claude, muse].into_iter().enumerate() {
            for server in &explanation.servers {
                let row = rows.entry((&server.name, &server.file, server.line)).or_default();
                row[column].get_or_insert(server.verdict.fate);
            }
        }
        rows.retain(|_, fates| fates.iter().flatten().any(|fate| *fate != Fate::Ignored));
        if !rows.is_empty() {
            self.lines.push(format!("{BOLD}  Claude      Muse        Entry{BOLD:#}"));
        }
        for ((name, file, line), [claude, muse]) in rows {
            let entry = format!("{}  {}", printable(name), self.place(file, line));
            self.lines.push(format!("  {}  {}  {entry}", fate(claude), fate(muse)));
        }
    }

    /// The file, from the folder that is explained or from the home where it lies in one of them, and the line.
    fn place(&self, file: &str, line: Option<usize>) -> String {
        let file = Path::new(file);
        let in_dir = file.strip_prefix(&self.dir).map(|rest| Path::new(".").join(rest));
        let short = in_dir.or_else(|_| file.strip_prefix(&self.home).map(|rest| Path::new("~").join(rest)));
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        printable(&format!("{}{line}", short.as_deref().unwrap_or(file).display()))
    }
}

/// Whether one statement will do for both of two entries that do not load.
fn share_their_reason(a: &ServerReport, b: &ServerReport) -> bool {
    let has_no_details = |server: &ServerReport| server.findings.is_empty() && server.fields.is_empty();
    a.verdict == b.verdict && a.verdict.fate != Fate::Loads && has_no_details(a) && has_no_details(b)
}

/// A column of fixed width. A host does nothing with an entry in a file that it does not know.
fn fate(fate: Option<Fate>) -> String {
    let fate = fate.unwrap_or(Fate::Ignored);
    let style = match fate {
        Fate::Loads => GOOD,
        Fate::Invalid => BAD,
        Fate::Shadowed | Fate::Disabled | Fate::Unapproved | Fate::Ignored => CAUTION,
    };
    format!("{style}{fate:<10}{style:#}")
}
