//! Helps with a file that is not JSON: says what to mend, and still finds its entries where it can.

use std::io::ErrorKind;
use std::ops::Range;
use std::path::Path;

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};
use serde_json::Value;

use crate::files::{Cause, read_text};

/// What to do about the file, if it cannot be read as JSON at all.
pub(super) fn fix_for(file: &Path) -> Option<&'static str> {
    match read_text(file).map_err(|error| error.cause) {
        Ok(text) => fix_for_text(&text?),
        Err(Cause::Io(error)) if error.kind() == ErrorKind::InvalidData => Some("Save the file as UTF-8."),
        Err(Cause::TooLarge) => Some("Make the file smaller."),
        Err(_) => Some("Make it a regular file that you may read."),
    }
}

/// serde's message says what it expected. A person needs to hear what stands there instead.
fn fix_for_text(text: &str) -> Option<&'static str> {
    let error = serde_json::from_str::<Value>(text).err()?;
    let message = error.to_string();
    let line = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    let culprit = line.char_indices().find(|(offset, _)| offset + 1 >= error.column()).map(|(_, found)| found);
    Some(match culprit {
        _ if text.trim().is_empty() => "The file is empty. Remove it, or write a JSON object.",
        _ if error.is_eof() => "The file ends too early. Close each quote and bracket.",
        _ if message.starts_with("trailing comma") => "Remove the comma before this closing bracket.",
        _ if message.starts_with("invalid escape") => r"Double each backslash, as in C:\\tools.",
        _ if message.starts_with("control character") => {
            "Close the string, or write its tab or line break as an escape."
        }
        Some('/' | '#') => "Remove the comment; JSON allows none.",
        Some('`') => "Remove the Markdown fence around the JSON.",
        Some('\'' | '‘' | '’' | '“' | '”') => r#"Use straight double quotes (")."#,
        _ if message.starts_with("trailing characters") => "Put everything inside one pair of braces.",
        Some('"') if message.starts_with("expected `,`") => "Add the comma that is missing before this place.",
        _ => "Write valid JSON here. Keys and text need double quotes, and NaN and Infinity are not allowed.",
    })
}

/// The text with spaces for its comments and trailing commas, which editors allow. Each line keeps its number.
pub(super) fn without_comments(text: &str) -> Option<String> {
    let mut plain = text.as_bytes().to_vec();
    let mut blank =
        |span: Range<usize>| plain[span].iter_mut().filter(|byte| **byte != b'\n').for_each(|it| *it = b' ');
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let mut last_comma = None;
    while let Some(token) = scanner.scan().ok()? {
        let span = scanner.token_start()..scanner.token_end();
        match token {
            Token::CommentLine(_) | Token::CommentBlock(_) => blank(span),
            Token::Comma => last_comma = Some(span),
            Token::CloseBrace | Token::CloseBracket => last_comma.take().into_iter().for_each(&mut blank),
            _ => last_comma = None,
        }
    }
    String::from_utf8(plain).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn comments_go_and_values_and_lines_stay(
            value in r#"[/*,\]"é]{0,6}"#,
            gap in "( |\r\n|// é,\"\n|/\\* é\n, \\*/){0,3}",
        ) {
            let text = format!("{gap}[{gap}{0}{gap},{gap}{0},{gap}]{gap}", json!(value));
            let plain = without_comments(&text).unwrap();
            prop_assert_eq!(serde_json::from_str::<Value>(&plain).unwrap(), json!([value, value]));
            prop_assert!(plain.match_indices('\n').eq(text.match_indices('\n')));
        }
    }
}
