//! Adapter files: how to configure and start one host.

mod file;
mod install;
mod interface;
mod lists;
mod scope;
mod tools;
mod validate;

pub use self::file::{Adapter, Answer, Command, CommandName, SettingName};
pub use self::install::Install;
pub use self::interface::{FileContents, IntentKey, Interface, InterfaceName, Protocol};
pub use self::lists::check_lists;
pub use self::scope::{Shape, name_fields};
pub use self::validate::{check_name, read};
