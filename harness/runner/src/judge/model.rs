//! Judging the common checks of what the scripted model saw.

use std::collections::BTreeSet;

use hostcheck_mocks::{Event, MAIN_CONVERSATION, OfferedTool};

use super::failure_words::tells_of_failure;
use super::finding::Findings;
use crate::evidence::Observed;
use crate::parse::check::{ModelCheck, ResultCheck};
use crate::parse::key_path::KeyPath;

pub fn judge(check: &ModelCheck, at: &KeyPath, events: &[Observed], findings: &mut Findings) {
    let name = check.conversation.as_deref().unwrap_or(MAIN_CONVERSATION);
    let events: Vec<&Observed> = events.iter().filter(|it| conversation_of(it.event()) == Some(name)).collect();
    let (mut requests, mut texts, mut offered) = (Vec::new(), Vec::new(), Vec::new());
    // A request is recorded when its search has ended. One whose search never ends was made all the same.
    let mut is_searching = false;
    for &observed in &events {
        match observed.event() {
            Event::ModelRequest { tools, text, .. } => {
                requests.push(observed);
                texts.push(text.as_str());
                offered.extend(tools);
                is_searching = false;
            }
            Event::ModelSearch { .. } => is_searching = true,
            Event::ModelFound { text, is_error: Some(true), .. } if !check.not_offered.is_empty() => {
                findings.about(&[observed], |findings| {
                    let expected = "a tool search that shows what is on offer";
                    findings.add(at.key("not_offered"), expected, format_args!("the error {text:?}"));
                });
            }
            _ => {}
        }
    }
    findings.about(&requests, |findings| {
        let count = requests.len() as u64 + u64::from(is_searching);
        findings.count_of("of the turn's requests to the model", at.key("requests"), check.requests, count)
    });
    if requests.is_empty() && check.reads_requests() {
        let seen = if is_searching { "a tool search that the host did not answer" } else { "none" };
        return findings.add(at.clone(), "a request to the model", seen);
    }
    findings.about(&requests, |findings| {
        judge_tools(check, at, &offered, findings);
        findings.mismatch(at.key("text"), check.text.as_ref().and_then(|it| it.mismatch(Some(&texts.join("\n")))));
    });
    for (call, wanted) in check.results.iter().enumerate() {
        judge_result(wanted, &at.key("results").index(call), call, &events, findings);
    }
}

fn conversation_of(event: &Event) -> Option<&str> {
    match event {
        Event::ModelRequest { conversation, .. }
        | Event::ModelSearch { conversation, .. }
        | Event::ModelFound { conversation, .. }
        | Event::ModelMiss { conversation, .. }
        | Event::ModelResult { conversation, .. } => Some(conversation),
        _ => None,
    }
}

fn judge_tools(check: &ModelCheck, at: &KeyPath, offered: &[&OfferedTool], findings: &mut Findings) {
    let find = |name: &str| offered.iter().find(|tool| is_named(tool, name));
    for name in check.offered.iter().filter(|name| find(name).is_none()) {
        let of_mocks: BTreeSet<&str> = offered.iter().filter(|it| it.mock.is_some()).map(|it| &*it.name).collect();
        let seen = format!("{:?}", Vec::from_iter(of_mocks));
        findings.add(at.key("offered"), format_args!("{name:?} among the tools offered to the model"), seen);
    }
    for name in check.not_offered.iter() {
        if let Some(tool) = find(name) {
            findings.add(
                at.key("not_offered"),
                format_args!("no {name:?} among the tools offered to the model"),
                format_args!("{:?}", tool.name),
            );
        }
    }
}

/// `name` is `MOCK/TOOL`, or a name as the model sees it.
fn is_named(offered: &OfferedTool, name: &str) -> bool {
    match name.split_once('/') {
        Some((mock, tool)) => offered.mock.as_deref() == Some(mock) && offered.tool.as_deref() == Some(tool),
        None => offered.name == name,
    }
}

fn judge_result(wanted: &ResultCheck, at: &KeyPath, call: usize, events: &[&Observed], findings: &mut Findings) {
    let mut seen_instead = "none";
    for &observed in events.iter().rev() {
        match observed.event() {
            Event::ModelResult { index, text, is_error, .. } if *index == call => {
                return findings.about(&[observed], |findings| {
                    findings.mismatch(at.key("text"), wanted.text.as_ref().and_then(|it| it.mismatch(Some(text))));
                    if let Some((wanted, flag)) = wanted.is_error.zip(*is_error).filter(|(wanted, flag)| wanted != flag)
                    {
                        let marked = |is_error| if is_error { "marked as an error" } else { "not marked as an error" };
                        let (expected, seen) = (marked(wanted), marked(flag));
                        findings.add(
                            at.key("is_error"),
                            format_args!("a result {expected}"),
                            format_args!("one {seen}, with {text:?}"),
                        );
                    }
                    let has_failed = *is_error == Some(true) || tells_of_failure(text);
                    if wanted.failed.is_some_and(|wanted| wanted != has_failed) {
                        let which = |failed| if failed { "tells" } else { "does not tell" };
                        findings.add(
                            at.key("failed"),
                            format_args!("a result that {} of a failure, by a flag or in words", which(!has_failed)),
                            format_args!("one that {} of one, with {text:?}", which(has_failed)),
                        );
                    }
                });
            }
            Event::ModelMiss { index, .. } if *index == call => seen_instead = "no call: the tool was not offered",
            _ => {}
        }
    }
    findings.add(at.clone(), "a result of this call for the model", seen_instead);
}
