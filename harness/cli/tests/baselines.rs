//! Known failures.

use crate::support::{ADAPTER, Folder, LISTS_TOOLS};

fn failing_with(baseline: &str) -> Folder {
    let folder = Folder::new();
    folder.client("true").write("known.toml", baseline);
    folder
}

#[test]
fn a_baseline_changes_the_exit_code_and_not_the_outcome() {
    let folder = failing_with("[host.sh.failures]\n'own/l*' = 'It does nothing.'");
    folder.run("--baseline known.toml").exits(0);
    let result = &folder.results()[0];
    assert_eq!((&result["outcome"], &result["baselined"]), (&"fail".into(), &true.into()));
    assert_eq!(result["reason"], "It does nothing.");
}

#[test]
fn an_entry_is_not_a_prefix() {
    let folder = failing_with("[host.sh.failures]\n'own/listed' = 'Known.'");
    folder.scenario("listed-too", LISTS_TOOLS).run("--baseline known.toml").exits(1);
}

#[test]
fn an_entry_that_passes_or_names_nothing_fails_the_run() {
    let folder = failing_with("[host.sh.failures]\n'own/listed' = 'Known.'");
    folder.client("talk").run("--baseline known.toml").exits(1).says("now passes");
    for entry in
        ["own/gone", "own/listed@gone", "elsewhere/gone", "own/*-gone", "portable/*-gone", "portable/tools/last-page@x"]
    {
        folder.write("known.toml", format!("[host.sh.failures]\n'{entry}' = 'Known.'"));
        folder.run("--baseline known.toml").exits(1).says("names no scenario");
    }
    folder.write("known.toml", "[host.sh.failures]\n'portable/tools/last-page' = 'Beyond the filter.'");
    folder.run("--baseline known.toml").exits(0);
}

#[test]
fn a_baseline_applies_only_to_the_version_that_it_names() {
    let folder = failing_with("[host.sh]\nversion = '0.9'\nfailures.'own/listed' = 'Known.'");
    folder.run("--baseline known.toml").exits(1).says("is for sh 0.9, not 1.0.0");
    folder.write("known.toml", "[host.sh]\nversion = '1.0'\nfailures.'own/listed' = 'Known.'");
    folder.run("--baseline known.toml").exits(0);
}

#[test]
fn an_entry_needs_a_reason() {
    failing_with("[host.sh.failures]\n'own/listed' = ' '").run("--baseline known.toml").exits(2).says("known.toml:2:1");
}

#[test]
fn a_baseline_never_excuses_a_fault_of_the_harness() {
    let folder = failing_with("[host.sh.failures]\n'own/listed' = 'Known.'");
    folder.scenario("listed", format!("cwd = 'missing'\n{LISTS_TOOLS}")).run("--baseline known.toml").exits(3);
    assert_eq!(folder.outcomes(), ["error"]);
}

const MALFORMED: &str = r#"talk '{"id":3,"method":"ping"}'"#;

#[test]
fn a_short_entry_excuses_only_failed_checks() {
    let folder = failing_with("[host.sh.failures]\n'own/listed' = 'Known.'");
    folder.write("sh.toml", format!("patience_s = 2\n{ADAPTER}"));
    for (client, news) in
        [("kill -SEGV $$", "crash in step 1"), ("sleep 600", "hang in step 1"), (MALFORMED, "mcp.rpc.well-formed")]
    {
        folder.client(client).run("--baseline known.toml").exits(1).says(&format!("but not this failure: {news}"));
        assert_eq!(folder.results()[0]["baselined"], false);
    }
}

#[test]
fn a_written_entry_excuses_only_what_failed() {
    let folder = Folder::new();
    folder.scenario("listed", format!("{LISTS_TOOLS}expect.exit = 0"));
    let clients = ["talk; exit 1", "true", "kill -SEGV $$", MALFORMED];
    for recorded in clients {
        folder.write("known.toml", "").client(recorded).run("").exits(1);
        folder.hostcheck("baseline results.json known.toml").exits(0);
        for client in clients {
            folder.client(client).run("--baseline known.toml").exits(i32::from(client != recorded));
        }
    }
}

