use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use super::*;
use crate::files::Cause;

/// A scratch folder that holds a sandbox and a folder outside it.
fn scratch() -> (tempfile::TempDir, Sandbox) {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir_all(dir.path().join("inside/home")).unwrap();
    fs::create_dir(dir.path().join("outside")).unwrap();
    let sandbox = Sandbox::at(&dir.path().join("inside"), &dir.path().join("inside/home"), &[]).unwrap();
    (dir, sandbox)
}

#[test]
fn folders_outside_and_roots_that_hold_everything_are_refused() {
    let (dir, sandbox) = scratch();
    let root = dir.path().join("inside");
    let linked = sandbox.home().join("linked");
    symlink(dir.path().join("outside"), &linked).unwrap();

    assert!(Sandbox::at(&root, sandbox.home(), &[&sandbox.home().join("not/yet")]).is_ok());
    assert!(Sandbox::at(&root, &dir.path().join("outside"), &[]).is_err());
    assert!(Sandbox::at(&root, sandbox.home(), &[&linked.join("config")]).is_err());
    assert!(Sandbox::at(dir.path().ancestors().last().unwrap(), sandbox.home(), &[]).is_err());
}

#[test]
fn no_write_leaves_the_sandbox() {
    let (dir, sandbox) = scratch();
    let outside = dir.path().join("outside");
    symlink(&outside, sandbox.home().join("folder")).unwrap();
    symlink(outside.join("new"), sandbox.home().join("dangling")).unwrap();

    for path in ["folder/file", "dangling", "../../outside/file", "missing/../../../outside/file"] {
        let path = sandbox.home().join(path);
        assert!(sandbox.write(&path, NewFile::Private, "x").is_err(), "{path:?}");
        assert!(sandbox.update::<FileError>(&path, NewFile::Private, |_| Ok(Some("x".into()))).is_err());
        assert!(sandbox.create_dir(&path).is_err());
    }
    assert_eq!(fs::read_dir(outside).unwrap().count(), 0);
}

#[test]
fn a_rewrite_keeps_link_and_mode_and_respects_read_only() {
    let (_dir, sandbox) = scratch();
    let (link, target) = (sandbox.home().join("link"), sandbox.home().join("dotfiles/settings"));
    let mode = || fs::metadata(&target).unwrap().mode() & 0o777;
    symlink(&target, &link).unwrap();

    sandbox.write(&link, NewFile::Private, "first").unwrap();
    assert_eq!(mode(), 0o600);
    fs::set_permissions(&target, Permissions::from_mode(0o640)).unwrap();
    sandbox.write(&link, NewFile::Shared, "second").unwrap();
    assert_eq!((mode(), link.is_symlink()), (0o640, true));
    fs::set_permissions(&target, Permissions::from_mode(0o444)).unwrap();
    assert!(matches!(sandbox.write(&link, NewFile::Shared, "third").unwrap_err().cause, Cause::ReadOnly));
    assert_eq!(fs::read_to_string(&target).unwrap(), "second");
}

#[test]
fn concurrent_updates_all_survive_and_leave_no_litter() {
    let (_dir, sandbox) = scratch();
    let path = sandbox.home().join("tally");
    let append = |text: Option<&str>| Ok::<_, FileError>(Some(format!("{}x", text.unwrap_or_default())));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..10).for_each(|_| sandbox.update(&path, NewFile::Private, append).unwrap()));
        }
    });
    assert_eq!(fs::read_to_string(&path).unwrap().len(), 80);
    assert_eq!(fs::read_dir(sandbox.home()).unwrap().count(), 1);
}

#[test]
fn only_the_folders_above_the_root_have_the_sandbox_below_them() {
    let (dir, sandbox) = scratch();
    let above = dir.path().canonicalize().unwrap();
    assert!(sandbox.is_below(&above) && sandbox.is_below(Path::new("/")));
    assert!(!sandbox.is_below(&above.join("inside")) && !sandbox.is_below(&above.join("outside")));
}
