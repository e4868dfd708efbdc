//! Making foreign text safe and short enough to show.

/// Spells out control and direction characters, so that text from a host cannot steer a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let steers = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}');
        if steers || (character.is_control() && !matches!(character, '\n' | '\t')) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Keeps the start and the end of a text that is longer than `limit` bytes.
pub fn abridged(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(limit * 3 / 4);
    let tail = text.ceil_char_boundary(text.len() - limit / 4);
    format!("{}[... {} bytes ...]{}", &text[..head], tail - head, &text[tail..])
}

/// A terminal's text for a message: each row on a new line, behind a bar.
pub fn framed(screen: &str) -> String {
    let rows = abridged(screen.trim_end(), 12_000);
    rows.lines().map(|row| format!("\n    | {row}").trim_end().to_owned()).collect()
}
