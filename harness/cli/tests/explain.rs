//! `hostcheck explain`, always on a scratch home, project and folder of managed settings.

use std::collections::BTreeMap;
use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const PROJECT_FILE: &str = "my projekt é/.mcp.json";
const CLAUDE_STATE: &str = "home/.claude.json";
const CLAUDE_SETTINGS: &str = "home/.claude/settings.json";
const MUSE_SETTINGS: &str = "home/.config/muse/settings.json";

struct Machine {
    root: PathBuf,
    _scratch: TempDir,
}

struct Explained {
    code: i32,
    json: Value,
    /// The report for a terminal.
    text: String,
}

impl Machine {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        for folder in ["home", "managed", "my projekt é/.git"] {
            fs::create_dir_all(root.join(folder)).unwrap();
        }
        Self { root, _scratch: scratch }
    }

    /// Both hosts trust the project and approve its servers.
    fn trusting() -> Self {
        let machine = Self::new();
        let trust = json!({ "projects": { machine.project(): { "decision": "trusted" } } });
        machine.json("home/.config/muse/trust.json", trust);
        machine.json(CLAUDE_SETTINGS, json!({ "enableAllProjectMcpServers": true }));
        machine
    }

    fn project(&self) -> String {
        self.root.join("my projekt é").to_str().unwrap().to_owned()
    }

    fn write(&self, file: &str, text: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.root.join(file).parent().unwrap()).unwrap();
        fs::write(self.root.join(file), text).unwrap();
        self
    }

    fn json(&self, file: &str, value: Value) -> &Self {
        self.write(file, format!("{value:#}"))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hostcheck"));
        command.env_clear().env("HOME", self.root.join("home")).env("TOKEN", "SECRET").current_dir(&self.root);
        command.args(["explain", "--managed-dir", "managed"]);
        command
    }

    fn explain(&self, options: &str) -> Explained {
        let run = |format: &[&str]| {
            let output = self.command().arg(self.project()).args(options.split_whitespace()).args(format).output();
            let output = output.unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stderr), "");
            let printed = String::from_utf8(output.stdout).unwrap();
            (output.status.code().unwrap(), printed.replace(&format!("{}/", self.root.display()), ""))
        };
        let ((code, json), (text_code, text)) = (run(&["--json"]), run(&[]));
        assert_eq!(code, text_code);
        Explained { code, json: serde_json::from_str(&json).unwrap(), text }
    }
}

impl Explained {
    fn servers(&self) -> &[Value] {
        self.json["servers"].as_array().unwrap()
    }

    /// `name fate` for each entry of the file, sorted.
    fn fates(&self, file: &str) -> Vec<String> {
        let of_file = self.servers().iter().filter(|server| server["file"] == file);
        let mut fates: Vec<_> =
            of_file.map(|server| format!("{} {}", text(&server["name"]), text(&server["fate"]))).collect();
        fates.sort();
        fates
    }

    fn server(&self, name: &str) -> &Value {
        self.servers().iter().find(|server| server["name"] == name).unwrap()
    }

    fn file(&self, file: &str) -> &Value {
        self.json["files"].as_array().unwrap().iter().find(|listed| listed["file"] == file).unwrap()
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// `kind line rule` for each finding about a file or an entry.
fn findings(report: &Value) -> Vec<String> {
    let describe = |found: &Value| format!("{} {} {}", text(&found["kind"]), found["line"], text(&found["rule"]));
    report["findings"].as_array().unwrap().iter().map(describe).collect()
}

fn files_below(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_below(&path));
        }
        files.insert(path.clone(), fs::read(&path).unwrap_or_default());
    }
    files
}

