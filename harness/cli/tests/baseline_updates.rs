//! `hostcheck baseline`.

use crate::support::{ADAPTER, Folder, LISTS_TOOLS};

const UPDATE: &str = "baseline results.json known.toml";

fn failing() -> String {
    format!("{LISTS_TOOLS}expect.exit = 9\n")
}

#[test]
fn writing_a_baseline_keeps_reasons_and_comments() {
    let folder = Folder::new();
    folder.scenario("old", failing()).scenario("new", failing());
    let known = "# Ours.\n[host.sh.failures]\n'own/listed' = 'Mended.'\n# Why.\n'own/old' = 'Our reason.'\n'own/gone' = 'Gone.'\n";
    folder.write("known.toml", known).run("--baseline known.toml").exits(1);
    folder.hostcheck(UPDATE).exits(0).says("1 added, 1 removed").says("Kept 1");
    assert!(folder.read("known.toml").contains("'own/gone' = 'Gone.'"));
    folder.hostcheck(&format!("{UPDATE} --prune")).exits(0).says("0 added, 1 removed");
    insta::assert_snapshot!(folder.read("known.toml"));
    folder.run("--baseline known.toml").exits(0);
    folder.hostcheck("baseline results.json").exits(0);
    folder.run("--baseline baseline.toml").exits(0);
}

#[test]
fn headings_comments_the_bom_and_line_endings_survive() {
    let folder = Folder::new();
    folder.scenario("split", format!("{LISTS_TOOLS}expect.exit = '{{{{var.n}}}}'\n[each]\nn = [0, 9]"));
    folder.scenario("stays", failing());
    let known = "\u{feff}[host.sh.failures]\n# Lists\n'own/listed' = 'Mended.'\n\n# Exits\n'own/split' = 'Ours.' # Ticket 7\n\
                 'own/stays' = 'Stays.' # Ticket 8\n# The end";
    folder.write("known.toml", known.replace('\n', "\r\n")).run("").exits(1);
    folder.hostcheck(UPDATE).exits(0).says("1 added, 2 removed");
    let written = folder.read("known.toml");
    assert_eq!(written.matches('\n').count(), written.matches("\r\n").count());
    let start = "\u{feff}[host.sh.failures]\n# Lists\n\n# Exits\n# Ticket 7\n\"own/split@9\" = { reason = \"Ours.\", ";
    assert!(written.replace('\r', "").starts_with(start), "{written}");
    assert!(written.contains("'own/stays' = 'Stays.' # Ticket 8\r\n") && written.contains("# The end"), "{written}");
    folder.run("--baseline known.toml").exits(0);
    folder.hostcheck(UPDATE).exits(0).says("0 added, 0 removed, 0 revised");
    assert_eq!(folder.read("known.toml"), written);
}

#[test]
fn every_way_to_spell_a_section_can_be_updated() {
    let folder = Folder::new();
    folder.scenario("new", failing()).client("kill -SEGV $$");
    for known in [
        "# Mine\nhost.sh.failures.'own/listed' = 'Ours.'",
        "# Mine\nhost = { sh = { failures = { 'own/listed' = 'Ours.' } } }",
        "[host.sh]\nversion = '0.9' # Mine\nfailures = { 'own/listed' = 'Ours.' }",
        "[host.sh.failures.'own/listed']\nreason = 'Ours.' # Mine\n[host.other]",
        "[host.sh.failures]\n# Mine\n'own/listed'.reason = 'Ours.'",
    ] {
        folder.write("known.toml", known).run("").exits(1);
        folder.hostcheck(UPDATE).exits(0).says("1 added, 0 removed, 1 revised");
        folder.run("--baseline known.toml").exits(0).says("Ours.");
        assert_eq!(folder.read("known.toml").matches("# Mine").count(), 1, "{known}");
    }
}

#[test]
fn a_short_entry_grows_only_when_it_must_or_on_request() {
    let folder = Folder::new();
    let short = "[host.sh.failures]\n'own/listed' = 'Ours.' # Why\n";
    folder.write("known.toml", short).client("true").run("").exits(1);
    folder.hostcheck(UPDATE).exits(0);
    assert!(folder.read("known.toml").starts_with(short));
    folder.hostcheck(&format!("{UPDATE} --upgrade")).exits(0).says("1 revised");
    let check = r#"{ kind = "check", rule = "own.listed", check = "step 1: expect.mock.docs.listed" }"#;
    assert!(folder.read("known.toml").contains(&format!("{check},\n] }} # Why")));

    folder.client("kill -SEGV $$").run("").exits(1);
    folder.hostcheck(UPDATE).exits(0).says("1 revised");
    folder.run("--baseline known.toml").exits(0);
    folder.client("true").run("--baseline known.toml").exits(1);
}

#[test]
fn an_update_from_a_later_version_keeps_what_is_known_of_the_earlier() {
    let folder = Folder::new();
    folder.write("known.toml", "[host.sh]\nsince = '1.0'\n");
    let on = |version, client| {
        folder.write("sh.toml", ADAPTER.replace("1.0.0", version)).client(client).run("--baseline known.toml")
    };
    let history = [("1.0", "true"), ("1.1", "kill -SEGV $$"), ("1.2", "talk")];
    for (version, client) in history {
        on(version, client);
        folder.hostcheck(UPDATE).exits(0);
    }
    for (version, client) in history {
        on(version, client).exits(0);
    }
    on("1.0", "kill -SEGV $$").exits(1);
    on("1.2", "true").exits(1);
    on("0.9", "true").exits(1);
    folder.hostcheck(UPDATE).exits(2).says("is for sh since 1.0");
}

#[test]
fn splitting_an_entry_after_a_filtered_run_keeps_its_other_cases() {
    let folder = Folder::new();
    folder.scenario("other", failing()).write("known.toml", "[host.sh.failures]\n'own/*' = 'Ours.'");
    folder.client("true").run("").exits(1);
    folder.hostcheck(UPDATE).exits(0);
    folder.client("talk").hostcheck("run own/listed --scenarios own --host sh.toml --json results.json").exits(0);
    folder.hostcheck(UPDATE).exits(0).says("1 added, 1 removed");
    folder.run("--baseline known.toml").exits(0).says("Ours.");
}
