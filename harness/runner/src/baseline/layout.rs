//! Giving an edited TOML text back what editing loses: the BOM, line endings, and the comments of removed keys.

use std::collections::HashMap;

use similar::{Algorithm, DiffTag, capture_diff_slices};
use toml_parser::lexer::TokenKind;

const BOM: &str = "\u{feff}";

/// `saved` is the file as it is on disk, and `edited` its new content, with LF line endings and no BOM.
pub fn restore(saved: &str, edited: &str) -> String {
    let (bom, saved) = saved.split_at(if saved.starts_with(BOM) { BOM.len() } else { 0 });
    let with_endings: Vec<&str> = saved.split_inclusive('\n').collect();
    let newline = if saved.matches("\r\n").count() * 2 > saved.matches('\n').count() { "\r\n" } else { "\n" };
    let (old, new): (Vec<&str>, Vec<&str>) = (saved.lines().collect(), edited.lines().collect());
    let old_comments = comments_by_line(saved);
    let mut lost = lost_comments(&old_comments, &comments_by_line(edited));

    let mut out = String::new();
    let mut push = |line: &str, ending: &str| {
        if !out.is_empty() && !out.ends_with('\n') {
            out += newline;
        }
        out.extend([line, ending]);
    };
    for change in capture_diff_slices(Algorithm::Patience, &old, &new) {
        if change.tag() == DiffTag::Equal {
            with_endings[change.old_range()].iter().for_each(|line| push(line, ""));
            continue;
        }
        let is_lost = |at: &usize| old_comments.get(at).is_some_and(|comment| take(&mut lost, comment));
        let rescued: Vec<usize> = change.old_range().filter(is_lost).collect();
        for at in change.old_range() {
            let is_all_comment = old[at].trim_start().starts_with('#');
            let sets_off_a_comment = old[at].trim().is_empty() && !rescued.is_empty();
            if sets_off_a_comment || (rescued.contains(&at) && is_all_comment) {
                push(with_endings[at], "");
            } else if rescued.contains(&at) {
                push(old_comments[&at], newline);
            }
        }
        new[change.new_range()].iter().for_each(|line| push(line, newline));
    }
    format!("{bom}{out}")
}

/// Lines count from 0.
fn comments_by_line(text: &str) -> HashMap<usize, &str> {
    let (mut comments, mut line) = (HashMap::new(), 0);
    for token in toml_parser::Source::new(text).lex() {
        let spelled = &text[token.span().start()..token.span().end()];
        if token.kind() == TokenKind::Comment {
            comments.insert(line, spelled);
        }
        line += spelled.matches('\n').count();
    }
    comments
}

/// How many times each old comment is missing from the new ones.
fn lost_comments<'a>(old: &HashMap<usize, &'a str>, new: &HashMap<usize, &str>) -> HashMap<&'a str, usize> {
    let mut lost = HashMap::new();
    for comment in old.values() {
        *lost.entry(*comment).or_default() += 1;
    }
    for comment in new.values() {
        take(&mut lost, comment);
    }
    lost
}

/// Counts one comment off, and tells whether there was one left.
fn take(counts: &mut HashMap<&str, usize>, comment: &str) -> bool {
    counts.get_mut(comment).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn removing_keys_keeps_every_comment_and_other_value(
            lines in prop::collection::vec(("(# [ab]\n|\n){0,2}", "( # [ab])?", any::<bool>()), 1..8),
            is_crlf: bool,
        ) {
            let spelled = lines.iter().enumerate().map(|(at, (above, after, _))| format!("{above}k{at} = '#'{after}\n"));
            let text: String = spelled.collect();
            let saved = if is_crlf { text.replace('\n', "\r\n") } else { text.clone() };
            prop_assert_eq!(&restore(&saved, &text), &saved);

            let mut document: toml_edit::DocumentMut = text.parse().unwrap();
            document.retain(|key, _| lines[key[1..].parse::<usize>().unwrap()].2);
            let restored = restore(&saved, &document.to_string());
            for comment in ["# a", "# b"] {
                prop_assert_eq!(restored.matches(comment).count(), saved.matches(comment).count(), "{}", restored);
            }
            prop_assert_eq!(restored.parse::<toml::Table>().unwrap(), document.to_string().parse().unwrap());
            prop_assert_eq!(restored.matches("\r\n").count(), if is_crlf { restored.matches('\n').count() } else { 0 });
        }
    }
}
