//! The place of a value in a TOML file.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// Parsed TOML that still knows where each key and value stood.
pub type Tree<'a> = Spanned<DeTable<'a>>;

/// What is wrong with a file, and where.
pub type Mistake = (KeyPath, String);

/// Fails with `cause` at this place unless the condition holds.
pub fn require(holds: bool, at: &KeyPath, cause: &str) -> Result<(), Mistake> {
    if holds { Ok(()) } else { Err((at.clone(), cause.to_owned())) }
}

/// The way to a value in a TOML file, such as `step`, `0`, `expect`, `exit`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeyPath(Vec<Part>);

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Key(String),
    Index(usize),
}

impl KeyPath {
    pub fn of(key: &str) -> Self {
        Self::default().key(key)
    }

    pub fn key(&self, key: &str) -> Self {
        self.with(Part::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.with(Part::Index(index))
    }

    fn with(&self, part: Part) -> Self {
        Self(self.0.iter().cloned().chain([part]).collect())
    }

    /// This path, continued by another.
    pub fn join(&self, rest: &Self) -> Self {
        Self([&self.0[..], &rest.0].concat())
    }

    /// The keys, dotted as in the file.
    pub fn dotted(&self) -> String {
        let mut dotted = String::new();
        for part in &self.0 {
            match part {
                Part::Key(key) if dotted.is_empty() => dotted.push_str(key),
                Part::Key(key) => dotted.push_str(&format!(".{key}")),
                Part::Index(index) => dotted.push_str(&format!("[{index}]")),
            }
        }
        dotted
    }

    pub fn span_in(&self, tree: &Tree<'_>) -> Range<usize> {
        let (mut span, mut table, mut items) = (0..0, Some(tree.get_ref()), None::<&[Spanned<DeValue<'_>>]>);
        for part in &self.0 {
            let found = match part {
                Part::Key(key) => table.and_then(|t| t.get_key_value(key.as_str())).map(|(k, v)| (k.span(), v)),
                // A lone table stands for a list of one.
                Part::Index(_) if table.is_some() => continue,
                Part::Index(index) => items.and_then(|items| items.get(*index)).map(|item| (item.span(), item)),
            };
            let Some((place, value)) = found else { break };
            span = place;
            table = value.get_ref().as_table();
            items = value.get_ref().as_array().map(|array| &array[..]);
        }
        span
    }
}
