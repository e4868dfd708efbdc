//! The terminal that a host runs on: what it shows, and its answers to the host's queries.

use std::sync::mpsc;
use std::time::Instant;

use alacritty_terminal::Term;
use alacritty_terminal::event::{Event, EventListener, WindowSize};
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::{Config, TermMode};
use alacritty_terminal::vte::ansi::{NamedColor, Processor, Rgb};

use super::styles;
use crate::evidence::Screen;
use crate::parse::key::Key;
use crate::parse::terminal::Size;

/// Output is taken in pieces, so that few rows scroll off before they become text.
const PIECE_BYTES: usize = 256;
/// Of the titles, and of the clipboard's contents.
const MAX_LOG_BYTES: usize = 64 * 1024;

pub struct Emulator {
    term: Term<Listener>,
    parser: Processor,
    events: mpsc::Receiver<Event>,
    size: Size,
    screen: Screen,
    /// The grid has changed since `screen.text` was rendered.
    is_stale: bool,
    transcript: Transcript,
}

struct Listener(mpsc::Sender<Event>);

impl EventListener for Listener {
    fn send_event(&self, event: Event) {
        let _ = self.0.send(event);
    }
}

impl Dimensions for Size {
    fn total_lines(&self) -> usize {
        self.screen_lines()
    }

    fn screen_lines(&self) -> usize {
        self.rows.into()
    }

    fn columns(&self) -> usize {
        self.columns.into()
    }
}

impl Emulator {
    pub fn new(size: Size) -> Self {
        let (sender, events) = mpsc::channel();
        Self {
            term: Term::new(Config::default(), &size, Listener(sender)),
            parser: Processor::new(),
            events,
            size,
            screen: Screen::default(),
            is_stale: false,
            transcript: Transcript::default(),
        }
    }

    /// Takes in the host's output, and returns the answers to the queries in it.
    pub fn feed(&mut self, output: &[u8]) -> String {
        for piece in output.chunks(PIECE_BYTES) {
            self.parser.advance(&mut self.term, piece);
            self.keep_scrolled_rows();
        }
        self.handle_events()
    }

    pub fn resize(&mut self, size: Size) {
        self.size = size;
        self.term.resize(size);
        self.keep_scrolled_rows();
    }

    fn keep_scrolled_rows(&mut self) {
        let grid = self.term.grid_mut();
        for line in grid.topmost_line().0..0 {
            push_row(&mut self.transcript.scrolled, &grid[Line(line)][..]);
        }
        grid.clear_history();
        self.is_stale = true;
    }

    fn handle_events(&mut self) -> String {
        let mut answers = String::new();
        for event in self.events.try_iter() {
            match event {
                Event::PtyWrite(answer) => answers += &answer,
                Event::ColorRequest(index, answer) => {
                    let level = if index == NamedColor::Background as usize { 0 } else { 0xd0 };
                    answers += &answer(Rgb { r: level, g: level, b: level });
                }
                Event::TextAreaSizeRequest(answer) => {
                    let Size { columns: num_cols, rows: num_lines } = self.size;
                    answers += &answer(WindowSize { num_lines, num_cols, cell_width: 8, cell_height: 16 });
                }
                Event::Title(title) => log(&mut self.screen.titles, &title),
                Event::ClipboardStore(_, text) => log(&mut self.screen.clipboard, &text),
                _ => {}
            }
        }
        answers
    }

    pub fn screen(&mut self) -> &Screen {
        // A host may begin an update that is to be shown all at once, and never end it.
        if self.parser.sync_timeout().sync_timeout().is_some_and(|deadline| deadline < Instant::now()) {
            self.parser.stop_sync(&mut self.term);
            self.keep_scrolled_rows();
        }
        if std::mem::take(&mut self.is_stale) {
            self.screen.text = self.render();
            let grid = self.term.grid();
            let rows = || (0..=grid.bottommost_line().0).map(|line| &grid[Line(line)][..]);
            self.screen.links = styles::links(rows().flatten());
            self.screen.spans = spans(rows());
        }
        &self.screen
    }

    /// The text ends with its last character, or at the cursor if that stands after it.
    fn render(&self) -> String {
        let (grid, mut text, mut at_cursor) = (self.term.grid(), String::new(), String::new());
        let cursor = grid.cursor.point;
        for line in (0..=grid.bottommost_line().0).map(Line) {
            if line == cursor.line {
                at_cursor.clone_from(&text);
                push_cells(&mut at_cursor, &grid[line][..cursor.column]);
            }
            push_row(&mut text, &grid[line][..]);
        }
        let is_cursor_shown = self.term.mode().contains(TermMode::SHOW_CURSOR);
        match text.trim_end() {
            visible if is_cursor_shown && at_cursor.starts_with(visible) => at_cursor,
            "" => String::new(),
            visible => format!("{visible}\n"),
        }
    }

