//! `cargo xtask dist`: an archive with the self-contained binary, its licences and its manual.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::process::{Command, ExitCode};

use crate::{Result, workspace};

pub fn run() -> Result<ExitCode> {
    let hostcheck = workspace::build_for_archive()?;
    let name = format!("hostcheck-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let dist = workspace::fresh_folder("dist")?;
    let folder = dist.join(&name);
    fs::create_dir(&folder)?;
    fs::copy(hostcheck, folder.join("hostcheck"))?;
    let papers = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "LICENSE-APACHE", "LICENSE-MIT", "docs"];
    workspace::copy(&papers, &folder)?;
    let archive = dist.join(format!("{name}.tar.gz"));
    workspace::run(Command::new("tar").arg("-czf").arg(&archive).arg("-C").arg(&dist).arg(&name))?;
    println!("{}", archive.display());
    Ok(ExitCode::SUCCESS)
}
