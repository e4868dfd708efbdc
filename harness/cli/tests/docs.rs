//! The examples in the README and the docs work.

use std::fs;

use crate::support::{Folder, REPOSITORY, Ran, repository_files};

/// The fenced blocks with this info string, such as `toml scenario`.
fn blocks(info: &str) -> Vec<String> {
    let pages = repository_files("docs", ".md").into_iter().chain([format!("{REPOSITORY}/README.md").into()]);
    let text: String = pages.map(|page| fs::read_to_string(page).unwrap()).collect();
    let opening = format!("\n```{info}\n");
    let found: Vec<String> =
        text.split(&opening).skip(1).map(|rest| rest.split("```").next().unwrap().into()).collect();
    assert!(!found.is_empty(), "no `{info}` blocks");
    found
}

#[test]
fn scenarios_pass_on_the_engine() {
    for block in blocks("toml scenario") {
        let folder = Folder::new();
        folder.scenario("example", &block).hostcheck("run own/example --scenarios own --json results.json").exits(0);
        assert!(folder.outcomes().iter().all(|outcome| outcome == "pass"), "{block}");
    }
}

#[test]
fn rules_adapters_baselines_and_mocks_load() {
    for (info, file, line) in [
        ("toml rules", "own/more/rules.toml", "rules --scenarios own"),
        ("toml adapter", "example.toml", "list --host example.toml"),
        ("toml baseline", "example.toml", "run own/ --scenarios own --host sh.toml --baseline example.toml"),
        ("toml mock", "example.toml", "mock example.toml"),
    ] {
        for block in blocks(info) {
            Folder::new().write(file, block).hostcheck(line).exits(0);
        }
    }
}

#[test]
fn command_lines_parse() {
    let folder = Folder::new();
    let script = blocks("sh").concat().replace("\\\n", " ");
    for line in script.lines().filter_map(|line| line.strip_prefix("hostcheck ")) {
        let words = shlex::split(line.split(['>', '|']).next().unwrap()).unwrap();
        let mut command = folder.command("");
        // The parser reports a wrong word before it comes to the last. After `--`, that would be a server's.
        command.args(words.iter().take_while(|word| *word != "--")).arg("--help");
        Ran::of(command, "").exits(0).says("Usage:");
    }
}

#[test]
fn links_between_pages_lead_somewhere() {
    let root = std::path::Path::new(REPOSITORY);
    for page in
        repository_files("docs", ".md").into_iter().chain(["README.md", "CONTRIBUTING.md"].map(|it| root.join(it)))
    {
        let text = fs::read_to_string(&page).unwrap();
        for target in text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            let exists = target.contains("://") || page.with_file_name(target).exists();
            assert!(exists, "{} links to {target}", page.display());
        }
    }
}

#[test]
fn completions_are_generated() {
    Folder::new().hostcheck("completions bash").exits(0).says("--shard");
}
