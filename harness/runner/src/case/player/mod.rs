//! Carrying out a scenario's steps and judging each.

mod act;
mod judge;
mod record;
mod wait;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout_at};

use self::judge::Tables;
use self::wait::Wait;
use super::{Conditions, Played, Stage};
use crate::check::{Disk, Finding, Output, Seen, running};
use crate::halt::Halt;
use crate::results::Moment;
use crate::sandbox::{Cursor, Ending, IdleWarden, Process, Warden};
use crate::shapes::Expression;

/// How long a server may take to die, or to report its last words, once the host is gone.
const AFTERMATH: Duration = Duration::from_secs(3);

struct Running {
    process: Process,
    ready: Option<Expression>,
    /// Where the output of the next step that addresses it begins.
    judged: Cursor,
    /// A signal that ends it is no crash.
    signalled: bool,
}

pub struct Player<'a> {
    stage: Stage<'a>,
    warden: Warden,
    processes: Vec<Running>,
    named: HashMap<String, usize>,
    /// The process that the current step addresses, and the one that a later step does by default.
    target: Option<usize>,
    latest_named: Option<usize>,
    activity: Arc<Notify>,
    journal_grew: watch::Receiver<usize>,
    events: Vec<Seen>,
    disk: Disk,
    step: usize,
    first_event: usize,
    began_ms: u64,
    ended_ms: Option<u64>,
    /// Once it has held, later events cannot undo it.
    until_met: bool,
    moments: Vec<(usize, Moment)>,
    pinned: Vec<String>,
}

impl<'a> Player<'a> {
    pub async fn play(stage: Stage<'a>, conditions: &Conditions, idle: &mut Option<IdleWarden>) -> Played {
        let warden = match stage.engage_warden(idle.take()) {
            Ok(warden) => warden,
            Err(halt) => return Played { halt: Some(halt), ..Played::default() },
        };
        let allowed = Duration::from_secs_f64(stage.case.waits_s + f64::from(stage.host.adapter.patience_s()));
        let mut player = Self {
            journal_grew: stage.journal.subscribe(),
            disk: Disk::new(stage.layout().clone()),
            stage,
            warden,
            processes: Vec::new(),
            named: HashMap::new(),
            target: None,
            latest_named: None,
            activity: Arc::default(),
            events: Vec::new(),
            step: 0,
            first_event: 0,
            began_ms: 0,
            ended_ms: None,
            until_met: false,
            moments: Vec::new(),
            pinned: Vec::new(),
        };
        let played = tokio::select! {
            played = player.all_steps() => played,
            () = tokio::time::sleep(allowed) => Err(Halt::Host(format!("the host did not finish within {allowed:.0?}"))),
            () = conditions.interrupted.cancelled() => Err(Halt::Interrupted),
        };
        let played = player.conclude(played, conditions);
        *idle = player.warden.dismiss().await;
        played
    }

    async fn all_steps(&mut self) -> Result<Vec<Finding>, Halt> {
        self.stage.cover_etc(&mut self.warden).await?;
        self.remember_files(0..self.stage.scenario.step.len());
        for step in 0..self.stage.scenario.step.len() {
            (self.step, self.first_event, self.began_ms) = (step, self.events.len(), self.stage.journal.elapsed_ms());
            (self.ended_ms, self.until_met) = (None, false);
            self.remember_files(step..step + 1);
            let findings = self.one_step().await?;
            if !findings.is_empty() {
                return Ok(findings);
            }
            self.close_step();
        }
        Ok(Vec::new())
    }

    async fn one_step(&mut self) -> Result<Vec<Finding>, Halt> {
        let scenario = Rc::clone(&self.stage.scenario);
        let step = &scenario.step[self.step];
        if let Some(calls) = step.calls() {
            self.stage.model.script(calls.to_vec());
        }
        self.target = step.session.as_ref().map_or(self.latest_named, |name| self.named.get(name).copied());
        let wait = self.act(step).await?;
        self.wait(if step.until.is_some() { Wait::Until } else { wait }).await?;
        self.ended_ms = Some(self.stage.journal.elapsed_ms());
        self.settle().await?;
        let grace = Instant::now() + AFTERMATH;
        loop {
            let mut findings = if self.until_met { Vec::new() } else { self.judge(Tables::Until) };
            findings.extend(self.capture(step)?);
            findings.extend(self.judge(Tables::Expect));
            if findings.is_empty() || self.a_host_runs() || running(self.events.iter()) == 0 {
                return Ok(findings);
            }
            match timeout_at(grace, self.next_change()).await {
                Ok(changed) => changed?,
                Err(_) => return Ok(findings),
            }
        }
    }

    fn running(&self) -> Option<&Running> {
        self.processes.get(self.target?)
    }

    fn ending(&self) -> Option<Ending> {
        self.warden.ending(self.running()?.process.pid)
    }

    fn a_host_runs(&self) -> bool {
        self.processes.iter().any(|running| self.warden.ending(running.process.pid).is_none())
    }

    fn step_output(&self) -> Output {
        self.running().map(|running| running.process.output_since(running.judged)).unwrap_or_default()
    }
}
