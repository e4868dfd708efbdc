//! Generators shared by this dialect's property tests.

use proptest::prelude::*;
use serde_json::Value;

use crate::json::Json;

/// JSON without nulls. The keys are few, so that two values often overlap.
pub fn value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        "\\PC{0,4}".prop_map(Value::from),
    ];
    scalar.prop_recursive(3, 16, 3, |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            3 => prop::collection::vec(("[a-c]", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

pub fn object() -> impl Strategy<Value = Json> {
    prop::collection::vec(("[a-c]", value()), 0..4).prop_map(Json::from_iter)
}
