//! Where a value departs from a pattern, and how near it comes.

use std::fmt;

use serde_json::Value;

use super::pattern::{Demand, Pattern};
use super::wording::{Place, wanted};
use crate::text::abridged;

/// The first place at which a value is not what a pattern demands.
pub struct Departure {
    place: Place,
    expected: String,
    seen: String,
}

impl Departure {
    fn at(&self) -> String {
        if self.place.is_top() { String::new() } else { format!(" at {}", self.place.name()) }
    }
}

impl fmt::Display for Departure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "it has {}{}, in place of {}", abridged(&self.seen, 200), self.at(), self.expected)
    }
}

/// What one demand that is met adds to a value's nearness. A likeness of texts never adds as much.
const MET: usize = 100;

impl Pattern {
    /// What was expected and seen at the first place where the value departs from the pattern.
    pub fn mismatch(&self, value: Option<&Value>) -> Option<(String, String)> {
        self.departure(value).map(|it| (format!("{}{}", it.expected, it.at()), it.seen))
    }

    pub fn departure(&self, value: Option<&Value>) -> Option<Departure> {
        self.departure_at(value, Place::default())
    }

    fn departure_at(&self, value: Option<&Value>, place: Place) -> Option<Departure> {
        let (demand, written) = self.demands.iter().find(|(demand, _)| !demand.is_met(value))?;
        let in_element =
            |(index, (inner, item)): (usize, (&Self, &Value))| inner.departure_at(Some(item), place.index(index));
        match (demand, value) {
            (Demand::Field(key, inner), Some(Value::Object(fields))) => {
                inner.departure_at(fields.get(key), place.key(key))
            }
            (Demand::Elements(inner), Some(Value::Array(items))) if inner.len() == items.len() => {
                inner.iter().zip(items).enumerate().find_map(in_element)
            }
            (Demand::Each(inner), Some(Value::Array(items))) => {
                std::iter::repeat(inner).zip(items).enumerate().find_map(in_element)
            }
            _ => {
                let seen = value.map_or("nothing".to_owned(), Value::to_string);
                Some(Departure { place, expected: wanted(demand, written), seen })
            }
        }
    }

    /// Higher for a value that is more likely the one that was meant.
    pub fn nearness(&self, value: Option<&Value>) -> usize {
        self.demands.iter().map(|(demand, _)| nearness(demand, value)).sum()
    }
}

/// An equal value, such as a method's name, says most about which message this is. An absence says least.
fn nearness(demand: &Demand, value: Option<&Value>) -> usize {
    match (demand, value) {
        (Demand::Field(key, inner), Some(Value::Object(fields))) => inner.nearness(fields.get(key)),
        (Demand::OneOf(choices), _) => choices.iter().map(|choice| choice.nearness(value)).max().unwrap_or(0),
        (Demand::Equals(Value::String(wanted)), Some(Value::String(seen))) if wanted != seen => {
            let common_start = wanted.bytes().zip(seen.bytes()).take_while(|(one, other)| one == other).count();
            1 + common_start.min(MET / 4)
        }
        _ if !demand.is_met(value) => usize::from(value.is_some()),
        (Demand::Equals(_), _) => 4 * MET,
        (Demand::Present(false) | Demand::Null(false) | Demand::Lacks(_) | Demand::Not(_), _) => MET,
        _ => 2 * MET,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_mismatch_names_the_innermost_place() {
        let pattern = Pattern::try_from(json!({ "tools": { "$each": { "name": { "$contains": "a" } } } })).unwrap();
        let (expected, seen) = pattern.mismatch(Some(&json!({ "tools": [{ "name": "a" }, { "name": "b" }] }))).unwrap();
        assert_eq!((&*expected, &*seen), (r#"text that contains "a" at `tools[1].name`"#, r#""b""#));
    }
}
