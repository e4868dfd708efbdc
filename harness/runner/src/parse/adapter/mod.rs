//! Adapter files: how to configure and start one host.

mod file;
mod install;
mod interface;
mod scope;
mod tools;
mod validate;

pub use self::file::{Adapter, Answer, Command, CommandName, SettingName};
pub use self::interface::{FileContents, IntentKey, Interface, InterfaceName, Protocol};
pub use self::validate::{check_name, read};
