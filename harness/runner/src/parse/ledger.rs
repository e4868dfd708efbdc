//! The ledger: what the MCP specification asks of a client, sentence by sentence, and which rules test it.

use indexmap::IndexMap;
use serde::Deserialize;

use super::key_path::KeyPath;
use super::rulebook::Rulebook;
use super::source::Source;
use crate::error::Result;
use crate::results::Level;

/// Each page's sections, and each section's sentences.
#[derive(Debug, Deserialize)]
#[serde(transparent)]
pub struct Ledger(IndexMap<String, IndexMap<String, Vec<Sentence>>>);

#[derive(Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Sentence {
    pub level: Level,
    pub text: String,
    /// The revision that has it, unless both do.
    pub only: Option<LedgerRevision>,
    pub state: Coverage,
}

#[derive(Debug)]
pub enum Coverage {
    /// By these rules.
    Covered(Vec<String>),
    /// Why nothing outside the host can tell.
    Unobservable(String),
    /// What a test still needs.
    Open(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum LedgerRevision {
    #[serde(rename = "2025-11-25")]
    Handshake,
    #[serde(rename = "2026-07-28")]
    Modern,
}

impl LedgerRevision {
    pub fn name(self) -> &'static str {
        match self {
            Self::Handshake => "2025-11-25",
            Self::Modern => "2026-07-28",
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    must: Option<String>,
    should: Option<String>,
    only: Option<LedgerRevision>,
    rules: Option<Vec<String>>,
    unobservable: Option<String>,
    open: Option<String>,
}

impl TryFrom<Written> for Sentence {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let (level, text) = match (written.must, written.should) {
            (Some(text), None) => (Level::Must, text),
            (None, Some(text)) => (Level::Should, text),
            _ => return Err("give one of `must` and `should`"),
        };
        let state = match (written.rules, written.unobservable, written.open) {
            (Some(rules), None, None) if !rules.is_empty() => Coverage::Covered(rules),
            (None, Some(why), None) => Coverage::Unobservable(why),
            (None, None, Some(need)) => Coverage::Open(need),
            _ => return Err("give one of `rules` (at least one), `unobservable` and `open`"),
        };
        Ok(Self { level, text, only: written.only, state })
    }
}

impl Ledger {
    /// Refuses a ledger that names a rule which does not exist, or which does not bind in the sentence's revision.
    pub fn read(source: &Source, rulebook: &Rulebook) -> Result<Self> {
        let ledger: Self = source.parse()?;
        for (page, sections) in &ledger.0 {
            for (section, sentences) in sections {
                for (index, sentence) in sentences.iter().enumerate() {
                    let at = KeyPath::of(page).key(section).index(index).key("rules");
                    sentence.check(rulebook).map_err(|cause| source.error_at(&at, cause))?;
                }
            }
        }
        Ok(ledger)
    }

    /// Each page's name, and its sentences with their sections.
    pub fn pages(&self) -> impl Iterator<Item = (&str, Vec<(&str, &Sentence)>)> {
        self.0.iter().map(|(page, sections)| {
            let sentences = sections.iter().flat_map(|(section, all)| all.iter().map(|it| (section.as_str(), it)));
            (page.as_str(), sentences.collect())
        })
    }
}

impl Sentence {
    fn check(&self, rulebook: &Rulebook) -> Result<(), String> {
        let Coverage::Covered(rules) = &self.state else { return Ok(()) };
        for id in rules {
            let rule = rulebook.rule(id)?;
            if let Some(only) = self.only.map(LedgerRevision::name).filter(|only| !rule.binds_in(only)) {
                return Err(format!("rule `{id}` does not bind in {only}"));
            }
        }
        Ok(())
    }
}
