//! Learning and comparing a host's version.

use crate::support::{ADAPTER, Folder, LISTS_TOOLS};

fn printing(version_output: &str) -> Folder {
    let folder = Folder::new();
    folder.write("sh.toml", ADAPTER.replace("version.fixed = \"1.0.0\"", "version.args = ['--version']"));
    folder.client(&format!("if test \"$1\" = --version; then {version_output}; else talk; fi"));
    folder
}

#[test]
fn a_version_without_its_last_zero_is_not_older() {
    let folder = printing("echo 1.4");
    folder.write("own/rules.toml", "[rule.'own.listed']\nlevel = 'practice'\nstatement = 'New.'\nsince = '1.4.0'");
    folder.scenario("listed", LISTS_TOOLS).run("").exits(0);
    assert_eq!(folder.outcomes(), ["pass"]);
}

#[test]
fn the_version_of_a_runtime_is_not_the_hosts() {
    printing("echo 'Using Node.js 22.3.0'; echo 'Acme 1.4.0'").run("").exits(0).says("sh 1.4.0");
}

#[test]
fn an_unknown_version_draws_a_warning_in_the_results_too() {
    for output in ["echo 'Acme, the latest'", "echo 'cannot load libacme.so.3.1'; exit 1", "echo A 1.0; echo B 2.0"] {
        let folder = printing(output);
        folder.run("").exits(0).says("the version of sh is unknown");
        assert!(folder.read("results.json").contains("the version of sh is unknown"), "{output}");
    }
}

#[test]
fn a_pattern_picks_one_of_several_versions() {
    let folder = printing("echo A 1.0; echo B 2.0");
    folder
        .write("sh.toml", format!("version.pattern = 'B (.+)'\n{}", folder.read("sh.toml")))
        .run("")
        .exits(0)
        .says("sh 2.0");
}
