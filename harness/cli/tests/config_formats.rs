//! Host configs in each format and shape.

use crate::support::{ADAPTER, Folder, LISTS_TOOLS};

/// The Python client as `client.toml`, with its config in this format and shape, and perhaps a fault.
fn client(format: &str, shape: &str, fault: &str) -> Folder {
    let folder = Folder::with_clients();
    let mut adapter = format!(
        "extends = '2025-11-25.toml'\n\
         env = {{ CONFIG_FORMAT = '{format}', CONFIG_SHAPE = '{shape}', CONFIG_KEY = 'mcp', FAULT = '{fault}' }}\n\
         features = ['config.skips-bad-entry', 'scope.project-wins', 'scope.replaces-entry']\n"
    );
    adapter += "command.add_stdio.args = ['add', '{{server}}', '{{command}}', '{{env_flags}}']\n\
                command.add_stdio.env_flag = ['{{name}}={{value}}']\n\
                command.remove.args = ['remove', '{{server}}']";
    for (scope, place) in [("user", "{{home}}"), ("project", "{{project}}")] {
        adapter +=
            &format!("\nscope.{scope} = {{ path = '{place}/.client.{format}', key = ['mcp'], shape = '{shape}' }}");
    }
    if shape == "list" {
        adapter += "\nserver.stdio.name = '{{server}}'\nserver.http.name = '{{server}}'";
    }
    folder.write("client.toml", adapter);
    folder
}

/// Runs these cases, and requires this outcome of each. They are below `portable/`.
#[track_caller]
fn all_end_in(outcome: &str, folder: &Folder, cases: &[&str]) {
    let ids: Vec<_> = cases.iter().map(|case| format!("portable/{case}")).collect();
    let ran = folder.hostcheck(&format!("run --exact {} --host client.toml --json results.json", ids.join(" ")));
    assert!(ran.code < 2, "{}", ran.text);
    let others: Vec<_> = folder.results().into_iter().filter(|case| case["outcome"] != outcome).collect();
    let others: Vec<_> = others.iter().map(|case| format!("{} {}", case["id"], case["reason"])).collect();
    assert_eq!((folder.results().len(), others), (cases.len(), Vec::new()), "{}", ran.text);
}

/// Each case that changes a file passes on a correct client, and fails on a careless one.
fn the_scenarios_tell_clients_apart(format: &str, shape: &str) {
    let mut reading = vec![
        "config/bad-sibling",
        "config/bad-sibling-skipped@misspelt-url",
        "config/byte-order-mark@lf",
        "config/byte-order-mark@crlf",
        "config/non-string-env",
        "config/silent-skip@server-url",
        "config/wrong-root-key@servers",
        "config/wrong-root-key@no-wrapper",
    ];
    let mut saving = vec![
        "save/file-mode",
        "save/keeps-others@from-project",
        "save/keeps-timeout",
        "save/keeps-unknown-keys@in-entry",
        "save/keeps-unknown-keys@at-root",
        "save/symlink",
        "save/unparsable-add",
    ];
    match format {
        "json" => reading.push("config/comments@comments"),
        "jsonc" => reading.extend(["config/comments@comments", "config/documented-jsonc"]),
        _ => reading.extend(["config/hash-comments@lf", "config/hash-comments@crlf"]),
    }
    let comments = format!("save/keeps-comments@{format}");
    saving.extend((format != "json").then_some(comments.as_str()));
    let others = ["config/empty-file", "config/misplaced-file@backup", "scope/replaces-entry", "save/unparsable-turn"];

    all_end_in("pass", &client(format, shape, ""), &[&reading[..], &saving, &others].concat());
    all_end_in("fail", &client(format, shape, "careless-reading"), &reading);
    all_end_in("fail", &client(format, shape, "careless-saving"), &saving);
}

#[test]
fn the_scenarios_work_on_a_json_list() {
    the_scenarios_tell_clients_apart("json", "list");
}

#[test]
fn the_scenarios_work_on_a_jsonc_map() {
    the_scenarios_tell_clients_apart("jsonc", "map");
}

