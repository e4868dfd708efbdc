//! Nothing of the caller's reaches a host or a report unasked, and nothing of a host's reaches the caller's files.

use std::os::unix::fs::PermissionsExt;

use crate::support::{ADAPTER, Folder, LISTS_TOOLS, Ran, files_below, has_namespaces, own_run};

const SECRET: &str = "sk-c4n\"ary/é+k3y\\9f8e7d6c";
const REPORTS: &str =
    "--junit out/junit.xml --html out/report.html --markdown out/report.md --github --golden out/golden";

/// With `KEY` passed on to the host.
fn with_key(folder: &Folder, value: &str, line: &str) -> Ran {
    folder.write("sh.toml", format!("pass_env = ['KEY']\n{ADAPTER}"));
    let mut command = folder.command(line);
    command.env("KEY", value);
    Ran::of(command, "")
}

#[track_caller]
fn assert_masked(folder: &Folder, ran: Ran) {
    let files = files_below(&folder.path("out")).into_iter().chain([folder.path("results.json")]);
    let written: String =
        files.map(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned()).collect();
    assert!(written.contains("{{pass_env.KEY}}"));
    // Parts of the secret that no escaping changes, and of its Base64.
    for part in ["c4n", "k3y", "9f8e7d6c", "OWY4ZTdk", "ZjhlN2Q2", "OGU3ZDZj"] {
        assert!(!written.contains(part) && !ran.text.contains(part), "{part} in:\n{}", ran.text);
    }
}

#[test]
fn a_passed_value_is_masked_everywhere_however_it_is_escaped_or_cut() {
    let folder = Folder::new();
    let quoted = r#"$(printf %s "$KEY" | sed 's/[\\"]/\\&/g')"#;
    folder.client(&format!(
        r#"talk '{{"jsonrpc":"2.0","id":3,"method":"ping","params":{{"key":"'"{quoted}"'"}}}}'
           printf '%s\n' "$KEY" "{quoted}" | tee saved; printf 'user:%s' "$KEY" | base64
           for n in $(seq 900); do printf '%s' "$KEY" >&2; printf %.$((n % 7))s ....... >&2; done"#
    ));
    folder.scenario("listed", format!("{LISTS_TOOLS}golden = true\ngolden_files = ['saved']"));
    folder.scenario(
        "fails",
        format!("{LISTS_TOOLS}expect.stderr = 'other'\nexpect.file = {{ path = 'saved', text = '' }}"),
    );
    let ran = with_key(&folder, SECRET, &own_run(REPORTS)).exits(1);
    assert_eq!(folder.outcomes(), ["fail", "pass"]);
    assert_masked(&folder, ran);
    assert_masked(
        &folder,
        with_key(&folder, SECRET, &own_run("-v --evidence out/evidence")).exits(1).says("host started"),
    );
    folder.client("printf '%s\\n' \"$KEY\"");
    assert_masked(&folder, with_key(&folder, SECRET, "host check sh.toml").exits(1).says("{{pass_env.KEY}}"));
}

#[test]
fn masking_changes_no_verdict() {
    for value in ["1", "true", "tools/list", "stdio", "hunter2-hunter2"] {
        let folder = Folder::new();
        folder.scenario("listed", format!("{LISTS_TOOLS}expect.mock.docs.env.KEY = '{value}'"));
        folder.scenario("prints", format!("{LISTS_TOOLS}expect.stdout.lacks = '{value}'")).client("talk; echo $KEY");
        let ran = with_key(&folder, value, &own_run("--evidence kept")).exits(1);
        assert_eq!(folder.outcomes(), ["pass", "fail"], "{value}");
        assert!(!ran.text.contains("hunter2") && !folder.read("results.json").contains("hunter2"));
        // The stored evidence lacks the value, so it must not be taken to say otherwise.
        folder.hostcheck("judge kept").exits(3).says("must run again");
    }
}

#[test]
fn nothing_of_the_callers_lies_above_a_sandbox() {
    let folder = Folder::new();
    let names = [".env", "tmp/.env", ".mcp.json", "AGENTS.md", "tmp/acme.json", ".acme/settings", "node_modules/a"];
    let searches = names.map(|name| name.trim_start_matches("tmp/")).join(" ");
    folder.client(&format!("talk; while test \"$PWD\" != /; do cd ..; cat {searches} 2>/dev/null; done"));
    for name in names {
        folder.write(name, "canary");
        folder.run("").exits(0);
        assert!(!folder.read("results.json").contains("canary"), "{name}");
        folder.hostcheck_after("export HOSTCHECK_BACKEND=portable", &own_run("")).exits(0);
        assert!(!folder.read("results.json").contains("canary"), "{name} on the portable back end");
        let top = folder.path(name.strip_suffix("/settings").or(name.strip_suffix("/a")).unwrap_or(name));
        std::fs::remove_dir_all(&top).or_else(|_| std::fs::remove_file(&top)).unwrap();
    }
}

#[test]
fn the_accounts_home_is_the_sandboxs_or_the_run_says_otherwise() {
    let folder = Folder::new();
    folder.client("talk; getent passwd \"$(id -u)\" | cut -d: -f6");
    folder.scenario("listed", format!("{LISTS_TOOLS}expect.stdout = \"{{{{home}}}}\\n\""));
    let with_etc = "[[file]]\npath = '{{system}}/etc/hostcheck-test/policy'\ntext = ''";
    folder.scenario("with-etc", format!("{}\n{with_etc}", folder.read("own/own/listed.toml")));
    let ran = folder.run("--repeat 2 --jobs 1");
    if has_namespaces() {
        ran.exits(0)
    } else {
        ran.says("gets your real one")
    };
}

#[test]
fn reports_and_evidence_follow_the_callers_umask() {
    let folder = Folder::new();
    folder.scenario("listed", format!("{LISTS_TOOLS}golden = true"));
    folder.hostcheck_after("umask 077", &own_run(&format!("{REPORTS} --evidence out/evidence"))).exits(0);
    for file in files_below(&folder.path("out")).into_iter().chain([folder.path("results.json")]) {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{}", file.display());
    }
}

#[test]
fn the_commands_for_a_browser_and_a_keychain_are_stand_ins() {
    let folder = Folder::new();
    let checks = "until.event.match.browser_opened.url = 'nonsense'\n[[step]]\nclose = {}\nexpect.exit = 44";
    folder.scenario("listed", format!("{LISTS_TOOLS}{checks}"));
    folder.client("talk; open nonsense; security find-generic-password").run("").exits(0);
}

#[test]
fn a_large_file_is_searched_too() {
    let folder = Folder::new();
    folder.scenario("listed", format!("{LISTS_TOOLS}expect.not_on_disk = 'canary'"));
    folder.client("talk; truncate -s $((70 * 1048576 - 3)) big; echo canary >>big").run("").exits(1).says("/big");
}
