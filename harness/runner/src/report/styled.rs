//! The colours of terminal text, and foreign text made safe for it.

use anstyle::{AnsiColor, Style};

use crate::text::printable;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();

/// Foreign text on one line. GitHub Actions obeys `::` at the start of a log line and `##[` anywhere in it.
pub fn inline(text: &str) -> String {
    let shown = printable(text).replace('\n', "\\n").replace("##[", "##\\[");
    if shown.trim_start().starts_with("::") { shown.replacen("::", "\\::", 1) } else { shown }
}

/// Foreign text with its line breaks.
pub fn foreign(text: &str) -> String {
    text.split('\n').map(inline).collect::<Vec<_>>().join("\n")
}

/// Foreign text on lines of its own.
pub fn block(text: &str, indent: usize, style: Style) -> String {
    text.split_terminator('\n').map(|line| format!("{:indent$}{style}{}{style:#}\n", "", inline(line))).collect()
}

pub fn indented(lines: &str, indent: usize) -> String {
    lines.lines().map(|line| format!("{:indent$}{line}\n", "")).collect()
}
