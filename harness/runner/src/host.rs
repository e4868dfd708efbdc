//! A host under test: its adapter, its executable and its version.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use regex_lite::Regex;

use crate::adapter::{self, Adapter, Loaded};
use crate::case::{self, Conditions};
use crate::error::{Doing, Error, Result};
use crate::results::HostInfo;
use crate::rules::Rulebook;
use crate::sandbox::Scratch;
use crate::scenario::Case;
use crate::shelf::Bundle;

const UNKNOWN_VERSION: &str = "unknown";

pub struct Host {
    pub name: String,
    /// The argument of `--host` that names it.
    pub given_as: String,
    pub adapter: Adapter,
    pub is_bundled: bool,
    pub bin: PathBuf,
    pub version: String,
    /// The adapter file's folder.
    pub folder: PathBuf,
    /// This executable.
    pub hostcheck: PathBuf,
    /// The adapter's `programs`, each with its name.
    pub programs: Vec<(String, PathBuf)>,
    pub passed_env: Vec<(String, String)>,
    cache: OnceLock<Result<Scratch>>,
}

impl Host {
    pub fn open(given_as: &str, bin: Option<&Path>, bundle: &Bundle, rulebook: &Rulebook) -> Result<Self> {
        let Loaded { name, adapter, folder } = adapter::load(given_as, &bundle.hosts, rulebook)?;
        let hostcheck = env::current_exe().doing("find this executable")?;
        let bin = match (bin, adapter.bin.as_deref(), &adapter.install) {
            (Some(bin), _, _) => executable(bin)?,
            (None, Some("{{hostcheck}}"), _) => hostcheck.clone(),
            (None, Some(bin), _) => executable(Path::new(bin))?,
            (None, None, Some(install)) => {
                let installed = bundle.checkout.clone().unwrap_or_default().join("target/hosts");
                let origin = adapter.extends.as_deref().filter(|_| folder.is_some()).unwrap_or(&name);
                executable(&installed.join(origin).join(&install.bin)).map_err(|_| {
                    let ways =
                        format!("name its executable with --bin, or run `cargo xtask hosts {origin}` in a checkout");
                    Error::Input(format!("{name} is not installed here: {ways}"))
                })?
            }
            (None, None, None) => return Err(Error::Input(format!("name the executable of {name} with --bin"))),
        };
        let programs = adapter.programs.iter().map(|program| Ok((program.clone(), executable(Path::new(program))?)));
        Ok(Self {
            given_as: given_as.to_owned(),
            is_bundled: folder.is_none(),
            version: adapter.version.fixed.clone().unwrap_or_else(|| UNKNOWN_VERSION.to_owned()),
            folder: folder.unwrap_or_default(),
            programs: programs.collect::<Result<_>>()?,
            passed_env: adapter.pass_env.iter().filter_map(|it| Some((it.clone(), env::var(it).ok()?))).collect(),
            cache: OnceLock::new(),
            name,
            adapter,
            bin,
            hostcheck,
        })
    }

    /// Asks the host for its version, in a sandbox like any other command.
    pub fn learn_version(&mut self, conditions: &Conditions) {
        let (None, Some(args)) = (&self.adapter.version.fixed, &self.adapter.version.args) else { return };
        let text = format!("title = ''\nrules = []\n[[step]]\nrun = {}", toml::Value::from(args.clone()));
        let played = case::play(&Case::probe("version", text), self, conditions, &mut case::Desk::default());
        let number = Regex::new(r"\d+(\.\d+)+([-+]\w+([.-]\w+)*)?").ok();
        if let Some(found) = number.and_then(|it| Some(it.find(&played.output.both())?.as_str().to_owned())) {
            self.version = found;
        }
    }

    /// An unknown version counts as new, so that its rules are tested.
    pub fn is_older_than(&self, since: &str) -> bool {
        let numbers =
            |version: &str| -> Vec<u64> { version.split(['.', '-', '+']).map_while(|it| it.parse().ok()).collect() };
        let own = numbers(&self.version);
        !own.is_empty() && own < numbers(since)
    }

    /// A folder that all of this host's scenarios share for the length of the run.
    pub fn cache(&self) -> Result<&Path> {
        self.cache.get_or_init(Scratch::create).as_ref().map(Scratch::path).map_err(Error::clone)
    }

    pub fn info(&self) -> HostInfo {
        HostInfo { name: self.name.clone(), version: self.version.clone(), dialect: self.adapter.dialect.clone() }
    }
}

/// A path, or a bare name on the caller's `PATH`. Links stay, since a program may act on the name it is started by.
fn executable(program: &Path) -> Result<PathBuf> {
    let is_runnable =
        |path: &PathBuf| fs::metadata(path).is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    let (found, cause) = if program.components().count() > 1 {
        (Some(program.to_owned()).filter(is_runnable), "not an executable file")
    } else {
        let folders = env::var_os("PATH").unwrap_or_default();
        (
            env::split_paths(&folders).map(|it| it.join(program)).find(is_runnable),
            "not found on PATH; write ./NAME for a file here",
        )
    };
    std::path::absolute(found.ok_or_else(|| Error::input_at(program, cause))?)
        .map_err(|it| Error::input_at(program, it))
}
