//! This checkout, and building in it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

use crate::error::Result;

const MESSAGES: &str = "--message-format=json-render-diagnostics";

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

pub fn cargo() -> Command {
    without_package_variables(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// Cargo or its like, without the variables that `cargo run` sets: build scripts that watch them would run each time.
pub fn without_package_variables(cargo: impl AsRef<OsStr>) -> Command {
    let mut cargo = Command::new(cargo);
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    cargo.current_dir(root());
    cargo
}

/// Builds the one executable that `args` select and returns its path.
pub fn build(args: &[&str]) -> Result<PathBuf> {
    executable_from(cargo().args(["build", "--workspace", MESSAGES]).args(args))
}

/// Builds an executable as `cargo install` does: in the release profile, with only its own package's features.
pub fn build_release(package: &str, target: [&str; 2]) -> Result<PathBuf> {
    executable_from(cargo().args(["build", "--release", "--locked", "--package", package, MESSAGES]).args(target))
}

/// The binary of the release archive. Static linking frees it from the C library's version, and it starts sooner.
pub fn build_for_archive() -> Result<PathBuf> {
    let mut build = cargo();
    build.args(["rustc", "--release", "--package", "mcp-hostcheck", "--bin", "hostcheck", MESSAGES]);
    if cfg!(target_os = "linux") {
        // For the last crate alone: procedural macros cannot be built this way.
        build.args(["--", "-C", "target-feature=+crt-static", "-C", "relocation-model=static"]);
    }
    executable_from(&mut build)
}

fn executable_from(build: &mut Command) -> Result<PathBuf> {
    #[derive(Deserialize)]
    struct Message {
        executable: Option<PathBuf>,
    }

    let messages = output(build)?;
    let executable = messages.lines().rev().find_map(|line| serde_json::from_str::<Message>(line).ok()?.executable);
    Ok(executable.ok_or("the build made no executable")?)
}

/// Runs a command that must succeed.
pub fn run(command: &mut Command) -> Result<()> {
    output(command.stdout(Stdio::inherit())).map(drop)
}

/// Runs a command that must succeed, and returns its standard output.
pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output =
        command.stderr(Stdio::inherit()).output().map_err(|cause| format!("could not run {program}: {cause}"))?;
    if !output.status.success() {
        return Err(format!("{program} failed: {}", output.status).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs `install`, unless an earlier call has put the same packages in `prefix`.
pub fn install_once(prefix: &Path, packages: &[&str], install: impl FnOnce() -> Result<()>) -> Result<()> {
    let (stamp, wanted) = (prefix.join("installed"), packages.join("\n"));
    if std::fs::read_to_string(&stamp).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    eprintln!("installing {}", packages.join(" "));
    install()?;
    Ok(std::fs::write(stamp, wanted)?)
}

/// An empty `target/<name>`.
pub fn fresh_folder(name: &str) -> Result<PathBuf> {
    let folder = root().join("target").join(name);
    if folder.exists() {
        std::fs::remove_dir_all(&folder)?;
    }
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Copies files and folders of this checkout into a folder.
pub fn copy(paths: &[&str], into: &Path) -> Result<()> {
    std::fs::create_dir_all(into)?;
    run(Command::new("cp").arg("-R").args(paths).arg(into).current_dir(root()))
}
