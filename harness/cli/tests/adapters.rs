//! Writing and trying an adapter.

use crate::support::{ADAPTER, Folder};

#[test]
fn a_new_adapter_is_valid_and_overwrites_nothing() {
    let folder = Folder::new();
    folder.hostcheck("host new acme").exits(0).says("host check acme.toml");
    folder.hostcheck("host check acme.toml --bin true").exits(1).says("ok  starts").says("FAIL  reads our config");
    folder.write("acme.toml", "mine").hostcheck("host new acme").exits(2);
    assert_eq!(folder.read("acme.toml"), "mine");
}

#[test]
fn the_check_stops_at_the_first_stage_that_fails_and_says_what_to_change() {
    let folder = Folder::new();
    let check = || folder.hostcheck("host check sh.toml");
    folder.client("no-such-program");
    check().exits(1).says("FAIL  starts").says("no-such-program").says("`programs`");
    folder.client("true");
    check().exits(1).says("FAIL  reads our config").says("servers.json").says("`scope.user`");
    folder.client("\"$HOSTCHECK_SANDBOX/mocks/probe\" </dev/null");
    check().exits(1).says("FAIL  reaches a mock");
    folder.client("talk");
    check().exits(0).says("skip  reaches the model");
    folder.write("sh.toml", format!("model = true\n{ADAPTER}[command.turn]\nargs = []"));
    check().exits(1).says("FAIL  reaches the model").says("{{model}}");
    folder.write("sh.toml", format!("{ADAPTER}[command.call]\nargs = []"));
    check().exits(1).says("FAIL  calls a tool").says("`setting.approve`");
}

#[test]
fn both_engine_adapters_pass_every_stage() {
    for host in ["engine-muse", "engine-claude"] {
        Folder::new().hostcheck(&format!("host check {host}")).exits(0).says("ok  calls a tool").never_says("skip");
    }
}

#[test]
fn a_client_with_no_model_loop_is_judged_by_the_journal() {
    let folder = Folder::new();
    folder.write("sh.toml", format!("{ADAPTER}[command.call]\nargs = ['{{{{tool}}}}', '{{{{arguments}}}}']"));
    folder.client(
        r#"talk '{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"'"$1"'","arguments":'"$2"'}}'"#,
    );
    let step =
        "turn.calls = [{ mock = 'docs', tool = 'echo', arguments.n = 1 }]\nexpect.mock.docs.arguments = [{ n = 1 }]";
    folder.scenario("listed", crate::support::LISTS_TOOLS.replace("turn = {}", step)).run("").exits(0);
    assert_eq!(folder.outcomes(), ["pass"]);
}

#[test]
fn a_bundled_adapter_can_be_read_without_a_checkout() {
    Folder::new().hostcheck("host show gemini").exits(0).says("[scope.user]");
}

#[test]
fn a_setting_for_every_scenario_reaches_every_entry() {
    let folder = Folder::new();
    folder.write("sh.toml", format!("setting.portable.entry.eager = true\n{ADAPTER}"));
    folder.client("grep -q eager ~/servers.json && talk").run("").exits(0);
}

#[test]
fn an_adapter_answers_a_question_once_it_is_asked() {
    let folder = Folder::new();
    folder.write("sh.toml", format!("{ADAPTER}answers = [{{ after = 'Go on', input = \"yes\\n\" }}]"));
    folder.client("echo 'Go on?'; read -r answer; test \"$answer\" = yes && talk").run("").exits(0);
    assert_eq!(folder.outcomes(), ["pass"]);
}

#[test]
fn an_adapter_takes_what_it_extends_and_learns_the_version() {
    let folder = Folder::new();
    folder.write("base.toml", ADAPTER.replace("version.fixed = \"1.0.0\"", "version.args = ['--version']"));
    folder.write("sh.toml", "extends = 'base.toml'\nenv.MORE = 'yes'\nscope.user.key = ['other']");
    folder.client("test \"$1\" = --version && exec echo 'Acme 3.10.2 (build 7.1)'; test \"$MORE\" = yes && grep -q other ~/*.json && talk");
    folder.run("").exits(0).says("sh 3.10.2");
}

/// The keys that `host check` names when a bundled adapter is changed in these ways.
fn keys_without_effect(host: &str, changes: &str) -> Vec<String> {
    let folder = Folder::new();
    let as_json = |text: &str| serde_json::to_value(text.parse::<toml::Table>().unwrap()).unwrap();
    let mut adapter = as_json(&folder.hostcheck(&format!("host show {host}")).text);
    overlay(&mut adapter, as_json(changes));
    folder.write("acme.toml", toml::to_string(&adapter).unwrap());
    let checked = folder.hostcheck("host check acme.toml").exits(1).never_says("The adapter works");
    let named = checked.text.lines().find_map(|line| line.strip_prefix("No effect: ")).unwrap();
    named.split(", ").map(str::to_owned).collect()
}

#[test]
fn the_check_names_a_wrong_path_a_misspelled_key_and_a_wrong_command() {
    let changes = "scope.project.path = '{{project}}/mcp.json'\n\
                   server.http = { headers.X-Other = '1', header = '{{headers}}' }\n\
                   command.logout.args = ['--version']";
    assert_eq!(
        keys_without_effect("engine-claude", changes),
        ["scope.project", "server.http.header", "command.logout"]
    );
}

#[test]
fn the_check_names_scopes_that_are_not_asked_for_and_a_removal_that_removes_nothing() {
    let changes = "setting.scopes.entry.oauth = { scopes = 'one', scope = '{{scopes}}' }\n\
                   command.remove.args = ['--version']";
    assert_eq!(keys_without_effect("engine-claude", changes), ["setting.scopes", "command.remove"]);
}

#[test]
fn the_check_names_milliseconds_in_a_field_of_seconds_and_not_what_builds_on_a_broken_key() {
    let changes = "setting.tool_timeout.entry.tool_timeout_sec = '{{ms}}'\n\
                   setting.startup_timeout.entry.startup_timeout_sec = '{{ms}}'\n\
                   server.http = { url = false, address = '{{url}}' }";
    let expected = ["server.http", "setting.tool_timeout", "setting.startup_timeout"];
    assert_eq!(keys_without_effect("engine-muse", changes), expected);
}

/// `false` removes a key.
fn overlay(base: &mut serde_json::Value, changes: serde_json::Value) {
    let (Some(fields), Some(changes)) = (base.as_object_mut(), changes.as_object()) else { return *base = changes };
    for (key, change) in changes.clone() {
        match change {
            serde_json::Value::Bool(false) => drop(fields.remove(&key)),
            change => overlay(fields.entry(key).or_insert(serde_json::Value::Null), change),
        }
    }
}
