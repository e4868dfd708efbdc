//! A dialect's grammar: the choices that make up a config, as `NAME.grammar.toml` lists them.

use std::fmt;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex_lite::Regex;
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::guard::Guard;
use super::seen::AspectKind;
use crate::error::{Error, Result, suggestion};
use crate::parse::expression::Expression;
use crate::parse::key_path::{KeyPath, Mistake, require};
use crate::parse::one_or_many::OneOrMany;
use crate::parse::source::Source;

/// A symbol or a variable in a choice's text.
pub static REFERENCE: LazyLock<Regex> = LazyLock::new(|| Regex::new("<([a-z][a-z0-9-]*)>").expect("it is valid"));
/// The symbol for what all entries of a launch share, and the one for an entry.
const ROOTS: [&str; 2] = ["world", "entry"];
/// The variables that hold the entry's number and the name of its latest mock.
pub const ID: &str = "id";
pub const MOCK: &str = "mock";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grammar {
    pub dialect: String,
    pub guard: Guard,
    /// Each symbol's choices. The first is the plain one, towards which a config shrinks.
    symbol: IndexMap<String, IndexMap<String, Choice>>,
    #[serde(default)]
    pub departure: IndexMap<String, Departure>,
}

/// The places of a symbol and of one of its choices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChoiceId {
    pub symbol: usize,
    pub choice: usize,
}

/// One way to fill a symbol. In a file, a string stands for a table with only `text`.
#[derive(Default, Deserialize)]
#[serde(remote = "Self", default, deny_unknown_fields)]
pub struct Choice {
    weight: Option<u16>,
    /// It makes a new mock.
    pub mock: bool,
    /// Variables for all that follows in the entry, or from the world for all entries.
    pub set: IndexMap<String, String>,
    /// What stands for the symbol. Several texts are joined with commas, without the empty ones.
    pub text: OneOrMany<String>,
    pub put: Vec<Put>,
    pub edit: Vec<Edit>,
    /// As a scenario's `[[file]]`.
    pub file: Vec<toml::Table>,
    pub env: IndexMap<String, String>,
    pub args: Vec<String>,
    pub cwd: Option<String>,
    /// The host's command, in place of a turn.
    pub run: Option<Vec<String>>,
    /// Commands of the host that come first, such as one that installs a plugin.
    pub before: Vec<Vec<String>>,
    /// Two entries with this choice would affect each other, so a launch has at most one.
    pub once: bool,
    /// In the world: a launch holds at most so many entries, since most of them would have the same fate.
    pub entries: Option<usize>,
    /// The symbols in `set` and `text`, in order.
    #[serde(skip)]
    pub parts: Vec<usize>,
}

/// Adds to a JSON file. Nothing is added if `file` is empty.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Put {
    pub file: String,
    /// The keys that lead to an object or an array.
    #[serde(default)]
    pub at: Vec<String>,
    pub member: Option<String>,
    pub element: Option<String>,
}

/// Changes the first match in the text of a JSON file, if anything was put into it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    pub file: String,
    pub find: Expression,
    pub replace: String,
}

/// A known way in which a host departs from its documentation, and so from the reference.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Departure {
    /// It is allowed only between the hosts of these two names.
    pub host: String,
    pub from: String,
    pub reason: String,
    /// Any of these choices brings it about, as `SYMBOL.CHOICE`. Without any, it holds for every entry.
    #[serde(default)]
    pub choices: Vec<String>,
    /// But only together with all of these.
    #[serde(default)]
    pub with: Vec<String>,
    #[serde(default)]
    pub differs: Vec<AspectKind>,
    /// Single variables that differ, where `env` in `differs` would excuse all.
    #[serde(default)]
    pub variables: Vec<String>,
}

impl Grammar {
    /// The last of these files that is for the dialect, so that a user's own beats the bundled one.
    pub fn of_dialect(dialect: &str, files: &[Source]) -> Result<Self> {
        let grammars = files.iter().map(Self::read).collect::<Result<Vec<_>>>()?;
        grammars.into_iter().rfind(|grammar| grammar.dialect == dialect).ok_or_else(|| {
            Error::Input(format!("the dialect {dialect} has no grammar; put a NAME.grammar.toml into --scenarios"))
        })
    }

    pub fn read(source: &Source) -> Result<Self> {
        let mut grammar: Self = source.parse()?;
        let symbols: Vec<String> = grammar.symbol.keys().cloned().collect();
        for choice in grammar.symbol.values_mut().flat_map(IndexMap::values_mut) {
            let names = choice.set.values().chain(choice.text.iter()).flat_map(|text| references(text));
            choice.parts = names.filter_map(|name| symbols.iter().position(|symbol| symbol == name)).collect();
        }
        grammar.check().map_err(|(at, cause)| source.error_at(&at, cause))?;
        Ok(grammar)
    }

