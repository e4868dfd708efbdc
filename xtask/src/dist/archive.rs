//! An archive with the binary, its licences and its manual.

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

use super::release::{LICENSE_FILES, Release, VERSION, tar, write_executable};
use crate::error::Result;
use crate::workspace;

pub fn build(release: &Release, dist: &Path) -> Result<PathBuf> {
    let name = format!("hostcheck-{VERSION}-{ARCH}-{OS}");
    let folder = dist.join(&name);
    write_executable(&folder, "hostcheck", &release.binary)?;
    workspace::copy(&["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs"], &folder)?;
    workspace::copy(&LICENSE_FILES, &folder)?;
    let file = format!("{name}.tar.gz");
    tar(dist, &name, &file)?;
    Ok(dist.join(file))
}
