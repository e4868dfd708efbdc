//! A host that can be started: its profile, and where its programs are on this machine.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::{Doing, Error, Result};
use crate::evidence::Secrets;
use crate::plan::HostProfile;

pub struct Host {
    pub profile: HostProfile,
    pub program: PathBuf,
    /// This executable.
    pub hostcheck: PathBuf,
    /// The adapter file's folder. Empty for a bundled host.
    pub adapter_folder: PathBuf,
    /// The adapter's `programs`, each with the name that the host starts it by.
    pub programs: Vec<(String, PathBuf)>,
    pub passed_env: Vec<(String, String)>,
    pub secrets: Secrets,
}

impl Host {
    /// `bin` is the executable that the user named, or the pinned copy.
    pub fn locate(profile: HostProfile, adapter_folder: PathBuf, bin: Option<&Path>) -> Result<Self> {
        let (adapter, name) = (&profile.adapter, &profile.name);
        let hostcheck = env::current_exe().doing("find this executable")?;
        let program = match (bin, adapter.bin.as_deref()) {
            (Some(bin), _) => executable(bin)?,
            (None, Some("{{hostcheck}}")) => hostcheck.clone(),
            (None, Some(bin)) => executable(Path::new(bin))?,
            (None, None) => return Err(Error::Input(format!("name the executable of {name} with --bin"))),
        };
        let mut programs = Vec::new();
        for written in &adapter.programs {
            programs.push((written.rsplit('/').next().unwrap_or(written).to_owned(), executable(Path::new(written))?));
        }
        let passed = adapter.pass_env.iter().filter_map(|name| Some((name.clone(), env::var(name).ok()?)));
        let passed_env: Vec<_> = passed.collect();
        let secrets = Secrets::new(&passed_env);
        Ok(Self { profile, program, hostcheck, adapter_folder, programs, passed_env, secrets })
    }

    /// The paths outside its sandbox that the host is known to use.
    pub fn paths(&self) -> Vec<PathBuf> {
        let adapter = &self.profile.adapter;
        let own = [&self.program, &self.hostcheck, &self.adapter_folder].into_iter().cloned();
        let args = adapter.args.iter().chain(adapter.command.values().flat_map(|command| &command.args));
        let values = adapter.env.values().filter_map(|value| value.0.as_ref());
        let named = args.chain(values).chain(self.passed_env.iter().map(|(_, value)| value)).map(PathBuf::from);
        // A script in a virtual environment is run by the Python that the link beside it leads to.
        let own = own.chain([self.program.with_file_name("python")]);
        let paths = own.chain(self.programs.iter().map(|(_, path)| path.clone())).chain(named);
        paths.filter(|path| path.is_absolute()).flat_map(|path| path.canonicalize().into_iter().chain([path])).collect()
    }
}

/// A path, or a bare name on the caller's `PATH`. Links stay, since a program may act on the name it is started by.
fn executable(program: &Path) -> Result<PathBuf> {
    let cause = match program.components().count() {
        1 => "not found on PATH; write ./NAME for a file here",
        _ => "not an executable file",
    };
    let found = which::which(program).map_err(|_| Error::input_at(program, cause))?;
    std::path::absolute(found).map_err(|cause| Error::input_at(program, cause))
}
