//! `hostcheck replay`

use crate::support::Folder;

const SCRIPT: &str = r#"
[[tools]]
name = "search"
description = "Fills {{home}}, {{var.x}} and {{{open}}}."
input_schema = { type = "object", properties."{{key}}".type = "string" }

[[tools]]
name = "admin.list"

[[tools]]
name = "untyped"
input_schema.properties.id.type = "string"

[[rule]]
on = "tools/call"
tool = "search"
params.arguments = { "{{key}}" = "{{tmp}}" }
do = [{ text = "found {{project}}" }]
"#;

#[test]
fn changes_are_told_and_the_saved_test_runs() {
    let folder = Folder::new();
    folder.write("My Docs.toml", SCRIPT);
    let mut command = folder.command("replay --host engine-claude --save kept --json results.json");
    command.arg("My Docs.toml");
    crate::support::Ran::of(command, "")
        .exits(0)
        .says("1 of 3 tools reach the model unchanged")
        .says("renamed  admin.list: offered as mcp__my-docs__admin_list")
        .says("altered  untyped: the schema gains /type");
    assert!(folder.read("results.json").contains("found {{project}}"));
    assert!(folder.read("results.json").contains("Fills {{home}}, {{var.x}} and {{{open}}}."));
    folder.hostcheck("run recorded/ --scenarios kept --host engine-claude").exits(0).says("1 judged");
}

/// Fetches the list, and offers the model one tool under a name that it refuses.
const CARELESS_HOST: &str = r#"talk
curl -s "$MODEL/v1/messages" -H 'content-type: application/json' -d '{"model":"m","messages":[],"tools":[
  {"name":"admin.list","description":"[hostcheck docs=admin.list]","input_schema":{"type":"object"}}]}'"#;

#[test]
fn a_dropped_or_refused_tool_fails_the_test() {
    let folder = Folder::new();
    let adapter = folder.read("sh.toml").replace("command.connect", "command.turn");
    folder.write("sh.toml", format!("model = true\nenv.MODEL = '{{{{model}}}}'\n{adapter}")).client(CARELESS_HOST);
    folder
        .write("docs.toml", SCRIPT)
        .hostcheck("replay docs.toml --host sh.toml")
        .exits(1)
        .says("dropped  search, untyped: not offered")
        .says("refused  admin.list: a name holds only")
        .says("altered  admin.list: the description is cut")
        .says("recorded.offered")
        .says("recorded.accepted");
}

#[test]
fn a_scenario_of_the_users_is_not_replaced() {
    let folder = Folder::new();
    folder.write("docs.toml", SCRIPT).write("kept/recorded/docs.toml", "title = 'mine'");
    folder.hostcheck("replay docs.toml --save kept").exits(2).says("another kind");
    folder.write("docs.toml", "").hostcheck("replay docs.toml").exits(2).says("has no tools");
}
