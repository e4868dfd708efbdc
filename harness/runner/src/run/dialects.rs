//! A mistyped `dialect` would silently keep scenarios from running, so each must be known from somewhere else.

use std::collections::BTreeSet;

use crate::corpus::{Corpus, LoadedAdapter};
use crate::error::{Error, Result, suggestion};
use crate::parse::key_path::KeyPath;
use crate::parse::scenario::Case;
use crate::parse::source::Source;

/// A dialect is known if a `rules.toml` declares it, or if both an adapter and a scenario name it.
pub fn check(corpus: &Corpus, adapters: &[LoadedAdapter], cases: &[Case]) -> Result<()> {
    let declared = &corpus.rulebook.dialects;
    let of_hosts: BTreeSet<&str> = adapters.iter().filter_map(|adapter| adapter.profile.dialect()).collect();
    let is_undeclared = |dialect: &&str| !declared.contains(*dialect);
    let unknown = |source: &Source, dialect: &str| -> Error {
        let hint = suggestion(
            dialect,
            declared.iter().map(String::as_str).chain(of_hosts.clone()).filter(|it| *it != dialect),
        );
        let cause =
            format!("unknown dialect `{dialect}`{hint}\na new dialect is declared with `dialect` in a rules.toml");
        source.error_at(&KeyPath::of("dialect"), cause)
    };
    for case in cases {
        if let Some(dialect) = case.dialect.as_deref().filter(is_undeclared).filter(|it| !of_hosts.contains(it)) {
            return Err(unknown(&case.source, dialect));
        }
    }
    for adapter in adapters {
        let undeclared = adapter.profile.dialect().filter(is_undeclared).zip(adapter.dialect_source.as_ref());
        if let Some((dialect, source)) = undeclared
            && !corpus.matching(&[])?.iter().any(|case| case.dialect.as_deref() == Some(dialect))
        {
            return Err(unknown(source, dialect));
        }
    }
    Ok(())
}
