//! Making sure, before any work is done, that a command's outputs can be written and destroy nothing.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::Access;

use super::place::{Place, is_stream};
use crate::error::{Error, Result};

/// How much of an existing file is read to tell its kind.
const HEAD_BYTES: u64 = 16 << 10;

/// A file that a command is asked to write.
pub struct Output<'a> {
    /// The option that names it, such as `--json`.
    pub option: &'a str,
    pub path: &'a Path,
    /// Tells from the start of an existing file whether this option wrote it, so that it may be replaced.
    pub is_same_kind: fn(&str) -> bool,
}

/// Refuses an output that is an input, another output or a file of another kind, by whatever links it is reached.
pub fn check_outputs(outputs: &[Output], inputs: &[&Path]) -> Result<()> {
    let mut taken: Vec<(&Output, PathBuf)> = Vec::new();
    for output in outputs {
        let refuse = |cause: String| Error::Input(format!("{} {}: {cause}", output.option, output.path.display()));
        if let Some(input) = inputs.iter().find(|input| is_same_file(input, output.path)) {
            return Err(refuse(format!("that would overwrite the input {}", input.display())));
        }
        let place = match Place::of(output.path).map_err(|cause| refuse(cause.to_string()))? {
            Place::Path(place) if !is_stream(output.path) => place,
            _ => continue,
        };
        let clashes =
            |other: &PathBuf| other.starts_with(&place) || place.starts_with(other) || is_same_file(other, &place);
        if let Some((other, _)) = taken.iter().find(|(_, other)| clashes(other)) {
            return Err(refuse(format!("{} {} writes there too", other.option, other.path.display())));
        }
        check_place(output, &place).map_err(|cause| refuse(cause.to_string()))?;
        taken.push((output, place));
    }
    Ok(())
}

/// Refuses a path at or below one of the `reserved` ones, which `option` writes or replaces whole.
pub fn check_apart(paths: &[&Path], option: &str, reserved: &[PathBuf]) -> Result<()> {
    let place = |path: &Path| if let Ok(Place::Path(place)) = Place::of(path) { Some(place) } else { None };
    let reserved: Vec<PathBuf> = reserved.iter().filter_map(|path| place(path)).collect();
    let clashes = |path: &Path| reserved.iter().any(|other| path.starts_with(other));
    match paths.iter().find(|path| place(path).is_some_and(|place| clashes(&place))) {
        Some(path) => Err(Error::input_at(path, format!("{option} writes there; choose another name"))),
        None => Ok(()),
    }
}

fn check_place(output: &Output, place: &Path) -> io::Result<()> {
    let refuse = |cause: &str| Err(io::Error::other(cause));
    if place.is_dir() || output.path.to_string_lossy().ends_with('/') {
        return refuse("that is a folder");
    }
    if [".snap", ".snap.new"].iter().any(|suffix| place.to_string_lossy().ends_with(suffix)) {
        return refuse("that name is for a golden");
    }
    if ["/dev/stdout", "/dev/stderr"].iter().any(|stream| is_same_file(stream.as_ref(), place)) {
        return refuse("this command's own output goes there too");
    }
    if place.exists() {
        let mut head = Vec::new();
        File::open(place)?.take(HEAD_BYTES).read_to_end(&mut head)?;
        let head = String::from_utf8_lossy(&head);
        let head = head.trim_start_matches('\u{feff}').trim_start();
        if !head.is_empty() && !(output.is_same_kind)(head) {
            return refuse("that would overwrite a file of another kind; remove it first, or choose another name");
        }
    }
    match place.ancestors().skip(1).find(|folder| folder.exists()) {
        Some(folder) if folder.is_dir() => Ok(rustix::fs::access(folder, Access::WRITE_OK)?),
        _ => refuse("part of that path is not a folder"),
    }
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    let identity = |path| fs::metadata(path).ok().filter(Metadata::is_file).map(|it| (it.dev(), it.ino()));
    identity(a).is_some_and(|a| Some(a) == identity(b))
}