#[test]
fn a_case_that_used_to_run_and_is_skipped_is_news_until_it_is_accepted() {
    let skipped = format!("os = 'windows'\n{LISTS_TOOLS}");
    let folder = Folder::new();
    folder.scenario("other", LISTS_TOOLS).run("").exits(0);
    folder.hostcheck("baseline results.json known.toml").exits(0);
    folder.scenario("added-later", &skipped).run("--baseline known.toml").exits(0);
    let ran = folder.scenario("other", &skipped).run("--baseline known.toml").exits(1);
    ran.says("skipped now: own/other\n").says("needs windows").says("hostcheck baseline");
    folder.hostcheck("baseline results.json known.toml").exits(0).says("Accepted that 1 ");
    folder.run("--baseline known.toml").exits(0);

    for entry in ["own/other", "own/oth*"] {
        folder.write("known.toml", format!("[host.sh.failures]\n'{entry}' = 'Known.'"));
        folder.run("--baseline known.toml").exits(1).says("skipped now: own/other\n");
        folder.hostcheck("baseline results.json known.toml").exits(0);
        folder.run("--baseline known.toml").exits(0);
        assert!(folder.read("known.toml").contains("'Known.'"));
    }
}

#[test]
fn a_flaky_entry_may_go_either_way_and_says_how_often() {
    let folder = failing_with("[host.sh.failures]\n'own/listed' = 'Known.'");
    folder.client(r#"if rm "$here/turn"; then talk; else touch "$here/turn"; fi"#);
    let line = "--baseline known.toml --repeat 4 --jobs 1";
    folder.run(line).exits(1).says("flaky = true");
    folder.hostcheck("baseline results.json known.toml").exits(0);
    folder.run(&format!("{line} --markdown out.md")).exits(0).says("failed 2 of 4 times");
    assert!(folder.read("out.md").contains("failed 2 of 4 times"));
    folder.client("talk").run(line).exits(0).says("failed 0 of 4 times");
    folder.hostcheck("baseline results.json known.toml").exits(0).says("0 removed");
    folder.client("kill -SEGV $$").run(line).exits(1);
}

#[test]
fn a_range_of_versions_excuses_within_it_and_welcomes_a_later_fix() {
    for baseline in [
        "[host.sh]\nsince = '1.0'\nbefore = '2'\nfailures.'own/listed' = 'Known.'",
        "[host.sh.failures]\n'own/listed' = { reason = 'Known.', since = '1.0', before = '2' }",
    ] {
        let folder = failing_with(baseline);
        let on = |version| folder.write("sh.toml", ADAPTER.replace("1.0.0", version)).run("--baseline known.toml");
        for (version, exit) in [("0.9", 1), ("1.0.0", 0), ("1.10", 0), ("2.0.0", 1), ("unknown", 1)] {
            on(version).exits(exit);
        }
        folder.client("talk");
        on("1.0.0").exits(1).says("now passes");
        on("1.1").exits(0).says("it passes on 1.1");
    }
}

#[test]
fn a_mistake_in_a_range_or_a_long_entry_is_shown_at_its_place() {
    for (line, cause) in [
        ("since = '>=1'", "expected a version"),
        ("since = '2'\nbefore = '1'", "later than `since`"),
        ("version = '1'\nsince = '1'", "not both"),
        ("failures.a = { reason = 'x', flakey = true }", "unknown field `flakey`"),
        ("failures.a = { reason = 'x', failed = [{ kind = 'crush', rule = 'r' }] }", "unknown variant `crush`"),
    ] {
        failing_with(&format!("[host.sh]\n{line}"))
            .run("--baseline known.toml")
            .exits(2)
            .says(cause)
            .says("known.toml:");
    }
}

#[test]
fn a_baseline_for_no_host_of_the_run_is_not_silent() {
    let folder = Folder::new();
    folder.write("known.toml", "[host.shh.failures]").run("--baseline known.toml").exits(2).says("did you mean `sh`");
    folder.write("known.toml", "[host.shh.failures]\n[host.sh]").run("--baseline known.toml").exits(0);
    folder.write("known.toml", "[host.acme.failures]").run("--baseline known.toml").exits(0).says("has no [host.sh]");
    folder.hostcheck("report results.json").exits(0).says("has no [host.sh]");
}
