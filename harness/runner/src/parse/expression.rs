//! Regular expressions, in which a placeholder stands for its value as literal text.

use std::borrow::Cow;
use std::ops::Deref;

use regex_lite::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::fill::{Fill, Filled, Lookup, fill_text};

/// A regular expression.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(!try_from, with = "String")]
pub struct Expression {
    written: String,
    regex: Regex,
}

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        // Until it is filled, a placeholder matches its own name.
        let text = fill_text(&written, &mut |name| Some(regex_lite::escape(&super::template::braced(name))));
        let regex = Regex::new(&text).map_err(|cause| format!("bad regular expression: {cause}"))?;
        Ok(Self { written, regex })
    }
}

impl Fill for Expression {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        if let Cow::Owned(filled) = fill_text(&self.written, &mut |name| Some(regex_lite::escape(&lookup(name)?))) {
            *self = filled.try_into()?;
        }
        Ok(())
    }
}

impl Deref for Expression {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        &self.regex
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_value_matches_only_itself(value in "[a.*(\\[{}\\\\]{1,6}") {
            let expression = Expression::try_from("^{{captured.id}}$".to_owned()).unwrap();
            let filled = expression.filled(&mut |_| Some(value.clone())).unwrap();
            prop_assert!(filled.is_match(&value) && !filled.is_match(&"b".repeat(value.len())));
        }
    }
}
