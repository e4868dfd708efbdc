//! `run --evidence` and `judge`.

use crate::support::{Folder, LISTS_TOOLS};

const CLIENT: &str =
    "talk; echo hello; mkdir real; echo '{\"a\":1}' >real/saved; chmod 600 real/saved; ln -s real link; exit 4";

/// A folder with the evidence of a run in `kept`, and a host that can no longer be started.
fn after_run(scenario: &str, exit: i32) -> Folder {
    let folder = Folder::new();
    folder.scenario("listed", scenario).client(CLIENT).run("--evidence kept").exits(exit);
    ["client.sh", "sh.toml"].iter().for_each(|file| std::fs::remove_file(folder.path(file)).unwrap());
    folder
}

#[test]
fn judging_again_gives_the_same_results_file() {
    let folder = Folder::new();
    let part =
        "muse/rewrite/ muse/session-servers/ claude/cli/ portable/oauth/expiry portable/save/ own/ --scenarios own";
    folder.scenario("fails", format!("{LISTS_TOOLS}expect.exit = 9"));
    folder.hostcheck(&format!("run {part} --evidence kept --json ran.json")).exits(1);
    folder.hostcheck("judge kept --json judged.json").exits(1);
    assert!(folder.read("ran.json") == folder.read("judged.json"));
    assert!(["\"pass\"", "\"fail\"", "\"skip\"", "\"snapshot\""].iter().all(|it| folder.read("ran.json").contains(it)));
}

#[test]
fn an_edited_check_is_followed_also_to_files_that_no_check_named() {
    let folder = after_run(LISTS_TOOLS, 0);
    for (holds, fails) in [
        ("exit = 4", "exit = 0"),
        ("stdout.contains = 'hello'", "stdout.lacks = 'hello'"),
        ("event = { match.received = {}, count = 3 }", "event = { match.received = {}, count = 2 }"),
        (
            "file = { path = 'link/saved', json.a = 1, mode = 0o600, changed = true }",
            "file = { path = 'link', symlink = false }",
        ),
        ("file = { path = '{{scope.user}}', changed = false }", "file = { path = 'none', exists = true }"),
        ("not_on_disk = 'canary'", "not_on_disk = '\"a\":1'"),
    ] {
        folder.scenario("listed", format!("{LISTS_TOOLS}expect.{holds}")).hostcheck("judge kept").exits(0);
        folder.scenario("listed", format!("{LISTS_TOOLS}expect.{fails}")).hostcheck("judge kept").exits(1);
    }
}

#[test]
fn an_edit_of_what_is_executed_needs_another_run() {
    let two_steps = format!("{LISTS_TOOLS}expect.exit = 0\n[[step]]\nturn = {{}}\n");
    let folder = after_run(&two_steps, 1);
    for (scenario, cause) in [
        (two_steps.replace("\"echo\"", "'other'"), "changed in what it executes"),
        (format!("{two_steps}args = ['more']"), "changed in what it executes"),
        (two_steps.replace("exit = 0", "exit = 4"), "the run stopped after step 1"),
        (two_steps.replace("exit = 0", "output.lacks = '{{url.docs}}'"), "ran without `port.docs`"),
    ] {
        folder.scenario("listed", scenario).hostcheck("judge kept").exits(3).says("must run again").says(cause);
    }
    folder
        .scenario("listed", format!("# A comment.\n{}", two_steps.replace("are listed", "show")))
        .hostcheck("judge kept")
        .exits(1);
    folder.scenario("new", LISTS_TOOLS).hostcheck("judge kept").exits(3).says("there is no evidence of own/new");
    std::fs::remove_file(folder.path("own/own/listed.toml")).unwrap();
    folder.hostcheck("judge kept").exits(2).says("evidence of `own/listed`");
}

#[test]
fn evidence_replaces_only_earlier_evidence() {
    let folder = Folder::new();
    folder.run("--evidence kept --repeat 2").exits(0);
    folder.write("kept/notes", "mine").run("--evidence kept").exits(0);
    assert!(folder.path("kept/notes").exists() && !folder.path("kept/cases/sh/own/listed.2.json").exists());
    folder.write("docs/cases/mine", "mine").run("--evidence docs").exits(2).says("holds other files");
    folder.run("--evidence new --html new/evidence.json").exits(2).says("--evidence writes there");
    assert_eq!(folder.read("docs/cases/mine"), "mine");
}

#[test]
fn damaged_or_newer_evidence_is_refused_by_name() {
    let folder = after_run(LISTS_TOOLS, 0);
    let record = "kept/cases/sh/own/listed.1.json";
    let whole = folder.read(record);
    folder
        .write(record, whole.replace("\"process\":0", "\"process\":7"))
        .hostcheck("judge kept")
        .exits(3)
        .says("do not fit");
    folder.write(record, &whole[..100]).hostcheck("judge kept").exits(3).says("listed.1.json").says("line 1");
    let newer = folder.read("kept/evidence.json").replace("\"hostcheck_evidence\": 1", "\"hostcheck_evidence\": 2");
    folder.write("kept/evidence.json", newer).hostcheck("judge kept").exits(2).says("has format 2");
    folder.hostcheck("judge own").exits(2).says("there is no evidence here");
}
