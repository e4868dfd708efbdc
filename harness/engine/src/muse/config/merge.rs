//! The deep merge of server entries across layers.

use serde_json::Value;

use crate::json::Json;

/// Objects merge by key; any other value of `later` replaces the inherited one.
pub fn merge(inherited: &mut Json, later: &Json) {
    for (key, value) in later {
        match (inherited.get_mut(key), value) {
            (Some(Value::Object(inherited)), Value::Object(later)) => merge(inherited, later),
            _ => drop(inherited.insert(key.clone(), value.clone())),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::muse::testing::object;

    fn merged(inherited: &Json, later: &Json) -> Json {
        let mut result = inherited.clone();
        merge(&mut result, later);
        result
    }

    /// Every value that is not an object, with the keys that lead to it.
    fn leaves(object: &Json) -> Vec<(Vec<&str>, &Value)> {
        let mut found = Vec::new();
        for (key, value) in object {
            let below = value.as_object().map_or_else(|| vec![(Vec::new(), value)], leaves);
            found.extend(below.into_iter().map(|(path, leaf)| ([vec![key.as_str()], path].concat(), leaf)));
        }
        found
    }

    /// Whether `layer` sets `path`, or puts something other than an object on the way to it.
    fn overrides(layer: &Json, path: &[&str]) -> bool {
        match layer.get(path[0]) {
            Some(Value::Object(inner)) if path.len() > 1 => overrides(inner, &path[1..]),
            found => found.is_some(),
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn the_result_is_the_later_layer_plus_what_it_left_alone(inherited in object(), later in object()) {
            let mut expected = leaves(&later);
            expected.extend(leaves(&inherited).into_iter().filter(|(path, _)| !overrides(&later, path)));
            let result = merged(&inherited, &later);
            let mut seen = leaves(&result);
            expected.sort_by(|a, b| a.0.cmp(&b.0));
            seen.sort_by(|a, b| a.0.cmp(&b.0));
            prop_assert_eq!(seen, expected);
        }

        #[test]
        fn repeating_a_layer_changes_nothing(inherited in object(), later in object()) {
            let once = merged(&inherited, &later);
            prop_assert_eq!(merged(&once, &later), once);
        }
    }
}
