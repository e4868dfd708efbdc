//! Judging checks of what a terminal shows.

use super::finding::Findings;
use crate::evidence::Screen;
use crate::parse::check::Checks;
use crate::parse::key_path::KeyPath;

pub fn judge(table: &Checks, at: &KeyPath, screen: Option<&Screen>, findings: &mut Findings) {
    let Some(screen) = screen else {
        // Else a check that something is not shown would hold for want of a terminal.
        return findings.add(at.key("screen"), "a host on a terminal", "a host on pipes");
    };
    if let Some((expected, _)) = table.screen.as_ref().and_then(|wanted| wanted.mismatch(Some(&screen.text))) {
        findings.add_screen(at.key("screen"), expected, &screen.text);
    }
    let others =
        [("window_title", &table.window_title, &screen.titles), ("clipboard", &table.clipboard, &screen.clipboard)];
    for (key, wanted, text) in others {
        findings.mismatch(at.key(key), wanted.as_ref().and_then(|wanted| wanted.mismatch(Some(text))));
    }
}

pub fn judge_server_list(table: &Checks, at: &KeyPath, list: &str, findings: &mut Findings) {
    if let Some((expected, _)) = table.server_list.as_ref().and_then(|wanted| wanted.mismatch(Some(list))) {
        findings.add_screen(at.key("server_list"), expected, list);
    }
}
