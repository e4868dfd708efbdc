//! Finding the values of `pass_env` in text, however a host has escaped them.

use std::borrow::Cow;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex_lite::{Regex, escape};

use crate::parse::template::braced;

/// A shorter value, such as `1`, is all over any text. It is masked only after its variable's name.
const MIN_BARE_CHARS: usize = 4;
/// A long value, such as a private key, is found in parts, so that a part that is printed alone is masked too.
const PART_CHARS: usize = 64;
/// Shorter runs of Base64 turn up by chance.
const MIN_BASE64_CHARS: usize = 8;
/// Any one character as JSON, Rust, a shell, a URL or HTML escapes it, also several times over.
const ESCAPED: &str = r"(?:\\+u\{?[0-9a-fA-F]{1,6}\}?){1,2}|(?:\\+x[0-9a-fA-F]{2}|\\+[0-7]{3}|%(?:25)*[0-9a-fA-F]{2}){1,4}|\\+[nrtbf]|&#?\w{1,8};|\+|'\\+''";

#[derive(Default)]
pub struct Secrets(Vec<Form>);

/// One way in which a secret, or a part of one, can appear.
struct Form {
    variable: String,
    /// Text that every match holds. Looking for it is far quicker than the expression.
    telltale: String,
    /// Its first group is what to mask.
    expression: Regex,
}

