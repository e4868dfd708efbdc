//! Judging checks of what the host printed.

use serde_json::Value;

use super::finding::Findings;
use super::nearest::nearest_miss;
use crate::evidence::Output;
use crate::parse::check::Checks;
use crate::parse::key_path::KeyPath;
use crate::text::abridged;

pub fn judge(table: &Checks, at: &KeyPath, output: &Output, is_on_terminal: bool, findings: &mut Findings) {
    let both = if table.output.is_some() { output.both() } else { String::new() };
    let (stdout, stderr) = (&output.stdout, &output.stderr);
    for (key, wanted, text) in
        [("output", &table.output, &both), ("stdout", &table.stdout, stdout), ("stderr", &table.stderr, stderr)]
    {
        match wanted.as_ref().and_then(|wanted| wanted.mismatch(Some(text))) {
            Some((expected, _)) if is_on_terminal && !text.is_empty() => {
                findings.add_screen(at.key(key), expected, text)
            }
            mismatch => findings.mismatch(at.key(key), mismatch),
        }
    }
    if table.json.is_empty() && table.no_json.is_empty() {
        return;
    }
    let lines: Vec<Value> = output.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    for (index, wanted) in table.json.iter().enumerate() {
        if !lines.iter().any(|line| wanted.matches(Some(line))) {
            let candidates = lines.iter().filter(|_| !findings.is_polled).map(|line| (line, wanted, line));
            let miss = nearest_miss(candidates).map(|(_, lines)| lines);
            let seen = abridged(&format!("{:?}", output.stdout), 1000) + &miss.unwrap_or_default();
            findings.add(at.key("json").index(index), wanted.describe("a line of JSON"), seen);
        }
    }
    for (index, unwanted) in table.no_json.iter().enumerate() {
        if let Some(line) = lines.iter().find(|line| unwanted.matches(Some(line))) {
            findings.add(at.key("no_json").index(index), unwanted.describe("no line of JSON"), line);
        }
    }
}
