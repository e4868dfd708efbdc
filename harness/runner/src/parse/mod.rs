//! Stage 1: text becomes typed scenarios, adapters and rules.
//!
//! A file is parsed once. Its strings keep their `{{placeholders}}`, which are checked here and filled in later.

pub mod adapter;
pub mod check;
pub mod config_format;
pub mod config_kind;
pub mod env;
pub mod expression;
pub mod fill;
pub mod input;
pub mod key;
pub mod key_path;
pub mod layout;
pub mod ledger;
pub mod limits;
pub mod merge;
pub mod one_or_many;
pub mod placeholder;
pub mod rulebook;
pub mod scenario;
pub mod source;
pub mod template;
pub mod terminal;
