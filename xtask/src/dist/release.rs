//! What every kind of package carries.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use crate::error::Result;
use crate::workspace;

pub const NAME: &str = "mcp-hostcheck";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const LICENSE: &str = env!("CARGO_PKG_LICENSE");
pub const SUMMARY: &str = "A conformance harness and mock server suite for MCP hosts";
pub const LICENSE_FILES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];

pub struct Release {
    pub binary: Vec<u8>,
}

impl Release {
    /// The packages are labelled with this checkout's version and this machine's platform, so the binary must fit both.
    pub fn read(hostcheck: &Path) -> Result<Self> {
        let path = hostcheck.canonicalize().map_err(|cause| format!("{}: {cause}", hostcheck.display()))?;
        if workspace::output(Command::new(&path).arg("--version"))?.trim() != format!("hostcheck {VERSION}") {
            return Err(format!("{} is not hostcheck {VERSION}", hostcheck.display()).into());
        }
        Ok(Self { binary: fs::read(path)? })
    }
}

pub fn write_executable(folder: &Path, name: &str, content: &[u8]) -> Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join(name), content)?;
    Ok(fs::set_permissions(folder.join(name), Permissions::from_mode(0o755))?)
}

/// Packs a folder, under its own name, into a gzipped tar file beside it.
pub fn tar(dist: &Path, folder: &str, file: &str) -> Result<()> {
    // The variable keeps the tar of macOS from adding files of attributes.
    workspace::run(Command::new("tar").args(["-czf", file, folder]).env("COPYFILE_DISABLE", "1").current_dir(dist))
}
