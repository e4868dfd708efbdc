//! Files with mistakes in them, and files as people really save them.

use crate::support::{ADAPTER, Folder, LISTS_TOOLS};

#[test]
fn a_mistake_in_a_scenario_is_shown_at_its_place() {
    let folder = Folder::new();
    let with = |more: &str| format!("{LISTS_TOOLS}{more}");
    let mistakes = [
        with("expect.exit_code = 0"),
        with("expect.stdout = 'in {{hom}}'"),
        with("expect.mock.doc.started = false"),
        with("expect.event = { match.recieved = {}, count = 0 }"),
        with("expect.event = { match.received.method = 'ping', count = 0 }"),
        with("expect.rule = 'own.other'"),
        with("inventory = {}"),
        with("[[file]]\npath = '../../outside'\ntext = ''"),
        with("[[file]]\npath = 'link'\nsymlink = '/etc'"),
        with("[[file]]\npath = 'two'\ntext = ''\nhex = ''"),
        with("[[step]]\nturn = {}\nexpect.mock.docs = {}"),
        LISTS_TOOLS.replace("own.listed", "own.lsted"),
        LISTS_TOOLS.replace("listed = true", "started = false\nexpect.exit = 0"),
        LISTS_TOOLS.replace("[server.docs]", "[server.docs"),
    ];
    let shown = mistakes.map(|text| folder.scenario("listed", text).run("").exits(2).text);
    insta::assert_snapshot!(shown.join("\n"));
    assert!(!folder.path("results.json").exists());
}

#[test]
fn a_mistake_in_an_adapter_is_shown_at_its_place() {
    let folder = Folder::new();
    let mistakes = [
        format!("{ADAPTER}[command.turn]\nargs = ['{{{{promt}}}}']"),
        format!("{ADAPTER}[setting.timeout]"),
        format!("features = ['nonesuch-at-all']\n{ADAPTER}"),
        format!("extends = 'sh.toml'\n{ADAPTER}"),
        ADAPTER.replace("/bin/sh", "no-such-program"),
    ];
    let shown = mistakes.map(|text| folder.write("sh.toml", text).run("").exits(2).text);
    insta::assert_snapshot!(shown.join("\n").replace(folder.path("").to_str().unwrap(), ""));
}

#[test]
fn a_bom_crlf_accents_and_spaces_change_nothing() {
    let folder = Folder::new();
    let windows = |text: &str| format!("\u{feff}# caf\u{e9}\n{text}").replace('\n', "\r\n");
    let pinned = format!("{LISTS_TOOLS}expect.stdout = '''\nd\u{e9}j\u{e0}\nvu\n'''\ngolden = true\n");
    folder.client("talk; printf 'd\u{e9}j\u{e0}\\nvu\\n'").scenario("listed", &pinned);
    folder.run("--golden golden").exits(0);
    folder.hostcheck("accept").exits(0);

    folder
        .scenario("listed", windows(&pinned))
        .scenario("m\u{e1}s fallos", windows(&format!("{LISTS_TOOLS}expect.exit = 9")));
    folder.write("known.toml", windows("[host.sh.failures]\n'own/m\u{e1}s fallos' = 'raz\u{f3}n'\n"));
    for file in ["sh.toml", "own/rules.toml"] {
        folder.write(file, windows(&folder.read(file)));
    }
    let golden = "golden/sh/own/listed.snap";
    folder.write(golden, format!("\u{feff}{}", folder.read(golden).replace('\n', "\r\n")));
    folder.run("--baseline known.toml").exits(0);
    assert_eq!(folder.outcomes(), ["pass", "fail"]);
}

#[test]
fn other_encodings_and_input_past_the_limits_are_refused_by_name() {
    let folder = Folder::new();
    folder.scenario("listed", b"title = 'x'\n# caf\xe9").run_capped("").exits(2).says("listed.toml:2: not valid UTF-8");
    folder.scenario("listed", "#".repeat(5 << 20)).run_capped("").exits(2).says("larger than the limit of 4 MiB");
    folder.scenario("listed", format!("a = {}", "[".repeat(100_000))).run_capped("").exits(2).says("listed.toml:1:");
    folder
        .scenario("listed", format!("{} = 1", ["a"; 100_000].join(".")))
        .run_capped("")
        .exits(2)
        .says("listed.toml:1:");
    let values = format!("{:?}", Vec::from_iter(0..100));
    folder
        .scenario("listed", format!("{LISTS_TOOLS}[each]\na = {values}\nb = {values}"))
        .run_capped("")
        .exits(2)
        .says("1000 cases");
    folder.scenario("listed", LISTS_TOOLS).run_capped("--baseline /dev/zero").exits(2).says("larger than the limit");
}

#[test]
fn a_write_that_fails_leaves_the_old_file_whole() {
    let folder = Folder::new();
    folder.run("").exits(0);
    let old = r#"{ "format": 1, "hosts": [], "results": [] }"#;
    folder.write("merged.json", old);
    let limit = "trap '' XFSZ && ulimit -f 1";
    folder.hostcheck_after(limit, "report results.json --json merged.json").exits(3).says("merged.json");
    assert_eq!(folder.read("merged.json"), old);
}
