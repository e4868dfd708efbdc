//! `hostcheck fuzz`, between the engine and hosts with a planted difference.

use std::fs;

use crate::support::{Folder, HOSTCHECK, Ran, files_below};

/// Small enough that a few entries meet every choice.
const GRAMMAR: &str = r#"dialect = "claude"
guard.command = '\{\{mock\.fuzz\w+\}\}'

[symbol.world]
plain = {}
noisy.env.NOISE = "1"

[symbol.entry.plain]
mock = true
set.body = '{ "command": "{{mock.<mock>}}", "args": ["<value>"], "env": { "KEY": "<value>" }<extra> }'
put = [{ file = "{{home}}/.claude.json", at = ["mcpServers"], member = '"server<id>": <body>' }]

[symbol.value]
plain = "plain"
words = "two words"
home = "${HOME}"
team = "${TEAM:-nobody}"

[symbol.extra]
none.weight = 4
timeout = { weight = 4, text = ', "timeout": 5000' }
invalid = ', "timeout": "soon"'
"#;

const FUZZ: &str = "fuzz --host planted.toml --against engine-claude --seed 1 --cases 30 --scenarios mine --out found";

/// The host of `planted.toml` is the engine, started after these shell commands.
fn planted(script: &str) -> Folder {
    let folder = Folder::new();
    let adapter = "name = 'planted'\nextends = 'engine-claude'\nbin = '/bin/sh'\nargs = ['{{adapter_dir}}/planted.sh']";
    folder.write("planted.toml", adapter).write("mine/small.grammar.toml", GRAMMAR);
    folder.write("planted.sh", format!("{script}\nunset PWD OLDPWD SHLVL\nexec {HOSTCHECK} engine claude \"$@\"\n"));
    folder
}

fn written(folder: &Folder, out: &str) -> Vec<String> {
    let files = files_below(&folder.path(out));
    files.iter().map(|file| file.file_stem().unwrap().to_string_lossy().into_owned()).collect()
}

#[track_caller]
fn outcomes_on(folder: &Folder, host: &str) -> Vec<String> {
    folder.hostcheck(&format!("run fuzz/ --scenarios found --host {host} --json results.json"));
    folder.outcomes()
}

