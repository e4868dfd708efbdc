use insta::assert_snapshot;

use super::*;
use crate::report::diff::{Comparison, Side};
use crate::results::Exit;
use crate::results::Outcome::{Changed, Error, Pass, Skip};

fn compare<'a>(old: &'a Results, new: &'a Results) -> crate::error::Result<Comparison<'a>> {
    Comparison::new(Side { results: old, host: None }, Side { results: new, host: None })
}

fn fails(scenario: &str) -> CaseResult {
    failing(scenario, &["mcp.pages"], &["mcp.pages"])
}

fn ends(scenario: &str, outcome: Outcome) -> CaseResult {
    case(scenario, outcome, &["mcp.pages"])
}

fn prints(scenario: &str, output: &str) -> CaseResult {
    CaseResult { snapshot: Some(output.into()), ..ends(scenario, Pass) }
}

#[test]
fn every_kind_of_shift() {
    let (old, new): (Vec<_>, Vec<_>) = [
        (vec![ends("same", Pass), fails("known")], vec![ends("same", Changed), fails("known")]),
        (vec![ends("breaks", Pass)], vec![fails("breaks")]),
        (vec![ends("flakes", Pass)], vec![ends("flakes", Pass), fails("flakes"), ends("flakes", Pass)]),
        (vec![fails("mended")], vec![ends("mended", Pass)]),
        (vec![fails("otherwise")], vec![failing("otherwise", &["mcp.calls"], &["mcp.calls"])]),
        (vec![ends("dropped", Pass)], vec![because("needs a login", ends("dropped", Skip))]),
        (vec![ends("gained", Skip)], vec![fails("gained")]),
        (vec![ends("unknown", Pass)], vec![because("the disk is full", ends("unknown", Error))]),
        (vec![ends("removed", Pass)], vec![fails("added")]),
    ]
    .into_iter()
    .unzip();
    let (old, new) = (results(old.concat()), results(new.concat()));
    assert_snapshot!(plain(&compare(&old, &new).unwrap().render(false)));
}

#[test]
fn a_repeated_change_is_told_once() {
    let side = |status: &str, footer: &str, exit: u8| {
        let listing = |at| prints(&format!("list/{at}"), &format!("server{at}: {status} (2 tools)\n{footer}"));
        let others = [
            prints("mixed", &format!("exit: {exit}\nserver0: {status} (2 tools)\n{footer}")),
            prints("retries", &format!("retries: {exit}\n")),
            prints("steady", "exit: 0\n"),
            prints("wobbles", "first run\n"),
            prints("wobbles", if exit == 0 { "first run\n" } else { "other run\n" }),
        ];
        results((0..7).map(listing).chain(others).collect())
    };
    let (old, new) = (side("connected", "", 0), side("ready", "See the manual.\n", 1));
    let comparison = compare(&old, &new).unwrap();
    assert_snapshot!(plain(&comparison.render(false)));
    assert!(comparison.render(true).contains("in list/6"));
    assert_eq!(comparison.exit(), Exit::AsExpected);
}

#[test]
fn exit_codes() {
    let known = CaseResult { baselined: true, ..fails("a") };
    let upheld = case("b", Pass, &["mcp.calls"]);
    let breaks_more = failing("a", &["mcp.pages"], &["mcp.pages", "mcp.calls"]);
    for (old, new, exit) in [
        (ends("a", Pass), fails("a"), Exit::Unexpected),
        (ends("a", Changed), known, Exit::Unexpected),
        (fails("a"), breaks_more, Exit::Unexpected),
        (fails("a"), fails("a"), Exit::AsExpected),
        (fails("a"), ends("a", Pass), Exit::AsExpected),
        (ends("a", Pass), ends("a", Skip), Exit::Unexpected),
        (fails("a"), ends("a", Skip), Exit::Unexpected),
        (ends("a", Skip), fails("a"), Exit::Unexpected),
        (ends("a", Error), fails("a"), Exit::Unexpected),
        (ends("a", Pass), ends("other", Pass), Exit::Unexpected),
        (ends("a", Skip), ends("other", Pass), Exit::AsExpected),
        (ends("a", Skip), fails("other"), Exit::Unexpected),
        (failing("a", &["x", "y"], &["x", "y"]), failing("a", &["x", "y"], &["x"]), Exit::AsExpected),
        (ends("a", Pass), ends("a", Error), Exit::HarnessFault),
    ] {
        let (old, new) = (results(vec![old, upheld.clone()]), results(vec![new, upheld.clone()]));
        let comparison = compare(&old, &new).unwrap();
        assert_eq!(comparison.exit(), exit, "{}", comparison.render(true));
    }
    let whole = results(vec![upheld]);
    assert_eq!(compare(&whole, &Results { incomplete: true, ..whole.clone() }).unwrap().exit(), Exit::HarnessFault);
}

#[test]
fn hosts_pair_by_name_unless_each_side_has_one() {
    let on = |host: &str, case| CaseResult { host: host.into(), ..case };
    let both = results(vec![on("one", ends("a", Pass)), on("two", fails("a"))]);
    let (two, other) = (results(vec![on("two", fails("a"))]), results(vec![on("other", ends("a", Pass))]));
    let by_name = compare(&both, &two).unwrap();
    assert!(by_name.exit() == Exit::Unexpected && by_name.render(false).contains("1 host missing"));
    let narrowed = Comparison::new(Side { results: &both, host: None }, Side { results: &two, host: Some("two") });
    assert_eq!(narrowed.unwrap().exit(), Exit::AsExpected);
    assert_eq!(compare(&other, &two).unwrap().exit(), Exit::Unexpected);

    let refusal = |outcome: crate::error::Result<Comparison>| outcome.err().unwrap().to_string();
    let side = |host| Side { results: &both, host: Some(host) };
    assert_eq!(Comparison::new(side("one"), side("two")).unwrap().exit(), Exit::Unexpected);
    assert!(refusal(Comparison::new(side("one"), side("twoo"))).contains("did you mean `two`?"));
    assert!(refusal(compare(&both, &other)).contains("share no host"));
    assert!(refusal(compare(&two, &results(vec![fails("b")]))).contains("share no case"));
}

#[test]
fn hostile_text_is_inert() {
    let new = hostile();
    let passed = CaseResult { outcome: Pass, snapshot: new.results[0].golden.clone(), ..new.results[0].clone() };
    assert_inert(&compare(&Results { results: vec![passed], ..hostile() }, &new).unwrap().render(true));
}
