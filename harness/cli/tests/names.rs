//! Every name that a file refers to is checked when the file is read.

use crate::support::{ADAPTER, Folder, LISTS_TOOLS};

#[test]
fn a_typo_that_would_keep_a_check_from_failing_is_refused() {
    let folder = Folder::new();
    let capture = "capture.name.output = '(.+)'\n";
    for (more, cause) in [
        (format!("{capture}expect.output.lacks = '{{{{captured.nmae}}}}'"), "did you mean `name`"),
        (format!("{capture}until.output.lacks = '{{{{captured.name}}}}'"), "nothing has captured `name` by now"),
        (
            format!("{capture}[[file]]\npath = 'a'\ntext = '{{{{captured.name}}}}'"),
            "nothing has captured `name` by now",
        ),
        ("capture.name.output = '.+'".into(), "in parentheses"),
        ("expect.model.not_offered = ['docs/ecoh']".into(), "has no tool `ecoh`; did you mean `echo`"),
        ("expect.any = [{ mock.docs.called = ['ecoh'] }]".into(), "has no tool `ecoh`"),
        (
            "expect.event = { match.received.message.method = 'tools/cal', count = 0 }".into(),
            "did you mean `tools/call`",
        ),
        ("expect.event = { match.stop.cause = 'kiled', count = 0 }".into(), "is never `kiled`"),
        ("expect.event = { match.start.'$not'.agrs = [], count = 1 }".into(), "has no `agrs`"),
        (
            "expect.event = { match.received.message = { method = 'tools/call', params.name = 'ecoh' }, count = 0 }"
                .into(),
            "no mock has a tool `ecoh`",
        ),
        ("expect.any = [{ exit = 0 }, {}]".into(), "always holds"),
        ("expect.model = {}".into(), "say what to check of the model"),
        ("[[step]]\nrelease = 'gate'".into(), "nothing waits for the barrier `gate`"),
        ("[[step]]\nlogout = 'doc'".into(), "no `[server.doc]`; did you mean `docs`"),
        ("[[step]]\nremove = 'doc'".into(), "no `[server.doc]`; did you mean `docs`"),
        ("[server.own]\nmock = 'docs'\nscope = 'project'\n[[step]]\nremove = 'own'".into(), "of the user scope"),
        ("[[step]]\nwrite = { path = 'a', text = '' }\nexpect.output.lacks = 'x'".into(), "addresses no process"),
        ("[server.other]\nmock = 'docs'\ndeny = ['ecoh']".into(), "no tool `ecoh`"),
    ] {
        folder.scenario("listed", format!("{LISTS_TOOLS}{more}")).run("").exits(2).says(cause).says("listed.toml:");
    }
}

#[test]
fn a_tool_that_is_absent_on_purpose_says_so() {
    let folder = Folder::new();
    let list = |call: &str| {
        folder.scenario(
            "listed",
            LISTS_TOOLS.replace("turn = {}", &format!("turn.calls = [{{ mock = 'docs', {call} }}]")),
        );
        folder.hostcheck("list own/ --scenarios own")
    };
    list("tool = 'gone'").exits(2).says("add `absent = true`");
    list("tool = 'gone', absent = true").exits(0);
    list("tool = 'echo', absent = true").exits(2).says("the mock has this tool");
}

#[test]
fn a_file_of_an_adapter_outside_the_sandbox_is_the_adapters_mistake() {
    let folder = Folder::new();
    for path in ["{{cache}}/servers.json", "{{adapter_dir}}/servers.json", "/etc/servers.json"] {
        folder.write("sh.toml", ADAPTER.replace("{{home}}/servers.json", path)).run("").exits(2).says("sh.toml:8:");
    }
}

#[test]
fn scenarios_share_steps_and_a_mistake_there_shows_both_places() {
    let folder = Folder::new();
    let including =
        LISTS_TOOLS.replace("turn = {}\nexpect.mock.docs.listed = true", "include = 'own/first'\nwith.code = 4");
    folder.scenario("first.steps", "[[step]]\nturn = {}\nexpect.mock.docs.listed = true\nexpect.exit = '{{var.code}}'");
    folder.scenario("listed", &including).client("talk; exit 4").run("").exits(0);
    folder.client("talk").run("").exits(1).says("expected: 4").says("listed.toml:9");
    folder.scenario("first.steps", "[[step]]\nturn = {}\nexpect.exti = 0");
    folder.run("").exits(2).says("first.steps.toml:3:").says("listed.toml:10:");
    folder
        .scenario("listed", including.replace("own/first", "own/frist"))
        .run("")
        .exits(2)
        .says("did you mean `own/first`");
}