#[test]
fn the_scenarios_work_on_a_toml_list() {
    the_scenarios_tell_clients_apart("toml", "list");
}

#[test]
fn the_scenarios_work_on_a_yaml_map() {
    the_scenarios_tell_clients_apart("yaml", "map");
}

#[test]
fn the_scenarios_work_on_a_yaml_list() {
    the_scenarios_tell_clients_apart("yaml", "list");
}

#[test]
fn a_removal_must_be_saved_and_spare_the_other_servers() {
    all_end_in("pass", &client("toml", "list", ""), &["save/remove"]);
    all_end_in("pass", &client("json", "map", ""), &["save/remove"]);
    all_end_in("fail", &client("json", "map", "unsaved-removal"), &["save/remove"]);
    all_end_in("fail", &client("json", "map", "removes-all"), &["save/remove"]);
}

#[test]
fn a_case_that_would_change_nothing_or_speak_another_format_is_skipped() {
    let folder = client("yaml", "list", "");
    folder.write("client.toml", folder.read("client.toml").replace("'mcp'", "'servers'"));
    let cases = ["config/wrong-root-key@servers", "config/comments@comments", "save/keeps-comments@toml"];
    all_end_in("skip", &folder, &cases);
}

#[test]
fn a_file_check_reads_each_format() {
    for extension in ["json", "jsonc", "toml", "yaml", "yml"] {
        let folder = Folder::new();
        folder.write("sh.toml", format!("{ADAPTER}[file.'{{{{home}}}}/a.{extension}']\nlist = [{{ name = 'no' }}]"));
        for (name, wanted) in [("listed", "no"), ("other", "yes")] {
            let check = format!("path = '{{{{home}}}}/a.{extension}', json.list = [{{ name = '{wanted}' }}]");
            folder.scenario(name, format!("{LISTS_TOOLS}expect.file = [{{ {check} }}]"));
        }
        folder.run("").exits(1);
        assert_eq!(folder.outcomes(), ["pass", "fail"], "{extension}");
    }
}

#[test]
fn a_list_needs_names_and_a_place() {
    let folder = Folder::new();
    let with = |keys: &str| {
        folder.write("list.toml", format!("extends = 'sh.toml'\nscope.user.shape = 'list'\n{keys}"));
        folder.hostcheck("run own/ --scenarios own --host list.toml")
    };
    with("").exits(2).says("list.toml:2").says("`server.stdio` has none");
    let bare = "server.stdio.id = '{{server}}'\nscope.user.key = []\n";
    with(&format!("{bare}scope.user.content.a = 1")).exits(2).says("no place for `content`");
    with(&format!("{bare}scope.user.path = '{{{{home}}}}/a.toml'")).exits(2).says("cannot be a list");
    folder.scenario(
        "listed",
        LISTS_TOOLS.to_owned() + "expect.file = [{ path = '{{scope.user}}', json = [{ id = 'docs' }] }]",
    );
    with(bare).exits(0);
}

#[test]
fn a_server_is_marked_only_for_a_sign_in_and_commands_get_its_url_and_arguments() {
    let folder = Folder::new();
    let keys = "extends = 'sh.toml'\nserver = { http.url = '{{url}}', stdio.args = '{{args}}' }\n\
                setting.oauth.entry.auth = true\n\
                command.login.args = ['{{url}}']\n\
                command.add_stdio = { args = ['{{arg_flags}}'], arg_flag = ['--arg={{value}}'] }";
    let steps = r#"
        [[step]]
        login = "remote"
        expect.output.contains = "{{url.docs}}"
        expect.file = [{ path = "{{scope.user}}", json.servers = { remote.auth = true, docs.auth."$present" = false } }]

        [[step]]
        add = "new"
        expect.output.contains = "--arg=-y --arg=b"

        [server]
        remote = { mock = "docs", transport = "http" }
        new = { mock = "docs", args = ["-y", "b"] }
    "#;
    folder.write("more.toml", keys).scenario("listed", format!("{LISTS_TOOLS}{steps}"));
    folder.client(r#"echo "$@"; talk"#);
    folder.hostcheck("run own/ --scenarios own --host more.toml").exits(0).says("1 passed");
}
