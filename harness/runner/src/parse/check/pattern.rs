//! Patterns over JSON values. Checks of plain text are patterns too.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::count::Count;
use crate::error::suggestion;
use crate::parse::expression::Expression;
use crate::parse::fill::{Fill, Filled, Lookup};
use crate::parse::one_or_many::OneOrMany;
use crate::parse::template::as_text;

pub(super) const TEXT_OPERATORS: [&str; 6] = ["equals", "contains", "lacks", "any", "in_order", "matches"];
const JSON_OPERATORS: [&str; 9] = ["present", "null", "has", "each", "each_key", "len", "count", "not", "one_of"];
/// Keys of JSON Schema that look like operators.
const SCHEMA_KEYWORDS: [&str; 7] = ["ref", "defs", "schema", "id", "anchor", "comment", "dynamicRef"];

/// Matches JSON: tables by the keys they name, lists element by element, and keys such as `$contains` as operators.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
pub struct Pattern {
    /// Each demand, beside the way it was written.
    #[schemars(skip)]
    pub(super) demands: Vec<(Demand, Value)>,
}

#[derive(Clone, Debug)]
pub(super) enum Demand {
    Equals(Value),
    Object,
    Field(String, Pattern),
    Elements(Vec<Pattern>),
    Present(bool),
    Null(bool),
    Contains(String),
    Lacks(String),
    AnyText(Vec<String>),
    InOrder(Vec<String>),
    Matches(Expression),
    Has(Pattern),
    Each(Pattern),
    EachKey(Pattern),
    Length(Count),
    Number(Count),
    Not(Pattern),
    OneOf(Vec<Pattern>),
}

impl Pattern {
    pub fn matches(&self, value: Option<&Value>) -> bool {
        self.demands.iter().all(|(demand, _)| demand.is_met(value))
    }

    /// The keys that it looks up in the value.
    pub fn keys(&self) -> Vec<&str> {
        let mut keys = Vec::new();
        for (demand, _) in &self.demands {
            match demand {
                Demand::Field(key, _) => keys.push(key.as_str()),
                Demand::Not(inner) => keys.extend(inner.keys()),
                Demand::OneOf(choices) => keys.extend(choices.iter().flat_map(Self::keys)),
                _ => {}
            }
        }
        keys
    }

    /// The strings that the value at this path of keys is compared with.
    pub fn strings_at(&self, path: &[&str]) -> Vec<&str> {
        let mut strings = Vec::new();
        for (demand, _) in &self.demands {
            match (demand, path) {
                (Demand::Equals(Value::String(text)), []) => strings.push(text.as_str()),
                (Demand::Field(key, inner), [first, rest @ ..]) if key == first => {
                    strings.extend(inner.strings_at(rest))
                }
                (Demand::Not(inner), _) => strings.extend(inner.strings_at(path)),
                (Demand::OneOf(choices), _) => strings.extend(choices.iter().flat_map(|it| it.strings_at(path))),
                _ => {}
            }
        }
        strings
    }

    fn push_operator(&mut self, name: &str, operand: Value) -> Result<(), String> {
        let written = Value::Object(Map::from_iter([(format!("${name}"), operand.clone())]));
        let mut push = |demand, written| self.demands.push((demand, written));
        match name {
            "equals" => push(Demand::Equals(operand.clone()), operand),
            "contains" => needles(operand)?.into_iter().for_each(|t| push(Demand::Contains(t.clone()), t.into())),
            "lacks" => needles(operand)?.into_iter().for_each(|t| push(Demand::Lacks(t.clone()), t.into())),
            "any" => push(Demand::AnyText(needles(operand.clone())?), operand),
            "in_order" => push(Demand::InOrder(needles(operand.clone())?), operand),
            "matches" => {
                for text in needles(operand)? {
                    push(Demand::Matches(text.clone().try_into()?), text.into());
                }
            }
            "present" => push(Demand::Present(read(operand)?), written),
            "null" => push(Demand::Null(read(operand)?), written),
            "has" => {
                for wanted in patterns(operand)? {
                    push(Demand::Has(wanted), written.clone());
                }
            }
            "each" => push(Demand::Each(read(operand)?), written),
            "each_key" => push(Demand::EachKey(read(operand)?), written),
            "len" => push(Demand::Length(read(operand)?), written),
            "count" => push(Demand::Number(read(operand)?), written),
            "not" => push(Demand::Not(read(operand)?), written),
            "one_of" => push(Demand::OneOf(patterns(operand)?), written),
            _ => {
                let known = TEXT_OPERATORS.iter().chain(&JSON_OPERATORS);
                return Err(format!("unknown operator `${name}`{}", suggestion(name, known)));
            }
        }
        Ok(())
    }
}

