//! A part of the corpus gives the same results whatever surrounds the run.

use serde_json::Value;

use crate::support::Folder;

const PART: &str = "run muse/rewrite/ muse/env/ claude/cli/ portable/env/ --json results.json";

fn verdicts(folder: &Folder, setup: &str, flags: &str) -> Vec<[Value; 4]> {
    folder.hostcheck_after(setup, &format!("{PART} {flags}")).exits(0);
    let verdict = |result: Value| ["host", "scenario", "outcome", "snapshot"].map(|key| result[key].clone());
    folder.results().into_iter().map(verdict).collect()
}

#[test]
fn jobs_locale_proxies_and_the_temp_folder_change_nothing() {
    let folder = Folder::new();
    let usual = verdicts(&folder, "true", "");
    assert!(usual.iter().any(|[.., snapshot]| snapshot.is_string()));

    folder.write("caf\u{e9} tmp/file", "");
    let abroad = "export LC_ALL=tr_TR.UTF-8 TZ=Asia/Kathmandu TMPDIR=\"$PWD/caf\u{e9} tmp\"";
    assert_eq!(verdicts(&folder, abroad, "--jobs 1"), usual);

    folder.write(".mcp.json", "not JSON").write(".git/HEAD", "");
    let proxied = "umask 077 && export HTTP_PROXY=http://127.0.0.1:9 ALL_PROXY=http://127.0.0.1:9";
    assert_eq!(verdicts(&folder, proxied, "--jobs 64"), usual);
}
