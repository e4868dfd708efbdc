//! Whether another user of the machine could read a file that the host wrote.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::parse::layout::Layout;

const READ_BY_OTHERS: u32 = 0o044;
const ENTERED_BY_OTHERS: u32 = 0o011;

/// The sandbox and the folders directly in it, such as the home, are the runner's doing and do not count.
pub fn is_readable_by_others(layout: &Layout, file: &Path) -> bool {
    let forbids = |path: &Path, bits: u32| fs::metadata(path).is_ok_and(|it| it.permissions().mode() & bits == 0);
    let is_of_host = |folder: &&Path| folder.strip_prefix(layout.root()).is_ok_and(|below| below.iter().count() > 1);
    let mut folders = file.ancestors().skip(1).take_while(is_of_host);
    !forbids(file, READ_BY_OTHERS) && !folders.any(|folder| forbids(folder, ENTERED_BY_OTHERS))
}
