//! Evidence from a host that is started for it.

use std::time::Instant;

use super::trial::{EvidenceSource, record_name, record_repetition};
use crate::evidence::{CaseRecord, Stop, Store};
use crate::execute::schedule::{Attempt, Next, Retry, SharedAttempt};
use crate::execute::{Execution, Host, Worker, Workspace, execute};
use crate::judge::{Assessment, Revisions, Verdict, judge_and_mask};
use crate::parse::scenario::Case;

pub struct FreshEvidence<'a> {
    pub host: &'a Host,
    pub workspace: &'a Workspace,
    pub store: Option<&'a Store>,
    pub worker: &'a mut Worker,
    pub attempt: &'a SharedAttempt,
    pub repetition: usize,
    /// Set when an execution was disturbed. The whole trial is then to be made again.
    pub retry: Option<Retry>,
}

impl EvidenceSource for FreshEvidence<'_> {
    fn obtain(&mut self, case: &Case) -> Result<CaseRecord, Verdict> {
        let _span = tracing::debug_span!("case", host = self.host.profile.name, id = record_name(case)).entered();
        for earlier in 0.. {
            let began = Instant::now();
            let Execution { mut evidence, went_well, disturbance } =
                execute(case, self.host, self.workspace, self.store, self.worker);
            let duration_ms = began.elapsed().as_millis() as u64;
            // Others may be waiting for a probe, so it is tried again here and now.
            let attempt = self.attempt.get();
            let attempt = if case.is_probe() { Attempt { earlier, is_alone: earlier > 0, ..attempt } } else { attempt };
            let is_interrupted = matches!(evidence.stop, Some(Stop::Interrupted));
            let next = if is_interrupted { Next::Judge } else { attempt.next(!went_well, disturbance) };
            tracing::debug!(duration_ms, went_well, ?disturbance, ?next, "executed");
            match next {
                Next::Judge => {}
                Next::GiveUp(cause) => evidence.stop = Some(Stop::Error(cause.to_string())),
                Next::Retry { .. } if case.is_probe() => continue,
                Next::Retry { alone } => {
                    self.retry = Some(Retry { alone });
                    break;
                }
            }
            let fingerprint = case.fingerprint.clone();
            return Ok(CaseRecord { fingerprint, duration_ms, masked_what_checks_read: false, evidence });
        }
        Err(Verdict::Interrupted)
    }

    /// Also masks the evidence, and keeps it.
    fn judge(&mut self, case: &Case, record: &mut CaseRecord, revisions: &Revisions) -> Assessment {
        let Host { profile, secrets, .. } = self.host;
        let assessment;
        (assessment, record.masked_what_checks_read) =
            judge_and_mask(case, profile, &mut record.evidence, revisions, secrets);
        let repetition = record_repetition(case, self.repetition);
        let store = self.store.filter(|_| !matches!(assessment.verdict, Verdict::Interrupted));
        match store.map(|store| store.write_case(&profile.name, &record_name(case), repetition, record)) {
            Some(Err(error)) => Verdict::Error(error.to_string()).into(),
            _ => assessment,
        }
    }

    fn skips_handshake_era(&self, _case: &Case, is_known: bool) -> bool {
        is_known
    }
}
