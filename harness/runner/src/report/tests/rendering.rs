use insta::assert_snapshot;
use proptest::prelude::*;

use super::*;
use crate::report::outputs::Render;
use crate::report::word_diff::{self, Line, Piece};
use crate::report::{Outputs, github, html, junit, markdown, terminal};

fn rendered(render: Render, results: &Results) -> String {
    let mut bytes = Vec::new();
    render(results, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn on_terminal(results: &Results) -> String {
    let lines = results.results.iter().map(|case| terminal::case_line(case) + "\n");
    let details = [terminal::unexpected(results)];
    format!(
        "{}\n{}\n{}",
        lines.chain(details).collect::<String>(),
        terminal::summary(results),
        terminal::conclusion(results)
    )
}

#[test]
fn terminal_report() {
    assert_snapshot!(plain(&on_terminal(&sample())));
}

#[test]
fn junit_report() {
    assert_snapshot!(rendered(junit::write, &sample()));
}

#[test]
fn markdown_report() {
    assert_snapshot!(markdown::report(&sample(), usize::MAX));
}

#[test]
fn annotations() {
    assert_snapshot!(github::annotations(&sample()));
}

#[test]
fn hostile_text_is_inert_on_a_terminal() {
    assert_inert(&on_terminal(&hostile()));
}

#[test]
fn hostile_text_stays_inside_its_annotation() {
    let annotations = github::annotations(&hostile());
    assert_eq!(
        annotations.split(['\r', '\n']).count(),
        7,
        "three cases, a problem, a note and a warning:\n{annotations}"
    );
    for line in annotations.lines() {
        let (properties, message) = line.strip_prefix("::").unwrap().split_once("::").unwrap();
        assert!(properties.split(',').all(|it| it.contains("title=") || it.starts_with("file=")), "{properties}");
        assert!(message.contains("%250A"), "{message}");
    }
}

#[test]
fn hostile_text_is_text_in_xml_and_html() {
    let xml = rendered(junit::write, &hostile());
    assert!(xml.contains("&lt;img src=x&gt;") && !xml.contains("<img") && !xml.contains("]]>"));
    assert!(!xml.contains(['\0', '\u{1b}', '\u{ffff}']));

    let page = rendered(html::write, &hostile());
    assert!(page.contains("\\u003cimg src=x>") && !page.contains("<img") && !page.contains("<!--"));
    assert_eq!(page.matches("</script").count(), 2 + hostile().results.len());
    assert!(!page.contains('\u{202e}'));
}

#[test]
fn hostile_text_is_fenced_or_escaped_in_markdown() {
    let report = markdown::report(&hostile(), usize::MAX);
    let (mut fenced, mut outside) = (false, Vec::new());
    for line in report.lines() {
        fenced ^= line.starts_with("``````");
        outside.extend((!fenced && line != "``````").then_some(line));
    }
    assert!(!fenced && outside.iter().any(|line| line.contains("&#60;img")));
    assert!(outside.iter().all(|line| !line.contains("<img") && !line.contains("<!--") && !line.contains('`')));
    let header = outside.iter().find(|line| line.starts_with("| Area")).unwrap();
    assert_eq!(header.matches('|').count(), 3);
}

#[test]
fn a_long_markdown_report_is_cut_between_cases() {
    let cases = (0..100).map(|at| failing(&format!("portable/tools/{at}"), &["mcp.pages"], &["mcp.pages"]));
    let report = markdown::report(&results(cases.collect()), 5000);
    assert!((4000..=5000).contains(&report.len()) && report.contains("left out for size"));
    assert_eq!(report.matches("<details>").count(), report.matches("</details>").count());
}

#[test]
fn repetitions_get_their_own_names_in_junit() {
    let xml = rendered(junit::write, &results(vec![case("a", Outcome::Pass, &[]), failing("a", &[], &["mcp.pages"])]));
    assert!(xml.contains(r#"name="a" "#) && xml.contains(r#"name="a (run 2)" "#), "{xml}");
}

#[test]
fn a_report_that_cannot_be_written_does_not_cost_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("new/report.html");
    let outputs = Outputs { json: Some(folder.path().into()), html: Some(page.clone()), ..Outputs::default() };
    assert!(outputs.write(&sample()).unwrap_err().to_string().starts_with("could not write"));
    assert!(page.is_file());
}

#[test]
fn edits_are_marked_by_word_and_in_white_space() {
    assert_eq!(plain(&terminal::text_diff("a b\n", "a b")), "~ a b[-\\n-]\n");
    assert_eq!(plain(&terminal::text_diff("a b\n", "a b \r\n")), "~ a b{+ \\r+}\n");
    assert_eq!(
        plain(&terminal::text_diff("acme 1.9.0 ready\n", "acme 1.10.2 ready\n")),
        "~ acme [-1.9.0-]{+1.10.2+} ready\n"
    );
    let long_value = |letter: &str| format!("machine_id: {}\n", letter.repeat(80));
    assert!(plain(&terminal::text_diff(&long_value("a"), &long_value("b"))).starts_with("~ machine_id: [-aaa"));
    assert_eq!(terminal::text_diff("same\n", "same\n"), "");
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn a_diff_holds_both_texts(old in "(one|twö|1|[ .:\n]){0,24}", new in "(one|twö|1|[ .:\n]){0,24}") {
        let mut sides = Vec::new();
        for line in word_diff::lines(&old, &new) {
            match line {
                Line::Same(text) => sides.push((text, text)),
                Line::Removed(text) => sides.push((text, "")),
                Line::Added(text) => sides.push(("", text)),
                Line::Edited(pieces) => sides.extend(pieces.into_iter().map(|piece| match piece {
                    Piece::Same(text) => (text, text),
                    Piece::Swapped(old, new) => (old, new),
                })),
            }
        }
        prop_assert_eq!(sides.into_iter().unzip::<_, _, String, String>(), (old.clone(), new.clone()));
    }
}