#[test]
fn claude_gives_each_entry_of_each_file_its_fate() {
    let machine = Machine::new();
    let entry = |command| json!({ "command": command });
    let state = json!({
        "mcpServers": { "both": entry("a"), "off": entry("b"), "denied": entry("c"), "waiting": entry("d") },
        "projects": {
            machine.project(): { "disabledMcpServers": ["off"] },
            "/elsewhere": { "mcpServers": { "theirs": entry("e") } },
        },
    });
    let settings = json!({
        "enabledMcpjsonServers": ["both"],
        "disabledMcpjsonServers": ["rejected"],
        "mcpServers": { "misplaced": entry("f") },
        "statusLine": { "type": "command", "command": "no server" },
    });
    let project = json!({ "mcpServers": { "both": entry("g"), "waiting": entry("h"), "rejected": entry("i") } });
    machine.json(CLAUDE_STATE, state).json(CLAUDE_SETTINGS, settings).json(PROJECT_FILE, project);
    machine.json("managed/managed-settings.json", json!({ "deniedMcpServers": [{ "serverName": "denied" }] }));

    let explained = machine.explain("--dialect claude");
    assert_eq!(explained.code, 0);
    assert_eq!(
        explained.fates(CLAUDE_STATE),
        ["both shadowed", "denied disabled", "off disabled", "theirs ignored", "waiting loads"]
    );
    assert_eq!(explained.fates(PROJECT_FILE), ["both loads", "rejected disabled", "waiting unapproved"]);
    assert_eq!(explained.fates(CLAUDE_SETTINGS), ["misplaced ignored"]);
    assert_eq!(explained.file(".mcp.json")["state"], "missing", "the folder above the repository is consulted");

    machine.json("managed/managed-mcp.json", json!({ "mcpServers": { "only": entry("j") } }));
    let explained = machine.explain("--dialect claude");
    let loading: Vec<_> = explained.servers().iter().filter(|server| server["fate"] != "ignored").collect();
    assert_eq!((loading.len(), &loading[0]["name"], explained.servers().len()), (1, &json!("only"), 10));
}

#[test]
fn every_error_is_named_with_its_line_even_in_an_untrusted_workspace() {
    let file = r#"{ "mcpServers": {
  "good": { "command": "a" },
  "bad": {
    "command": 1,
    "args": "b",
    "env": { "C": 2 }
  },
  "worse": { "command": "a", "env": null }
} }"#;
    for written in [file.to_owned(), format!("\u{feff}{}", file.replace('\n', "\r\n"))] {
        let machine = Machine::new();
        machine.write(PROJECT_FILE, written);
        let (claude, muse) = (machine.explain("--dialect claude"), machine.explain("--dialect muse"));
        for explained in [&claude, &muse] {
            assert_eq!(explained.code, 1);
            assert_eq!(explained.fates(PROJECT_FILE), ["bad invalid", "good unapproved", "worse invalid"]);
            assert_eq!(explained.server("bad")["line"], 3);
        }
        assert_eq!(
            findings(claude.server("bad")),
            ["error 4 claude.entry.command", "error 5 claude.entry.args", "error 6 claude.entry.env"]
        );
        assert_eq!(findings(muse.server("bad")), [4, 5, 6].map(|line| format!("error {line} muse.entry.field-types")));
        assert_eq!(findings(muse.server("worse")), ["error 8 muse.settings.null"]);
    }
}

