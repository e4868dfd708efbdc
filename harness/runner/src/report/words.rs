//! Wording that the reports share.

/// "1 case", "2 cases".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Replaces what differs from run to run with `#`: ids, tokens and the names of sandboxes, and numbers other than a date that stands alone,
/// since that names a protocol revision.
pub fn without_ids(text: &str) -> String {
    let is_in_word = |character: char| character.is_ascii_alphanumeric() || matches!(character, '-' | '_' | '.' | '~');
    let mut out = String::new();
    for piece in text.split_inclusive(|character| !is_in_word(character)) {
        let word = piece.trim_end_matches(|character| !is_in_word(character));
        let count = |is_wanted: fn(&u8) -> bool| word.bytes().filter(is_wanted).count();
        let (digits, capitals, small) =
            (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase), count(u8::is_ascii_lowercase));
        let is_date = word.len() == 10 && digits == 8 && word.split('-').count() == 3;
        let is_token = (word.len() >= 16 && capitals >= 5 && small >= 5) || word.contains("hostcheck-");
        out += if (digits > 0 && !is_date) || is_token { "#" } else { word };
        out += &piece[word.len()..];
    }
    out
}