impl Secrets {
    pub fn new(variables: &[(String, String)]) -> Self {
        let mut forms = Vec::new();
        for (name, value) in variables.iter().filter(|(_, value)| !value.is_empty()) {
            let mut add = |telltale: &str, pattern: String| {
                let expression = Regex::new(&pattern).expect("the parts are escaped and short");
                forms.push(Form { variable: name.clone(), telltale: telltale.to_owned(), expression });
            };
            let characters: Vec<char> = value.chars().collect();
            if characters.len() < MIN_BARE_CHARS || ["true", "false"].contains(&value.as_str()) {
                add(name, format!(r#"\b{}\\*["']?(?:=|: ?)\\*["']?({})"#, escape(name), in_any_escaping(value)));
                continue;
            }
            let parts = parts_of(value).into_iter().chain(value.lines().filter(|it| it.len() >= 16).flat_map(parts_of));
            for part in parts.collect::<indexmap::IndexSet<_>>() {
                let longest_word = part.split(|it: char| !it.is_ascii_alphanumeric()).max_by_key(|word| word.len());
                add(longest_word.unwrap_or_default(), format!("({})", in_any_escaping(&part)));
            }
            for part in in_base64(value).iter().flat_map(|encoded| parts_of(encoded)) {
                let longest_word = part.split(['+', '/']).max_by_key(|word| word.len()).unwrap_or_default();
                add(longest_word, format!("({})", part.replace('+', "(?:[-+]|%2B)").replace('/', r"(?:\\*/|_|%2F)")));
            }
        }
        Self(forms)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What stands in place of a variable's value.
    pub fn placeholder(variable: &str) -> String {
        braced(&format!("pass_env.{variable}"))
    }

    pub fn is_variable(&self, name: &str) -> bool {
        self.0.iter().any(|form| form.variable == name)
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.mask_bytes(text.as_bytes(), &mut []) {
            Cow::Borrowed(_) => Cow::Borrowed(text),
            Cow::Owned(masked) => Cow::Owned(String::from_utf8_lossy(&masked).into_owned()),
        }
    }

    /// `offsets` point into the bytes, and are moved to the same places in the result.
    pub fn mask_bytes<'a>(&self, bytes: &'a [u8], offsets: &mut [&mut usize]) -> Cow<'a, [u8]> {
        let found = self.find(bytes);
        if found.is_empty() {
            return Cow::Borrowed(bytes);
        }
        let original: Vec<usize> = offsets.iter().map(|offset| **offset).collect();
        let (mut masked, mut copied) = (Vec::new(), 0);
        for (range, variable) in found {
            masked.extend(&bytes[copied..range.start]);
            masked.extend(Self::placeholder(variable).as_bytes());
            copied = range.end;
            for (offset, was) in offsets.iter_mut().zip(&original).filter(|(_, was)| **was > range.start) {
                **offset = masked.len() + was.saturating_sub(copied);
            }
        }
        masked.extend(&bytes[copied..]);
        Cow::Owned(masked)
    }

    /// In order, with those that touch or overlap joined.
    fn find(&self, bytes: &[u8]) -> Vec<(Range<usize>, &str)> {
        let mut found = Vec::new();
        for form in self.0.iter().filter(|form| memchr::memmem::find(bytes, form.telltale.as_bytes()).is_some()) {
            let mut start = 0;
            for chunk in bytes.utf8_chunks() {
                let groups = form.expression.captures_iter(chunk.valid()).filter_map(|groups| groups.get(1));
                found.extend(groups.map(|group| (start + group.start()..start + group.end(), form.variable.as_str())));
                start += chunk.valid().len() + chunk.invalid().len();
            }
        }
        found.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        found.dedup_by(|(later, _), (earlier, _)| {
            let touches = later.start <= earlier.end;
            if touches {
                earlier.end = earlier.end.max(later.end);
            }
            touches
        });
        found
    }
}

/// Parts that cover the text. The last overlaps the one before, so that none is short.
fn parts_of(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    let last_start = characters.len().saturating_sub(PART_CHARS);
    let starts = (0..last_start).step_by(PART_CHARS).chain([last_start]);
    starts.map(|start| characters[start..].iter().take(PART_CHARS).collect()).collect()
}

fn in_any_escaping(text: &str) -> String {
    let pattern = |character: char| match character {
        'a'..='z' | 'A'..='Z' | '0'..='9' => character.to_string(),
        // Itself behind any number of backslashes, or an escape sequence.
        '\\' => format!(r"(?:{ESCAPED}|\\+)"),
        _ => format!(r"(?:\\*{}|{ESCAPED})", escape(&character.to_string())),
    };
    text.chars().map(pattern).collect()
}

/// The value's Base64 at each of the three offsets at which it can lie in a longer text, as in `user:password`.
/// The characters that also depend on its neighbours are left out.
fn in_base64(value: &str) -> Vec<String> {
    let at_offset = |offset: usize| {
        let padded = [&vec![0; offset][..], value.as_bytes()].concat();
        let own = (offset * 8).div_ceil(6)..padded.len() * 8 / 6;
        STANDARD_NO_PAD.encode(padded)[own].to_owned()
    };
    (0..3).map(at_offset).filter(|encoded| encoded.len() >= MIN_BASE64_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const MASK: &str = "{{pass_env.KEY}}";

    fn secrets(value: &str) -> Secrets {
        Secrets::new(&[("KEY".to_owned(), value.to_owned())])
    }

    #[test]
    fn a_short_value_is_masked_only_after_its_name() {
        let masked = secrets("1").mask(r#"1 KEY=1 {\"KEY\":\"1\"} MONKEY=1"#).into_owned();
        assert_eq!(masked, format!(r#"1 KEY={MASK} {{\"KEY\":\"{MASK}\"}} MONKEY=1"#));
    }

    #[test]
    fn an_offset_stays_at_its_place_and_never_splits_a_secret() {
        let (mut before, mut inside, mut after) = (2, 5, 11);
        let masked = secrets("s3cret").mask_bytes(b"a\xff s3cret b", &mut [&mut before, &mut inside, &mut after]);
        assert_eq!(masked, [b"a\xff ", MASK.as_bytes(), b" b"].concat());
        assert_eq!([before, inside, after], [2, 3 + MASK.len(), masked.len()]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn no_escaping_gets_a_value_through(value in "K[a-z0-9\"\\\\/&<é😀 '+=\n-]{8,90}Z", user in "[a-z]{0,3}") {
            let json = |text: &str| serde_json::Value::from(text).to_string();
            let percent = |byte: u8| match byte.is_ascii_alphanumeric() {
                true => char::from(byte).to_string(),
                false => format!("%{byte:02X}"),
            };
            let secrets = secrets(&value);
            let forms = [
                value.clone(),
                json(&json(&value)),
                value.escape_default().to_string(),
                value.bytes().map(percent).collect(),
                value.replace('&', "&amp;").replace('<', "&lt;"),
            ];
            for form in forms {
                let rest = secrets.mask(&form).replace(MASK, "");
                prop_assert!(rest.chars().all(|it| "\"\\".contains(it)), "{form} leaves {rest}");
            }
            let basic = STANDARD_NO_PAD.encode(format!("{user}:{value}"));
            prop_assert!(secrets.mask(&basic).replace(MASK, "").len() <= 8, "{basic}");
        }
    }
}
