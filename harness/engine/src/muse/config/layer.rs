//! The servers that one file contributes, in canonical spelling.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::files::read_json;
use crate::json::Json;
use crate::muse::diagnostic::Diagnostic;

pub const SERVERS: &str = "mcpServers";
pub const LEGACY_SERVERS: &str = "mcp_servers";

#[derive(Debug)]
pub struct Layer {
    pub file: PathBuf,
    pub servers: Json,
}

impl Layer {
    /// The settings file's layer, the only one that may use legacy spellings.
    pub fn settings(file: &Path, root: &Json) -> Result<Self, Diagnostic> {
        let key = match (root.contains_key(SERVERS), root.contains_key(LEGACY_SERVERS)) {
            (true, true) => {
                return Err(Diagnostic::new(file, format!("both `{SERVERS}` and `{LEGACY_SERVERS}` are present")));
            }
            (false, true) => LEGACY_SERVERS,
            (_, false) => SERVERS,
        };
        let mut layer = Self::under(key, file, root)?;
        for (name, entry) in &mut layer.servers {
            if let Value::Object(entry) = entry {
                respell(entry).map_err(|cause| Diagnostic::about_server(file, name, &cause))?;
            }
        }
        Ok(layer)
    }

    /// A `.mcp.json`, or `None` where it is missing.
    pub fn project(file: &Path, warnings: &mut Vec<Diagnostic>) -> Result<Option<Self>, Diagnostic> {
        let root = read_json::<Json>(file).map_err(|error| Diagnostic::new(file, error.cause.to_string()))?;
        let Some(root) = root else { return Ok(None) };
        let known = |key: &str, value: &Value| key == SERVERS || (key == "$schema" && value.is_string());
        let others = root.iter().filter(|(key, value)| !known(key, value));
        warnings.extend(others.map(|(key, _)| Diagnostic::new(file, format!("root key `{key}` is ignored"))));
        Self::under(SERVERS, file, &root).map(Some)
    }

    fn under(key: &str, file: &Path, root: &Json) -> Result<Self, Diagnostic> {
        if let Some(pointer) = null_in_object(root) {
            return Err(Diagnostic::new(file, format!("`null` at {pointer}")));
        }
        let servers = match root.get(key) {
            None => Json::new(),
            Some(Value::Object(servers)) => servers.clone(),
            Some(_) => return Err(Diagnostic::new(file, format!("`{key}` must be an object"))),
        };
        Ok(Self { file: file.to_owned(), servers })
    }

    /// Whether this file sets the value that `keys` lead to inside the entry of `server`.
    pub fn sets(&self, server: &str, keys: &[String]) -> bool {
        self.servers.get(server).and_then(|entry| keys.iter().try_fold(entry, |value, key| value.get(key))).is_some()
    }
}

/// Respelling comes before the merge, so that a project's `required` overrides a user's `mode` and does not clash.
fn respell(entry: &mut Json) -> Result<(), String> {
    if entry.get("type").is_some_and(|kind| kind == "http") {
        entry["type"] = "streamable-http".into();
    }
    rename(entry, "transport", "type", [("stdio", "stdio".into()), ("streamable_http", "streamable-http".into())])?;
    rename(entry, "mode", "required", [("required", true.into()), ("optional", false.into())])
}

fn rename(entry: &mut Json, legacy: &str, canonical: &str, values: [(&str, Value); 2]) -> Result<(), String> {
    let Some(given) = entry.shift_remove(legacy) else { return Ok(()) };
    if entry.contains_key(canonical) {
        return Err(format!("has both `{legacy}` and `{canonical}`"));
    }
    let Some((_, value)) = values.iter().find(|(spelling, _)| given == *spelling) else {
        return Err(format!(r#"`{legacy}` must be "{}" or "{}""#, values[0].0, values[1].0));
    };
    entry.insert(canonical.to_owned(), value.clone());
    Ok(())
}

fn null_in_object(object: &Json) -> Option<String> {
    object.iter().find_map(|(key, value)| Some(format!("/{key}{}", null_in(value)?)))
}

/// The path to the first `null`.
fn null_in(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::Object(object) => null_in_object(object),
        Value::Array(items) => items.iter().enumerate().find_map(|(at, item)| Some(format!("/{at}{}", null_in(item)?))),
        _ => None,
    }
}
