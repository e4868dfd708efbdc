//! The report files of a run.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{github, html, junit, markdown, markdown_claim};
use crate::disk::{Output, check_outputs, write_atomically};
use crate::error::Result;
use crate::results::Results;

/// The reports to write beside the terminal's.
#[derive(Clone, Debug, Default)]
pub struct Outputs {
    pub json: Option<PathBuf>,
    pub junit: Option<PathBuf>,
    pub html: Option<PathBuf>,
    pub markdown: Option<PathBuf>,
    /// The host-by-area table of the Markdown report, alone.
    pub matrix: Option<PathBuf>,
    /// The support matrix of the Markdown report, alone.
    pub support: Option<PathBuf>,
    /// Prints annotations, and appends the Markdown report to the file named by `GITHUB_STEP_SUMMARY`.
    pub github: bool,
}

pub(super) type Render = fn(&Results, &mut dyn Write) -> io::Result<()>;
type Recognise = fn(&str) -> bool;

impl Outputs {
    /// Call it before a run starts, with the files that the run reads. Refuses an output that cannot be written, or
    /// that would replace an input, another output or a file of another kind.
    pub fn check(&self, inputs: &[&Path]) -> Result<()> {
        check_outputs(&Vec::from_iter(self.files().map(|(output, _)| output)), inputs)
    }

    pub fn paths(&self) -> Vec<&Path> {
        self.files().map(|(output, _)| output.path).collect()
    }

    /// Whether a report shows the files and timeline of passing cases too.
    pub fn show_everything(&self) -> bool {
        self.json.is_some() || self.html.is_some()
    }

    /// Writes each report whole or not at all. One that cannot be written does not cost the others.
    pub fn write(&self, results: &Results) -> Result<()> {
        let mut written = Ok(());
        for (output, render) in self.files() {
            written = written.and(write_atomically(output.path, |out| render(results, out)));
        }
        if self.github { written.and(github::publish(results)) } else { written }
    }

    fn files(&self) -> impl Iterator<Item = (Output<'_>, Render)> {
        let files: [(_, _, Render, Recognise); _] = [
            ("--json", &self.json, write_json, is_results),
            ("--junit", &self.junit, junit::write, junit::is_report),
            ("--html", &self.html, html::write, html::is_report),
            ("--markdown", &self.markdown, write_markdown, markdown::is_report),
            ("--matrix", &self.matrix, write_matrix, markdown::is_matrix),
            ("--support", &self.support, write_support, markdown_claim::is_support),
        ];
        files.into_iter().filter_map(|(option, path, render, is_same_kind)| {
            Some((Output { option, path: path.as_deref()?, is_same_kind }, render))
        })
    }
}

fn write_json(results: &Results, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, results)?;
    writeln!(out)
}

fn is_results(head: &str) -> bool {
    let compact: String = head.split_whitespace().collect();
    compact.starts_with(r#"{"format":"#) && compact.contains(r#""hosts":["#)
}

fn write_markdown(results: &Results, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(markdown::report(results, github::SUMMARY_LIMIT).as_bytes())
}

fn write_matrix(results: &Results, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(markdown::matrix_alone(results).as_bytes())
}

fn write_support(results: &Results, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(markdown::support_alone(results).as_bytes())
}
