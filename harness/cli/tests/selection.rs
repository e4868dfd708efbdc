//! No case that was asked for vanishes without a word.

use std::os::unix::fs::symlink;

use crate::support::{ADAPTER, Folder, LISTS_TOOLS};

/// A scenario without `[server]`, as one of a dialect must be.
fn of_dialect(dialect: &str) -> String {
    format!("dialect = '{dialect}'\n{}", LISTS_TOOLS.replace("[server.docs]", ""))
}

#[test]
fn a_mistyped_dialect_is_refused_in_a_scenario_and_in_an_adapter() {
    let folder = Folder::new();
    folder.write("sh.toml", format!("dialect = 'cluade'\n{ADAPTER}"));
    folder.run("").exits(2).says("sh.toml:1:").says("did you mean `claude`");
    folder.write("sh.toml", ADAPTER).scenario("typo", of_dialect("mues"));
    folder.run("").exits(2).says("typo.toml:1:").says("did you mean `muse`");
}

#[test]
fn a_dialect_that_both_an_adapter_and_a_scenario_name_needs_no_rules() {
    let folder = Folder::new();
    folder.write("sh.toml", format!("dialect = 'acme'\n{ADAPTER}")).scenario("ours", of_dialect("acme"));
    folder.run("").exits(1);
    assert_eq!(folder.outcomes(), ["pass", "fail"]);
}

#[test]
fn a_linked_folder_is_read_and_a_broken_link_is_refused() {
    let folder = Folder::new();
    folder.write("elsewhere/more.toml", LISTS_TOOLS);
    symlink(folder.path("elsewhere"), folder.path("own/own/linked")).unwrap();
    folder.run("").exits(0).says("own/linked/more");
    symlink(folder.path("own"), folder.path("elsewhere/circle")).unwrap();
    folder.run("").exits(2).says("in a circle");
    std::fs::remove_dir_all(folder.path("elsewhere")).unwrap();
    folder.run("").exits(2).says("own/own/linked");
}

#[test]
fn two_cases_cannot_have_one_id() {
    let folder = Folder::new();
    folder.write("more/own/listed.toml", LISTS_TOOLS).run("--scenarios more").exits(2).says("have the same id");
    folder.run("--scenarios ./own").exits(0);
    folder.scenario("listed", format!("{LISTS_TOOLS}[each]\nx = ['b-c', 'c']\n[variant.a]\n[variant.a-b]"));
    folder.run("").exits(2).says("would be named `a-b-c`");
}

#[test]
fn a_scenario_saved_under_a_slightly_wrong_name_is_refused() {
    Folder::new().write("own/own/new.toml.txt", LISTS_TOOLS).run("").exits(2).says("new.toml.txt");
}

#[test]
fn each_named_filter_rule_and_host_must_have_a_case() {
    let folder = Folder::new();
    folder.scenario("slow", format!("waits_s = 21\n{}", LISTS_TOOLS.replace("own.listed", "own.other")));
    folder.scenario("slow-not", LISTS_TOOLS);
    let run = |line: &str| folder.hostcheck(&format!("run --scenarios own --host sh.toml {line}"));
    run("own/listed own/slow").exits(2).says("`own/slow`").says("need --slow");
    run("own/ --rule own.listed --rule own.other").exits(2).says("--rule own.other").says("need --slow");
    run("own/listed muse/env/").exits(2).says("`muse/env/`").says("another dialect");
    run("muse/env/ --host engine-muse").exits(2).says("sh has none of the selected cases");
    run("own/").exits(0).says("slow cases are left out (1)");
}

#[test]
fn the_rerun_command_and_failed_run_exactly_what_failed() {
    let folder = Folder::new();
    folder
        .scenario("listed-too", LISTS_TOOLS)
        .scenario("listed", format!("{LISTS_TOOLS}expect.exit = 9"))
        .run("")
        .exits(1);
    let rerun = folder.results()[0]["rerun"].as_str().unwrap().replace("hostcheck ", "");
    folder.write("first.json", folder.read("results.json"));
    folder.hostcheck(&rerun).exits(1).says("own/listed").never_says("listed-too");
    folder.scenario("listed", LISTS_TOOLS).run("--failed first.json").exits(0);
    assert_eq!(folder.outcomes(), ["pass"]);
    folder
        .write("second.json", folder.read("results.json"))
        .run("--failed second.json")
        .exits(2)
        .says("no case failed");
}

#[test]
fn list_gives_every_reason_for_a_skip_and_starts_no_host() {
    let folder = Folder::new();
    let needy = LISTS_TOOLS.replace("[server.docs]", "[server.docs]\ntransport = 'ws'\nrequired = true");
    folder.scenario("needy", format!("os = 'windows'\n{needy}[[step]]\nlogin = 'docs'"));
    folder.write("sh.toml", ADAPTER.replace("/bin/sh", "not-installed"));
    let listed = folder.hostcheck("list own/ --scenarios own --host sh.toml").exits(0);
    let listed = listed.says("skip: needs windows").says("no `server.ws`").says("no `setting.required`");
    listed.says("no `command.login`").says("1 would run, 0 more with --slow, 1 would be skipped");
}

#[test]
fn a_stored_copy_of_bundled_rules_replaces_only_the_rules_that_it_has() {
    let folder = Folder::new();
    let stored = "[rule.'mcp.tools.pagination']\nlevel = 'practice'\nstatement = 'Our wording.'\n\
                  [feature]\n'mcp.paginates' = 'cursors'";
    folder.write("own/portable/tools/rules.toml", stored);
    folder.hostcheck("rules mcp.tools. --scenarios own").exits(0).says("Our wording.").says("mcp.tools.same-name");
    folder.hostcheck("rules mcp.paginates --features --scenarios own").exits(0).says("measured");
}

#[test]
fn a_bundled_scenario_can_be_read_without_a_clone() {
    let printed = Folder::new().hostcheck("list portable/tools/last-page --source").exits(0);
    printed.says("scenarios/portable/tools/last-page.toml\n   1  title = ").says("page_size = 1");
    let printed = Folder::new().hostcheck("list portable/session/approval --exact --source").exits(0);
    printed.says("scenarios/portable/session/approval.steps.toml").says("answer = \"deny\"");
}
