//! A stand-in for npm, which publishes versions of a host that is written in shell.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{ADAPTER, Folder, Ran};

const NPM: &str = r#"#!/bin/sh
cd "$(dirname "$0")/.."
case "$1 $3" in
"view versions") ls published | sed 's/.*/"&"/' | paste -sd, - | sed 's/.*/[&]/'; exit ;;
"view version") echo "\"$(ls published | tail -n 1)\""; exit ;;
esac
for word; do [ "$last" = --prefix ] && prefix=$word; last=$word; done
version=${last##*@}
echo "$version" >>installs
touch "$prefix/partial"
while [ -e hold ]; do sleep 0.02; done
[ -s "published/$version" ] || { echo "npm error 404" >&2; exit 1; }
cp "published/$version" "$prefix/acme" && chmod +x "$prefix/acme"
"#;

impl Folder {
    /// With `acme.toml`, which pins version 1.0.0.
    pub fn with_registry() -> Self {
        let folder = Self::new();
        let own_lines = ["bin =", "args = [\"{{", "version."];
        let shared = ADAPTER.lines().filter(|line| !own_lines.iter().any(|start| line.starts_with(start)));
        let head = "install = { npm = '@acme/cli@1.0.0', bin = 'acme' }\nversion.args = ['--version']";
        folder.write("acme.toml", [head].into_iter().chain(shared).collect::<Vec<_>>().join("\n"));
        folder.client("").write("bin/npm", NPM).write("installs", "");
        fs::set_permissions(folder.path("bin/npm"), Permissions::from_mode(0o755)).unwrap();
        folder
    }

    /// A version that tells its number, and otherwise does this.
    pub fn publish(&self, version: &str, script: &str) -> &Self {
        let client = self.read("client.sh");
        let host = format!("#!/bin/sh\n[ \"$1\" = --version ] && echo {version} && exit\n{client}{script}\n");
        self.write(&format!("published/{version}"), host)
    }

    pub fn command_with_npm(&self, line: &str) -> Command {
        let mut command = self.command(line);
        command.env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()));
        command.env("XDG_CACHE_HOME", self.path("my caché"));
        command
    }

    pub fn with_npm(&self, line: &str) -> Ran {
        Ran::of(self.command_with_npm(line), "")
    }

    /// The folders in a part of the cache.
    pub fn cached(&self, part: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path("my caché/hostcheck").join(part)).unwrap().map(Result::unwrap);
        let mut names: Vec<_> =
            entries.filter(|it| it.path().is_dir()).map(|it| it.file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}
