//! Keys by their names, and the bytes that a terminal sends for them.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use super::fill::holds_no_text;
use crate::error::suggestion;

const NAMED: [(&str, &str); 15] = [
    ("Enter", "\r"),
    ("Escape", "\x1b"),
    ("Tab", "\t"),
    ("Shift-Tab", "\x1b[Z"),
    ("Space", " "),
    ("Backspace", "\x7f"),
    ("Delete", "\x1b[3~"),
    ("PageUp", "\x1b[5~"),
    ("PageDown", "\x1b[6~"),
    ("Up", "\x1b[A"),
    ("Down", "\x1b[B"),
    ("Right", "\x1b[C"),
    ("Left", "\x1b[D"),
    ("Home", "\x1b[H"),
    ("End", "\x1b[F"),
];

/// F1 to F12, after the escape character.
const FUNCTION_KEYS: [&str; 12] =
    ["OP", "OQ", "OR", "OS", "[15~", "[17~", "[18~", "[19~", "[20~", "[21~", "[23~", "[24~"];

/// One character, a name such as `Enter` or `Down`, or a letter after `Ctrl-` or `Alt-`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Key {
    name: String,
    sequence: String,
}

holds_no_text!(Key);

impl TryFrom<String> for Key {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let sequence = sequence_of(&name).ok_or_else(|| {
            let names = NAMED.map(|(name, _)| name);
            let keys = format!("one character, Ctrl-LETTER, Alt-LETTER, F1 to F12, {}", names.join(", "));
            format!("there is no key `{name}`{}\nthe keys are {keys}", suggestion(&name, names))
        })?;
        Ok(Self { name, sequence })
    }
}

fn sequence_of(name: &str) -> Option<String> {
    let letter = |text: &str| text.parse::<char>().ok().filter(char::is_ascii_alphabetic);
    if let Some(rest) = name.strip_prefix("Ctrl-") {
        return Some(char::from(letter(rest)? as u8 & 0x1f).to_string());
    }
    if let Some(rest) = name.strip_prefix("Alt-") {
        return Some(format!("\x1b{}", letter(rest)?.to_ascii_lowercase()));
    }
    if let Some(number) = name.strip_prefix('F').and_then(|digits| digits.parse::<usize>().ok()) {
        return Some(format!("\x1b{}", FUNCTION_KEYS.get(number.checked_sub(1)?)?));
    }
    let named = NAMED.iter().find(|(known, _)| *known == name).map(|(_, sequence)| (*sequence).to_owned());
    named.or_else(|| name.parse::<char>().ok().map(String::from))
}

impl Key {
    pub fn enter() -> Self {
        Self::try_from("Enter".to_owned()).expect("it is a named key")
    }

    /// A program that has asked for application cursor keys gets another prefix for the arrows, Home and End.
    pub fn sequence(&self, application_cursor: bool) -> String {
        match self.sequence.strip_prefix("\x1b[") {
            Some(last @ ("A" | "B" | "C" | "D" | "H" | "F")) if application_cursor => format!("\x1bO{last}"),
            _ => self.sequence.clone(),
        }
    }

    /// Whether a terminal turns it into SIGINT.
    pub fn interrupts(&self) -> bool {
        self.sequence == "\x03"
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_sent_as_xterm_sends_them() {
        let sent = |name: &str, mode| Key::try_from(name.to_owned()).unwrap().sequence(mode);
        assert_eq!(["Ctrl-C", "Ctrl-c", "Alt-B", "é"].map(|name| sent(name, false)), ["\x03", "\x03", "\x1bb", "é"]);
        assert_eq!(["F", "F1", "F6"].map(|name| sent(name, false)), ["F", "\x1bOP", "\x1b[17~"]);
        assert_eq!([sent("Down", false), sent("Down", true), sent("Delete", true)], ["\x1b[B", "\x1bOB", "\x1b[3~"]);
    }

    #[test]
    fn a_misspelt_key_is_refused_with_the_right_name() {
        assert!(Key::try_from("Entr".to_owned()).unwrap_err().contains("`Enter`"));
        assert!(["Ctrl-", "F0", "F13"].iter().all(|name| Key::try_from(name.to_string()).is_err()));
    }
}
