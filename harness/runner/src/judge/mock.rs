//! Judging the common checks of what one mock saw.

use hostcheck_mocks::Event;
use serde_json::Value;

use super::finding::Findings;
use crate::evidence::{Observed, running};
use crate::parse::check::MockCheck;
use crate::parse::key_path::KeyPath;

/// `so_far` are the events of all steps up to this one, in which a process that still runs may have started.
pub fn judge(
    check: &MockCheck,
    at: &KeyPath,
    name: &str,
    events: &[Observed],
    so_far: &[Observed],
    findings: &mut Findings,
) {
    let is_own = |observed: &&Observed| observed.entry.source == name;
    let own: Vec<&Observed> = events.iter().filter(is_own).collect();
    let contact = own.iter().copied().find(|it| matches!(it.event(), Event::Start { .. } | Event::Http { .. }));
    findings.about(contact.as_slice(), |findings| {
        findings.happened("start of this mock or request to it", at.key("started"), check.started, contact.is_some())
    });
    findings.count_of(
        "of its processes running",
        at.key("running"),
        check.running,
        running(so_far.iter().filter(is_own)),
    );
    judge_starts(check, at, &own, findings);
    judge_headers(check, at, &own, findings);
    judge_messages(check, at, &own, findings);
}

fn judge_starts(check: &MockCheck, at: &KeyPath, events: &[&Observed], findings: &mut Findings) {
    let starts: Vec<&Observed> =
        events.iter().copied().filter(|it| matches!(it.event(), Event::Start { .. })).collect();
    // One start that departs says it all.
    if let Some(departures) = starts.iter().map(|start| judge_start(check, at, start)).find(|found| !found.hold()) {
        findings.append(departures);
    }
    findings.about(&starts, |findings| {
        findings.count_of("of its processes started", at.key("starts"), check.starts, starts.len() as u64)
    });
    if starts.is_empty() && check.concerns_a_start() {
        findings.add(at.clone(), "a start of this mock", "none");
    }
}

fn judge_start(check: &MockCheck, at: &KeyPath, start: &Observed) -> Findings {
    let mut findings = Findings::default();
    let Event::Start { args, env, cwd, .. } = start.event() else { return findings };
    findings.about(&[start], |findings| {
        findings.equal(at.key("args"), check.args.as_ref(), args);
        findings.mismatch(at.key("cwd"), check.cwd.as_ref().and_then(|wanted| wanted.mismatch(Some(cwd))));
        findings.equal(at.key("env_names"), check.env_names.clone(), env.keys().cloned().collect());
        for (name, wanted) in &check.env {
            findings.mismatch(at.key("env").key(name), wanted.mismatch(env.get(name).map(String::as_str)));
        }
    });
    findings
}

fn judge_headers(check: &MockCheck, at: &KeyPath, events: &[&Observed], findings: &mut Findings) {
    let requests = || {
        events.iter().filter_map(|&observed| match observed.event() {
            Event::Http { mcp: true, method, headers, .. } => Some((observed, method, headers)),
            _ => None,
        })
    };
    if !check.headers.is_empty() && requests().next().is_none() {
        findings.add(at.key("headers"), "an MCP request over HTTP", "none");
    }
    for (name, wanted) in &check.headers {
        let departure = requests().find_map(|(request, method, headers)| {
            let (expected, seen) = wanted.mismatch(headers.get(&name.to_ascii_lowercase()).map(String::as_str))?;
            Some((request, expected, format!("{seen} on a {method}")))
        });
        if let Some((request, expected, seen)) = departure {
            findings.about(&[request], |findings| findings.add(at.key("headers").key(name), expected, seen));
        }
    }
}

/// The messages with this method, and the parameters of each.
fn requests_for<'a>(method: &str, events: &[&'a Observed]) -> (Vec<&'a Observed>, Vec<&'a Value>) {
    let with_method = events.iter().filter_map(|&observed| match observed.event() {
        Event::Received { message, .. } if message["method"] == method => Some((observed, &message["params"])),
        _ => None,
    });
    with_method.unzip()
}

fn judge_messages(check: &MockCheck, at: &KeyPath, events: &[&Observed], findings: &mut Findings) {
    let (lists, _) = requests_for("tools/list", events);
    findings.about(&lists, |findings| {
        findings.happened("`tools/list` request", at.key("listed"), check.listed, !lists.is_empty())
    });
    let (calls, params) = requests_for("tools/call", events);
    let called: Vec<String> = params.iter().map(|call| call["name"].as_str().unwrap_or_default().to_owned()).collect();
    if let Some(wanted) = check.called.as_ref().filter(|wanted| **wanted != called) {
        let expected = if wanted.is_empty() {
            "no call of a tool".to_owned()
        } else {
            format!("{wanted:?} as the tools called, in order")
        };
        findings.about(&calls, |findings| findings.add(at.key("called"), expected, format_args!("{called:?}")));
    }
    let Some(arguments) = &check.arguments else { return };
    if arguments.len() != calls.len() {
        let expected = format!("{} calls", arguments.len());
        return findings.about(&calls, |findings| findings.add(at.key("arguments"), expected, calls.len()));
    }
    for (index, wanted) in arguments.iter().enumerate() {
        let mismatch = wanted.mismatch(params[index].get("arguments"));
        findings.about(&[calls[index]], |findings| findings.mismatch(at.key("arguments").index(index), mismatch));
    }
}
