//! `cargo xtask macos`: type-checks the workspace for macOS from another system. Nothing is linked or run.
//!
//! It needs Rust's standard library for macOS, and Zig as the C compiler for the dependencies that build C.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use crate::error::Result;
use crate::workspace;

const TARGET: &str = "aarch64-apple-darwin";
const CONDA_PACKAGES: [&str; 2] = ["rust=1.96", "rust-std-aarch64-apple-darwin=1.96"];
const PYTHON_PACKAGES: [&str; 2] = ["cargo-zigbuild==0.24.1", "ziglang==0.17.1"];

pub fn run() -> Result<ExitCode> {
    let folder = workspace::root().join("target/macos");
    let mut programs = vec![install_zigbuild(&folder.join("python"))?];
    let mut check = workspace::without_package_variables(programs[0].join("cargo-zigbuild"));
    if !rustup_adds_target() {
        programs.push(install_conda_rust(&folder.join("rust"))?);
        // These name the toolchain that built this program.
        check.env_remove("CARGO").env_remove("RUSTC").env_remove("LD_LIBRARY_PATH");
    }
    programs.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    check.args(["check", "--workspace", "--all-targets", "--locked", "--target", TARGET]);
    check.env("PATH", env::join_paths(programs)?).env("CARGO_TARGET_DIR", folder.join("build"));
    check.env("CARGO_ZIGBUILD_CACHE_DIR", folder.join("cache")).env("ZIG_GLOBAL_CACHE_DIR", folder.join("cache"));
    if !check.status()?.success() {
        return Ok(ExitCode::FAILURE);
    }
    println!("the workspace type-checks for {TARGET}");
    Ok(ExitCode::SUCCESS)
}

/// Returns the folder of its programs.
fn install_zigbuild(prefix: &Path) -> Result<PathBuf> {
    workspace::install_once(prefix, &PYTHON_PACKAGES, || {
        workspace::run(Command::new("python3").args(["-m", "venv"]).arg(prefix))
            .map_err(|cause| format!("installing Zig needs Python 3 with its `venv` module: {cause}"))?;
        let mut pip = Command::new(prefix.join("bin/pip"));
        workspace::run(pip.args(["install", "--quiet", "--disable-pip-version-check"]).args(PYTHON_PACKAGES))
    })?;
    Ok(prefix.join("bin"))
}

fn rustup_adds_target() -> bool {
    let mut rustup = Command::new("rustup");
    rustup.args(["target", "add", TARGET]).current_dir(workspace::root()).stderr(Stdio::null());
    rustup.status().is_ok_and(|status| status.success())
}

/// Returns the folder of its programs.
fn install_conda_rust(prefix: &Path) -> Result<PathBuf> {
    workspace::install_once(prefix, &CONDA_PACKAGES, || {
        let mut micromamba = Command::new("micromamba");
        micromamba.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]).arg(prefix);
        workspace::run(micromamba.args(CONDA_PACKAGES)).map_err(|cause| {
            let remedy = format!("either `rustup target add {TARGET}` must work, or `micromamba` must install it");
            format!("Rust's standard library for macOS is missing: {remedy} from conda-forge ({cause})").into()
        })
    })?;
    Ok(prefix.join("bin"))
}
