//! Choosing the back end.

use std::io;
use std::sync::LazyLock;

use super::backend::Backend;
use super::portable::Portable;
use crate::error::{Error, Result};

/// Set to `portable`, it makes Linux use the portable back end, which is how that one is tested.
pub const BACKEND_VARIABLE: &str = "HOSTCHECK_BACKEND";

static PORTABLE: LazyLock<Portable> = LazyLock::new(Portable::new);

pub fn backend() -> &'static dyn Backend {
    #[cfg(target_os = "linux")]
    {
        static IS_NATIVE: LazyLock<bool> = LazyLock::new(|| choice().is_empty());
        if *IS_NATIVE {
            return &super::linux::Linux;
        }
    }
    &*PORTABLE
}

pub fn check_backend_choice() -> Result<()> {
    match choice().as_str() {
        "" | "portable" => Ok(()),
        other => Err(Error::Input(format!("{BACKEND_VARIABLE} is `portable` or unset, not {other:?}"))),
    }
}

fn choice() -> String {
    std::env::var_os(BACKEND_VARIABLE).unwrap_or_default().to_string_lossy().into_owned()
}

/// Does the work of a hidden subcommand that a back end starts to try something out, if this is one.
#[cfg(target_os = "linux")]
pub fn run_probe(subcommand: &str) -> Option<io::Result<()>> {
    (subcommand == super::linux::PROBE_COMMAND).then(super::linux::probe)
}

#[cfg(not(target_os = "linux"))]
pub fn run_probe(_subcommand: &str) -> Option<io::Result<()>> {
    None
}
