//! What a terminal's cells hold beside their text.

use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::Color;
use indexmap::IndexSet;

/// What sets a character off from its neighbours.
#[derive(Clone, Copy, PartialEq)]
pub struct Style {
    foreground: Color,
    background: Color,
    emphasis: Flags,
}

pub fn of(cell: &Cell) -> Style {
    let emphasis = cell.flags & (Flags::BOLD | Flags::DIM | Flags::ITALIC | Flags::INVERSE | Flags::ALL_UNDERLINES);
    Style { foreground: cell.fg, background: cell.bg, emphasis }
}

/// Where the cells' hyperlinks lead, each on a line of its own.
pub fn links<'a>(cells: impl Iterator<Item = &'a Cell>) -> String {
    let targets: IndexSet<String> = cells.filter_map(Cell::hyperlink).map(|link| format!("{}\n", link.uri())).collect();
    targets.into_iter().collect()
}
