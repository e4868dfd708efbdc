//! `report`, `diff`, and the report options of `run`.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{ADAPTER, Folder, LISTS_TOOLS, Ran, own_run};

/// A folder with `pass.json` and `fail.json`, from a host that works and one that does not.
fn with_results() -> Folder {
    let folder = Folder::new();
    folder.run("").exits(0);
    folder.write("pass.json", folder.read("results.json"));
    folder.client("echo '::error::forged'; echo '##[error]forged'").run("").exits(1);
    folder.write("fail.json", folder.read("results.json"));
    folder
}

#[test]
fn report_writes_what_the_run_wrote_and_exits_as_it_did() {
    let formats = ["junit", "html", "markdown", "matrix", "support"];
    let into = |out: &str| formats.map(|format| format!("--{format} {out}/{format}")).join(" ");
    for (client, exit) in [("talk", 0), ("true", 1)] {
        let folder = Folder::new();
        folder.client(client).run(&into("ran")).exits(exit);
        let report = folder.hostcheck(&format!("report results.json {}", into("later")));
        report.exits(exit).says("sh 1.0.0: ").never_says("\u{1b}");
        for (format, start) in
            formats.into_iter().zip(["<?xml", "<!doctype html>", "## hostcheck", "| Area", "| Support"])
        {
            let written = folder.read(&format!("later/{format}"));
            assert!(written.starts_with(start), "{written}");
            assert_eq!(written, folder.read(&format!("ran/{format}")));
        }
    }
}

#[test]
fn github_output_is_on_under_github_actions() {
    let folder = with_results();
    for (variable, flag, on) in
        [("true", "", true), ("false", "", false), ("", "--github", true), ("true", "--github=false", false)]
    {
        let mut command = folder.write("summary.md", "earlier\n").command(&format!("report {flag} fail.json"));
        command.env("GITHUB_ACTIONS", variable).env("GITHUB_STEP_SUMMARY", "summary.md");
        let Ran { text, .. } = Ran::of(command, "").exits(1).says("forged").never_says("##[");
        let commands: Vec<_> = text.lines().filter(|line| line.trim_start().starts_with("::")).collect();
        let errors: Vec<_> = commands.iter().filter(|line| !line.starts_with("::warning title=hostcheck::")).collect();
        assert_eq!(errors.len(), usize::from(on), "{text}");
        let annotation = "::error title=FAIL own/listed on sh,file=own/own/listed.toml,line=11::";
        assert!(errors.iter().all(|line| line.starts_with(annotation)), "{text}");
        let summary = folder.read("summary.md");
        assert!(summary.starts_with("earlier\n") && summary.contains("## hostcheck") == on, "{summary}");
    }
}

#[test]
fn shards_merge_into_the_whole_run_and_only_into_that() {
    let folder = Folder::new();
    let shard = |shard: &str, file: &str| {
        folder.run(&format!("--shard {shard}"));
        folder.write(file, folder.read("results.json"));
    };
    let verdicts = || folder.results().iter().map(|it| format!("{} {}", it["scenario"], it["outcome"])).collect();
    shard("2/2", "other.json");
    folder.scenario("again", LISTS_TOOLS).scenario("fails", format!("{LISTS_TOOLS}expect.exit = 7"));
    folder.run("").exits(1);
    let whole: Vec<_> = verdicts();
    shard("1/2", "1.json");
    shard("2/2", "2.json");

    folder.hostcheck("report 2.json 1.json --json results.json").exits(1).says("3 cases, 1 unexpected; 3 judged");
    assert_eq!(verdicts(), whole);
    for (files, cause) in [
        ("1.json", "shard 2/2 is missing"),
        ("1.json 2.json 2.json", "both hold shard 2/2"),
        ("1.json other.json", "different selections"),
    ] {
        folder.hostcheck(&format!("report {files} --html refused.html")).exits(2).says(cause);
        assert!(!folder.path("refused.html").exists());
    }
}

#[test]
fn diff_exits_1_on_a_regression_and_2_on_a_bad_file() {
    let folder = with_results();
    folder.write("cut.json", "{\n\"format\": 1,");
    folder.hostcheck("diff pass.json fail.json").exits(1).says("Regressions (1)\n  own/listed  pass -> fail");
    folder.hostcheck("diff fail.json pass.json").exits(0).says("Fixes (1)\n  own/listed  fail -> pass");
    folder.hostcheck("diff pass.json cut.json").exits(2).says("cut.json:2:");
    folder.hostcheck("diff absent.json pass.json").exits(2).says("absent.json: ");
}

