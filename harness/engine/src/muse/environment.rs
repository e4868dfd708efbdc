//! Where a running host reads, and the sandbox in which it may write.

use super::error::Error;
use super::places::Places;
use crate::sandbox::Sandbox;

pub struct Environment {
    pub places: Places,
    pub sandbox: Sandbox,
}

impl Environment {
    pub fn enter() -> Result<Self, Error> {
        let cwd = std::env::current_dir().map_err(|error| Error::Failed(format!("no working directory: {error}")))?;
        let places = Places::new(cwd);
        let sandbox = Sandbox::enter(&[&places.config_dir, &places.data_dir])?;
        Ok(Self { places, sandbox })
    }
}
