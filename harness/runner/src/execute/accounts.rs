//! The hosts' own `/etc/passwd`, for those that ask the system for their home folder and not `HOME`.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

/// The machine's accounts, read before any worker covers the file.
pub static REAL: LazyLock<String> = LazyLock::new(|| fs::read_to_string("/etc/passwd").unwrap_or_default());

/// Rewrites the file so that this user's home is `home`.
pub fn set_home(file: &File, home: &str) -> io::Result<()> {
    let user = rustix::process::geteuid().as_raw();
    let text = with_home(&REAL, user, rustix::process::getegid().as_raw(), home);
    file.write_all_at(text.as_bytes(), 0)?;
    file.set_len(text.len() as u64)
}

fn with_home(accounts: &str, user: u32, group: u32, home: &str) -> String {
    let is_own = |line: &&str| line.split(':').nth(2) == Some(&user.to_string());
    // An account that the file lacks comes from a directory service, which is asked only after the file.
    let stand_in = format!("hostcheck:x:{user}:{group}:::/bin/sh");
    let mut own: Vec<&str> = accounts.lines().find(is_own).unwrap_or(&stand_in).split(':').collect();
    own.resize(7, "");
    own[5] = home;
    let others: String = accounts.lines().filter(|line| !is_own(line)).map(|line| format!("{line}\n")).collect();
    format!("{}\n{others}", own.join(":"))
}

#[cfg(test)]
mod tests {
    use super::with_home;

    #[test]
    fn only_the_users_own_home_changes() {
        let accounts = "root:x:0:0:root:/root:/bin/bash\ndev:x:7:8:Dev:/home/dev:/bin/zsh\n";
        assert_eq!(with_home(accounts, 7, 8, "/s"), "dev:x:7:8:Dev:/s:/bin/zsh\nroot:x:0:0:root:/root:/bin/bash\n");
        assert_eq!(with_home(accounts, 9, 8, "/s"), format!("hostcheck:x:9:8::/s:/bin/sh\n{accounts}"));
    }
}
