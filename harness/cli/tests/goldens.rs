//! Goldens: pending, accepted, changed, missing and orphaned.

use crate::support::{ADAPTER, Folder, LISTS_TOOLS, Ran};

const GOLDEN: &str = "golden/sh/own/listed.snap";
const PENDING: &str = "golden/sh/own/listed.snap.new";

fn pinning(client: &str) -> Folder {
    let folder = Folder::new();
    folder.write("sh.toml", format!("goldens_required = true\n{ADAPTER}")).client(client);
    folder.scenario("listed", format!("{LISTS_TOOLS}golden = true\ngolden_files = ['saved']\n"));
    folder
}

#[test]
fn a_missing_golden_fails_until_it_is_accepted() {
    let folder = pinning("talk; echo \"in $PWD as 123e4567-e89b-12d3-a456-426614174000\"; printf 'a\\r\\n' >saved");
    folder.run("").exits(1);
    assert_eq!(folder.outcomes(), ["changed"]);
    insta::assert_snapshot!(folder.read(PENDING));
    assert_eq!(
        insta::Snapshot::from_file(&folder.path(PENDING)).unwrap().metadata().source(),
        Some("own/own/listed.toml")
    );
    folder.hostcheck("accept").exits(0).says("accepted sh/own/listed");
    folder.run("").exits(0);
    assert!(!folder.path(PENDING).exists());
}

#[test]
fn one_byte_of_a_pinned_file_is_a_change() {
    let folder = pinning("talk; printf 'a\\n' >saved");
    folder.run("").exits(1);
    folder.hostcheck("accept").exits(0);
    for saved in ["a", "a\\n\\n", "a \\n", "a\\r\\n"] {
        folder.client(&format!("talk; printf '{saved}' >saved")).run("").exits(1);
        assert_eq!(folder.outcomes(), ["changed"], "{saved}");
    }
}

#[test]
fn review_accepts_rejects_and_skips() {
    let folder = pinning("talk; echo old words");
    folder.run("").exits(1);
    folder.hostcheck("accept").exits(0);
    folder.client("talk; echo new words").run("").exits(1).says("old").says("new");
    Ran::of(folder.command("review"), "what\ns\n").exits(0).says("1 still pending");
    Ran::of(folder.command("review"), "r\n").exits(0).says("1 rejected");
    assert!(folder.read(GOLDEN).contains("old words") && !folder.path(PENDING).exists());
    folder.run("").exits(1);
    Ran::of(folder.command("review"), "a\n").exits(0).says("1 accepted");
    folder.run("").exits(0);
}

#[test]
fn the_output_of_a_failing_case_cannot_be_accepted() {
    let folder = pinning("talk");
    folder.run("").exits(1);
    folder.client("true").run("").exits(1);
    assert_eq!(folder.outcomes(), ["fail"]);
    folder.hostcheck("accept").exits(0).says("No golden is pending");
}

#[test]
fn an_orphaned_golden_fails_the_run() {
    let folder = pinning("talk");
    folder.run("").exits(1);
    folder.hostcheck("accept").exits(0);
    folder.scenario("listed", LISTS_TOOLS).run("").exits(1).says(GOLDEN);
    assert_eq!(folder.outcomes(), ["pass"]);
}

#[test]
fn the_golden_of_a_turn_with_a_call_repeats() {
    let folder = Folder::new();
    let turn = "turn.calls = [{ mock = 'docs', tool = 'echo' }]\ngolden = true";
    folder.scenario("listed", LISTS_TOOLS.replace("turn = {}", turn));
    folder.hostcheck("run own/ --scenarios own").exits(1).says("hostcheck review");
    folder.hostcheck("accept").exits(0);
    folder.hostcheck("run own/ --scenarios own").exits(0);
}

#[test]
fn a_host_that_keeps_no_goldens_gets_no_files() {
    let folder = pinning("talk");
    folder.write("sh.toml", ADAPTER).run("").exits(0);
    assert!(!folder.path("golden").exists());
    assert!(folder.results()[0]["snapshot"].is_string());
}

#[test]
fn output_too_large_for_a_golden_leaves_none_and_blocks_no_other() {
    let folder = pinning("talk; test -z \"$LARGE\" || yes a | head -c 4300000");
    folder.scenario("large", format!("env.LARGE = '1'\n{LISTS_TOOLS}golden = true"));
    folder.run("").exits(3).says("a golden holds at most 4 MiB");
    folder.hostcheck("accept").exits(0).says("accepted sh/own/listed").never_says("large");
}

#[test]
fn a_damaged_pending_golden_blocks_no_other() {
    let folder = pinning("talk");
    folder.write("golden/sh/a.snap.new", "no header").write("golden/sh/b.snap.new", "x".repeat(5 << 20));
    folder.write("golden/sh/c.snap.new", "---\n\n---\nnew").write("golden/sh/c.snap", "another kind");
    for (command, answers) in [("accept", ""), ("review", "a\n")] {
        folder.write(PENDING, format!("---\n\n---\n{command}\n"));
        Ran::of(folder.command(command), answers).exits(2).says("a.snap.new").says("b.snap.new").says("c.snap:");
        assert!(folder.read(GOLDEN).contains(command));
    }
    assert_eq!(folder.read("golden/sh/c.snap"), "another kind");
}

#[test]
fn a_pending_golden_is_not_written_through_a_link() {
    let folder = pinning("talk");
    folder.write("precious", "keep").write("golden/sh/own/.keep", "");
    std::os::unix::fs::symlink(folder.path("precious"), folder.path(PENDING)).unwrap();
    folder.run("").exits(1);
    assert_eq!(folder.read("precious"), "keep");
}
