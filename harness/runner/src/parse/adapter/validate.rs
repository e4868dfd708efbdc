//! Reading one adapter file, and what it must satisfy beyond its shape.

use std::path::Path;

use toml::Spanned;
use toml::de::DeValue;

use super::file::{Adapter, CommandName, SettingName};
use super::interface::{FileContents, IntentKey, InterfaceName, Protocol};
use crate::error::Result;
use crate::parse::key_path::{KeyPath, Mistake, require};
use crate::parse::layout::Layout;
use crate::parse::placeholder::{Place, Placeholder};
use crate::parse::rulebook::Rulebook;
use crate::parse::source::Source;
use crate::parse::template::{fill, fill_item, sole_name};

/// One file by itself, without what it extends.
pub fn read(source: &Source, rulebook: &Rulebook) -> Result<Adapter> {
    let mut tree = source.tree()?;
    let adapter: Adapter = source.deserialize(tree.clone())?;
    for (section, item) in tree.get_mut().iter_mut() {
        match (section.get_ref().as_ref(), item.get_mut()) {
            (section @ ("setting" | "command" | "session" | "screen"), DeValue::Table(named)) => {
                for (name, item) in named.iter_mut() {
                    check_placeholders(source, item, places(section, name.get_ref()))?;
                }
            }
            (section, _) => check_placeholders(source, item, places(section, ""))?,
        }
    }
    check(&adapter, rulebook).map_err(|(at, cause)| source.error_at(&at, cause))?;
    Ok(adapter)
}

/// A host's name becomes a folder of goldens.
pub fn check_name(name: &str) -> Result<(), String> {
    if name.starts_with(char::is_alphanumeric) && name.chars().all(|it| it.is_alphanumeric() || "-_. ".contains(it)) {
        return Ok(());
    }
    Err(format!("a host's name holds letters, digits, spaces, `-`, `_` and `.`, unlike {name:?}"))
}

fn check(adapter: &Adapter, rulebook: &Rulebook) -> Result<(), Mistake> {
    for (index, feature) in adapter.features.iter().enumerate() {
        rulebook.feature(feature).map_err(|cause| (KeyPath::of("features").index(index), cause))?;
    }
    adapter.tools.check()?;
    for (index, path) in adapter.hide.iter().enumerate() {
        let is_in_etc = Path::new(path).parent() == Some(Path::new("/etc")) && !path.ends_with("..");
        require(is_in_etc, &KeyPath::of("hide").index(index), "expected a folder directly in /etc")?;
    }
    let is_plain = adapter.bin.as_deref().is_none_or(|bin| !bin.contains("{{") || sole_name(bin) == Some("hostcheck"));
    require(is_plain, &KeyPath::of("bin"), "`bin` is a path relative to this file, or a name on PATH")?;
    let has_group = adapter.version.pattern.as_ref().is_none_or(|pattern| pattern.captures_len() > 1);
    require(has_group, &KeyPath::of("version").key("pattern"), "put the version in parentheses")?;

    for (scope, file) in &adapter.scope {
        check_path(&file.path, &[], &KeyPath::of("scope").key(&scope.to_string()).key("path"))?;
    }
    for (index, path) in adapter.log.iter().flatten().enumerate() {
        check_path(path, &[], &KeyPath::of("log").index(index))?;
    }
    check_files(&adapter.file, &[], &KeyPath::of("file"))?;
    for (name, setting) in &adapter.setting {
        let at = KeyPath::of("setting").key(&name.to_string()).key("file");
        check_files(&setting.file, setting_places(*name), &at)?;
    }
    for (name, interface) in adapter.interfaces() {
        let at = KeyPath::of(&name.to_string());
        check_files(&interface.file, &[], &at.key("file"))?;
        let is_name = interface.sibling.as_ref().is_none_or(|name| !name.contains('/'));
        require(is_name, &at.key("sibling"), "expected a file's name, without a folder")?;
        let is_on_terminal = name == InterfaceName::Screen || interface.terminal.is_some();
        let cause = "ACP is spoken on pipes, in a `[session]` without `terminal`";
        require(!(interface.protocol == Protocol::Acp && is_on_terminal), &at.key("protocol"), cause)?;
    }
    let cause = "`remove` takes keys out of the adapter that this one `extends`";
    require(adapter.remove.is_empty() || adapter.extends.is_some(), &KeyPath::of("remove"), cause)?;
    Ok(())
}