#[test]
fn a_host_that_was_judged_on_nothing_fails_the_run_in_every_report() {
    let folder = Folder::new();
    folder.write("sh.toml", ADAPTER.split("[command.connect]").next().unwrap()).scenario("again", LISTS_TOOLS);
    let ran = folder.run("--junit junit --html html --markdown markdown --matrix matrix --github").exits(1);
    let ran = ran.says("2 skipped: the adapter has no").says("::error title=hostcheck on sh::no case was judged");
    assert_eq!(ran.text.lines().find(|line| line.starts_with("2 cases")), Some("2 cases, 1 problem; 0 judged"));
    for report in ["junit", "html", "markdown", "matrix"] {
        assert!(folder.read(report).contains("2 skipped: the adapter has no"), "{report}");
    }
    folder.hostcheck("report results.json").exits(1);
    folder.hostcheck("diff results.json results.json").exits(1).says("no case was judged");
}

#[test]
fn shards_are_judged_as_a_whole() {
    let folder = Folder::new();
    folder.scenario("skipped", format!("os = 'windows'\n{LISTS_TOOLS}"));
    for (shard, exit) in [(1, 0), (2, 1), (3, 0)] {
        folder.run(&format!("--shard {shard}/3")).exits(exit);
        folder.write(&format!("{shard}.json"), folder.read("results.json"));
    }
    folder.hostcheck("report 1.json 2.json 3.json --expect-host sh").exits(0).says("all as expected; 1 judged");
    folder.hostcheck("report 1.json 2.json 3.json --expect-host acme").exits(2).says("no file holds host `acme`");
    folder.hostcheck("diff 1.json 1.json").exits(3).says("shard 1 of 3");
}

#[test]
fn diff_exits_1_when_a_case_fails_in_another_way() {
    let folder = Folder::new();
    folder.scenario("listed", format!("{LISTS_TOOLS}expect.exit = 0")).client("true").run("").exits(1);
    folder.write("old.json", folder.read("results.json"));
    for client in ["kill -SEGV $$", "talk; exit 1"] {
        folder.client(client).run("").exits(1);
        folder.hostcheck("diff old.json results.json").exits(1).says("Still failing, in another way (1)");
    }
}

#[test]
fn a_signal_makes_the_exit_code_3_and_fail_fast_does_not() {
    let folder = Folder::new();
    folder.scenario("then-hangs", format!("{LISTS_TOOLS}env.HANG = '1'"));
    folder.client("test -z \"$HANG\" && exit; echo $$ >\"$here/host\"; sleep 600");
    let mut runner = folder.command(&own_run("--jobs 1")).stdout(Stdio::null()).spawn().unwrap();
    folder.await_pid("host");
    kill_process(Pid::from_child(&runner), Signal::INT).unwrap();
    assert_eq!((runner.wait().unwrap().code(), folder.outcomes()), (Some(3), vec!["fail".to_owned()]));
    folder.hostcheck("report results.json").exits(3).says("was interrupted");
    folder.run("--jobs 1 --fail-fast").exits(1).says("stopped early");
}

#[test]
fn the_support_matrix_replaces_only_an_earlier_one() {
    let folder = with_results();
    folder.hostcheck("report pass.json --support support.md --matrix matrix.md").exits(0);
    folder.hostcheck("report pass.json --support support.md").exits(0);
    folder.hostcheck("report pass.json --support matrix.md").exits(2).says("another kind");
    assert!(folder.read("matrix.md").starts_with("| Area"));
}

#[test]
fn a_failure_is_told_in_words_with_its_nearest_miss() {
    let folder = Folder::new();
    let check = "expect.event = [{ match.received.message = { method = 'tools/list', params.cursor = 'next' } }]";
    folder.scenario("listed", format!("{LISTS_TOOLS}{check}"));
    let ran = folder.run("").exits(1).says("step 1: expect.event[0].match\n");
    let ran = ran.says(r#"expected: at least one message from the host whose `message.method` is "tools/list" and"#);
    let Ran { text, .. } = ran.says("but: it has nothing at `message.params");
    for sign in ["nearest: ", " ms > "] {
        assert!(text.lines().any(|line| line.contains(sign) && line.contains("tools/list")), "{text}");
    }
}

#[test]
fn an_event_at_the_wrong_time_is_the_nearest_miss() {
    let folder = Folder::new();
    let method = |name: &str| format!("match.received.message.method = '{name}'");
    for (side, wanted, landmark, verdict) in
        [("after", "initialize", "tools/list", "too early"), ("before", "tools/list", "initialize", "too late")]
    {
        let check = format!("expect.event = [{{ {}, {side}.{} }}]", method(wanted), method(landmark));
        folder.scenario("listed", format!("{LISTS_TOOLS}{check}"));
        folder.run("").exits(1).says(&format!(", {side} the first message from the host")).says(verdict);
    }
}