fn read<T: DeserializeOwned>(operand: Value) -> Result<T, String> {
    serde_json::from_value(operand).map_err(|cause| cause.to_string())
}

fn patterns(operand: Value) -> Result<Vec<Pattern>, String> {
    let patterns = read::<OneOrMany<Pattern>>(operand)?.to_vec();
    if patterns.is_empty() {
        return Err("an empty list of patterns checks nothing".into());
    }
    Ok(patterns)
}

fn needles(operand: Value) -> Result<Vec<String>, String> {
    let needles = read::<OneOrMany<String>>(operand)?.to_vec();
    if needles.is_empty() || needles.iter().any(String::is_empty) {
        return Err("empty text is found everywhere, so this checks nothing".into());
    }
    Ok(needles)
}

impl TryFrom<Value> for Pattern {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        let demand = match &written {
            Value::Array(_) => Demand::Elements(read(written.clone())?),
            Value::Object(fields) if fields.is_empty() => Demand::Object,
            Value::Object(fields) => {
                let mut pattern = Self { demands: Vec::new() };
                for (key, field) in fields.clone() {
                    match key.strip_prefix('$').filter(|name| is_operator(name)) {
                        Some(name) => pattern.push_operator(name, field)?,
                        None => {
                            let written = Value::Object(Map::from_iter([(key.clone(), field.clone())]));
                            pattern.demands.push((Demand::Field(key, field.try_into()?), written));
                        }
                    }
                }
                return Ok(pattern);
            }
            scalar => Demand::Equals(scalar.clone()),
        };
        Ok(Self { demands: vec![(demand, written)] })
    }
}

fn is_operator(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_lowercase()) && !SCHEMA_KEYWORDS.contains(&name)
}

impl Demand {
    pub(super) fn is_met(&self, value: Option<&Value>) -> bool {
        let text = || value.map(as_text);
        let items = value.and_then(Value::as_array);
        match self {
            Self::Equals(wanted) => value == Some(wanted),
            Self::Object => value.is_some_and(Value::is_object),
            Self::Field(key, inner) => value.and_then(Value::as_object).is_some_and(|it| inner.matches(it.get(key))),
            Self::Elements(wanted) => items.is_some_and(|items| {
                items.len() == wanted.len() && wanted.iter().zip(items).all(|(wanted, item)| wanted.matches(Some(item)))
            }),
            Self::Present(wanted) => value.is_some() == *wanted,
            Self::Null(wanted) => value.is_some_and(Value::is_null) == *wanted,
            Self::Contains(needle) => text().is_some_and(|text| text.contains(needle)),
            Self::Lacks(needle) => text().is_none_or(|text| !text.contains(needle)),
            Self::AnyText(needles) => text().is_some_and(|text| needles.iter().any(|needle| text.contains(needle))),
            Self::InOrder(needles) => text().is_some_and(|text| {
                needles.iter().try_fold(&*text, |rest, needle| Some(rest.split_once(needle)?.1)).is_some()
            }),
            Self::Matches(expression) => text().is_some_and(|text| expression.is_match(&text)),
            Self::Has(wanted) => items.is_some_and(|items| items.iter().any(|item| wanted.matches(Some(item)))),
            Self::Each(wanted) => match value {
                Some(Value::Array(items)) => items.iter().all(|item| wanted.matches(Some(item))),
                Some(Value::Object(fields)) => fields.values().all(|field| wanted.matches(Some(field))),
                _ => false,
            },
            Self::EachKey(wanted) => value
                .and_then(Value::as_object)
                .is_some_and(|fields| fields.keys().all(|key| wanted.matches(Some(&key.as_str().into())))),
            Self::Length(count) => match value {
                Some(Value::String(text)) => count.admits(text.chars().count() as u64),
                Some(Value::Array(items)) => count.admits(items.len() as u64),
                Some(Value::Object(fields)) => count.admits(fields.len() as u64),
                _ => false,
            },
            Self::Number(count) => value.and_then(Value::as_u64).is_some_and(|number| count.admits(number)),
            Self::Not(unwanted) => !unwanted.matches(value),
            Self::OneOf(choices) => choices.iter().any(|choice| choice.matches(value)),
        }
    }
}

