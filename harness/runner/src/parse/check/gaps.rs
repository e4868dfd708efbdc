//! Checks of the times between events that repeat.

use schemars::JsonSchema;
use serde::Deserialize;

use super::count::Count;
use crate::parse::fill::fill_fields;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Gaps {
    /// The length of every gap.
    pub each_ms: Option<Count>,
    /// How far the middle half of the gaps, by length, lie apart. A few late events on a busy machine do not widen it.
    pub spread_ms: Option<Count>,
    /// By how much the last exceeds the first; 0 if it does not.
    pub growth_ms: Option<Count>,
}

fill_fields!(Gaps { each_ms, spread_ms, growth_ms });
