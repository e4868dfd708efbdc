//! `cargo xtask hosts`: the real hosts, at the versions that their adapters pin.

use std::collections::BTreeMap;
use std::fs;
use std::process::ExitCode;

use serde::Deserialize;

use crate::{Result, npm, workspace};

/// The part of an adapter that says where its host comes from.
#[derive(Deserialize)]
struct Adapter {
    install: Option<Install>,
}

#[derive(Deserialize)]
struct Install {
    npm: String,
    scripts: Option<bool>,
}

/// By the name of the host.
fn pinned() -> Result<BTreeMap<String, Install>> {
    let mut pinned = BTreeMap::new();
    for entry in fs::read_dir(workspace::root().join("harness/hosts"))? {
        let path = entry?.path();
        let adapter: Adapter = toml::from_str(&fs::read_to_string(&path)?)?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        pinned.extend(adapter.install.map(|install| (name, install)));
    }
    Ok(pinned)
}

pub fn pinned_names() -> Result<Vec<String>> {
    Ok(pinned()?.into_keys().collect())
}

/// No names means all.
pub fn install(names: &[String]) -> Result<ExitCode> {
    let pinned = pinned()?;
    if let Some(unknown) = names.iter().find(|name| !pinned.contains_key(*name)) {
        let known: Vec<&str> = pinned.keys().map(String::as_str).collect();
        eprintln!("error: `{unknown}` cannot be installed; these can: {}", known.join(", "));
        return Ok(ExitCode::from(2));
    }
    for (name, install) in pinned.iter().filter(|(name, _)| names.is_empty() || names.contains(name)) {
        let folder = npm::install(&format!("hosts/{name}"), &[&install.npm], install.scripts.unwrap_or(true))?;
        println!("{name}: {} is in {}", install.npm, folder.display());
    }
    Ok(ExitCode::SUCCESS)
}
