//! Gathering a step's evidence for its checks, and turning findings into failures.

use hostcheck_mocks::Event;

use super::Player;
use crate::check::{Evidence, Finding, Output, Seen, Window};
use crate::halt::Halt;
use crate::results::Failure;
use crate::rules::WELL_FORMED;
use crate::sandbox::{Cursor, Ending};
use crate::scenario::{Capture, Step};
use crate::source::KeyPath;
use crate::text::abridged;

/// Which of a step's tables of checks to judge.
#[derive(Clone, Copy)]
pub(super) enum Tables {
    Until,
    Expect,
}

impl Player<'_> {
    pub(super) fn remember_files(&mut self, steps: std::ops::Range<usize>) {
        let tables = self.stage.scenario.step[steps].iter().flat_map(|step| step.nested_tables(&KeyPath::default()));
        let files = tables.flat_map(|(_, table)| table.file.iter());
        self.disk.remember(files.filter(|file| file.changed.is_some()).map(|file| file.path.as_str()));
    }

    pub(super) fn judge(&self, which: Tables) -> Vec<Finding> {
        let step = &self.stage.scenario.step[self.step];
        let all = step.tables(&KeyPath::of("step").index(self.step));
        let (until, expect) = all.split_at(usize::from(step.until.is_some()));
        let tables = match which {
            Tables::Until => until,
            Tables::Expect => expect,
        };
        if tables.is_empty() {
            return Vec::new();
        }
        let mut all_output = Output::default();
        if step.nested_tables(&KeyPath::default()).iter().any(|(_, table)| table.whole_run) {
            for printed in self.processes.iter().map(|running| running.process.output_since(Cursor::default())) {
                all_output.stdout += &printed.stdout;
                all_output.stderr += &printed.stderr;
            }
        }
        let evidence = Evidence {
            step: Window {
                events: &self.events[self.first_event..],
                output: self.step_output(),
                began_ms: self.began_ms,
            },
            whole_run: Window { events: &self.events, output: all_output, began_ms: 0 },
            exit: self.ending().map(Ending::status),
            now_ms: self.ended_ms.unwrap_or_else(|| self.stage.journal.elapsed_ms()),
            disk: &self.disk,
        };
        tables.iter().flat_map(|(at, table)| table.judge(at, &evidence)).collect()
    }

    pub(super) fn capture(&mut self, step: &Step) -> Result<Vec<Finding>, Halt> {
        let mut findings = Vec::new();
        for (name, capture) in &step.capture {
            let (expression, text) = match capture {
                Capture::Output(expression) => (expression, self.step_output().both()),
                Capture::Journal(expression) => {
                    (expression, self.events[self.first_event..].iter().map(|seen| format!("{seen}\n")).collect())
                }
            };
            match expression.captures(&text).and_then(|groups| groups.get(1)).filter(|group| !group.is_empty()) {
                Some(group) => drop(self.stage.placeholders.captured.insert(name.clone(), group.as_str().to_owned())),
                None => findings.push(Finding {
                    at: KeyPath::of("step").index(self.step).key("capture").key(name),
                    rule: None,
                    expected: format!("text for the first group of {:?}", expression.as_str()),
                    seen: format!("{:?}", abridged(&text, 2000)),
                }),
            }
        }
        if !step.capture.is_empty() {
            self.stage.reread()?;
        }
        Ok(findings)
    }

    /// One for each finding and rule that it blames. `fault` is what the host did in place of finishing the step.
    pub(super) fn failures(&self, findings: &[Finding], fault: Option<&str>) -> Vec<Failure> {
        if findings.is_empty() && fault.is_none() {
            return Vec::new();
        }
        let case = self.stage.case;
        let tree = case.source.tree().ok();
        let blame = |at: &KeyPath, rule: Option<&String>, message: String| {
            let line = tree.as_ref().map(|tree| case.source.line_of(at.span_in(tree).start));
            // A probe of the harness's own cites no rule.
            let all = case.rules.iter().cloned().chain(case.rules.is_empty().then(String::new));
            let rules: Vec<String> = rule.map_or_else(|| all.collect(), |rule| vec![rule.clone()]);
            rules.into_iter().map(move |rule| Failure::from_message(rule, message.clone(), line))
        };
        let number = self.step + 1;
        let fault =
            fault.map(|cause| blame(&KeyPath::of("step").index(self.step), None, format!("step {number}: {cause}")));
        let unmet = findings.iter().flat_map(|Finding { at, rule, expected, seen }| {
            let check = at.dotted_after(2).replacen("expect[0]", "expect", 1);
            blame(at, rule.as_ref(), format!("step {number}: {check}\nexpected: {expected}\n    seen: {seen}"))
        });
        fault.into_iter().flatten().chain(unmet).collect()
    }
}

pub(super) fn malformed(seen: &Seen) -> Option<Failure> {
    let Event::Malformed { problem, text, .. } = &seen.entry.event else { return None };
    let message =
        format!("a malformed message to `{}`: {problem}\n    seen: {}", seen.entry.source, abridged(text, 2000));
    Some(Failure::from_message(WELL_FORMED.to_owned(), message, None))
}