    /// Brings `printed` up to date. What it gained since the last mark may be replaced by the next call.
    pub fn hand_over(&mut self, printed: &mut Vec<u8>) {
        self.screen();
        self.transcript.hand_over(&self.screen.text, printed);
    }

    /// Makes what was last handed over final.
    pub fn mark(&mut self) {
        self.transcript.mark();
    }

    pub fn key(&self, key: &Key) -> String {
        key.sequence(self.term.mode().contains(TermMode::APP_CURSOR))
    }

    pub fn paste(&self, text: &str) -> String {
        let text = text.replace("\r\n", "\r").replace('\n', "\r");
        match self.term.mode().contains(TermMode::BRACKETED_PASTE) {
            true => format!("\x1b[200~{text}\x1b[201~"),
            false => text,
        }
    }
}

fn log(lines: &mut String, text: &str) {
    if lines.len() < MAX_LOG_BYTES && !lines.lines().any(|line| line == text) {
        lines.extend([text, "\n"]);
    }
}

/// A row that the terminal wrapped goes on in the next, so it gets no line break.
fn push_row(text: &mut String, cells: &[Cell]) {
    if cells.last().is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE)) {
        return push_cells(text, cells);
    }
    let used = cells.iter().rposition(|cell| shown(cell) != ' ').map_or(0, |last| last + 1);
    push_cells(text, &cells[..used]);
    text.push('\n');
}

/// The rows, with a line break wherever the style changes. Blanks have no style of their own.
fn spans<'a>(rows: impl Iterator<Item = &'a [Cell]>) -> String {
    let (mut text, mut style) = (String::new(), None);
    for row in rows {
        let mut start = 0;
        for (column, cell) in row.iter().enumerate().filter(|(_, cell)| shown(cell) != ' ') {
            if style.replace(styles::of(cell)).is_some_and(|earlier| earlier != styles::of(cell)) {
                push_cells(&mut text, &row[std::mem::replace(&mut start, column)..column]);
                text.push('\n');
            }
        }
        push_row(&mut text, &row[start..]);
    }
    text.trim_end().to_owned()
}

fn push_cells(text: &mut String, cells: &[Cell]) {
    let is_padding = |cell: &Cell| cell.flags.intersects(Flags::WIDE_CHAR_SPACER | Flags::LEADING_WIDE_CHAR_SPACER);
    for cell in cells.iter().filter(|cell| !is_padding(cell)) {
        text.push(shown(cell));
        text.extend(cell.zerowidth().unwrap_or_default());
    }
}

fn shown(cell: &Cell) -> char {
    if cell.c == '\t' || cell.flags.contains(Flags::HIDDEN) { ' ' } else { cell.c }
}

/// Turns a screen that changes into output that only grows. Since the last mark, a host that only added text has
/// printed that text, and one that redrew anything has printed all that is shown.
#[derive(Default)]
struct Transcript {
    /// The screen at the last mark.
    marked: String,
    /// The rows that have scrolled off since, and are not yet final.
    scrolled: String,
    /// How much of the output is final.
    final_bytes: usize,
    /// At the last handing over: the screen, the output's length, and how much of `scrolled` was there.
    handed: (String, usize, usize),
}

impl Transcript {
    fn hand_over(&mut self, screen: &str, printed: &mut Vec<u8>) {
        printed.truncate(self.final_bytes);
        // Rows that have scrolled off cannot change, so long output is copied only once.
        if self.scrolled.len() > self.marked.len() {
            printed.extend(added_to(&self.marked, &self.scrolled).as_bytes());
            (self.marked, self.scrolled, self.final_bytes) = (String::new(), String::new(), printed.len());
        }
        printed.extend(added_to(&self.marked, &format!("{}{screen}", self.scrolled)).as_bytes());
        self.handed = (screen.to_owned(), printed.len(), self.scrolled.len());
    }

    fn mark(&mut self) {
        let (screen, length, scrolled) = &mut self.handed;
        self.scrolled.drain(..std::mem::take(scrolled));
        (self.marked, self.final_bytes) = (screen.clone(), *length);
    }
}