    pub fn world(&self) -> usize {
        self.symbol.get_index_of(ROOTS[0]).expect("it was checked")
    }

    pub fn entry(&self) -> usize {
        self.symbol.get_index_of(ROOTS[1]).expect("it was checked")
    }

    pub fn is_symbol(&self, name: &str) -> bool {
        self.symbol.contains_key(name)
    }

    pub fn choice(&self, id: ChoiceId) -> &Choice {
        &self.symbol[id.symbol][id.choice]
    }

    pub fn weights(&self, symbol: usize) -> impl Iterator<Item = u32> {
        self.symbol[symbol].values().map(|choice| choice.weight.map_or(1, u32::from))
    }

    /// As `SYMBOL.CHOICE`.
    pub fn name_of(&self, id: ChoiceId) -> String {
        let (symbol, choices) = self.symbol.get_index(id.symbol).expect("ids come from this grammar");
        format!("{symbol}.{}", choices.keys()[id.choice])
    }

    pub fn named(&self, name: &str) -> Option<ChoiceId> {
        let (symbol, choice) = name.split_once('.')?;
        let (symbol, _, choices) = self.symbol.get_full(symbol)?;
        Some(ChoiceId { symbol, choice: choices.get_index_of(choice)? })
    }

    fn check(&self) -> Result<(), Mistake> {
        for root in ROOTS {
            require(self.is_symbol(root), &KeyPath::of("symbol"), &format!("there is no `[symbol.{root}]`"))?;
        }
        let choices = self.symbol.values().flat_map(IndexMap::values);
        let variables: Vec<&str> = choices.flat_map(|it| it.set.keys()).map(String::as_str).chain([ID, MOCK]).collect();
        let mut is_finite = vec![false; self.symbol.len()];
        for (place, (symbol, choices)) in self.symbol.iter().enumerate() {
            let at = KeyPath::of("symbol").key(symbol);
            require(self.weights(place).any(|weight| weight > 0), &at, "give it a choice with a weight above 0")?;
            require(!variables.contains(&symbol.as_str()), &at, "a variable has this name too")?;
            require(self.ends(place, &mut Vec::new(), &mut is_finite), &at, "this symbol leads into a circle")?;
            choices.iter().try_for_each(|(name, choice)| self.check_choice(choice, &variables, &at.key(name)))?;
        }
        for (name, departure) in &self.departure {
            let at = KeyPath::of("departure").key(name);
            let is_narrow =
                !departure.choices.is_empty() || (departure.differs.is_empty() && departure.with.is_empty());
            require(is_narrow, &at, "without the `choices` that bring it about, it can only name `variables`")?;
            for choice in departure.choices.iter().chain(&departure.with) {
                let is_other = self.named(choice).is_some_and(|id| id.choice > 0);
                require(is_other, &at, &format!("`{choice}` is no SYMBOL.CHOICE, or is the symbol's plain choice"))?;
            }
        }
        Ok(())
    }

    fn check_choice(&self, choice: &Choice, variables: &[&str], at: &KeyPath) -> Result<(), Mistake> {
        require(choice.entries != Some(0), &at.key("entries"), "a launch holds at least one entry")?;
        for put in &choice.put {
            let has_one = put.member.is_some() != put.element.is_some();
            require(has_one, &at.key("put"), "give exactly one of `member` and `element`")?;
        }
        for name in choice.set.values().chain(choice.text.iter()).flat_map(|text| references(text)) {
            if !self.is_symbol(name) && !variables.contains(&name) {
                let hint = suggestion(name, self.symbol.keys().map(String::as_str).chain(variables.iter().copied()));
                return Err((at.clone(), format!("`<{name}>` is neither a symbol nor a variable{hint}")));
            }
        }
        Ok(())
    }

    /// Whether no symbol below this one contains itself.
    fn ends(&self, symbol: usize, above: &mut Vec<usize>, is_finite: &mut [bool]) -> bool {
        if !is_finite[symbol] && !above.contains(&symbol) {
            above.push(symbol);
            let mut parts = self.symbol[symbol].values().flat_map(|choice| &choice.parts);
            is_finite[symbol] = parts.all(|part| self.ends(*part, above, is_finite));
            above.pop();
        }
        is_finite[symbol]
    }
}

fn references(text: &str) -> impl Iterator<Item = &str> {
    REFERENCE.captures_iter(text).map(|found| found.extract::<1>().1[0])
}

impl<'de> Deserialize<'de> for Choice {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TextOrTable;
        impl<'de> Visitor<'de> for TextOrTable {
            type Value = Choice;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string or a table")
            }

            fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Choice, E> {
                Ok(Choice { text: OneOrMany::deserialize(StrDeserializer::<E>::new(text))?, ..Choice::default() })
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Choice, A::Error> {
                Choice::deserialize(MapAccessDeserializer::new(table))
            }
        }
        deserializer.deserialize_any(TextOrTable)
    }
}
