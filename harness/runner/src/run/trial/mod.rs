//! Deciding one case on one host. That can take several executions: probes, the case in each era, and its control.
//!
//! A run and `hostcheck judge` decide alike. They differ only in where the evidence comes from.

mod call_command;
mod capabilities;
mod decider;
mod eras;
mod preconditions;

pub use self::decider::{Decider, EvidenceSource, Judged, reasons_to_skip};
use self::decider::{Execution, Halt};
use self::preconditions::blame_precondition;
use super::halves::runnable_part;
use crate::judge::{self, Transcript, Verdict};
use crate::parse::scenario::Case;
use crate::results::{FailureKind, Why};

/// Parts a case's id from the kind of execution in the name of its record. No id holds it.
pub const ROLE_SEPARATOR: &str = "@@";

/// The name under which an execution's evidence is kept.
pub fn record_name(case: &Case) -> String {
    let roles = [(case.goal.is_some(), "control"), (case.in_both_eras, "modern")];
    let roles = roles.into_iter().filter(|(applies, _)| *applies).map(|(_, role)| role);
    Vec::from_iter([case.id.as_str()].into_iter().chain(roles)).join(ROLE_SEPARATOR)
}

/// The repetition under which it is kept. A probe runs once, however often the cases are repeated.
pub fn record_repetition(case: &Case, of_trial: usize) -> usize {
    if case.is_probe() { 1 } else { of_trial }
}

impl<Source: EvidenceSource> Decider<'_, Source> {
    /// For a case without `reasons_to_skip`.
    pub fn decide(&mut self, case: &Case) -> Judged {
        self.try_to_decide(case).unwrap_or_else(|halt| match halt {
            Halt::Skip(reasons) => Judged::skipped(case, &reasons),
            Halt::Verdict(verdict) => verdict.into(),
        })
    }

    fn try_to_decide(&mut self, whole: &Case) -> Result<Judged, Halt> {
        self.require_capabilities(whole)?;
        let (mut case, left_out) = runnable_part(whole, self.host);
        let signs_in = case.dialect.is_none() && case.needs.iter().any(|need| need.starts_with("oauth."));
        let takes_documents = signs_in && !self.has("oauth.registration")?;
        if takes_documents {
            case.to_mut().takes_documents = true;
        }
        let Execution { mut record, mut assessment, revisions, in_both_eras } = self.execute_in_its_era(&case)?;
        let (steps_run, mut duration_ms) = (record.evidence.steps.len(), record.duration_ms);
        for untested in left_out {
            if assessment.untested.iter().all(|other| other.rule != untested.rule) {
                assessment.untested.push(untested);
            }
        }

        if let Some(failure) = self.failed_precondition(&case, &record, &assessment.verdict)? {
            blame_precondition(&case, failure, &mut assessment);
        } else if let Some(control) = case.control.as_ref().filter(|_| own_checks_held(&assessment.verdict)) {
            let control = self.execute(&Case { in_both_eras, takes_documents, ..Case::clone(control) })?;
            duration_ms += control.record.duration_ms;
            match control.assessment.verdict {
                Verdict::Held(_) => {}
                Verdict::Skipped(cause) => {
                    assessment.leave_untested(&case, Why::NotReached, &cause);
                    // What the control did is what explains the skip.
                    if matches!(assessment.verdict, Verdict::Held(_)) {
                        (assessment.verdict, record) = (Verdict::Skipped(cause), control.record);
                    }
                }
                verdict => return Err(verdict.into()),
            }
        }

        let is_wanted = self.record_all || !matches!(assessment.verdict, Verdict::Held(_));
        let transcript = if is_wanted { judge::transcript(&case, &record.evidence) } else { Transcript::default() };
        let kept = record.evidence.kept;
        Ok(Judged { assessment, revision: revisions.chief_for(&case), transcript, duration_ms, kept, steps_run })
    }

    fn execute(&mut self, case: &Case) -> Result<Execution, Halt> {
        let mut record = self.source.obtain(case)?;
        let mut revisions = judge::revisions_spoken(case, &record.evidence);
        if revisions.0.is_empty() && !case.revision_bound.is_empty() && case.goal.is_none() {
            for (_, server) in case.mocked_servers() {
                revisions.0.extend(self.usual_revision(server.transport)?);
            }
        }
        let assessment = self.source.judge(case, &mut record, &revisions);
        Ok(Execution { record, assessment, revisions, in_both_eras: case.in_both_eras })
    }
}

fn own_checks_held(verdict: &Verdict) -> bool {
    match verdict {
        Verdict::Failed(failures) => failures.iter().all(|failure| failure.kind == FailureKind::Always),
        verdict => matches!(verdict, Verdict::Held(_)),
    }
}
