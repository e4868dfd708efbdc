//! Finding an adapter, and merging in those that it extends.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::file_tree::FileTree;
use crate::error::{Error, Result, suggestion};
use crate::parse::adapter::{self, Adapter};
use crate::parse::key_path::KeyPath;
use crate::parse::merge::{Lists, merge};
use crate::parse::rulebook::Rulebook;
use crate::parse::source::Source;
use crate::plan::HostProfile;

const MAX_EXTENDS: usize = 8;

pub struct LoadedAdapter {
    pub profile: HostProfile,
    /// The folder of a user's adapter file. A bundled one has none.
    pub folder: Option<PathBuf>,
    /// The name of the adapter that pins a copy of the host, if this one or one that it extends does.
    pub pinned_by: Option<String>,
    /// The file that names its dialect, for an error about that.
    pub dialect_source: Option<Source>,
}

/// One file in a chain of `extends`.
struct Layer {
    source: Source,
    folder: Option<PathBuf>,
    adapter: Adapter,
}

/// `host` is a bundled host's name or a file's path.
pub fn load_adapter(host: &str, bundled: &FileTree, rulebook: &Rulebook) -> Result<LoadedAdapter> {
    let layers = read_chain(host, bundled, rulebook)?;
    let top = &layers[0];
    let mut merged = Value::Null;
    for layer in layers.iter().rev() {
        layer.remove_keys(&mut merged)?;
        merge(&mut merged, layer.as_json()?, Lists::Replace);
    }
    for (scope, file) in merged["scope"].as_object().into_iter().flatten() {
        if let Some(missing) = ["path", "key"].iter().find(|key| file.get(key).is_none()) {
            return Err(top.source.error_at(&KeyPath::of("scope").key(scope), format!("missing field `{missing}`")));
        }
    }
    let name = top.adapter.name.clone().unwrap_or_else(|| top.stem());
    adapter::check_name(&name).map_err(|cause| Error::Input(format!("{}: {cause}; set `name`", top.source.name)))?;
    let profile =
        HostProfile::new(name, merged).map_err(|cause| Error::Input(format!("{}: {cause}", top.source.name)))?;
    adapter::check_lists(&profile.adapter).map_err(|(at, cause)| top.source.error_at(&at, cause))?;
    Ok(LoadedAdapter {
        profile,
        folder: top.folder.clone(),
        pinned_by: layers.iter().find(|layer| layer.adapter.install.is_some()).map(Layer::stem),
        dialect_source: layers.iter().find(|layer| layer.adapter.dialect.is_some()).map(|layer| layer.source.clone()),
    })
}

/// The adapter itself comes first.
fn read_chain(host: &str, bundled: &FileTree, rulebook: &Rulebook) -> Result<Vec<Layer>> {
    let (mut source, mut folder) = open(host, Some(Path::new("")), bundled)?;
    let mut layers = Vec::new();
    loop {
        let layer = Layer { adapter: adapter::read(&source, rulebook)?, source, folder };
        let Some(parent) = &layer.adapter.extends else {
            layers.push(layer);
            return Ok(layers);
        };
        let refuse = |cause: String| layer.source.error_at(&KeyPath::of("extends"), cause);
        if layers.len() >= MAX_EXTENDS {
            return Err(refuse(format!(
                "these adapters extend each other in a circle, or more than {MAX_EXTENDS} deep"
            )));
        }
        (source, folder) = open(parent, layer.folder.as_deref(), bundled).map_err(|cause| refuse(cause.to_string()))?;
        layers.push(layer);
    }
}

impl Layer {
    fn stem(&self) -> String {
        Path::new(&self.source.name).file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Takes the keys that it lists in `remove` out of what it extends.
    fn remove_keys(&self, extended: &mut Value) -> Result<()> {
        for (index, dotted) in self.adapter.remove.iter().enumerate() {
            let refuse = |cause: String| self.source.error_at(&KeyPath::of("remove").index(index), cause);
            let keys = toml_edit::Key::parse(dotted).map_err(|_| refuse("expected a dotted TOML key".to_owned()))?;
            let Some((last, tables)) = keys.split_last() else { continue };
            let table = tables.iter().try_fold(&mut *extended, |table, key| table.get_mut(key.get()));
            let mut table = table.and_then(Value::as_object_mut);
            if table.as_mut().and_then(|table| table.shift_remove(last.get())).is_none() {
                let meant = suggestion(last.get(), table.iter().flat_map(|table| table.keys()));
                return Err(refuse(format!("the adapter that this one extends has no `{dotted}`{meant}")));
            }
        }
        Ok(())
    }

    /// With `bin` made absolute, since it is relative to this file and not to the one that extends it.
    fn as_json(&self) -> Result<Value> {
        let mut written: Value = self.source.parse()?;
        let bin = self.adapter.bin.as_ref().filter(|bin| bin.contains('/'));
        if let Some((bin, folder)) = bin.zip(self.folder.as_ref()) {
            written["bin"] = folder.join(bin).to_string_lossy().into();
        }
        Ok(written)
    }
}

/// `within` is the folder that a path is relative to. A bundled adapter has none, and extends only bundled ones.
fn open(host: &str, within: Option<&Path>, bundled: &FileTree) -> Result<(Source, Option<PathBuf>)> {
    if let Some(within) = within.filter(|_| host.ends_with(".toml") || host.contains('/')) {
        let path = within.join(host);
        let source = Source::read(&path)?;
        let absolute = std::path::absolute(&path).map_err(|cause| Error::input_at(&path, cause))?;
        return Ok((source, absolute.parent().map(Path::to_owned)));
    }
    Ok((open_bundled_adapter(host, bundled)?, None))
}

pub fn open_bundled_adapter(host: &str, bundled: &FileTree) -> Result<Source> {
    if let Some(source) = bundled.read(&format!("{}.toml", host.trim_end_matches(".toml")))? {
        return Ok(source);
    }
    let files = bundled.list("")?;
    let known: Vec<&str> =
        files.iter().filter_map(|it| it.strip_suffix(".toml")).filter(|it| !it.contains('.')).collect();
    let choices = format!("the bundled hosts are {}, and an adapter file ends in .toml", known.join(", "));
    Err(Error::Input(format!("unknown host `{host}`{}\n{choices}", suggestion(host, &known))))
}
