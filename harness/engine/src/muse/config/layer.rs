//! The servers that one file contributes, in canonical spelling.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::document::Document;
use crate::files::{read_json, read_text};
use crate::json::{Json, shown_key, without_values};
use crate::muse::diagnostic::{Diagnostic, Fault, Remark};

pub const SERVERS: &str = "mcpServers";
pub const LEGACY_SERVERS: &str = "mcp_servers";

#[derive(Debug)]
pub struct Layer {
    pub file: PathBuf,
    /// The root key under which the file holds its servers.
    pub key: &'static str,
    pub servers: Json,
}

impl Layer {
    /// The settings file's layer, the only one that may use legacy spellings, and all that is wrong with it.
    pub fn settings(file: &Path, root: &Json) -> (Self, Vec<Diagnostic>) {
        let mut found = Vec::new();
        if root.contains_key(SERVERS) && root.contains_key(LEGACY_SERVERS) {
            let message = format!("both `{SERVERS}` and `{LEGACY_SERVERS}` are present");
            found.push(Remark::new(Fault::BothRootKeys, &[LEGACY_SERVERS], message).in_file(file));
        }
        let key = if root.contains_key(SERVERS) { SERVERS } else { LEGACY_SERVERS };
        let mut layer = Self::under(key, file, root.clone(), &mut found);
        for (name, entry) in &mut layer.servers {
            let remarks = entry.as_object_mut().map(respell).unwrap_or_default();
            found.extend(remarks.into_iter().map(|remark| remark.in_entry(file, name)));
        }
        (layer, found)
    }

    /// A `.mcp.json`, or `None` where it is missing or cannot be read.
    pub fn project(file: &Path, found: &mut Vec<Diagnostic>) -> Option<Self> {
        let root = read_json::<Json>(file).unwrap_or_else(|error| {
            let message = without_values(&error.cause.to_string());
            found.push(Remark::new(Fault::Unreadable(error.line()), &[], message).in_file(file));
            None
        })?;
        let known = |key: &str, value: &Value| key == SERVERS || (key == "$schema" && value.is_string());
        for (key, _) in root.iter().filter(|(key, value)| !known(key, value)) {
            found
                .push(Remark::new(Fault::IgnoredRootKey, &[key], format!("root key `{key}` is ignored")).in_file(file));
        }
        Some(Self::under(SERVERS, file, root, found))
    }

    fn under(key: &'static str, file: &Path, root: Json, found: &mut Vec<Diagnostic>) -> Self {
        let mut root = Value::Object(root);
        for keys in take_nulls(&mut root) {
            let pointer: String = keys.iter().map(|key| format!("/{}", shown_key(key))).collect();
            found.push(Remark { fault: Fault::Null, keys, message: format!("`null` at {pointer}") }.in_file(file));
        }
        let mut servers = match root[key].take() {
            Value::Null => Json::new(),
            Value::Object(servers) => servers,
            _ => {
                let message = format!("`{key}` must be an object");
                found.push(Remark::new(Fault::ServersNotAnObject, &[key], message).in_file(file));
                Json::new()
            }
        };
        for entry in servers.values_mut() {
            for field in ["env", "headers"] {
                entry.get_mut(field).and_then(Value::as_object_mut).into_iter().for_each(trim_keys);
            }
        }
        Self { file: file.to_owned(), key, servers }
    }

    /// A warning for each name that the file holds twice. Parsing has lost those, so this looks at the text.
    pub fn repeated_keys(&self) -> Vec<Diagnostic> {
        let document = read_text(&self.file).ok().flatten().and_then(|text| Document::parse(text).ok());
        let warn = |key: String| {
            let message = format!("`{}` is written more than once; only the last counts", shown_key(&key));
            Remark::new(Fault::Repeated, &[self.key, &key], message).in_file(&self.file)
        };
        document.iter().flat_map(|document| document.repeated_under(self.key)).map(warn).collect()
    }

    /// Whether this file sets the value that `keys` lead to inside the entry of `server`.
    pub fn sets(&self, server: &str, keys: &[String]) -> bool {
        self.servers.get(server).and_then(|entry| keys.iter().try_fold(entry, |value, key| value.get(key))).is_some()
    }
}

/// Trimming comes before the merge, so that a project's `K` replaces a user's `K `. A key that would become blank, or
/// equal to another in this object, is left for the entry's checks to judge.
fn trim_keys(object: &mut Json) {
    let written = std::mem::take(object);
    for (key, value) in &written {
        let trimmed = key.trim();
        let stays = trimmed.is_empty() || written.contains_key(trimmed) || object.contains_key(trimmed);
        object.insert(if stays { key } else { trimmed }.to_owned(), value.clone());
    }
}

/// Respelling comes before the merge, so that a project's `required` overrides a user's `mode` and does not clash.
fn respell(entry: &mut Json) -> Vec<Remark> {
    if entry.get("type").is_some_and(|kind| kind == "http") {
        entry["type"] = "streamable-http".into();
    }
    let transports = [("stdio", "stdio".into()), ("streamable_http", "streamable-http".into())];
    let modes = [("required", true.into()), ("optional", false.into())];
    let renamed = [rename(entry, "transport", "type", transports), rename(entry, "mode", "required", modes)];
    renamed.into_iter().filter_map(Result::err).collect()
}

fn rename(entry: &mut Json, legacy: &str, canonical: &str, values: [(&str, Value); 2]) -> Result<(), Remark> {
    let Some(given) = entry.shift_remove(legacy) else { return Ok(()) };
    if entry.contains_key(canonical) {
        return Err(Remark::new(Fault::BothSpellings, &[legacy], format!("has both `{legacy}` and `{canonical}`")));
    }
    let Some((_, value)) = values.iter().find(|(spelling, _)| given == *spelling) else {
        let message = format!(r#"`{legacy}` must be "{}" or "{}""#, values[0].0, values[1].0);
        return Err(Remark::new(Fault::FieldType, &[legacy], message));
    };
    entry.insert(canonical.to_owned(), value.clone());
    Ok(())
}

/// Removes each `null`, so that it is not reported again as a value of the wrong type, and returns the keys to each.
fn take_nulls(value: &mut Value) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    let mut keep = |key: String, child: &mut Value| {
        let below = if child.is_null() { vec![Vec::new()] } else { take_nulls(child) };
        found.extend(below.into_iter().map(|keys| [vec![key.clone()], keys].concat()));
        !child.is_null()
    };
    match value {
        Value::Object(members) => members.retain(|key, child| keep(key.clone(), child)),
        Value::Array(elements) => {
            let mut indices = 0_usize..;
            elements.retain_mut(|child| keep(indices.next().unwrap_or_default().to_string(), child));
        }
        _ => {}
    }
    found
}
