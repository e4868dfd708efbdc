//! JSON as the engine handles it, and how to speak of it without showing a secret.

/// A JSON object.
pub type Json = serde_json::Map<String, serde_json::Value>;

/// A message of serde's without the value that it quotes, which may be a secret.
pub fn without_values(message: &str) -> String {
    let quoting = ["invalid type: ", "invalid value: ", "unknown variant "];
    let Some(start) = quoting.iter().filter_map(|opening| message.find(opening)).min() else {
        return message.to_owned();
    };
    match message[start..].rsplit_once(", expected ") {
        Some((_, expected)) => format!("{}expected {expected}", &message[..start]),
        None => format!("{}a value has the wrong type", &message[..start]),
    }
}

/// A key of `env` or `headers` for display. People paste a whole `NAME=value` or `Name: value` as the key.
pub fn shown_key(key: &str) -> String {
    match key.find(['=', ':']) {
        Some(separator) => format!("{}…", &key[..=separator]),
        None => key.to_owned(),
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
        fn no_part_of_a_quoted_value_is_left(value in "(, expected |invalid type: |[Z\"`\n]){0,6}") {
            let error = serde_json::from_value::<Vec<u8>>(json!(value)).unwrap_err();
            prop_assert_eq!(without_values(&format!("a.json: {error}")), "a.json: expected a sequence");
        }
    }
}
