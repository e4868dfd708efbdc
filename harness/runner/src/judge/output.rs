//! Judging checks of what the host printed.

use serde_json::Value;

use super::finding::Findings;
use crate::evidence::Output;
use crate::parse::check::Checks;
use crate::parse::key_path::KeyPath;

pub fn judge(table: &Checks, at: &KeyPath, output: &Output, findings: &mut Findings) {
    if let Some(wanted) = &table.output {
        findings.mismatch(at.key("output"), wanted.mismatch(Some(&output.both())));
    }
    for (key, wanted, text) in [("stdout", &table.stdout, &output.stdout), ("stderr", &table.stderr, &output.stderr)] {
        findings.mismatch(at.key(key), wanted.as_ref().and_then(|wanted| wanted.mismatch(Some(text))));
    }
    if table.json.is_empty() && table.no_json.is_empty() {
        return;
    }
    let lines: Vec<Value> = output.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    for (index, wanted) in table.json.iter().enumerate() {
        if !lines.iter().any(|line| wanted.matches(Some(line))) {
            let seen = format_args!("{:?}", output.stdout);
            findings.add(at.key("json").index(index), format_args!("a line that matches {wanted}"), seen);
        }
    }
    for (index, unwanted) in table.no_json.iter().enumerate() {
        if let Some(line) = lines.iter().find(|line| unwanted.matches(Some(line))) {
            findings.add(at.key("no_json").index(index), format_args!("no line that matches {unwanted}"), line);
        }
    }
}
