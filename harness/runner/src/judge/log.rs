//! Judging checks of the host's log.

use std::borrow::Cow;

use super::finding::Findings;
use crate::evidence::{LogFile, NotKept};
use crate::parse::check::LogCheck;
use crate::parse::key_path::KeyPath;

/// One file of the log, or standard error.
struct Part<'a> {
    name: Cow<'a, str>,
    text: Cow<'a, str>,
    is_private: bool,
}

pub fn judge(check: &LogCheck, at: &KeyPath, files: Option<&[LogFile]>, stderr: &str, findings: &mut Findings) {
    let Some(files) = files else {
        findings.not_kept = Some(NotKept("the host's log".to_owned()));
        return;
    };
    let mut parts = vec![Part { name: "standard error".into(), text: stderr.into(), is_private: true }];
    parts.extend(files.iter().map(|file| Part {
        name: file.path.to_string_lossy(),
        text: String::from_utf8_lossy(&file.content.0),
        is_private: file.is_private,
    }));

    let has_line = |part: &&Part<'_>| part.text.lines().any(|line| check.line.matches(line));
    let matching: Vec<&Part<'_>> = parts.iter().filter(has_line).collect();
    if matching.is_empty() {
        let sizes = parts.iter().map(|part| format!("{} ({} lines)", part.name, part.text.lines().count()));
        findings.add(
            at.key("line"),
            check.line.describe("a line"),
            format!("none in {}", Vec::from_iter(sizes).join(", ")),
        );
    }
    if let Some(open) = matching.iter().find(|part| check.private && !part.is_private) {
        findings.add(
            at.key("private"),
            "a log that only its owner can read",
            format!("that others can read {}", open.name),
        );
    }
    if let Some(unwanted) = &check.lacks
        && let Some(part) = parts.iter().find(|part| part.text.contains(unwanted))
    {
        findings.add(at.key("lacks"), format!("a log without {unwanted:?}"), format!("it in {}", part.name));
    }
}
