//! Merging JSON tables.

use serde_json::Value;

/// What `merge` does when both sides hold a list.
#[derive(Clone, Copy, PartialEq)]
pub enum Lists {
    Replace,
    Join,
}

/// Merges tables by key; any other value of `over` replaces that of `base`.
pub fn merge(base: &mut Value, over: Value, lists: Lists) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value, lists);
            }
        }
        (Value::Array(base), Value::Array(over)) if lists == Lists::Join => base.extend(over),
        (base, over) => *base = over,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn the_upper_table_wins_and_the_lower_keeps_the_rest(
            lower in prop::collection::btree_map("[a-d]", 0..9u8, 0..4),
            upper in prop::collection::btree_map("[a-d]", 0..9u8, 0..4),
        ) {
            let mut merged = json!({ "table": lower, "list": [1] });
            merge(&mut merged, json!({ "table": upper, "list": [2] }), Lists::Join);
            let expected: std::collections::BTreeMap<_, _> = lower.into_iter().chain(upper).collect();
            prop_assert_eq!(merged, json!({ "table": expected, "list": [1, 2] }));
        }
    }
}
