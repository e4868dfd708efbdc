//! The nearest miss: what came closest when too little matched.

use std::cmp::Reverse;
use std::fmt::Display;

use serde_json::Value;

use crate::parse::check::Pattern;
use crate::text::abridged;

/// Of the candidates that miss their patterns the first of the nearest, and the lines that show it.
pub fn nearest_miss<'a, T: Display + Copy>(
    candidates: impl Iterator<Item = (T, &'a Pattern, &'a Value)>,
) -> Option<(T, String)> {
    let misses = candidates.filter(|(_, pattern, value)| !pattern.matches(Some(value)));
    let (nearest, pattern, value) = misses.min_by_key(|(_, pattern, value)| Reverse(pattern.nearness(Some(value))))?;
    Some((nearest, miss_lines(nearest, pattern.departure(Some(value))?)))
}

/// They follow what was seen, and line up with it.
pub fn miss_lines(nearest: impl Display, departure: impl Display) -> String {
    format!("\n nearest: {}\n     but: {departure}", abridged(&nearest.to_string(), 400))
}
