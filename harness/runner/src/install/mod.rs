//! Installing real hosts from npm, and finding them again.

mod installation;
mod npm;
mod package;

pub use self::installation::{Installation, cache_folder, open_lock};
pub use self::npm::Npm;
pub use self::package::Package;
