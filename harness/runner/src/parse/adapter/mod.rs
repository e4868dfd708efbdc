//! Adapter files: how to configure and start one host.

mod file;
mod install;
mod scope;
mod tools;
mod validate;

pub use self::file::{Adapter, Answer, Command, CommandName, FileContents, Session, SettingName};
pub use self::validate::{check_name, read};
