//! Judging checks of what a terminal shows.

use std::collections::HashSet;

use super::finding::Findings;
use crate::evidence::{Screen, StepEvidence};
use crate::parse::check::Checks;
use crate::parse::key_path::KeyPath;

pub fn judge(table: &Checks, at: &KeyPath, screen: Option<&Screen>, earlier: &[StepEvidence], findings: &mut Findings) {
    let Some(screen) = screen else {
        // Else a check that something is not shown would hold for want of a terminal.
        return findings.add(at.key("screen"), "a host on a terminal", "a host on pipes");
    };
    if let Some((expected, _)) = table.screen.as_ref().and_then(|wanted| wanted.mismatch(Some(&screen.text))) {
        findings.add_screen(at.key("screen"), expected, &screen.text);
    }
    let new_words = if table.new_words.is_some() { new_words(screen, earlier) } else { String::new() };
    let others = [
        ("window_title", &table.window_title, &screen.titles),
        ("clipboard", &table.clipboard, &screen.clipboard),
        ("new_words", &table.new_words, &new_words),
        ("spans", &table.spans, &screen.spans),
        ("links", &table.links, &screen.links),
    ];
    for (key, wanted, text) in others {
        findings.mismatch(at.key(key), wanted.as_ref().and_then(|wanted| wanted.mismatch(Some(text))));
    }
}

fn new_words(screen: &Screen, earlier: &[StepEvidence]) -> String {
    let earlier = earlier.iter().filter_map(|step| step.screen.as_ref());
    let known: HashSet<&str> = earlier.flat_map(|screen| screen.text.split_whitespace()).collect();
    screen.text.split_whitespace().filter(|word| !known.contains(word)).flat_map(|word| [word, "\n"]).collect()
}

pub fn judge_server_list(table: &Checks, at: &KeyPath, list: &str, findings: &mut Findings) {
    if let Some((expected, _)) = table.server_list.as_ref().and_then(|wanted| wanted.mismatch(Some(list))) {
        findings.add_screen(at.key("server_list"), expected, list);
    }
}
