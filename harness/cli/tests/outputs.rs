//! An output never replaces an input, another output or a file of another kind.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use crate::support::{ADAPTER, Folder, eventually};

const RUN: &str = "run own/ --scenarios own --host sh.toml";

#[test]
fn a_run_refuses_a_harmful_output_before_it_starts() {
    let folder = Folder::new();
    folder.client("touch \"$here/started\"; talk").write("empty.toml", "").write("package.json", "{\"format\": 1}");
    folder.write("index.html", "<!doctype html><title>Mine</title>").write("notes.md", "## Notes");
    symlink("missing.out", folder.path("link")).unwrap();
    symlink("own", folder.path("alias")).unwrap();
    fs::hard_link(folder.path("empty.toml"), folder.path("hard")).unwrap();
    for (outputs, cause) in [
        ("--json sh.toml", "overwrite the input sh.toml"),
        ("--baseline empty.toml --json hard", "overwrite the input empty.toml"),
        ("--junit own/own/listed.toml", "another kind"),
        ("--json package.json", "another kind"),
        ("--html index.html", "another kind"),
        ("--markdown notes.md", "another kind"),
        ("--matrix client.sh", "another kind"),
        ("--json out --html ./new/../out", "--json out writes there too"),
        ("--json link --html missing.out", "writes there too"),
        ("--json own/x --html alias/x", "writes there too"),
        ("--json out --html out/page", "writes there too"),
        ("--json own", "a folder"),
        ("--json sh.toml/out", "not a folder"),
        ("--json golden/sh/own/listed.snap.new", "for a golden"),
    ] {
        folder.hostcheck(&format!("{RUN} {outputs}")).exits(2).says(cause);
    }
    folder.hostcheck_after("true", &format!("{RUN} --json log >log")).exits(2).says("own output");
    assert!(!folder.path("started").exists());
    assert_eq!(folder.read("sh.toml"), ADAPTER);
}

#[test]
fn an_earlier_output_is_replaced_only_by_its_own_kind() {
    let folder = Folder::new();
    let kinds = ["json", "junit", "html", "markdown", "matrix"];
    let all = kinds.map(|kind| format!("--{kind} {kind}")).join(" ");
    for _ in 0..2 {
        folder.hostcheck(&format!("{RUN} {all}")).exits(0);
    }
    folder.write("b.json", folder.read("json"));
    for (kind, other) in kinds.iter().flat_map(|kind| kinds.map(|other| (*kind, other))) {
        folder.hostcheck(&format!("report b.json --{kind} {other}")).exits(if kind == other { 0 } else { 2 });
    }
    folder.hostcheck("report b.json --json b.json").exits(2).says("the input b.json");
    for other in ["b.json", "json", "sh.toml", "markdown"] {
        let before = folder.read(other);
        folder.hostcheck(&format!("baseline b.json {other}")).exits(2);
        assert_eq!(folder.read(other), before);
    }
}

#[test]
fn a_redirected_stream_is_added_to() {
    let folder = Folder::new();
    folder.run("").exits(0);
    for (redirect, keeps_earlier) in
        [("/dev/stdout >>log", true), ("/dev/fd/3 3>>log >&3", true), ("/dev/stdout >log", false)]
    {
        folder.write("log", "earlier\n");
        folder.hostcheck_after("true", &format!("report results.json --matrix {redirect}")).exits(0);
        let log = folder.read("log");
        assert_eq!(log.starts_with("earlier\n"), keeps_earlier, "{log}");
        assert!(log.contains("sh 1.0.0: ") && log.contains("| Area |") && log.ends_with("1 judged\n"), "{log}");
    }
}

#[test]
fn a_mock_replaces_only_its_own_certificate_and_journal() {
    let folder = Folder::new();
    let key = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n";
    folder
        .write("echo.toml", "tools = []")
        .write("server.pem", key)
        .write("other.pem", key.replace("PRIVATE KEY", "CERTIFICATE"));
    folder.hostcheck("mock echo.toml --journal echo.toml").exits(2).says("the input");
    folder.hostcheck("mock echo.toml --journal server.pem").exits(2).says("another kind");
    for _ in 0..2 {
        folder.hostcheck("mock echo.toml --journal seen.jsonl").exits(0);
        let before = fs::read(folder.path("own.pem")).ok();
        let mut mock = folder.command("mock echo.toml --listen 0 --tls own.pem").stdout(Stdio::null()).spawn().unwrap();
        eventually("a new certificate", || (fs::read(folder.path("own.pem")).ok() != before).then_some(()));
        mock.kill().unwrap();
        mock.wait().unwrap();
    }
    folder.write("both.pem", folder.read("own.pem") + key);
    for file in ["server.pem", "other.pem", "both.pem", "seen.jsonl", "new --journal new"] {
        folder.hostcheck(&format!("mock echo.toml --listen 0 --tls {file}")).exits(2);
    }
    assert_eq!(folder.read("server.pem"), key);
}
