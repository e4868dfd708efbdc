//! What a host can find by searching the folders above its project.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

/// Hidden entries that systems and desktops keep in `/`, `/var` and `/tmp`.
const OF_THE_SYSTEM: [&str; 14] = [
    ".dockerenv",
    ".updated",
    ".DS_Store",
    ".file",
    ".vol",
    ".nofollow",
    ".resolve",
    ".VolumeIcon.icns",
    ".fseventsd",
    ".Spotlight-V100",
    ".Trashes",
    ".autorelabel",
    ".snapshots",
    ".udev",
];
const OF_SETTINGS: [&str; 9] = ["env", "md", "mdc", "json", "jsonc", "toml", "yaml", "yml", "ini"];

/// Whether a host may look for this name. Each has its own, such as `.env`, `.git` and `AGENTS.md`, so this goes by
/// their forms: hidden entries, settings and instructions, and packages.
pub fn is_searched_for(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    let is_of_x11 = name.ends_with("-unix") || (name.starts_with(".X") && name.ends_with("-lock"));
    let is_hidden = name.starts_with('.') && !is_of_x11 && !OF_THE_SYSTEM.contains(&&*name);
    let holds_settings = name.rsplit_once('.').is_some_and(|(_, extension)| OF_SETTINGS.contains(&extension));
    is_hidden || holds_settings || name == "node_modules"
}

/// What a host could find in this folder or above it.
pub fn findable_above(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.ancestors().filter_map(|above| fs::read_dir(above).ok()).flatten().flatten();
    entries.filter(|entry| is_searched_for(&entry.file_name())).map(|entry| entry.path()).collect()
}
