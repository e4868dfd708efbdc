//! Hosts from PyPI, with a stand-in for Python and pip.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::Folder;

const RUN: &str = "run own/ --scenarios own --host acme.toml";

/// Like the real one, it is linked into each environment, and is named by an absolute path in the scripts there.
const PYTHON: &str = r#"#!/bin/sh
[ "$1" = --version ] && echo 'Python 3.25.1' && exit
[ "$1" = -I ] || exec /bin/sh "$@"
self=$(readlink -f "$0"); environment=$(dirname "$0")/..
cd "$(dirname "$self")/.."
[ "$3" = venv ] && mkdir -p "$4/bin" && exec ln -s "$self" "$4/bin/python"
[ "$6" = index ] && echo "Available versions: $(cat newest-first)" && exit
shift 7; echo "$*" >>installs
for word; do case $word in acme*) version=${word##*==} ;; esac; done
[ -s "published/$version" ] || { echo 'ERROR: No matching distribution' >&2; exit 1; }
cp "published/$version" "$environment/host"
printf '#!/bin/sh\nexec "%s" "%s" "$@"\n' "$0" "$environment/host" >"$environment/bin/acme"
chmod +x "$environment/bin/acme"
"#;

/// With `acme.toml`, whose `install` has these keys. The versions from 1.0.post1 on are broken.
fn index(keys: &str) -> Folder {
    let folder = Folder::with_registry();
    let adapter = folder.read("acme.toml").replace("npm = '@acme/cli@1.0.0', bin = 'acme'", "bin = 'bin/acme', KEYS");
    folder.write("acme.toml", adapter.replace("KEYS", keys)).write("bin/python3.25", PYTHON);
    fs::set_permissions(folder.path("bin/python3.25"), Permissions::from_mode(0o755)).unwrap();
    let newest_first = ["2.0rc1", "1.10", "1.2", "1.0.post1", "1.0.post1.dev1", "1.0", "0.9"];
    for (place, version) in newest_first.iter().enumerate() {
        folder.publish(version, if place < 5 { "true" } else { "talk" });
    }
    folder.write("newest-first", newest_first.join(", "));
    folder
}

#[test]
fn a_host_runs_from_its_environment_after_the_rename() {
    let folder = index("pypi = 'acme[mcp]==1.0', python = '3.25', with = ['mcp==2.1'], scripts = false");
    folder.with_npm("host install acme.toml@latest").exits(0).says("acme@1.10/bin/acme");
    folder.with_npm(RUN).exits(2).says("hostcheck host install");
    folder.with_npm("host install acme.toml").exits(0);
    folder.with_npm(RUN).exits(0).says("acme 1.0");
    let installs = "--only-binary=:all: acme[mcp]==1.10\n--only-binary=:all: acme[mcp]==1.0 mcp==2.1\n";
    assert_eq!(folder.read("installs"), installs);
    folder.with_npm("host install acme.toml@3.0").exits(3).says("No matching distribution");
    assert_eq!(folder.cached("hosts"), ["acme@1.0", "acme@1.10"]);
}

#[test]
fn an_environment_that_was_moved_or_has_lost_its_python_is_not_installed() {
    let folder = index("pypi = 'acme==1.0', python = '3.25'");
    folder.with_npm("host install acme.toml").exits(0);
    fs::create_dir_all(folder.path("target/hosts")).unwrap();
    fs::rename(folder.path("my caché/hostcheck/hosts/acme@1.0"), folder.path("target/hosts/acme")).unwrap();
    folder.with_npm(RUN).exits(2).says("is not installed");
    folder.with_npm("host install acme.toml").exits(0);
    fs::remove_file(folder.path("bin/python3.25")).unwrap();
    folder.with_npm(RUN).exits(2).says("is not installed");
    folder.with_npm("host install acme.toml").exits(3).says("no Python 3.25 or later on PATH");
}

#[test]
fn a_search_takes_post_releases_and_leaves_out_pre_releases() {
    let folder = index("pypi = 'acme==1.0', python = '3.25'");
    let search = "bisect own/listed --scenarios own --host acme.toml --old 0.9 --new latest";
    folder.with_npm(search).exits(0).says("searching 5 versions").says("first differs in\n1.0.post1\n");
}

#[test]
fn a_mistake_in_install_is_named_and_reaches_no_installer() {
    for (keys, cause) in [
        ("pypi = 'acme>=1.0'", "like `acme==1.2.3`"),
        ("pypi = 'acme==1.0', with = ['--pre']", "`install.with` is `--pre`"),
        ("pypi = 'acme==1.0', python = '>=3.12'", "like `3.12`"),
        ("pypi = 'acme==1.0', npm = 'acme@1.0.0'", "either `npm` or `pypi`"),
        ("npm = 'acme@1.0.0', python = '3.12'", "only for `pypi`"),
    ] {
        let folder = index(keys);
        folder.with_npm("host install acme.toml").exits(2).says(cause);
        assert_eq!(folder.read("installs"), "");
    }
    index("pypi = 'acme==1.0'").with_npm("host install acme.toml@next").exits(2).says("neither a version");
}
