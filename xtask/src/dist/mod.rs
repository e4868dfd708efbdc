//! `cargo xtask dist`: the self-contained binary as an archive, an npm package and a Python wheel.

mod archive;
mod npm_package;
mod release;
mod wheel;

use std::path::PathBuf;
use std::process::ExitCode;

use self::release::Release;
use crate::error::Result;
use crate::workspace;

/// `hostcheck` is a binary to package in place of a new build.
pub fn run(hostcheck: Option<&str>) -> Result<ExitCode> {
    let hostcheck = hostcheck.map_or_else(workspace::build_for_archive, |path| Ok(PathBuf::from(path)))?;
    // Read first, since it may lie in the folder that is emptied.
    let release = Release::read(&hostcheck)?;
    let dist = workspace::fresh_folder("dist")?;
    for build in [npm_package::build, wheel::build, archive::build] {
        println!("{}", build(&release, &dist)?.display());
    }
    Ok(ExitCode::SUCCESS)
}
