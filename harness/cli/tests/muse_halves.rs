//! An adapter with no way to list servers must still tell a lax host from a correct one.

use crate::support::Folder;

/// Each makes a configuration problem that turns MCP off.
const PROBLEMS: &str = "muse/settings/null muse/legacy/both-root-keys muse/legacy/ambiguous-entry muse/project/invalid";

/// For these the vendor's page promises a diagnostic without saying that it is in `/mcp`.
const DIAGNOSED: &str = "muse/legacy/both-root-keys muse/project/invalid@truncated muse/expand/error-hides-value";

/// Takes each of `PROBLEMS` out of the files before the engine reads them.
const REPAIR: &str = r#"
settings="$HOME/.config/muse/settings.json"
sed -e '/"docs": null/d' -e 's/, "[a-z]*": null//' -e 's/, null//' -e '/"mcp_servers"/d' \
    -e 's/"transport": "stdio", //' -e 's/"mode": "required", //' "$settings" > "$settings.new"
mv "$settings.new" "$settings"
rm -f .mcp.json ../.mcp.json
"#;

/// Runs these scenarios on the engine, with these shell commands before it.
fn run_after(commands: &str, scenarios: &str, exit_code: i32) -> Folder {
    let adapter = "extends = 'muse'\nremove = ['screen']\nname = 'wrapped'\nbin = '/bin/sh'\n\
                   args = ['{{adapter_dir}}/wrapper.sh', '{{hostcheck}}', 'engine', 'muse']\n\
                   version.fixed = '1.3.0'\nbusy_ms = 10\nmemory_mb = 20";
    let folder = Folder::new();
    folder.write("wrapped.toml", adapter).write("wrapper.sh", format!("{commands}\nexec \"$@\"\n"));
    folder.hostcheck(&format!("run {scenarios} --host wrapped.toml --json results.json")).exits(exit_code);
    folder
}

#[track_caller]
fn assert_all(folder: &Folder, outcome: &str, at_least: usize) {
    let outcomes = folder.outcomes();
    assert!(outcomes.len() >= at_least && outcomes.iter().all(|it| it == outcome), "{outcomes:?}");
}

#[test]
fn a_correct_host_passes_the_half_that_a_turn_shows() {
    assert_all(&run_after("", &format!("{PROBLEMS} muse/expand/error-hides-value"), 0), "pass", 19);
}

#[test]
fn a_host_that_tolerates_a_configuration_problem_fails() {
    assert_all(&run_after(REPAIR, PROBLEMS, 1), "fail", 17);
}

#[test]
fn a_host_that_prints_no_configuration_error_fails() {
    assert_all(&run_after("exec 2>/dev/null", DIAGNOSED, 1), "fail", 5);
}

#[test]
fn a_host_may_skip_a_bad_entry_and_keep_the_rest() {
    let skips_it = r#"
settings="$HOME/.config/muse/settings.json"
sed '/"framing": "[cl]/d' "$settings" > "$settings.new" && mv "$settings.new" "$settings"
"#;
    assert_all(&run_after(skips_it, "muse/entry/framing-on-http", 0), "pass", 2);
}

#[test]
fn no_untrusted_project_case_passes_if_the_host_never_reads_the_project_file() {
    let folder = Folder::new();
    folder.write("typo.toml", "extends = 'engine-muse'\nname = 'typo'\nscope.project.path = '{{project}}/mcp.json'");
    folder.hostcheck("run portable/trust/untrusted-project --host typo.toml --json results.json");
    assert_all(&folder, "skip", 3);
}

#[test]
fn the_muse_adapter_skips_only_the_engines_own_choices_and_other_systems() {
    let listed = Folder::new().hostcheck("list muse/ --host muse").exits(0).text;
    let reasons = Vec::from_iter(listed.lines().filter(|line| line.trim_start().starts_with("skip:")));
    let is_expected = |reason: &&str| reason.contains("`muse.engine-choices`") || reason.contains("needs windows");
    assert!(!reasons.is_empty() && reasons.iter().all(is_expected), "{reasons:#?}");
}
