//! The package that an adapter pins, and where its versions are installed.

use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::installation::{Installation, cache_folder};
use super::installer::Installer;
use super::npm::Npm;
use super::pip::Pip;
use super::registry::Registry;
use crate::corpus::{Bundle, Corpus, LoadedAdapter, load_adapter};
use crate::error::{Error, Result};
use crate::parse::adapter::Install;

pub struct Package {
    /// The name of the adapter that pins it.
    pub host: String,
    pub registry: Registry,
    /// Its name in the registry.
    pub name: String,
    pub pinned_version: String,
    /// The adapter has a command that prints the host's version.
    pub tells_version: bool,
    /// What to give `host install`.
    given_as: String,
    install: Install,
}

/// The registry that `install` names, or what is wrong with it.
fn checked_registry(install: &Install) -> Result<Registry, String> {
    let (registry, key, pin) = match (&install.npm, &install.pypi) {
        (Some(npm), None) => (Registry::Npm, "npm", npm),
        (None, Some(pypi)) => (Registry::Pypi, "pypi", pypi),
        _ => return Err("`install` needs either `npm` or `pypi`".to_owned()),
    };
    let mut pins = [(key, pin)].into_iter().chain(install.with.iter().map(|pin| ("with", pin)));
    if let Some((key, found)) = pins.find(|(_, pin)| !registry.is_pin(pin)) {
        return Err(format!("`install.{key}` is `{found}`, expected a form like `acme{}1.2.3`", registry.separator()));
    }
    match &install.python {
        Some(_) if registry == Registry::Npm => Err("`install.python` is only for `pypi`".to_owned()),
        Some(found) if !registry.is_release(found) => {
            Err(format!("`install.python` is `{found}`, expected the oldest version that will do, like `3.12`"))
        }
        _ => Ok(registry),
    }
}

impl Package {
    /// The two parts of `NAME@VERSION`. The path of an adapter may hold an `@` too.
    pub fn split_version(given: &str) -> Option<(&str, &str)> {
        given.rsplit_once('@').filter(|_| !given.ends_with(".toml"))
    }

    /// `host` is a bundled host's name or an adapter file. `scenarios` are folders that may declare its features.
    pub fn of_host(host: &str, bundle: &Bundle, scenarios: &[PathBuf]) -> Result<Self> {
        let corpus = Corpus::open(bundle, scenarios)?;
        let package = Self::of(&load_adapter(host, &bundle.hosts, &corpus.rulebook)?)?;
        package.ok_or_else(|| Error::Input(format!("{host} cannot be installed: its adapter has no `install`")))
    }

    pub(crate) fn of(loaded: &LoadedAdapter) -> Result<Option<Self>> {
        let adapter = &loaded.profile.adapter;
        let Some((install, host)) = adapter.install.as_ref().zip(loaded.pinned_by.as_ref()) else { return Ok(None) };
        let registry = checked_registry(install).map_err(|cause| Error::Input(format!("{host}: {cause}")))?;
        let (name, version) = install.pin().expect("the pin has been checked");
        Ok(Some(Self {
            host: host.clone(),
            registry,
            name: name.to_owned(),
            pinned_version: version.to_owned(),
            tells_version: adapter.version.args.is_some() && adapter.version.fixed.is_none(),
            given_as: if loaded.folder.is_some() { "ADAPTER.toml".to_owned() } else { host.clone() },
            install: install.clone(),
        }))
    }

    pub fn installer(&self, interrupted: &CancellationToken) -> Result<Box<dyn Installer>> {
        Ok(match self.registry {
            Registry::Npm => Box::new(Npm::find(interrupted)?),
            Registry::Pypi => Box::new(Pip::find(self.install.python.as_deref().unwrap_or("3"), interrupted)?),
        })
    }

    /// The exact version that a user means by a version or by a tag such as `latest`.
    pub fn resolve(&self, wanted: &str, interrupted: &CancellationToken) -> Result<String> {
        let version = if self.registry.is_tag(wanted) {
            let tagged = self.installer(interrupted)?.tagged_version(&self.name, wanted)?;
            tagged.ok_or_else(|| Error::Input(format!("{} has no tag `{wanted}`", self.name)))?
        } else {
            wanted.strip_prefix('v').unwrap_or(wanted).to_owned()
        };
        if !self.registry.is_version(&version) {
            return Err(Error::Input(format!("`{wanted}` is neither a version like 1.2.3 nor a tag like `latest`")));
        }
        Ok(version)
    }

    /// Where `host install` puts a version. A checkout keeps its own copy of the pinned one.
    pub fn destination(&self, version: &str, bundle: &Bundle) -> Result<Installation> {
        match &bundle.checkout {
            Some(checkout) if version == self.pinned_version => Ok(self.in_checkout(checkout)),
            _ => self.in_user_cache(version),
        }
    }

    /// The copy of this version that `host install` made, if there is one.
    pub fn find(&self, version: &str, bundle: &Bundle) -> Option<Installation> {
        let checkout = self.in_checkout(bundle.checkout.as_deref().unwrap_or(Path::new(".")));
        let checkout = (version == self.pinned_version).then_some(checkout);
        checkout.into_iter().chain(self.in_user_cache(version).ok()).find(Installation::is_complete)
    }

    pub(crate) fn pinned_program(&self, bundle: &Bundle) -> Result<PathBuf> {
        let host = &self.host;
        let ways = format!("run `hostcheck host install {}`, or name its executable with --bin", self.given_as);
        let found = self.find(&self.pinned_version, bundle).map(|installation| installation.program());
        found.ok_or_else(|| Error::Input(format!("{host} {} is not installed here: {ways}", self.pinned_version)))
    }

    /// In a folder that holds any number of versions.
    pub fn below(&self, folder: &Path, version: &str) -> Installation {
        self.at(folder.join(format!("{}@{version}", self.host)), version)
    }

    fn in_user_cache(&self, version: &str) -> Result<Installation> {
        Ok(self.below(&cache_folder()?.join("hosts"), version))
    }

    fn in_checkout(&self, checkout: &Path) -> Installation {
        self.at(checkout.join("target/hosts").join(&self.host), &self.pinned_version)
    }

    fn at(&self, folder: PathBuf, version: &str) -> Installation {
        Installation {
            folder,
            spec: format!("{}{}{version}", self.name, self.registry.separator()),
            // Another version may need other versions of them.
            with: if version == self.pinned_version { self.install.with.clone() } else { Vec::new() },
            registry: self.registry,
            bin: self.install.bin.clone(),
            run_scripts: self.install.scripts.unwrap_or(true),
        }
    }
}