impl Fill for Pattern {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        self.demands.fill(lookup)
    }
}

impl Fill for Demand {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        match self {
            Self::Equals(value) => value.fill(lookup),
            Self::Field(key, inner) => key.fill(lookup).and_then(|()| inner.fill(lookup)),
            Self::Elements(patterns) | Self::OneOf(patterns) => patterns.fill(lookup),
            Self::Contains(text) | Self::Lacks(text) => text.fill(lookup),
            Self::AnyText(texts) | Self::InOrder(texts) => texts.fill(lookup),
            Self::Matches(expression) => expression.fill(lookup),
            Self::Has(inner) | Self::Each(inner) | Self::EachKey(inner) | Self::Not(inner) => inner.fill(lookup),
            Self::Object | Self::Present(_) | Self::Null(_) | Self::Length(_) | Self::Number(_) => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn matches(pattern: Value, value: Value) -> bool {
        Pattern::try_from(pattern).unwrap().matches(Some(&value))
    }

    #[test]
    fn each_operator_accepts_one_value_and_rejects_another() {
        for (pattern, good, bad) in [
            (json!({ "a": 1 }), json!({ "a": 1, "b": 2 }), json!({ "a": "1" })),
            (json!({}), json!({ "a": 1 }), json!([])),
            (json!([1, {}]), json!([1, { "a": 1 }]), json!([1, {}, 3])),
            (json!({ "$equals": { "a": 1 } }), json!({ "a": 1 }), json!({ "a": 1, "b": 2 })),
            (json!({ "a": { "$present": false } }), json!({}), json!({ "a": null })),
            (json!({ "a": { "$present": false } }), json!({}), json!("not an object")),
            (json!({ "a": { "$null": true } }), json!({ "a": null }), json!({})),
            (json!({ "$contains": ["a", "b"] }), json!("ba"), json!("a")),
            (json!({ "$lacks": ["a", "b"] }), json!({ "c": 1 }), json!({ "b": 1 })),
            (json!({ "$any": ["a", "b"] }), json!("b"), json!("c")),
            (json!({ "$in_order": ["a", "a", "b"] }), json!("a-a-b"), json!("aba")),
            (json!({ "$matches": "^a+$" }), json!("aa"), json!("ab")),
            (json!({ "$has": [1, 2] }), json!([2, 3, 1]), json!([1])),
            (json!({ "$each_key": { "$contains": "a" } }), json!({ "a": { "b": 1 } }), json!({ "a": 1, "b": "a" })),
            (json!({ "$each": { "$count": { "max": 2 } } }), json!([1, 2]), json!([1, 3])),
            (json!({ "$len": 2 }), json!("éé"), json!([1])),
            (json!({ "$not": 1 }), json!(2), json!(1)),
            (json!({ "$one_of": [1, 2] }), json!(2), json!(3)),
            (json!({ "$ref": "#/a" }), json!({ "$ref": "#/a" }), json!({})),
        ] {
            assert!(matches(pattern.clone(), good.clone()), "{pattern} should match {good}");
            assert!(!matches(pattern.clone(), bad.clone()), "{pattern} should not match {bad}");
        }
    }

    #[test]
    fn checks_that_cannot_fail_are_refused() {
        for pattern in
            [json!({ "$contains": "" }), json!({ "$lacks": [] }), json!({ "$one_of": [] }), json!({ "$has": [] })]
        {
            assert!(Pattern::try_from(pattern.clone()).is_err(), "{pattern}");
        }
        assert!(Pattern::try_from(json!({ "$contain": "a" })).unwrap_err().contains("did you mean `contains`"));
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![any::<bool>().prop_map(Value::from), any::<i8>().prop_map(Value::from)];
        leaf.prop_recursive(3, 16, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::btree_map("[a-c]", inner, 0..4).prop_map(|map| map.into_iter().collect()),
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_value_matches_itself_and_a_mismatch_is_always_explained(value in any_json(), other in any_json()) {
            let pattern = Pattern::try_from(value.clone()).unwrap();
            prop_assert!(pattern.matches(Some(&value)));
            prop_assert!(!pattern.matches(None));
            prop_assert_eq!(pattern.matches(Some(&other)), pattern.mismatch(Some(&other)).is_none());
        }
    }
}
