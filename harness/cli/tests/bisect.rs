//! `hostcheck bisect`, and the script for `git bisect run`.

use std::fs;
use std::path::Path;

use crate::support::{Folder, HOSTCHECK, LISTS_TOOLS, REPOSITORY, Ran};

const BISECT: &str = "bisect own/listed --scenarios own --host acme.toml --old 1.0.0 --new 1.11.0";

/// Versions 1.0.0 to 1.11.0, each doing what the function gives for its middle number.
fn history(script: impl Fn(u32) -> &'static str) -> Folder {
    let folder = Folder::with_registry();
    for minor in 0..12 {
        folder.publish(&format!("1.{minor}.0"), script(minor));
    }
    folder
}

#[track_caller]
fn finds(folder: &Folder, version: &str) -> Ran {
    let output = folder.command_with_npm(BISECT).output().unwrap();
    let (stdout, stderr) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert_eq!(stdout.lines().last(), Some(version), "{stdout}{stderr}");
    Ran { code: output.status.code().unwrap(), text: stdout + &stderr }.exits(0)
}

#[test]
fn a_regression_is_found_and_the_versions_around_it_stay() {
    let folder = history(|minor| if minor < 10 { "talk" } else { "true" });
    folder.publish("1.10.0-beta.1", "true");
    let found = finds(&folder, "1.10.0").says("Regressions").says("unchanged in 1.9.0").says("fails, fails, fails");
    found.says("rerun: hostcheck run").never_says("--golden");
    assert_eq!(folder.cached("bisect/acme"), ["acme@1.0.0", "acme@1.10.0", "acme@1.11.0", "acme@1.9.0"]);
    folder.write("installs", "").with_npm(&format!("{BISECT} --keep")).exits(0);
    assert_eq!(folder.read("installs"), "1.6.0\n");
    assert!(folder.cached("bisect/acme").contains(&"acme@1.6.0".to_owned()));
}

#[test]
fn a_fix_is_found_past_versions_that_do_not_install_or_start() {
    let folder = history(|minor| if minor < 3 { "true" } else { "talk" });
    folder.write("published/1.6.0", "").write("published/1.5.0", "#!/bin/sh\nexit 1\n");
    folder.write("published/1.7.0", "#!/bin/sh\nexit 1\n");
    finds(&folder, "1.3.0").says("Fixes").says("1.6.0: stepped over").says("does not start").never_says("may already");
    folder.write("published/1.3.0", "");
    fs::remove_dir_all(folder.path("my caché")).unwrap();
    finds(&folder, "1.4.0").says("may already be in 1.3.0");
}

#[test]
fn pinned_output_is_followed_unless_the_outcome_differs() {
    let pinning = format!("{LISTS_TOOLS}golden = true\n");
    let folder = history(|minor| if minor < 4 { "talk; echo hello" } else { "talk; echo goodbye" });
    finds(folder.scenario("listed", &pinning), "1.4.0").says("pinned output").says("goodbye");
    assert!(!folder.path("golden").exists());

    let folder = history(|minor| ["talk; echo hello", "talk; echo goodbye", "true"][minor as usize / 4]);
    finds(folder.scenario("listed", &pinning), "1.8.0");
}

#[test]
fn a_flaky_case_names_no_version() {
    let every_other_time = r#"n=0; until mkdir "$here/run$n" 2>/dev/null; do n=$((n + 1)); done
[ $((n % 2)) = 0 ] || talk"#;
    let folder = history(|minor| if minor < 11 { "talk" } else { every_other_time });
    folder.with_npm(BISECT).exits(1).says("flaky on 1.11.0");
}

#[test]
fn ends_that_give_nothing_to_search_are_told() {
    let folder = history(|_| "talk");
    folder.with_npm(&BISECT.replace("own/listed", "own/list")).exits(2).says("did you mean `own/listed`");
    folder.with_npm(&BISECT.replace("1.11.0", "2.0.0")).exits(2).says("no published version 2.0.0");
    folder.with_npm(&BISECT.replace("1.0.0", "1.11.0")).exits(2).says("must be earlier");
    assert_eq!(folder.read("installs"), "");
    folder.with_npm(BISECT).exits(1).says("Nothing differs");
    folder.write("published/1.5.0", "");
    folder.with_npm(&BISECT.replace("1.11.0", "1.5.0")).exits(3).says("1.5.0 cannot be tested");
}

#[test]
fn the_documented_script_leads_git_to_the_commit() {
    let page = fs::read_to_string(Path::new(REPOSITORY).join("docs/bisect.md")).unwrap();
    let script = page.split("```bash\n").nth(1).unwrap().split("```").next().unwrap();
    let script = script.replace("npm run build", "install -D host dist/acme");
    let folder = Folder::with_registry();
    folder.write("try.sh", script.replace("portable/tools/last-page", "own/listed --scenarios ../own"));
    for (version, script) in [("1.0.0", "talk"), ("2.0.0", "true")] {
        folder.publish(version, script);
    }
    let session = r#"
        set -e; git init -q repo; cd repo; git config user.name test; git config user.email test@example.com
        commit() { git add -A; git commit -q --allow-empty -m "$1"; }
        works() { cp ../published/1.0.0 host; commit works; }
        works; git tag good; works
        echo 'exit 1' >host; commit 'does not start'
        rm host; commit 'does not build'
        works; cp ../published/2.0.0 host; commit 'the cause'; commit later
        git bisect start HEAD good; git bisect run sh ../try.sh; git log -1 --format='found: %s' bisect/bad
    "#;
    let mut shell = folder.command_of("/bin/sh");
    let path = format!("{}:/usr/bin:/bin", Path::new(HOSTCHECK).parent().unwrap().display());
    shell.args(["-c", session]).env("PATH", path);
    Ran::of(shell, "").exits(0).says("found: the cause");
}