#[test]
fn a_file_that_cannot_be_read_is_invalid_and_the_rest_is_still_explained() {
    let machine = Machine::trusting();
    machine.json(MUSE_SETTINGS, json!({ "schema_version": 1, "mcpServers": { "mine": { "command": "a" } } }));
    machine.json(CLAUDE_STATE, json!({ "mcpServers": { "mine": { "command": "a" } } }));
    machine.write(PROJECT_FILE, "{ \"mcpServers\": {\n  // a comment\n} }");
    let (claude, muse) = (machine.explain("--dialect claude"), machine.explain("--dialect muse"));
    assert_eq!((claude.code, muse.code), (1, 1));
    assert_eq!(findings(claude.file(PROJECT_FILE)), ["error 2 claude.scope.project"]);
    assert_eq!(findings(muse.file(PROJECT_FILE)), ["error 2 muse.project.invalid"]);
    assert_eq!(claude.fates(CLAUDE_STATE), ["mine loads"]);
    assert_eq!(muse.fates(MUSE_SETTINGS), ["mine disabled"]);

    // A fault in a host's own file stops the host.
    machine.json(PROJECT_FILE, json!({ "mcpServers": { "docs": { "command": "a" } } }));
    machine.write(CLAUDE_STATE, "{").write(MUSE_SETTINGS, "{}");
    let both = machine.explain("");
    assert_eq!((both.code, both.fates(PROJECT_FILE)), (1, vec!["docs disabled".to_owned(); 2]));
    assert_eq!([&both.file(CLAUDE_STATE)["state"], &both.file(MUSE_SETTINGS)["state"]], ["invalid"; 2]);
    let shown = machine.write(MUSE_SETTINGS, r#"{ "schema_version": 1.0 }"#).explain("--dialect muse").text;
    assert!(shown.contains("expected a whole number"), "{shown}");
}

#[test]
fn an_error_in_an_untrusted_project_leaves_the_users_muse_servers_alone() {
    let machine = Machine::new();
    machine.json(MUSE_SETTINGS, json!({ "schema_version": 1, "mcp_servers": { "mine": { "command": "a" } } }));
    machine.json(PROJECT_FILE, json!({ "mcpServers": { "mine": { "args": 1 } } }));
    let explained = machine.explain("--dialect muse");
    assert_eq!([explained.fates(MUSE_SETTINGS), explained.fates(PROJECT_FILE)], [["mine loads"], ["mine invalid"]]);
}

#[test]
fn an_entry_that_muse_cannot_take_from_its_file_is_invalid() {
    let machine = Machine::trusting();
    let settings = json!({ "schema_version": 1, "mcpServers": {}, "mcp_servers": { "old": { "command": "a" } } });
    machine.json(MUSE_SETTINGS, settings).json(PROJECT_FILE, json!({ "mcpServers": { "gone": null } }));
    let explained = machine.explain("--dialect muse");
    assert_eq!([explained.fates(MUSE_SETTINGS), explained.fates(PROJECT_FILE)], [["old invalid"], ["gone invalid"]]);
}

#[test]
fn near_misses_and_repeated_keys_are_listed() {
    let machine = Machine::trusting();
    machine.json("my projekt é/.claude/mcp.json", json!({ "mcpServers": { "misplaced": { "command": "a" } } }));
    machine.json("my projekt é/.vscode/mcp.json", json!({ "servers": { "editor": { "url": "u" } } }));
    machine.json("my projekt é/.gemini/settings.json", json!({ "theme": "dark" }));
    machine
        .write(PROJECT_FILE, "{ \"mcpServers\": {\n\"a\": { \"command\": \"1\" },\n\"a\": { \"command\": \"2\" } } }");
    let explained = machine.explain("--dialect claude");
    assert_eq!(explained.code, 0);
    assert_eq!(explained.fates("my projekt é/.claude/mcp.json"), ["misplaced ignored"]);
    assert_eq!(explained.fates("my projekt é/.vscode/mcp.json"), ["editor ignored"]);
    assert!(!explained.text.contains(".gemini"));
    assert_eq!(explained.fates(PROJECT_FILE), ["a loads", "a shadowed"]);
    assert_eq!(explained.server("a")["line"], 3);

    for wrong in [json!({ "servers": { "a": { "command": "1" } } }), json!({ "a": { "command": "1" } })] {
        let explained = machine.json(PROJECT_FILE, wrong).explain("--dialect claude");
        assert_eq!((explained.code, explained.fates(PROJECT_FILE)), (1, vec!["a ignored".to_owned()]));
        assert_eq!(machine.explain("--dialect muse").server("a")["reason"], "it is not directly under mcpServers");
    }
}

#[test]
fn other_clients_entries_are_found_in_their_own_formats() {
    let machine = Machine::trusting();
    let file = |name: &str| format!("my projekt é/{name}");
    let commented = "{ /* é\n */ \"servers\": {\n// \"old\": {},\n\"editor\": { \"url\": \"http://SECRET\", },\n} }";
    machine.write(&file(".vscode/mcp.json"), commented);
    machine
        .write(&file(".codex/config.toml"), "model = 'a'\n[mcp_servers.codex]\n[mcp_servers.codex.env]\nA = 'SECRET'");
    machine.write("home/.codex/config.toml", "# no mcp here\nmodel = 'a'");
    let program = json!({ "command": "a" });
    let zed = json!({ "context_servers": { "zed": program }, "agent_servers": { "agent": program } });
    machine.json(&file(".zed/settings.json"), zed).write(&file(".roo/mcp.json"), r#"{ "mcpServers": SECRET"#);

    for dialect in ["--dialect claude", "--dialect muse"] {
        let explained = machine.explain(dialect);
        let found: Vec<_> =
            explained.servers().iter().map(|it| format!("{} {}", text(&it["name"]), it["line"])).collect();
        assert_eq!(found, ["codex 2", "editor 4", "zed 3"]);
        assert_eq!((explained.code, findings(explained.file(&file(".roo/mcp.json"))).len()), (0, 1));
        assert!(!explained.text.contains("SECRET") && !explained.text.contains("~/.codex"), "{}", explained.text);
    }
}

#[test]
fn entries_of_other_clients_share_one_reason_and_a_copy_needs_no_fix() {
    let machine = Machine::trusting();
    let entry = json!({ "command": "a" });
    machine.json(PROJECT_FILE, json!({ "mcpServers": { "copied": entry } }));
    machine.json("my projekt é/.cursor/mcp.json", json!({ "mcpServers": { "a": entry, "b": entry, "copied": entry } }));
    let shown = machine.explain("").text;
    let expected = "  ignored     a  ./.cursor/mcp.json:3
  ignored     b  ./.cursor/mcp.json:6
      Claude Code does not read servers from this file [claude.scope.project]
        fix: To use it here too, copy the entry under mcpServers in .mcp.json or ~/.claude.json.
  ignored     copied  ./.cursor/mcp.json:9
      Claude Code does not read servers from this file; the entry of the same name in ./.mcp.json counts \
[claude.scope.project]\n\n";
    assert!(shown.contains(expected), "{shown}");
    assert!(shown.ends_with("Entry\n  loads       loads       copied  ./.mcp.json:3\n"), "{shown}");
}

#[test]
fn the_fix_for_a_syntax_error_names_its_cause() {
    let cases: [(&[u8], &str); 11] = [
        ("{ \"é\": 1, // note\n}".as_bytes(), "Remove the comment"),
        (b"{ \"a\": 1,\r\n}", "Remove the comma"),
        (b"{ \"a\": 1\n  \"b\": 2 }", "Add the comma"),
        (b"```json\n{}\n```", "Markdown fence"),
        ("{ “a”: 1 }".as_bytes(), "straight double quotes"),
        (br#"{ "a": "C:\Users" }"#, "Double each backslash"),
        (b"{ \"a\": \"b,\n}", "Close the string"),
        (br#"{ "a": NaN }"#, "NaN"),
        (br#""mcpServers": {}"#, "one pair of braces"),
        (br#"{ "a": {"#, "ends too early"),
        (b"\xff\xfe{\0}\0", "UTF-8"),
    ];
    for (written, expected) in cases {
        let machine = Machine::new();
        let files = [PROJECT_FILE, CLAUDE_STATE, CLAUDE_SETTINGS, MUSE_SETTINGS];
        let explained = files.iter().fold(&machine, |machine, file| machine.write(file, written)).explain("");
        let invalid = explained.json["files"].as_array().unwrap().iter().filter(|file| file["state"] == "invalid");
        let fixes: Vec<_> = invalid.map(|file| text(&file["findings"][0]["fix"])).collect();
        assert!(fixes.len() == 5 && fixes.iter().all(|fix| fix.contains(expected)), "{expected}: {fixes:?}");
    }
}

#[test]
fn the_entries_of_a_file_with_comments_are_invalid_with_it() {
    let machine = Machine::trusting();
    let servers = r#"{ "a": { "command": "a" }, }"#;
    machine.write(PROJECT_FILE, format!("// note\n{{ \"mcpServers\": {servers} }}"));
    machine.write(MUSE_SETTINGS, format!(r#"{{ "schema_version": 1, "mcp_servers": {servers} }}"#));
    let explained = machine.explain("");
    assert_eq!(explained.fates(PROJECT_FILE), ["a invalid"; 2]);
    assert_eq!(explained.fates(MUSE_SETTINGS), ["a invalid"]);
    assert!(explained.servers().iter().all(|server| text(&server["fix"]).starts_with("Remove the comm")));
}

#[test]
fn a_reference_in_the_syntax_of_a_shell_or_an_editor_is_found_with_its_line() {
    let file = r#"{ "mcpServers": { "a": { "command": "a",
  "args": ["${workspaceFolder}", "${input:SECRET}", "${CLAUDE_PLUGIN_ROOT}"],
  "env": { "A": "$SECRET",
    "B": "%SECRET%",
    "C": "$5", "D": "pa$SWORD", "E": "$$F", "G": "${TOKEN}" } },
"b": { "type": "sse", "url": "u",
  "headers": { "A": "Bearer $SECRET" } } } }"#;
    let machine = Machine::trusting();
    machine.write(PROJECT_FILE, file);
    let (claude, muse) = (machine.explain("--dialect claude"), machine.explain("--dialect muse"));
    let (missing, syntax) = ("warning 1 claude.expand.missing", |line| format!("warning {line} claude.expand.syntax"));
    assert_eq!(findings(claude.server("a")), [missing, missing, &syntax(3), &syntax(4), &syntax(2)]);
    assert_eq!(findings(claude.server("b")), [syntax(7)]);
    assert!(claude.text.contains("Only editors fill this in") && claude.text.contains("loaded as a plugin"));
    let bare = |line| format!("warning {line} muse.expand.bare-dollar");
    assert_eq!(findings(muse.server("a")), [&bare(3), &bare(4), "warning 2 muse.expand.env-values-only"]);
    assert!(text(&muse.server("b")["fix"]).contains("cannot use SSE"));
    assert!(!claude.text.contains("SECRET") && !muse.text.contains("SECRET"));
}

#[test]
fn a_rejection_names_its_file_and_a_misspelt_one_is_found() {
    let machine = Machine::trusting();
    let entry = json!({ "command": "a" });
    machine.json(PROJECT_FILE, json!({ "mcpServers": { "off": entry, "docs": entry, "wiki": entry, "Wiki": entry } }));
    let rejected = json!({ "disabledMcpjsonServers": ["off", " Docs", "Wiki"] });
    let explained = machine.json("my projekt é/.claude/settings.local.json", rejected).explain("--dialect claude");
    assert!(explained.text.contains("disabledMcpjsonServers in ./.claude/settings.local.json names it"));
    assert_eq!(explained.fates(PROJECT_FILE), ["Wiki disabled", "docs loads", "off disabled", "wiki loads"]);
    assert_eq!(findings(explained.server("docs")), ["warning null claude.settings.approval"]);
    assert!(findings(explained.server("wiki")).is_empty());
}

#[test]
fn muse_says_where_each_field_came_from_and_what_a_rewrite_loses() {
    let machine = Machine::trusting();
    let settings = r#"{ "schema_version": 1, "mcpServers": {
  "docs": { "command": "a", "env": { "A": "1", "B": "${UNSET}" },
    "mode": "required",
    "cwd": "/srv" },
  "old": { "command": "a" }
} }"#;
    let project = "{ \"mcpServers\": {\n\"docs\": { \"env\": { \"B\": \"2\" } },\n\"old\": { \"command\": \"b\" } } }";
    let explained = machine.write(MUSE_SETTINGS, settings).write(PROJECT_FILE, project).explain("--dialect muse");
    assert_eq!(explained.code, 0);
    assert_eq!(explained.fates(MUSE_SETTINGS), ["docs loads", "old shadowed"]);
    assert_eq!(explained.fates(PROJECT_FILE), ["docs loads", "old loads"]);
    let docs = explained.server("docs");
    let origin = |field| &docs["fields"].as_array().unwrap().iter().find(|it| it["field"] == field).unwrap()["file"];
    assert_eq!([origin("command"), origin("env.A"), origin("env.B")], [MUSE_SETTINGS, MUSE_SETTINGS, PROJECT_FILE]);
    assert_eq!(findings(docs), ["loss 4 muse.rewrite.dropped"]);
}

#[test]
fn plugins_of_both_hosts_are_explained() {
    let machine = Machine::new();
    let copy = |name: &str| json!([{ "installPath": machine.root.join(name) }]);
    let installed = json!({ "plugins": { "on@shop": copy("on"), "off@shop": copy("off") } });
    machine.json("home/.claude/plugins/installed_plugins.json", installed);
    machine.json("home/.claude/plugins/known_marketplaces.json", json!({ "shop": {} }));
    machine.json(CLAUDE_SETTINGS, json!({ "enabledPlugins": { "on@shop": true } }));
    machine.json(CLAUDE_STATE, json!({ "mcpServers": { "mine": { "command": "same" } } }));
    machine.json("on/.mcp.json", json!({ "a": { "command": "a" }, "twin": { "command": "same" } }));
    machine.json("off/.mcp.json", json!({ "mcpServers": { "b": { "command": 1 } } }));
    let manifest = "home/.local/share/muse/plugins/packages/kit/.muse-plugin/plugin.json";
    let servers = json!([{ "id": "c", "transport": "stdio", "command": ["c"] }]);
    machine.json(manifest, json!({ "name": "kit", "capabilities": { "mcpServers": servers } }));

    let explained = machine.explain("");
    assert_eq!(explained.code, 0);
    assert_eq!(explained.fates("on/.mcp.json"), ["plugin:on:a loads", "plugin:on:twin shadowed"]);
    assert_eq!(explained.fates("off/.mcp.json"), ["plugin:off:b disabled"]);
    assert_eq!(explained.fates(manifest), ["plugin:kit:c unapproved"]);
}

#[test]
fn a_departure_is_named_only_where_the_real_host_loads_the_entry() {
    let machine = Machine::new();
    let servers = json!({ "my.docs": { "command": "a" }, "my.bad": { "command": 1 } });
    let explained =
        machine.write(CLAUDE_STATE, json!({ "mcpServers": servers }).to_string()).explain("--dialect claude");
    assert_eq!(
        findings(explained.server("my.docs")),
        ["error 1 claude.name.characters", "departure null claude.name.characters"]
    );
    assert!(!findings(explained.server("my.bad")).concat().contains("departure"));
}

#[test]
fn no_configured_value_is_printed_wherever_it_stands() {
    let entries = json!({
        "a": { "command": "SECRET", "args": ["SECRET"], "env": { "A": "SECRET ", "B": "${TOKEN}", "C=SECRET": " " } },
        "b": { "type": "streamable-http", "url": "https://u:SECRET@h/?k=SECRET", "headers": { "A: SECRET": "SECRET" } },
        "c": { "command": "a", "args": "SECRET", "env": { "A=SECRET": 1, "B=SECRET": null }, "timeout": "SECRET" },
        "d": { "type": "SECRET", "url": "SECRET", "headers": "SECRET", "mode": "SECRET" },
        "e": { "type": "http", "url": "${TOKEN}", "oauth": "SECRET", "tools": ["SECRET"], "A: SECRET": 1 },
        "f": { "command": "a", "env": { "A": "${UNSET:-SECRET}", "B": "${SECRET SECRET}", "C": "${env:SECRET}" } },
        "g": { "type": "http", "url": "u", "headers": { "A": "${NESTED}", "B": "${NPM_TOKEN:-SECRET}" } },
        "h": "SECRET",
    });
    let wrong_types = json!({
        "schema_version": "SECRET", "mcpServers": "SECRET", "env": "SECRET", "projects": "SECRET", "rules": "SECRET",
    });
    let sound = json!({ "schema_version": 1, "mcpServers": entries, "env": { "NESTED": "${SECRET}" } });
    let muse_files = ["home/.config/muse/trust.json", "home/.config/muse/approval-policy.json", MUSE_SETTINGS];
    let files = [PROJECT_FILE, CLAUDE_STATE, CLAUDE_SETTINGS, "my projekt é/.cursor/mcp.json"];
    for content in [sound, wrong_types, json!("SECRET"), json!({ "schema_version": 1, "provider": "SECRET" })] {
        let machine = Machine::new();
        for file in files.iter().chain(&muse_files) {
            machine.json(file, content.clone());
        }
        let explained = machine.explain("");
        assert_eq!(explained.code, 1);
        let printed = format!("{}{:#}", explained.text, explained.json);
        assert_eq!(printed.lines().find(|line| line.contains("SECRET")), None);
    }
}

#[test]
fn it_starts_contacts_and_writes_nothing() {
    let machine = Machine::trusting();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, script) =
        (format!("http://{}/", listener.local_addr().unwrap()), format!(": > '{}/ran'", machine.project()));
    let servers = json!({ "schema_version": 1, "mcpServers": {
        "program": { "command": "/bin/sh", "args": ["-c", script] },
        "remote": { "type": "streamable-http", "url": url, "headersHelper": script },
    } });
    machine.json(CLAUDE_STATE, servers.clone()).json(MUSE_SETTINGS, servers);
    let before = files_below(&machine.root);

    assert_eq!(machine.explain("").fates(MUSE_SETTINGS), ["program loads", "remote loads"]);
    assert_eq!(files_below(&machine.root), before);
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn a_name_cannot_control_the_terminal() {
    let machine = Machine::new();
    let servers = json!({ "a\u{1b}[2J\n  loads  forged": { "command": "a", "b\r": 1 } });
    let shown = machine.json(PROJECT_FILE, json!({ "mcpServers": servers })).explain("").text;
    assert!(shown.contains(r"a\u{1b}[2J\n  loads  forged") && !shown.contains(['\u{1b}', '\r']), "{shown}");
}

#[test]
fn a_missing_folder_or_home_is_bad_usage() {
    let machine = Machine::new();
    assert_eq!(machine.command().arg("absent").output().unwrap().status.code(), Some(2));
    assert_eq!(machine.command().env_remove("HOME").output().unwrap().status.code(), Some(2));
}

#[test]
fn every_rule_that_it_can_cite_is_declared() {
    let read_all = |folder: &str, suffix: &str| {
        let files = files_below(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
        let wanted = files.into_iter().filter(|(path, _)| path.to_string_lossy().ends_with(suffix));
        wanted.map(|(_, bytes)| String::from_utf8(bytes).unwrap()).collect::<String>()
    };
    let declared = read_all("scenarios", "rules.toml");
    for dialect in ["claude", "muse"] {
        let source = read_all(&format!("harness/engine/src/{dialect}/explain"), ".rs");
        let cited: Vec<_> = source.split('"').filter(|text| text.starts_with(&format!("{dialect}."))).collect();
        assert!(cited.len() > 20);
        for rule in cited {
            assert!(declared.contains(&format!("[rule.\"{rule}\"]")), "{rule}");
        }
    }
}

#[test]
fn the_example_in_the_docs_is_what_it_prints() {
    let page = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/explain.md")).unwrap();
    let block = |info: &str| page.split_once(&format!("```{info}\n")).unwrap().1.split_once("```").unwrap().0;
    let shown = Machine::trusting().write(PROJECT_FILE, block("json")).explain("").text;
    for part in block("text").split("...\n") {
        assert!(shown.contains(part), "{part}\nis not in:\n{shown}");
    }
}
