//! `hostcheck host install`

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Folder, eventually};

const RUN: &str = "run own/ --scenarios own --host acme.toml";

#[test]
fn a_run_finds_the_pinned_version_and_no_other() {
    let folder = Folder::with_registry();
    folder.publish("1.0.0", "talk").publish("1.1.0", "true");
    folder.with_npm("host install acme.toml@latest").exits(0).says("acme@1.1.0/acme");
    folder.with_npm(RUN).exits(2).says("hostcheck host install");
    folder.with_npm("host install acme.toml").exits(0);
    folder.with_npm("host install acme.toml@1.0.0").exits(0);
    folder.with_npm(RUN).exits(0).says("1.0.0");
    assert_eq!(folder.read("installs"), "1.1.0\n1.0.0\n");
}

#[test]
fn a_failed_install_leaves_nothing() {
    let folder = Folder::with_registry();
    folder.write("published/1.0.0", "").with_npm("host install acme.toml").exits(3).says("npm error 404");
    folder.publish("1.0.0", "talk").write("acme.toml", folder.read("acme.toml").replace("bin = 'acme'", "bin = 'x'"));
    folder.with_npm("host install acme.toml").exits(3).says("has no x");
    assert_eq!(folder.cached("hosts"), [""; 0]);
}

#[test]
fn an_interrupted_install_leaves_nothing() {
    let folder = Folder::with_registry();
    folder.publish("1.0.0", "talk").write("hold", "");
    let mut install = folder.command_with_npm("host install acme.toml").spawn().unwrap();
    eventually("npm to start", || (!folder.read("installs").is_empty()).then_some(()));
    kill_process(Pid::from_child(&install), Signal::TERM).unwrap();
    assert_eq!(install.wait().unwrap().code(), Some(3));
    assert_eq!(folder.cached("hosts"), [""; 0]);
}

#[test]
fn two_installs_at_once_do_the_work_once() {
    let folder = Folder::with_registry();
    folder.publish("1.0.0", "talk").write("hold", "");
    let installs = ["first", "second"].map(|log| {
        let stderr = fs::File::create(folder.path(log)).unwrap();
        let install = folder.command_with_npm("host install acme.toml").stderr(stderr).spawn().unwrap();
        eventually("the install to begin", || folder.read(log).contains("installing").then_some(()));
        install
    });
    fs::remove_file(folder.path("hold")).unwrap();
    assert_eq!(installs.map(|mut install| install.wait().unwrap().code()), [Some(0); 2]);
    assert_eq!(folder.read("installs"), "1.0.0\n");
}

#[test]
fn only_a_version_of_a_package_reaches_npm() {
    let folder = Folder::with_registry();
    for version in ["../../x", "--global", "^1.0.0", "file:here", ""] {
        folder.with_npm(&format!("host install acme.toml@{version}")).exits(2).says("neither a version");
    }
    folder.with_npm("host install sh.toml").exits(2).says("has no `install`");
    folder.with_npm("host install claude-cod").exits(2).says("did you mean `claude-code`");
    assert_eq!(folder.read("installs"), "");
}

#[test]
fn a_library_gets_a_node_beside_its_packages() {
    let folder = Folder::with_registry();
    folder
        .publish("1.0.0", "talk")
        .write("acme.toml", folder.read("acme.toml").replace("bin = 'acme'", "bin = 'node'"));
    let installed = folder.with_npm("host install acme.toml").exits(0).text;
    let node = std::path::Path::new(installed.lines().find(|line| line.ends_with("/node")).unwrap());
    assert!(node.is_symlink() && node.is_file() && node.with_file_name("acme").exists());
}
