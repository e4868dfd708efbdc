//! The npm package that an adapter pins, and where its versions are installed.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::installation::{Installation, cache_folder};
use super::npm::Npm;
use crate::corpus::{Bundle, Corpus, LoadedAdapter, load_adapter};
use crate::error::{Error, Result};

// Both become arguments of npm and a version names a folder, so neither may be an option, a path or a URL.
static PACKAGE: LazyLock<Regex> = LazyLock::new(|| expression(r"^(@\w[\w.-]*/)?\w[\w.-]*$"));
static VERSION: LazyLock<Regex> = LazyLock::new(|| expression(r"^\d+\.\d+\.\d+([-+][\w.+-]+)?$"));
static TAG: LazyLock<Regex> = LazyLock::new(|| expression(r"^[a-z][a-z-]+$"));

fn expression(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the expression is valid")
}

pub struct Package {
    /// The name of the adapter that pins it.
    pub host: String,
    /// Its name on npm.
    pub name: String,
    pub pinned_version: String,
    /// The adapter has a command that prints the host's version.
    pub tells_version: bool,
    /// What to give `host install`.
    given_as: String,
    bin: String,
    run_scripts: bool,
}

impl Package {
    /// `host` is a bundled host's name or an adapter file. `scenarios` are folders that may declare its features.
    pub fn of_host(host: &str, bundle: &Bundle, scenarios: &[PathBuf]) -> Result<Self> {
        let corpus = Corpus::open(bundle, scenarios)?;
        let package = Self::of(&load_adapter(host, &bundle.hosts, &corpus.rulebook)?)?;
        package.ok_or_else(|| Error::Input(format!("{host} cannot be installed: its adapter has no `install`")))
    }

    pub(crate) fn of(loaded: &LoadedAdapter) -> Result<Option<Self>> {
        let adapter = &loaded.profile.adapter;
        let Some((install, host)) = adapter.install.as_ref().zip(loaded.pinned_by.as_ref()) else { return Ok(None) };
        let parts = install.npm.rsplit_once('@').filter(|(name, pin)| PACKAGE.is_match(name) && VERSION.is_match(pin));
        let Some((name, version)) = parts else {
            let found = &install.npm;
            return Err(Error::Input(format!("{host}: `install.npm` is `{found}`, expected a form like `acme@1.2.3`")));
        };
        Ok(Some(Self {
            host: host.clone(),
            name: name.to_owned(),
            pinned_version: version.to_owned(),
            tells_version: adapter.version.args.is_some() && adapter.version.fixed.is_none(),
            given_as: if loaded.folder.is_some() { "ADAPTER.toml".to_owned() } else { host.clone() },
            bin: install.bin.clone(),
            run_scripts: install.scripts.unwrap_or(true),
        }))
    }

    pub fn is_version(text: &str) -> bool {
        VERSION.is_match(text)
    }

    /// The exact version that a user means by a version or by a tag such as `latest`.
    pub fn resolve(&self, wanted: &str, npm: impl FnOnce() -> Result<Npm>) -> Result<String> {
        let version = match TAG.is_match(wanted) {
            true => npm()?.tagged_version(&self.name, wanted)?,
            false => wanted.strip_prefix('v').unwrap_or(wanted).to_owned(),
        };
        if !Self::is_version(&version) {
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
        let spec = format!("{}@{version}", self.name);
        Installation { folder, spec, bin: self.bin.clone(), run_scripts: self.run_scripts }
    }
}