#[test]
fn a_planted_difference_is_found_shrunk_merged_and_written_as_a_scenario() {
    let folder = planted("export TEAM=planted");
    let found = folder.hostcheck(FUZZ).exits(1).says("with 2 causes").says("the plainest config (2");
    found.says("Only planted 2.1.").says(r#"the variable "TEAM" = "planted""#).says("\nvalue.team (");
    // The reference stood in arguments and in variables, beside other choices, and that is one cause.
    assert_eq!(written(&folder, "found"), ["plain", "rules", "value-team"]);
    let least = folder.read("found/fuzz/value-team.toml");
    assert_eq!((least.matches("${TEAM:-nobody}").count(), least.matches("\"command\"").count()), (1, 1), "{least}");
    assert!(!["timeout", "NOISE", "two words", "${HOME}"].iter().any(|other| least.contains(other)), "{least}");
    assert_eq!(outcomes_on(&folder, "engine-claude"), ["pass", "pass"]);
    assert_eq!(outcomes_on(&folder, "planted.toml"), ["fail", "fail"]);
}

#[test]
fn a_seed_gives_the_same_findings_again() {
    let folder = planted("export TEAM=planted");
    let run = |line: &str| {
        let _ = fs::remove_dir_all(folder.path("found"));
        (folder.hostcheck(line).exits(1).text, folder.read("found/fuzz/value-team.toml"))
    };
    let first = run(FUZZ);
    assert_eq!(first, run(FUZZ));
    assert_ne!(first.0.replace("seed 1", "seed 2"), run(&FUZZ.replace("--seed 1", "--seed 2")).0);
}

#[test]
fn a_fault_that_takes_two_entries_is_shrunk_to_those_two() {
    let folder = planted(r#"grep -q soon "$HOME/.claude.json" && rm "$HOME/.claude.json""#);
    folder.hostcheck(FUZZ).exits(1).says("extra.invalid (").says("with 1 cause");
    assert_eq!(folder.read("found/fuzz/extra-invalid.toml").matches("\"command\"").count(), 2);
    assert_eq!([outcomes_on(&folder, "engine-claude"), outcomes_on(&folder, "planted.toml")], [["pass"], ["fail"]]);
}

#[test]
fn a_listed_departure_excuses_only_what_it_names_and_only_between_its_hosts() {
    let folder = planted(r#"sed -i 's/two words/one/g' "$HOME/.claude.json""#);
    let listing = |from: &str, differs: &str| -> Ran {
        let departure = format!(
            "[departure.words]\nhost = 'planted'\nfrom = '{from}'\nreason = 'It drops a word.'\n\
             choices = ['value.words']\ndiffers = {differs}"
        );
        folder.write("mine/small.grammar.toml", format!("{GRAMMAR}{departure}")).hostcheck(FUZZ)
    };
    listing("engine-claude", "['args', 'env']").exits(0).says("It drops a word.").says("beyond the listed departures");
    assert!(!folder.path("found").exists());
    listing("engine-claude", "['args']").exits(1).says("the variable \"KEY\"").never_says("the arguments");
    listing("another", "['args', 'env']").exits(1).never_says("Listed departures");
}

#[test]
fn a_difference_that_does_not_repeat_is_no_disagreement() {
    // Only the first launch with more than one entry goes wrong.
    let once = r#"grep -q server2 "$HOME/.claude.json" && mkdir "$(dirname "$0")/once" && rm "$HOME/.claude.json""#;
    let folder = planted(once);
    folder.hostcheck(FUZZ).exits(0).says("Different once, and not when repeated").says("No disagreement.");
}

#[test]
fn hosts_that_start_nothing_do_not_agree() {
    let line = "fuzz --host engine-claude --bin true --against engine-claude --cases 5";
    Folder::new().hostcheck(&format!("{line} --against-bin true")).exits(1).says("Nothing was compared");
    Folder::new().hostcheck(&format!("{line} --seed 1")).exits(1).says("(--against) starts or contacts");
}

#[test]
fn each_engine_agrees_with_itself_on_its_bundled_grammar() {
    for host in ["engine-claude", "engine-muse"] {
        let ran = Folder::new().hostcheck(&format!("fuzz --host {host} --against {host} --seed 1 --cases 100"));
        ran.exits(0).says("100 entries").says("No disagreement.").never_says("of which 0 ");
    }
}

#[test]
fn a_config_that_could_start_something_else_reaches_no_host() {
    let folder = planted(r#"touch "$(dirname "$0")/started""#);
    folder.write("mine/small.grammar.toml", GRAMMAR.replace(r#""{{mock.<mock>}}""#, r#""true""#));
    folder.hostcheck(FUZZ).exits(2).says("does not allow `true` for `command`");
    assert!(!folder.path("started").exists());
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let folder = planted("");
    folder.hostcheck("fuzz --host engine-claude --against engine-muse").exits(2).says("engine-muse reads muse");
    folder.hostcheck("fuzz --host sh.toml --against engine-muse").exits(2).says("has no `dialect`");
    folder.hostcheck("fuzz --host engine-claude --against engine-claude --cases 0").exits(2);
    let mut old = folder.command("fuzz --host engine-claude --against claude-code@0.0.1");
    old.env("HOME", folder.path("home"));
    Ran::of(old, "").exits(2).says("hostcheck host install claude-code@0.0.1");
    folder.write("taken/fuzz/rules.toml", "level = 'vendor'");
    folder.hostcheck(&FUZZ.replace("found", "taken")).exits(2).says("a file of another kind");
    for (right, wrong, cause) in [("<extra>", "<extras>", "did you mean `extra`"), ("${HOME}", "<entry>", "a circle")] {
        folder.write("mine/small.grammar.toml", GRAMMAR.replace(right, wrong));
        folder.hostcheck(FUZZ).exits(2).says("small.grammar.toml:").says(cause);
    }
}