fn added_to<'a>(earlier: &str, now: &'a str) -> &'a str {
    // The blanks before the cursor vanish when it leaves their row.
    now.strip_prefix(earlier).or_else(|| now.strip_prefix(earlier.trim_end_matches(' '))).unwrap_or(now)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn small() -> Emulator {
        Emulator::new(Size { columns: 20, rows: 4 })
    }

    /// What each piece of output adds, with a mark after each.
    fn added_by(pieces: &[&str]) -> Vec<String> {
        let (mut emulator, mut printed) = (small(), Vec::new());
        let added = |piece: &&str| {
            let earlier = printed.len();
            for byte in piece.bytes() {
                emulator.feed(&[byte]);
                emulator.hand_over(&mut printed);
            }
            emulator.mark();
            String::from_utf8(printed[earlier..].to_vec()).unwrap()
        };
        pieces.iter().map(added).collect()
    }

    #[test]
    fn the_screen_holds_what_a_person_sees() {
        let mut emulator = small();
        emulator.feed(
            "New\x1b[5GMCP\x1b[1Cserver\r\n| wait\r\x1b[K/ wait\r\x1b[K界e\u{301} \x1b[8mhidden\x1b[m\r\n".as_bytes(),
        );
        assert_eq!(emulator.screen().text, "New MCP server\n界e\u{301}\n");
    }

    #[test]
    fn a_redrawn_screen_is_printed_whole_and_added_text_by_itself() {
        let added = added_by(&["one\r\n> ", "two\r\n> ", "\x1b[Hten\x1b[3;3H", ""]);
        assert_eq!(added, ["one\n> ", "two\n> ", "ten\n> two\n> ", ""]);
    }

    #[test]
    fn queries_are_answered() {
        let answers = small().feed(b"ab\x1b[6n\x1b[c\x1b]11;?\x07");
        assert_eq!(answers, "\x1b[1;3R\x1b[?6c\x1b]11;rgb:0000/0000/0000\x07");
    }

    #[test]
    fn a_smaller_terminal_shows_the_last_rows_and_loses_no_output() {
        let (mut emulator, mut printed) = (small(), Vec::new());
        emulator.feed(b"one\r\ntwo\r\nthree");
        emulator.resize(Size { columns: 10, rows: 2 });
        assert_eq!(emulator.screen().text, "two\nthree");
        emulator.hand_over(&mut printed);
        assert_eq!(printed, b"one\ntwo\nthree");
        assert_eq!(emulator.feed(b"\x1b[18t"), "\x1b[8;2;10t");
    }

    #[test]
    fn titles_and_the_clipboard_are_kept() {
        let mut emulator = small();
        emulator.feed(b"\x1b]0;first\x07\x1b]2;second\x1b\\\x1b]52;c;Y29waWVk\x07");
        let Screen { text, titles, clipboard, .. } = emulator.screen();
        assert_eq!([text, titles, clipboard], ["", "first\nsecond\n", "copied\n"]);
    }

    #[test]
    fn spans_end_where_the_style_changes_and_not_where_a_row_wraps() {
        let mut emulator = small();
        emulator.feed(b"go to https://\x1b[1mexample.test\x1b[m/a b");
        assert_eq!(emulator.screen().spans, "go to https://\nexample.test\n/a b");
    }

    #[test]
    fn a_hyperlink_is_known_for_as_long_as_it_is_shown() {
        let mut emulator = small();
        emulator.feed(b"\x1b]8;;https://a.test/\x07here\x1b]8;;\x07 https://b.test/");
        assert_eq!(emulator.screen().links, "https://a.test/\n");
        emulator.feed(b"\r\x1b[K");
        assert_eq!(emulator.screen().links, "");
    }

    #[test]
    fn a_paste_is_bracketed_once_the_host_asks() {
        let mut emulator = small();
        assert_eq!(emulator.paste("a\nb"), "a\rb");
        emulator.feed(b"\x1b[?2004h");
        assert_eq!(emulator.paste("a"), "\x1b[200~a\x1b[201~");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn plain_lines_come_out_as_they_went_in(
            pieces in prop::collection::vec("([a-z]{1,45}\n|\n){0,7}", 1..5),
        ) {
            let sent: Vec<String> = pieces.iter().map(|piece| piece.replace('\n', "\r\n")).collect();
            prop_assert_eq!(added_by(&sent.iter().map(String::as_str).collect::<Vec<_>>()), pieces);
        }
    }
}