fn check_files(files: &FileContents, local: &[Place], at: &KeyPath) -> Result<(), Mistake> {
    files.keys().try_for_each(|path| check_path(path, local, &at.key(path)))
}

/// The runner writes only inside a case's sandbox.
fn check_path(path: &str, local: &[Place], at: &KeyPath) -> Result<(), Mistake> {
    let places = [local, &[Place::AdapterPath]].concat();
    let checked = fill(path, |name| Placeholder::valid_in(name, &places).map(|_| String::new()));
    checked.map_err(|cause| {
        (at.clone(), format!("{cause}\nthis file must lie in the sandbox, such as in {{{{home}}}}"))
    })?;
    require(Layout::keeps_inside(path), at, "this path leaves the sandbox")
}

/// The places that a part of the file counts as, beside `Place::Adapter`.
fn places(section: &str, name: &str) -> &'static [Place] {
    match section {
        "tools" => &[Place::Tools],
        "reference" => &[Place::Reference],
        "server" => &[Place::ServerEntry],
        "session" | "screen" if name == "prompt_argument" => &[Place::Prompt, Place::Form],
        "session" | "screen" => name.parse().map_or(command_places(CommandName::Turn), intent_places),
        "setting" => name.parse().map_or(&[], setting_places),
        "command" => name.parse().map_or(&[], command_places),
        _ => &[],
    }
}

fn setting_places(name: SettingName) -> &'static [Place] {
    use SettingName::*;
    match name {
        Portable | Trust | Authority | Log => &[],
        Approve | Oauth | ClientCertificate | Dpop | Disabled | Required => &[Place::OfServer],
        Cwd | ClientId | CallbackPort | SchemaOrigin => &[Place::OfServer, Place::ValueSetting],
        ClientSecret | SigningKey | ClientMetadataUrl | ClientCredentials | IdentityProvider | IdToken => {
            &[Place::OfServer, Place::ValueSetting]
        }
        Scopes => &[Place::OfServer, Place::ValueSetting, Place::ScopesSetting],
        ToolTimeout | StartupTimeout | Ping => &[Place::OfServer, Place::TimeoutSetting],
        Deny => &[Place::OfServer, Place::DenySetting],
    }
}

fn command_places(name: CommandName) -> &'static [Place] {
    use CommandName::*;
    match name {
        Turn | Resume => &[Place::Command, Place::Turn],
        Login => &[Place::Command, Place::ServerEntry],
        Logout | Remove => &[Place::Command, Place::OfServer],
        AddStdio | AddHttp | AddByLink => &[Place::Command, Place::ServerEntry, Place::Add],
        Call => &[Place::Command, Place::OfServer, Place::Call],
        Inventory | Connect => &[Place::Command],
    }
}

fn intent_places(key: IntentKey) -> &'static [Place] {
    match key {
        IntentKey::Turn => &[Place::Turn],
        IntentKey::Fill | IntentKey::Draft | IntentKey::EditSampling | IntentKey::AddFolder => &[Place::Form],
        IntentKey::Details | IntentKey::Login | IntentKey::Reconnect | IntentKey::ListTools => &[Place::OfServer],
        IntentKey::UsePrompt | IntentKey::Complete => &[Place::OfServer, Place::Prompt],
        _ => &[],
    }
}

fn check_placeholders(source: &Source, item: &mut Spanned<DeValue<'_>>, local: &[Place]) -> Result<()> {
    let places = [local, &[Place::Adapter]].concat();
    let mut check = |name: &str| Placeholder::valid_in(name, &places).map(|_| String::new());
    fill_item(item, &source.text, &mut check).map_err(|(span, cause)| source.error(span, cause))
}
