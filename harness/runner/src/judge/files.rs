//! Judging checks of the sandbox's files.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::finding::Findings;
use crate::evidence::{Evidence, NotKept};
use crate::parse::check::{Checks, FileCheck};
use crate::parse::config_format::ConfigFormat;
use crate::parse::key_path::KeyPath;

/// Files are judged as they were after the last of `steps`. A change counts from the start of the first.
pub fn judge(table: &Checks, at: &KeyPath, evidence: &Evidence, steps: RangeInclusive<usize>, findings: &mut Findings) {
    let mut judge_all = || {
        for (index, check) in table.file.iter().enumerate() {
            judge_file(check, &at.key("file").index(index), evidence, &steps, findings)?;
        }
        let files = &evidence.steps[*steps.end()].files_after;
        for text in table.not_on_disk.iter() {
            if let Some(seen) = found(&files.search(text)?) {
                findings.add(at.key("not_on_disk"), format_args!("no file that holds {text:?}"), seen);
            }
        }
        for text in table.private_on_disk.iter() {
            let outcome = files.exposures.get(text).ok_or_else(|| NotKept(format!("who can read {text:?}")))?;
            if let Some(seen) = found(outcome) {
                findings.add(at.key("private_on_disk"), format_args!("{text:?} in no file that others can read"), seen);
            }
        }
        Ok(())
    };
    if let Err(missing) = judge_all() {
        findings.not_kept = Some(missing);
    }
}

/// What a search found, in words.
fn found(outcome: &Result<Option<PathBuf>, String>) -> Option<String> {
    match outcome {
        Ok(path) => path.as_ref().map(|path| format!("it in {}", path.display())),
        Err(cause) => Some(format!("a sandbox that cannot be searched: {cause}")),
    }
}

fn judge_file(
    check: &FileCheck,
    at: &KeyPath,
    evidence: &Evidence,
    steps: &RangeInclusive<usize>,
    findings: &mut Findings,
) -> Result<(), NotKept> {
    let path = evidence.bindings.sandbox.absolute(&check.path);
    let file = evidence.steps[*steps.end()].files_after.state(&path)?;
    findings.equal(at.key("exists"), check.exists, file.exists);
    findings.equal(at.key("symlink"), check.symlink, file.is_symlink);
    let octal = |mode: u32| format!("{mode:#o}");
    findings.equal(at.key("mode"), check.mode.map(octal), file.mode.map_or("no file".to_owned(), octal));
    if check.changed.is_some() {
        let before = evidence.file_before(*steps.start(), &path)?;
        findings.equal(at.key("changed"), check.changed, before.content.as_ref().ok() != file.content.as_ref().ok());
    }
    match &file.content {
        Ok(bytes) => judge_content(check, at, &String::from_utf8_lossy(&bytes.0), findings),
        Err(cause) if check.reads_content() => {
            findings.add(at.key("path"), format_args!("a file at {}", path.display()), &cause.message);
        }
        Err(_) => {}
    }
    Ok(())
}

fn judge_content(check: &FileCheck, at: &KeyPath, text: &str, findings: &mut Findings) {
    findings.mismatch(at.key("text"), check.text.as_ref().and_then(|wanted| wanted.mismatch(Some(text))));
    if let Some(wanted) = &check.json {
        let format = ConfigFormat::of(&check.path);
        match format.read(text) {
            Ok(value) => findings.mismatch(at.key("json"), wanted.mismatch(Some(&value))),
            Err(cause) => findings.add(at.key("json"), format, format_args!("{cause}, in {text:?}")),
        }
    }
}
