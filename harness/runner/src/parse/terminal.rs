//! The terminal that a scenario or an adapter asks for.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::fill::holds_no_text;

/// The emulator keeps every cell, so a size is bounded.
const MAX: Size = Size { columns: 1000, rows: 200 };

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "TerminalSize")]
pub struct Size {
    pub columns: u16,
    pub rows: u16,
}

impl Size {
    /// For a full-screen interface.
    pub const WINDOW: Self = Self { columns: 100, rows: 32 };
    /// For a command, so that a printed URL stays on one line.
    pub const WIDE: Self = Self { columns: 1000, rows: 50 };

    pub fn check(self) -> Result<(), String> {
        if (2..=MAX.columns).contains(&self.columns) && (2..=MAX.rows).contains(&self.rows) {
            return Ok(());
        }
        Err(format!("a terminal has 2 to {} columns and 2 to {} rows", MAX.columns, MAX.rows))
    }
}

/// Whether the host runs on a terminal, or that terminal's size.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(!try_from, untagged)]
pub enum Terminal {
    Wanted(bool),
    Sized(Size),
}

holds_no_text!(Terminal, Size);

impl TryFrom<Value> for Terminal {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        if let Value::Bool(wanted) = written {
            return Ok(Self::Wanted(wanted));
        }
        let expected =
            |cause| format!("{cause}; expected `true`, `false` or a size like {{ columns = 80, rows = 24 }}");
        let size = Size::deserialize(written).map_err(expected)?;
        size.check().map(|()| Self::Sized(size))
    }
}

impl Terminal {
    /// `usual` is the size of a terminal that names none.
    pub fn size(self, usual: Size) -> Option<Size> {
        match self {
            Self::Wanted(wanted) => wanted.then_some(usual),
            Self::Sized(size) => Some(size),
        }
    }
}
