//! Opening a shell in one case's sandbox.

use std::io::Write;
use std::path::PathBuf;

use super::hosts;
use super::options::Options;
use super::suite::Suite;
use crate::corpus::Bundle;
use crate::error::{Error, Result};
use crate::execute::{self, Workspace};

/// The selection must come to one case. It runs on the first of the `candidates` that has its dialect.
pub fn shell(
    bundle: &Bundle,
    options: &Options,
    candidates: &[String],
    note: impl Fn(&str),
    out: &mut (dyn Write + Send),
) -> Result<()> {
    let suite = Suite::load(bundle, options)?;
    let (cases, wanted) = (&suite.loaded, options.selection.filters().remove(0).text);
    let Some(case) = cases.iter().find(|case| case.id == wanted || cases.len() == 1) else {
        let ids: Vec<&str> = cases.iter().take(20).map(|case| &*case.id).collect();
        return Err(Error::Input(format!(
            "`{wanted}` matches {} cases; name one:\n  {}",
            cases.len(),
            ids.join("\n  ")
        )));
    };
    let adapters = hosts::load_adapters(candidates, bundle, &suite.corpus)?;
    let Some(adapter) = adapters.into_iter().find(|adapter| case.applies_to(adapter.profile.dialect())) else {
        let dialect = case.dialect.as_deref().unwrap_or_default();
        return Err(Error::Input(format!("{} needs a --host of the {dialect} dialect", case.id)));
    };
    let host = hosts::locate(adapter, options.bin.as_deref(), bundle)?;
    let program: PathBuf = std::env::var_os("SHELL").unwrap_or_else(|| "/bin/sh".into()).into();
    let workspace = Workspace::enter(std::slice::from_ref(&host), std::slice::from_ref(&program))?;
    workspace.notes().iter().for_each(|text| note(text));
    execute::shell(&program, case, &host, &workspace, out)
}
