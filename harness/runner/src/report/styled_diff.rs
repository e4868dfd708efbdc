//! A difference between two texts, for a terminal.

use anstyle::Style;

use super::styled::{DIM, GREEN, RED, YELLOW, inline};
use super::word_diff::{self, Line, Piece};
use super::words::counted;

const CONTEXT_LINES: usize = 2;

/// Changed lines with some context. An edited line is marked `~` and shows its `[-old-]{+new+}` words.
pub fn text_diff(old: &str, new: &str) -> String {
    diff_lines(&word_diff::lines(old, new))
}

pub fn diff_lines(lines: &[Line]) -> String {
    let (mut out, mut hidden) = (String::new(), 0);
    for (at, line) in lines.iter().enumerate() {
        if !lines[at.saturating_sub(CONTEXT_LINES)..lines.len().min(at + CONTEXT_LINES + 1)].iter().any(Line::is_change)
        {
            hidden += 1;
            continue;
        }
        if hidden > 0 {
            out += &format!("{DIM}: {}{DIM:#}\n", counted(std::mem::take(&mut hidden), "unchanged line"));
        }
        out += &diff_line(line);
        out.push('\n');
    }
    out
}

pub fn diff_line(line: &Line) -> String {
    let unbroken = |text: &str| inline(text.strip_suffix('\n').unwrap_or(text));
    let marked = |style: Style, open: &str, text: &str, close: &str| match text {
        "" => String::new(),
        _ => format!("{style}{open}{}{close}{style:#}", inline(text)),
    };
    match line {
        Line::Same(text) => format!("{DIM}|{DIM:#} {}", unbroken(text)),
        Line::Removed(text) => format!("{RED}- {}{RED:#}", unbroken(text)),
        Line::Added(text) => format!("{GREEN}+ {}{GREEN:#}", unbroken(text)),
        Line::Edited(pieces) => pieces.iter().fold(format!("{YELLOW}~{YELLOW:#} "), |out, piece| match piece {
            Piece::Same(text) => out + &unbroken(text),
            Piece::Swapped(old, new) => out + &marked(RED, "[-", old, "-]") + &marked(GREEN, "{+", new, "+}"),
        }),
    }
}
