//! Which cases a command is about.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::filter::Filter;
use super::scenarios::Corpus;
use crate::error::{Error, Result};
use crate::parse::scenario::Case;
use crate::results::ShardInfo;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// Prefixes or globs over case ids.
    pub filters: Vec<String>,
    /// The filters are whole ids, not prefixes.
    pub exact: bool,
    /// Ids of rules, or globs over them.
    pub rules: Vec<String>,
    pub slow: bool,
}

impl Selection {
    pub fn filters(&self) -> Vec<Filter> {
        self.filters.iter().map(|text| if self.exact { Filter::exact(text) } else { Filter::new(text) }).collect()
    }

    /// Every case that the filters admit, whatever its rules and speed.
    pub fn load(&self, corpus: &Corpus) -> Result<Vec<Case>> {
        for rule in &self.rules {
            let wanted = Filter::exact(rule);
            if !corpus.rulebook.rules.keys().any(|id| wanted.matches(id)) {
                corpus.rulebook.rule(rule).map_err(Error::Input)?;
            }
        }
        corpus.select(&self.filters())
    }

    /// Whether it takes in all portable scenarios, as a run for a claim of conformance does.
    pub fn covers_all_portable(&self) -> bool {
        let covers = |filter: &Filter| filter.matches("portable/");
        self.rules.is_empty() && (self.filters.is_empty() || self.filters().iter().any(covers))
    }

    pub fn wants(&self, case: &Case) -> bool {
        self.cites_a_wanted_rule(case) && (self.slow || !case.is_slow())
    }

    fn cites_a_wanted_rule(&self, case: &Case) -> bool {
        self.rules.is_empty() || self.rules.iter().any(|rule| cites(case, rule))
    }

    /// Fails unless every filter and rule that the user named leads to a case that runs, so that none is dropped
    /// without a word. `has_host` tells whether a host of the run has the case's dialect.
    pub fn require_effect(&self, loaded: &[Case], has_host: impl Fn(&Case) -> bool) -> Result<()> {
        let cited: Vec<&Case> = loaded.iter().filter(|case| self.cites_a_wanted_rule(case)).collect();
        let require = |subject: String, cases: Vec<&Case>| {
            let with_host: Vec<&&Case> = cases.iter().filter(|case| has_host(case)).collect();
            let cause = if cases.is_empty() {
                "no scenario within the filters tests that"
            } else if with_host.is_empty() {
                "those scenarios are for another dialect than that of the hosts"
            } else if !with_host.iter().any(|case| self.wants(case)) {
                "those scenarios need --slow"
            } else {
                return Ok(());
            };
            Err(Error::Input(format!("nothing is selected{subject}: {cause}")))
        };
        for rule in &self.rules {
            require(format!(" by --rule {rule}"), cited.iter().copied().filter(|case| cites(case, rule)).collect())?;
        }
        for filter in self.filters() {
            let by = |test: fn(&Filter, &str) -> bool| -> Vec<&Case> {
                cited.iter().copied().filter(|case| test(&filter, &case.id)).collect()
            };
            // What the filter names in full comes first: cases that only begin like it do not make up for that.
            if let Some(cases) = [by(Filter::names), by(Filter::matches)].into_iter().find(|cases| !cases.is_empty()) {
                require(format!(" by `{}`", filter.text), cases)?;
            }
        }
        require(String::new(), cited)
    }

    /// How many cases are left out only because they are slow.
    pub fn slow_cases_left_out<'a>(&self, cases: impl Iterator<Item = &'a Case>) -> usize {
        cases.filter(|case| self.cites_a_wanted_rule(case) && !self.wants(case)).count()
    }
}

fn cites(case: &Case, rule: &str) -> bool {
    let wanted = Filter::exact(rule);
    case.rules.iter().any(|id| wanted.matches(id))
}

/// One of several parts of a run, counted from 1.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("expected K/N with K from 1 to N, such as 2/4"),
        }
    }
}

impl TryFrom<String> for Shard {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        format!("{}/{}", shard.index, shard.count)
    }
}

impl Shard {
    pub fn is_first(self) -> bool {
        self.index == 1
    }

    /// Takes every N-th case. As they come longest first, each shard gets its share of both waiting and work.
    pub fn take<T>(self, longest_first: Vec<T>) -> Vec<T> {
        longest_first.into_iter().skip(self.index - 1).step_by(self.count).collect()
    }

    pub fn info<'a>(self, selected: impl Iterator<Item = &'a Case>) -> ShardInfo {
        let mut digest = Sha256::new();
        selected.for_each(|case| digest.update(format!("{}\n", case.id)));
        ShardInfo { index: self.index, count: self.count, selection: hex::encode(&digest.finalize()[..8]) }
    }
}
