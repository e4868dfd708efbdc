//! What a run leaves: a scenario for each cause, and a summary.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use super::cause::{Cause, Finding, Origin};
use super::grammar::Grammar;
use crate::disk::{self, Output};
use crate::error::Result;
use crate::exit::Exit;
use crate::text::abridged;

/// How each written file begins, by which a later run knows that it may replace it.
const MARK: &str = "# Written by `hostcheck fuzz`.";
const RULE: &str = "fuzz.hosts-agree";
const MAX_NAME_BYTES: usize = 120;
const MAX_DIFFERENCES_SHOWN: usize = 6;

#[derive(Default)]
pub struct Summary {
    pub(super) seed: u64,
    pub(super) labels: [String; 2],
    pub(super) entries: usize,
    /// The entries of launches in which a host started something. The others show no agreement.
    pub(super) compared: usize,
    /// The entries of which a host started a server.
    pub(super) started: usize,
    pub(super) unrepeated: usize,
    /// With those that repeated and shrank.
    pub(super) launches: usize,
    /// The entries that a found cause accounts for.
    disagreeing: BTreeSet<usize>,
    /// A paragraph for each found cause, and a line for each listed departure that was met.
    found: Vec<String>,
    listed: Vec<String>,
}

/// The folder for the scenarios, whose ids are `fuzz/NAME`.
pub struct Folder(PathBuf);

impl Folder {
    /// Checked before any work is done. Nothing is made yet.
    pub fn open(out: &Path) -> Result<Self> {
        let folder = Self(out.join("fuzz"));
        folder.writable("rules")?;
        Ok(folder)
    }

    fn writable(&self, name: &str) -> Result<PathBuf> {
        let path = self.0.join(format!("{name}.toml"));
        let output = Output { option: "--out", path: &path, is_same_kind: |head| head.starts_with(MARK) };
        disk::check_outputs(&[output], &[])?;
        Ok(path)
    }

    fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.writable(name)?;
        disk::write_atomically(&path, |file| write!(file, "{MARK}\n{text}"))?;
        Ok(path)
    }
}

impl Summary {
    pub fn exit(&self) -> Exit {
        if self.found.is_empty() && self.compared > 0 { Exit::AsExpected } else { Exit::Unexpected }
    }

    pub(super) fn add(&mut self, cause: &Cause, grammar: &Grammar, folder: &Folder) -> Result<()> {
        let count = entries(cause.entries.len());
        match &cause.origin {
            Origin::Listed { .. } if cause.entries.is_empty() => {}
            Origin::Listed { name, reason, .. } => self.listed.push(format!("  {name} ({count}): {reason}")),
            Origin::Found(finding) => {
                let choices: Vec<String> = cause.needs.iter().map(|id| grammar.name_of(*id)).collect();
                let subject = if choices.is_empty() { "the plainest config".to_owned() } else { choices.join(" + ") };
                let (title, told) = (format!("The hosts agree on {subject}"), self.tell(finding));
                let comments: String = told.iter().map(|line| format!("# {line}\n")).collect();
                let head = format!("title = {}\nrules = [\"{RULE}\"]", toml::Value::from(title));
                let statement = "Two hosts start the same servers from one config, in the same way.";
                folder.write(
                    "rules",
                    &format!("[rule.\"{RULE}\"]\nlevel = \"practice\"\nstatement = \"{statement}\"\n"),
                )?;
                let path =
                    folder.write(&self.file_name(&choices), &format!("{comments}{head}\n{}", finding.scenario))?;
                self.found.push(format!("{subject} ({count})\n  {}\n  {}\n", told.join("\n  "), path.display()));
                self.disagreeing.extend(&cause.entries);
            }
        }
        Ok(())
    }

    fn file_name(&self, choices: &[String]) -> String {
        let name = choices.join("+").replace(|it: char| !it.is_ascii_alphanumeric() && it != '+', "-");
        match name.len() {
            0 => "plain".to_owned(),
            1..=MAX_NAME_BYTES => name,
            _ => format!("{}-{}", &name[..MAX_NAME_BYTES], self.found.len() + 1),
        }
    }

    fn tell(&self, finding: &Finding) -> Vec<String> {
        let shown = finding.differences.iter().take(MAX_DIFFERENCES_SHOWN);
        let mut lines: Vec<String> =
            shown.map(|it| abridged(&format!("Only {} {it}.", self.labels[it.only_on as usize]), 300)).collect();
        if finding.differences.len() > MAX_DIFFERENCES_SHOWN {
            lines.push(format!("There are {} differences in all.", finding.differences.len()));
        }
        lines.push(match finding.passes_on.map(|side| [side, side.other()].map(|it| &self.labels[it as usize])) {
            Some([passing, failing]) => format!("The scenario passes on {passing} and fails on {failing}."),
            None => "The scenario does not tell the hosts apart: the value is a secret, or new in each run.".to_owned(),
        });
        lines
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { seed, labels: [host, against], compared, started, launches, .. } = self;
        self.found.iter().try_for_each(|paragraph| writeln!(f, "{paragraph}"))?;
        if !self.listed.is_empty() {
            writeln!(f, "Listed departures:\n{}\n", self.listed.join("\n"))?;
        }
        writeln!(f, "{host} against {against}, seed {seed}: {}, {launches} launches of each.", entries(self.entries))?;
        if self.entries > *compared {
            let silent = entries(self.entries - compared);
            writeln!(f, "Not compared, because neither host started anything in that launch: {silent}.")?;
        }
        if self.unrepeated > 0 {
            writeln!(f, "Different once, and not when repeated: {}.", entries(self.unrepeated))?;
        }
        if *compared == 0 {
            return write!(f, "Nothing was compared. `hostcheck host check` shows whether a host starts servers.");
        }
        write!(f, "Compared {compared}, of which {started} started a server. ")?;
        match (self.found.len(), entries(self.disagreeing.len())) {
            (0, _) if self.listed.is_empty() => write!(f, "No disagreement."),
            (0, _) => write!(f, "No disagreement beyond the listed departures."),
            (1, count) => write!(f, "The hosts disagree on {count}, with 1 cause."),
            (causes, count) => write!(f, "The hosts disagree on {count}, with {causes} causes."),
        }
    }
}

fn entries(count: usize) -> String {
    format!("{count} {}", if count == 1 { "entry" } else { "entries" })
}
