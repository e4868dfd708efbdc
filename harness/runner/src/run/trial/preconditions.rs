//! Blaming a host that cannot connect, offer or call for that, and not for the rules behind it.

use super::decider::{Decider, EvidenceSource, Halt};
use super::eras::{handshake, modern};
use crate::evidence::CaseRecord;
use crate::judge::{self, Assessment, Basic, Verdict};
use crate::parse::scenario::Case;
use crate::results::{Failure, FailureKind, Why};
use crate::run::measurements::Measurement;

impl<Source: EvidenceSource> Decider<'_, Source> {
    /// The first thing that the case builds on and did not show, and that fails with a well-behaved server too.
    pub(super) fn failed_precondition(
        &mut self,
        case: &Case,
        record: &CaseRecord,
        verdict: &Verdict,
    ) -> Result<Option<Failure>, Halt> {
        let says_something = matches!(verdict, Verdict::Held(_) | Verdict::Failed(_) | Verdict::Skipped(_));
        if !case.has_preconditions || !says_something || case.measures.iter().any(|name| is_basic(name)) {
            return Ok(None);
        }
        for (basic, transport) in judge::basics_not_shown(case, &record.evidence) {
            let capability = match basic {
                Basic::Connects => handshake(transport),
                Basic::Offers | Basic::Calls => format!("mcp.{basic}-{transport}"),
            };
            let Some(Measurement::Lacking(detail)) = self.measure(&capability)? else { continue };
            if basic == Basic::Connects && self.has(&modern(transport))? {
                continue;
            }
            let (rule, kind) = (basic.rule(), FailureKind::Precondition);
            let message = format!("{} over {transport}, even with a well-behaved server\n{detail}", lack_of(basic));
            // The rule's own scenario fails by its own checks.
            let failure = Failure { rule, kind, check: None, message, line: None, moments: Vec::new() };
            return Ok(Some(failure).filter(|failure| !case.rules.contains(&failure.rule)));
        }
        Ok(None)
    }
}

/// Whether preconditions are judged by this capability, so that its probe can have none.
fn is_basic(capability: &str) -> bool {
    ["mcp.handshake-", "mcp.modern-", "mcp.offers-", "mcp.calls-"].iter().any(|start| capability.starts_with(start))
}

fn lack_of(basic: Basic) -> &'static str {
    match basic {
        Basic::Connects => "the host does not get as far as listing tools",
        Basic::Offers => "the host does not offer the model a tool",
        Basic::Calls => "a call does not reach the server",
    }
}

/// The precondition takes the place of the case's own failures. Rules that hold in every case stay broken.
pub(super) fn blame_precondition(case: &Case, failure: Failure, assessment: &mut Assessment) {
    assessment.leave_untested(case, Why::NotReached, &format!("it builds on `{}`, which fails", failure.rule));
    let mut failures = vec![failure];
    if let Verdict::Failed(own) = &assessment.verdict {
        failures.extend(own.iter().filter(|failure| failure.kind == FailureKind::Always).cloned());
    }
    assessment.untested.retain(|untested| failures.iter().all(|failure| failure.rule != untested.rule));
    assessment.verdict = Verdict::Failed(failures);
}
