//! Bytes that are stored as text when they are text.

use std::borrow::Cow;

use serde::{Deserialize, Serialize, Serializer};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Stored<'static>")]
pub struct Bytes(pub Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored<'a> {
    Text(Cow<'a, str>),
    Binary {
        #[serde(with = "hex")]
        hex: Vec<u8>,
    },
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(&self.0) {
            Ok(text) => Stored::Text(text.into()).serialize(serializer),
            Err(_) => Stored::Binary { hex: self.0.clone() }.serialize(serializer),
        }
    }
}

impl From<Stored<'_>> for Bytes {
    fn from(stored: Stored<'_>) -> Self {
        match stored {
            Stored::Text(text) => Self(text.into_owned().into_bytes()),
            Stored::Binary { hex } => Self(hex),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_bytes_come_back_the_same(bytes in prop_oneof![any::<Vec<u8>>(), ".*".prop_map(String::into_bytes)]) {
            let stored = serde_json::to_string(&Bytes(bytes.clone())).unwrap();
            prop_assert_eq!(serde_json::from_str::<Bytes>(&stored).unwrap().0, bytes);
        }
    }
}
