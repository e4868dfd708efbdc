//! What an adapter must satisfy if a file holds its servers as a list.

use super::file::Adapter;
use super::scope::{Shape, name_fields};
use crate::parse::config_format::ConfigFormat;
use crate::parse::key_path::{KeyPath, Mistake, require};

/// For an adapter with all that it extends merged in, since a scope and an entry may come from different files.
pub fn check_lists(adapter: &Adapter) -> Result<(), Mistake> {
    for (scope, file) in adapter.scope.iter().filter(|(_, file)| file.shape == Shape::List) {
        let at = KeyPath::of("scope").key(&scope.to_string()).key("shape");
        if file.is_bare_list() {
            require(file.format() != ConfigFormat::Toml, &at, "a TOML file cannot be a list; give it a `key`")?;
            require(file.content.is_empty(), &at, "a file that is a list has no place for `content`; give it a `key`")?;
        }
        for (transport, entry) in &adapter.server {
            let cause = format!(
                "the entries of a list need a name, and `server.{transport}` has none\n\
                 add the host's field for it, such as `name = \"{{{{server}}}}\"`"
            );
            require(!name_fields(entry).is_empty(), &at, &cause)?;
        }
    }
    Ok(())
}
