//! Holding a step's tables of checks against the evidence.

use super::finding::Findings;
use super::{events, files, log, mock, model, output, screen, usage};
use crate::evidence::Evidence;
use crate::parse::check::Checks;
use crate::parse::key_path::KeyPath;
use crate::parse::scenario::Observation;
use crate::text::abridged;

/// The part of the evidence that a table sees: one step, or all steps up to it.
#[derive(Clone, Copy)]
pub(super) struct Window<'a> {
    pub evidence: &'a Evidence,
    pub step: usize,
    pub whole_run: bool,
    /// See `Findings::is_polled`.
    pub is_polled: bool,
}

/// What does not hold of the step's `until`. Nothing, once it has held.
pub fn until_findings(observation: &Observation, evidence: &Evidence, step: usize) -> Findings {
    match observation.until.as_ref().filter(|_| !evidence.steps[step].until_met) {
        Some(until) => {
            judge(until, &KeyPath::of("until"), Window { evidence, step, whole_run: false, is_polled: false })
        }
        None => Findings::default(),
    }
}

/// For a step that still waits, and asks at every event.
pub fn until_holds(observation: &Observation, evidence: &Evidence, step: usize) -> bool {
    let window = Window { evidence, step, whole_run: false, is_polled: true };
    let holds = |until| judge(until, &KeyPath::of("until"), window).hold();
    evidence.steps[step].until_met || observation.until.as_ref().is_none_or(holds)
}

/// For a control that still runs, and asks at every event.
pub fn goal_holds(goal: &Observation, evidence: &Evidence, step: usize) -> bool {
    judge_all("expect", &goal.expect, Window { evidence, step, whole_run: false, is_polled: true }).hold()
}

pub fn expect_findings(observation: &Observation, evidence: &Evidence, step: usize) -> Findings {
    judge_all("expect", &observation.expect, Window { evidence, step, whole_run: false, is_polled: false })
}

pub fn given_findings(observation: &Observation, evidence: &Evidence, step: usize) -> Findings {
    judge_all("given", &observation.given, Window { evidence, step, whole_run: false, is_polled: false })
}

fn judge_all(key: &str, tables: &[Checks], window: Window<'_>) -> Findings {
    let mut findings = Findings::default();
    for (index, table) in tables.iter().enumerate() {
        findings.append(judge(table, &KeyPath::of(key).index(index), window));
    }
    findings
}

pub(super) fn judge(table: &Checks, at: &KeyPath, window: Window<'_>) -> Findings {
    let window = Window { whole_run: window.whole_run || table.whole_run, ..window };
    let (evidence, step) = (window.evidence, &window.evidence.steps[window.step]);
    let mut findings = Findings { is_polled: window.is_polled, ..Findings::default() };
    match (table.exit, step.exit) {
        (Some(wanted), None) => findings.add(at.key("exit"), wanted, "a process that has not ended"),
        (wanted, exit) => findings.count(at.key("exit"), wanted, exit.unwrap_or(0)),
    }
    findings.count(at.key("ms"), table.ms, step.ended_ms.saturating_sub(window.began_ms()));
    if table.reads_output() {
        let printed =
            if window.whole_run { evidence.output_up_to(window.step) } else { evidence.output_of(window.step) };
        output::judge(table, at, &printed, step.screen.is_some() && !window.whole_run, &mut findings);
    }
    if table.server_list.is_some() {
        let printed = evidence.output_of(window.step).both();
        screen::judge_server_list(table, at, evidence.server_list(window.step).unwrap_or(&printed), &mut findings);
    }
    if table.reads_terminal() {
        screen::judge(table, at, step.screen.as_ref(), &evidence.steps[..window.step], &mut findings);
    }
    if let Some(check) = &table.log {
        let stderr = evidence.output_up_to(window.step).stderr;
        log::judge(check, &at.key("log"), step.files_after.log.as_deref(), &stderr, &mut findings);
    }
    usage::judge(table, at, evidence, window.step, &mut findings);
    judge_journal(table, at, window, &mut findings);
    let since = if window.whole_run { 0 } else { window.step };
    files::judge(table, at, evidence, since..=window.step, &mut findings);
    judge_alternatives(table, at, window, &mut findings);
    findings.all.iter_mut().for_each(|finding| finding.rule = table.subject().cloned());
    findings
}

pub(super) fn judge_journal(table: &Checks, at: &KeyPath, window: Window<'_>, findings: &mut Findings) {
    let own = window.evidence.steps[window.step].events.clone();
    let so_far = &window.evidence.events[..own.end];
    let visible = if window.whole_run { so_far } else { &so_far[own.start..] };
    for (name, check) in &table.mock {
        mock::judge(check, &at.key("mock").key(name), name, visible, so_far, findings);
    }
    if let Some(check) = &table.model {
        model::judge(check, &at.key("model"), visible, findings);
    }
    for (index, check) in table.event.iter().enumerate() {
        events::judge(check, &at.key("event").index(index), visible, window.began_ms(), findings);
    }
}

fn judge_alternatives(table: &Checks, at: &KeyPath, window: Window<'_>, findings: &mut Findings) {
    let (mut expected, mut seen, mut not_kept) = (Vec::new(), Vec::new(), None);
    for (number, alternative) in (1..).zip(&table.any) {
        let unmet = judge(alternative, &KeyPath::default(), window);
        if unmet.hold() {
            return;
        }
        if let Some(first) = unmet.all.first() {
            expected.push(format!("({number}) {}: {}", first.at.dotted(), abridged(&first.expected, 300)));
            seen.push(format!("({number}) {}", abridged(&first.seen, 1000)));
        }
        not_kept = not_kept.or(unmet.not_kept);
    }
    if !table.any.is_empty() {
        findings.add(at.key("any"), expected.join("\n      or: "), seen.join("\n     and: "));
        findings.not_kept = findings.not_kept.take().or(not_kept);
    }
}

impl Window<'_> {
    fn began_ms(self) -> u64 {
        if self.whole_run { 0 } else { self.evidence.steps[self.step].began_ms }
    }
}
