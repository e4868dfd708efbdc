//! The choices that fill one symbol of a grammar.

use std::collections::BTreeSet;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use super::grammar::{ChoiceId, Grammar};

pub type Choices = BTreeSet<ChoiceId>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Derivation {
    pub id: ChoiceId,
    /// One for each symbol that the choice refers to.
    pub parts: Vec<Derivation>,
}

impl Derivation {
    pub fn draw(grammar: &Grammar, symbol: usize, random: &mut TestRunner) -> Self {
        let total: u32 = grammar.weights(symbol).sum();
        let drawn = (0..total).new_tree(random).expect("a range rejects nothing").current();
        let mut so_far = 0;
        let choice = grammar.weights(symbol).position(|weight| {
            so_far += weight;
            drawn < so_far
        });
        let id = ChoiceId { symbol, choice: choice.expect("the number is below the total") };
        Self { id, parts: grammar.choice(id).parts.iter().map(|part| Self::draw(grammar, *part, random)).collect() }
    }

    /// With the first choice everywhere.
    pub fn plain(grammar: &Grammar, symbol: usize) -> Self {
        Self::plain_around(grammar, symbol, Vec::new())
    }

    /// The symbol's first choice, with those of `kept` that it has a place for.
    pub fn plain_around(grammar: &Grammar, symbol: usize, mut kept: Vec<Self>) -> Self {
        let id = ChoiceId { symbol, choice: 0 };
        let part = |symbol: &usize| match kept.iter().position(|part| part.id.symbol == *symbol) {
            Some(place) => kept.remove(place),
            None => Self::plain(grammar, *symbol),
        };
        Self { id, parts: grammar.choice(id).parts.iter().map(part).collect() }
    }

    /// With the plain choice in place of each of these.
    pub fn without(&self, grammar: &Grammar, unwanted: &Choices) -> Self {
        let parts = self.parts.iter().map(|part| part.without(grammar, unwanted)).collect();
        match unwanted.contains(&self.id) {
            true => Self::plain_around(grammar, self.id.symbol, parts),
            false => Self { id: self.id, parts },
        }
    }

    /// All choices, the plain ones too.
    pub fn all(&self) -> Choices {
        self.parts.iter().flat_map(Self::all).chain([self.id]).collect()
    }

    /// The choices that are not plain.
    pub fn odd(&self) -> Choices {
        self.all().into_iter().filter(|id| id.choice > 0).collect()
    }

    /// Those of them that have no other below them. The rest only make room for these.
    pub fn innermost(&self) -> Choices {
        let below: Choices = self.parts.iter().flat_map(Self::innermost).collect();
        if below.is_empty() && self.id.choice > 0 { [self.id].into() } else { below }
    }
}
