//! An exact number or a range.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::parse::fill::holds_no_text;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(!try_from, with = "Written")]
pub struct Count {
    min: u64,
    max: u64,
}

/// A number, or a range with either bound.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[schemars(inline)]
enum Written {
    Exactly(u64),
    Between { min: Option<u64>, max: Option<u64> },
}

holds_no_text!(Count);

impl Count {
    pub const SOME: Self = Self { min: 1, max: u64::MAX };

    pub fn is_zero(self) -> bool {
        self.max == 0
    }

    pub fn admits(self, number: u64) -> bool {
        (self.min..=self.max).contains(&number)
    }
}

impl TryFrom<Value> for Count {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let (min, max) = match serde_json::from_value(value) {
            Ok(Written::Exactly(number)) => (number, number),
            Ok(Written::Between { min, max }) => (min.unwrap_or(0), max.unwrap_or(u64::MAX)),
            Err(_) => return Err("expected a whole number, or a table with `min` or `max`".into()),
        };
        match (min, max) {
            (0, u64::MAX) => Err("this range admits every number".into()),
            _ if min > max => Err("`min` is above `max`".into()),
            _ => Ok(Self { min, max }),
        }
    }
}

impl fmt::Display for Count {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (self.min, self.max) {
            (min, max) if min == max => write!(formatter, "{min}"),
            (min, u64::MAX) => write!(formatter, "at least {min}"),
            (0, max) => write!(formatter, "at most {max}"),
            (min, max) => write!(formatter, "{min} to {max}"),
        }
    }
}
