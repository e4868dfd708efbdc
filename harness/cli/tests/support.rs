//! A user's folder, with scenarios and a host of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const HOSTCHECK: &str = env!("CARGO_BIN_EXE_hostcheck");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// Passes on any host that lists its server's tools.
pub const LISTS_TOOLS: &str = r#"title = "The tools are listed"
rules = ["own.listed"]

[mock.docs]
tools = ["echo"]

[server.docs]

[[step]]
turn = {}
expect.mock.docs.listed = true
"#;

/// A client with no model loop. `talk` sends the handshake, a list request, and any further lines that it is given.
const CLIENT: &str = r#"
talk() {
    printf '%s\n' \
        '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}' \
        '{"jsonrpc":"2.0","method":"notifications/initialized"}' \
        '{"jsonrpc":"2.0","id":2,"method":"tools/list"}' "$@" |
        "$(sed -n 's/.*"command": "\(.*\)".*/\1/p' "$HOME/servers.json")" >/dev/null
}
here=$(dirname "$0")
"#;

pub const ADAPTER: &str = r#"bin = "/bin/sh"
args = ["{{adapter_dir}}/client.sh"]
version.fixed = "1.0.0"
busy_ms = 10
memory_mb = 5

[scope.user]
path = "{{home}}/servers.json"
key = ["servers"]

[server.stdio]
command = "{{command}}"

[command.connect]
args = ["connect"]
"#;

pub struct Folder(TempDir);

pub struct Ran {
    pub code: i32,
    /// Standard output, then standard error.
    pub text: String,
}

impl Folder {
    /// With `own/own/listed.toml`, its rules, and `sh.toml`, whose host does its work.
    pub fn new() -> Self {
        let folder = Self(tempfile::Builder::new().prefix("").tempdir_in("/tmp").unwrap());
        fs::create_dir(folder.path("tmp")).unwrap();
        let rules =
            "level = 'practice'\n[rule.'own.listed']\nstatement = 'Lists.'\n[rule.'own.other']\nstatement = 'Other.'";
        folder.write("own/rules.toml", rules).scenario("listed", LISTS_TOOLS).write("sh.toml", ADAPTER).client("talk");
        folder
    }

    /// Also with a copy of the small clients and their adapters.
    pub fn with_clients() -> Self {
        let (folder, clients) = (Self::new(), Path::new(REPOSITORY).join("harness/cli/tests/clients"));
        for file in files_below(&clients) {
            folder.write(file.strip_prefix(&clients).unwrap().to_str().unwrap(), fs::read(&file).unwrap());
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"))
    }

    /// Its id is `own/<name>`.
    pub fn scenario(&self, name: &str, text: impl AsRef<[u8]>) -> &Self {
        self.write(&format!("own/own/{name}.toml"), text)
    }

    /// What the host of `sh.toml` does, in shell.
    pub fn client(&self, script: &str) -> &Self {
        self.write("client.sh", format!("{CLIENT}{script}\n"))
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.command_of(HOSTCHECK);
        command.args(line.split_whitespace());
        command
    }

    pub fn command_of(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path());
        command.env_clear().env("PATH", "/usr/bin:/bin").env("TMPDIR", self.path("tmp"));
        command
    }

    pub fn hostcheck(&self, line: &str) -> Ran {
        Ran::of(self.command(line), "")
    }

    /// After these shell commands, such as `ulimit`.
    pub fn hostcheck_after(&self, setup: &str, line: &str) -> Ran {
        let mut shell = self.command_of("/bin/sh");
        shell.args(["-c", &format!("{setup} && exec \"$0\" {line}"), HOSTCHECK]);
        Ran::of(shell, "")
    }

    /// After these shell commands, in a user namespace in which they may mount. Nothing where the system refuses one.
    pub fn hostcheck_as_root_after(&self, setup: &str, line: &str) -> Option<Ran> {
        let mut shell = self.command_of("unshare");
        shell.args(["-Urm", "/bin/sh", "-c", &format!("{setup} && exec \"$0\" {line}"), HOSTCHECK]);
        has_namespaces().then(|| Ran::of(shell, ""))
    }

    /// Like `run`, with each process held to 256 MiB of data and 20 s of CPU.
    pub fn run_capped(&self, more: &str) -> Ran {
        self.hostcheck_after("ulimit -d 262144 && ulimit -t 20", &own_run(more))
    }

    /// Runs the folder's own scenarios on its own host, and writes `results.json`.
    pub fn run(&self, more: &str) -> Ran {
        self.hostcheck(&own_run(more))
    }

    pub fn results(&self) -> Vec<Value> {
        serde_json::from_str::<Value>(&self.read("results.json")).unwrap()["results"].as_array().unwrap().clone()
    }

    pub fn outcomes(&self) -> Vec<String> {
        self.results().iter().map(|result| result["outcome"].as_str().unwrap().to_owned()).collect()
    }

    pub fn sandboxes(&self) -> usize {
        fs::read_dir(self.path("tmp")).unwrap().count()
    }

    /// The process id that a client wrote to this file.
    pub fn await_pid(&self, name: &str) -> i32 {
        eventually(name, || fs::read_to_string(self.path(name)).ok()?.strip_suffix('\n')?.parse().ok())
    }
}

pub fn has_namespaces() -> bool {
    Command::new("unshare").args(["-Urmn", "true"]).output().is_ok_and(|tried| tried.status.success())
}

pub fn own_run(more: &str) -> String {
    format!("run own/ --scenarios own --host sh.toml --json results.json {more}")
}

pub fn eventually<T>(what: &str, mut ready: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(value) = ready() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn is_alive(pid: i32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

pub fn repository_files(folder: &str, suffix: &str) -> Vec<PathBuf> {
    let mut files = files_below(&Path::new(REPOSITORY).join(folder));
    files.retain(|file| file.to_string_lossy().ends_with(suffix));
    assert!(!files.is_empty(), "no {suffix} files in {folder}");
    files
}

impl Ran {
    pub fn of(command: Command, input: &str) -> Self {
        let output = assert_cmd::Command::from_std(command).write_stdin(input).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        Self { code: output.status.code().unwrap_or(-1), text }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.text.contains(text), "expected {text:?} in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.text.contains(text), "did not expect {text:?} in:\n{}", self.text);
        self
    }
}
