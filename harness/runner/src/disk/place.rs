//! Where a path really leads.

use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

#[derive(Debug, PartialEq)]
pub enum Place {
    /// One of this process's open files, as `/dev/stdout` and `/dev/fd/3` are.
    Descriptor(u32),
    /// An absolute path without links. It need not exist yet.
    Path(PathBuf),
}

impl Place {
    /// Unlike `canonicalize`, this follows a link whose target is missing, and stops at a descriptor.
    pub fn of(path: &Path) -> io::Result<Self> {
        let descriptors = fs::canonicalize("/dev/fd").ok();
        let (mut reached, mut rest, mut links) = (PathBuf::new(), std::path::absolute(path)?, 0);
        loop {
            let mut components = rest.components();
            let Some(next) = components.next() else { return Ok(Self::Path(reached)) };
            let after = components.as_path().to_owned();
            if descriptors.as_ref() == Some(&reached)
                && after.as_os_str().is_empty()
                && let Some(number) = next.as_os_str().to_str().and_then(|name| name.parse().ok())
            {
                return Ok(Self::Descriptor(number));
            }
            match next {
                Component::CurDir => {}
                Component::ParentDir => drop(reached.pop()),
                name => reached.push(name),
            }
            rest = after;
            if let Ok(target) = fs::read_link(&reached) {
                links += 1;
                if links > MAX_LINKS {
                    return Err(rustix::io::Errno::LOOP.into());
                }
                reached.pop();
                rest = target.components().chain(rest.components()).collect();
            }
        }
    }
}

/// Whether writing to `path` adds to a descriptor, pipe or device, and so replaces nothing.
pub fn is_stream(path: &Path) -> bool {
    matches!(Place::of(path), Ok(Place::Descriptor(_)))
        || fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir())
}
