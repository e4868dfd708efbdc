//! From the arguments of `--host` to hosts that can be started.

use std::path::{Path, PathBuf};

use super::dialects;
use crate::corpus::{Bundle, Corpus, LoadedAdapter, load_adapter};
use crate::error::{Error, Result};
use crate::execute::Host;
use crate::install::Package;

pub fn load_adapters(names: &[String], bundle: &Bundle, corpus: &Corpus) -> Result<Vec<LoadedAdapter>> {
    let mut adapters: Vec<LoadedAdapter> = Vec::new();
    for name in names {
        let adapter = load_adapter(name, &bundle.hosts, &corpus.rulebook)?;
        if adapters.iter().any(|earlier| earlier.profile.name == adapter.profile.name) {
            return Err(Error::Input(format!("two hosts are named {}", adapter.profile.name)));
        }
        adapters.push(adapter);
    }
    Ok(adapters)
}

/// `bin` is the executable that the user named.
pub fn locate(adapter: LoadedAdapter, bin: Option<&Path>, bundle: &Bundle) -> Result<Host> {
    let is_named = bin.is_some() || adapter.profile.adapter.bin.is_some();
    let package = if is_named { None } else { Package::of(&adapter)? };
    let pinned = package.map(|package| package.pinned_program(bundle)).transpose()?;
    Host::locate(adapter.profile, adapter.folder.unwrap_or_default(), bin.or(pinned.as_deref()))
}

/// For a command that is about one host and no selection of cases.
pub fn open_one(bundle: &Bundle, given_as: &str, bin: Option<&Path>, scenarios: &[PathBuf]) -> Result<(Corpus, Host)> {
    let corpus = Corpus::open(bundle, scenarios)?;
    let mut adapters = load_adapters(&[given_as.to_owned()], bundle, &corpus)?;
    dialects::check(&corpus, &adapters, &[])?;
    let host = locate(adapters.remove(0), bin, bundle)?;
    Ok((corpus, host))
}
