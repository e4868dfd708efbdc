//! What a pattern demands, in words.

use serde_json::Value;

use super::pattern::{Demand, Pattern};

/// Where a value stands within the one that is matched.
#[derive(Clone, Default)]
pub(super) struct Place(String);

impl Place {
    pub fn key(&self, key: &str) -> Self {
        Self(if self.is_top() { key.to_owned() } else { format!("{}.{key}", self.0) })
    }

    pub fn index(&self, index: usize) -> Self {
        Self(format!("{}[{index}]", self.0))
    }

    pub fn is_top(&self) -> bool {
        self.0.is_empty()
    }

    pub fn name(&self) -> String {
        match self.0.strip_prefix("headers.") {
            Some(header) => format!("header `{header}`"),
            None => format!("`{}`", self.0),
        }
    }
}

impl Pattern {
    /// The noun with all demands, such as "a line whose `type` is "result" and that has no `error`".
    pub fn describe(&self, noun: &str) -> String {
        match &self.demands[..] {
            [(Demand::Object, _)] => noun.to_owned(),
            _ => format!("{noun} {}", self.clauses(&Place::default()).join(" and ")),
        }
    }

    fn clauses(&self, place: &Place) -> Vec<String> {
        self.demands.iter().flat_map(|(demand, written)| clauses(demand, written, place)).collect()
    }

    /// As a part of another demand. Brackets keep its clauses apart from those around it.
    fn as_part(&self, noun: &str) -> String {
        match (&self.demands[..], &self.clauses(&Place::default())[..]) {
            ([(Demand::Equals(value), _)], _) => value.to_string(),
            (_, [clause]) => format!("{noun} {clause}"),
            (_, clauses) => format!("({noun} {})", clauses.join(" and ")),
        }
    }
}

/// A value that meets one demand, such as `text that contains "a"`.
pub(super) fn wanted(demand: &Demand, written: &Value) -> String {
    let with_clauses = |noun: &str| format!("{noun} {}", clauses(demand, written, &Place::default()).join(" and "));
    match demand {
        Demand::Equals(value) => value.to_string(),
        Demand::Object => "an object".to_owned(),
        Demand::Present(true) => "a value".to_owned(),
        Demand::Present(false) => "nothing".to_owned(),
        Demand::Field(..) => with_clauses("an object"),
        Demand::Has(_) => with_clauses("a list"),
        Demand::Contains(_) | Demand::Lacks(_) | Demand::AnyText(_) | Demand::InOrder(_) | Demand::Matches(_) => {
            with_clauses("text")
        }
        _ => with_clauses("a value"),
    }
}

/// Relative clauses: each begins with "that" or "whose".
fn clauses(demand: &Demand, written: &Value, place: &Place) -> Vec<String> {
    let parts = |patterns: &[Pattern]| Vec::from_iter(patterns.iter().map(|pattern| pattern.as_part("something")));
    let quoted = |texts: &[String]| Vec::from_iter(texts.iter().map(|text| Value::from(text.as_str()).to_string()));
    let predicate = match demand {
        Demand::Field(key, inner) => return inner.clauses(&place.key(key)),
        Demand::Present(true) if !place.is_top() => return vec![format!("that has the {}", place.name())],
        Demand::Present(false) if !place.is_top() => return vec![format!("that has no {}", place.name())],
        Demand::Present(true) => "is there".to_owned(),
        Demand::Present(false) => "is absent".to_owned(),
        Demand::Equals(value) => format!("is {value}"),
        Demand::Object => "is an object".to_owned(),
        Demand::Elements(elements) if elements.is_empty() => "is an empty list".to_owned(),
        Demand::Elements(elements) => format!("is a list of just {}", parts(elements).join(", then ")),
        Demand::Null(true) => "is null".to_owned(),
        Demand::Null(false) => "is not null".to_owned(),
        Demand::Contains(_) => format!("contains {written}"),
        Demand::Lacks(_) => format!("does not contain {written}"),
        Demand::AnyText(texts) => format!("contains {}", quoted(texts).join(" or ")),
        Demand::InOrder(texts) => format!("contains {}", quoted(texts).join(", then ")),
        Demand::Matches(_) => format!("matches the regular expression {written}"),
        Demand::Has(element) => format!("includes {}", element.as_part("an element")),
        Demand::EachKey(key) => format!("has as each key {}", key.as_part("text")),
        Demand::Each(element) => format!("has as each element {}", element.as_part("something")),
        Demand::Length(count) => format!("has a length of {count}"),
        Demand::Number(count) => format!("is a number ({count})"),
        Demand::Not(unwanted) => format!("is not {}", unwanted.as_part("something")),
        Demand::OneOf(choices) => format!("is {}", parts(choices).join(" or ")),
    };
    vec![if place.is_top() { format!("that {predicate}") } else { format!("whose {} {predicate}", place.name()) }]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_operator_has_words() {
        for (demand, words) in [
            (json!("a"), r#"whose `x` is "a""#),
            (json!({}), "whose `x` is an object"),
            (json!([]), "whose `x` is an empty list"),
            (json!([1, { "a": 2 }]), "whose `x` is a list of just 1, then something whose `a` is 2"),
            (json!({ "a": 1, "b": { "$present": false } }), "whose `x.a` is 1 and that has no `x.b`"),
            (json!({ "$present": true }), "that has the `x`"),
            (json!({ "$equals": { "a": 1 } }), r#"whose `x` is {"a":1}"#),
            (json!({ "$null": false }), "whose `x` is not null"),
            (json!({ "$contains": "a" }), r#"whose `x` contains "a""#),
            (json!({ "$lacks": "a" }), r#"whose `x` does not contain "a""#),
            (json!({ "$any": ["a", "b"] }), r#"whose `x` contains "a" or "b""#),
            (json!({ "$in_order": ["a", "b"] }), r#"whose `x` contains "a", then "b""#),
            (json!({ "$matches": "^a" }), r#"whose `x` matches the regular expression "^a""#),
            (
                json!({ "$has": [1, { "a": 2 }] }),
                "whose `x` includes 1 and whose `x` includes an element whose `a` is 2",
            ),
            (json!({ "$each": 1 }), "whose `x` has as each element 1"),
            (json!({ "$len": { "max": 2 } }), "whose `x` has a length of at most 2"),
            (json!({ "$count": { "min": 2 } }), "whose `x` is a number (at least 2)"),
            (json!({ "$not": { "a": 1, "b": 2 } }), "whose `x` is not (something whose `a` is 1 and whose `b` is 2)"),
            (json!({ "$one_of": [1, 2] }), "whose `x` is 1 or 2"),
        ] {
            assert_eq!(Pattern::try_from(json!({ "x": demand })).unwrap().describe("one"), format!("one {words}"));
        }
    }
}
