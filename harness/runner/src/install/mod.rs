//! Installing real hosts from npm and PyPI, and finding them again.

mod installation;
mod installer;
mod npm;
mod package;
mod pip;
mod registry;

pub use self::installation::{Installation, cache_folder, open_lock};
pub use self::installer::Installer;
pub use self::package::Package;
pub use self::registry::Registry;
