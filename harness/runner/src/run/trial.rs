//! Deciding one case on one host. That can take several executions: probes, the case in each era, and its control.
//!
//! A run and `hostcheck judge` decide alike. They differ only in where the evidence comes from.

use super::halves::runnable_part;
use super::measurements::{Measurement, Measurements, ProbeResult, measurement};
use crate::corpus::Corpus;
use crate::evidence::CaseRecord;
use crate::judge::{self, Assessment, Basic, Revisions, Transcript, Verdict};
use crate::parse::config_kind::Transport;
use crate::parse::scenario::{Case, Era};
use crate::plan::{self, HostProfile, SkipReason};
use crate::results::{Failure, FailureKind, Why};

/// Parts a case's id from the kind of execution in the name of its record. No id holds it.
pub const ROLE_SEPARATOR: &str = "@@";

/// Where evidence comes from: a host, or a folder.
pub trait EvidenceSource {
    /// The error is the verdict on a case that has no evidence.
    fn obtain(&mut self, case: &Case) -> Result<CaseRecord, Verdict>;

    /// Leaves the record fit to be shown.
    fn judge(&mut self, case: &Case, record: &mut CaseRecord, revisions: &Revisions) -> Assessment;

    /// Whether the execution in the handshake era can be left out. `is_known` says that it would be in vain.
    fn skips_handshake_era(&self, case: &Case, is_known: bool) -> bool;
}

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

/// What is left of a trial once its evidence has been judged and let go.
pub struct Judged {
    pub assessment: Assessment,
    pub revision: Option<&'static str>,
    pub transcript: Transcript,
    pub duration_ms: u64,
    pub kept: Option<String>,
    steps_run: usize,
}

impl From<Verdict> for Judged {
    fn from(verdict: Verdict) -> Self {
        let (assessment, transcript) = (verdict.into(), Transcript::default());
        Self { assessment, revision: None, transcript, duration_ms: 0, kept: None, steps_run: 0 }
    }
}

impl Judged {
    pub fn skipped(case: &Case, reasons: &[SkipReason]) -> Self {
        let mut judged = Self::from(Verdict::Skipped(plan::in_words(reasons)));
        judged.assessment.untested = case.rules.iter().map(|rule| plan::untested(rule, reasons)).collect();
        judged
    }
}

/// Why a case has no evidence to be judged by.
enum Halt {
    Skip(Vec<SkipReason>),
    Verdict(Verdict),
}

impl From<Verdict> for Halt {
    fn from(verdict: Verdict) -> Self {
        Self::Verdict(verdict)
    }
}

/// One execution, judged.
struct Execution {
    record: CaseRecord,
    assessment: Assessment,
    revisions: Revisions,
    in_both_eras: bool,
}

pub struct Decider<'a, Source> {
    pub corpus: &'a Corpus,
    pub host: &'a HostProfile,
    pub measurements: &'a Measurements,
    pub source: Source,
    /// A passing case gets its transcript too.
    pub record_all: bool,
}

/// Every reason why the host cannot run the case, as far as they are known without measuring it.
pub fn reasons_to_skip(case: &Case, host: &HostProfile, corpus: &Corpus) -> Vec<SkipReason> {
    let (part, _) = runnable_part(case, host);
    let mut reasons = plan::reasons_to_skip(&part, host, &corpus.rulebook);
    if let Some(control) = part.control.as_ref().filter(|_| reasons.is_empty()) {
        reasons = plan::reasons_to_skip(control, host, &corpus.rulebook);
    }
    reasons
}

impl<'a, Source: EvidenceSource> Decider<'a, Source> {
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

    fn require_capabilities(&mut self, case: &Case) -> Result<(), Halt> {
        let (rulebook, mut reasons) = (&self.corpus.rulebook, Vec::new());
        for (name, capability) in case.needs.iter().filter_map(|need| rulebook.capabilities.get_key_value(need)) {
            match self.measure(name)? {
                Some(Measurement::Lacking(_)) => {
                    reasons.push(SkipReason::Capability { name: name.clone(), meaning: capability.meaning.clone() });
                }
                Some(Measurement::Blocked(of_probe)) => reasons.extend(of_probe.iter().cloned()),
                _ => {}
            }
        }
        if reasons.is_empty() { Ok(()) } else { Err(Halt::Skip(reasons)) }
    }

    /// Most hosts open with a handshake, so that is tried first, and the probes run only when a host did not.
    fn execute_in_its_era(&mut self, case: &Case) -> Result<Execution, Halt> {
        let has_default_versions = |mock: &str| case.mocks[mock].script.has_default_versions();
        let servers = Vec::from_iter(case.mocked_servers().filter(|(mock, _)| has_default_versions(mock)));
        let is_known = servers.iter().any(|(_, server)| self.is_known_as_only_modern(server.transport));
        if case.era.is_some() || !self.source.skips_handshake_era(case, is_known) {
            let execution = self.execute(case)?;
            let approached = judge::mocks_without_handshake(&execution.record.evidence);
            let mut is_only_modern = false;
            for (_, server) in servers.iter().filter(|(mock, _)| approached.contains(mock)) {
                is_only_modern |= !self.has(&handshake(server.transport))? && self.has(&modern(server.transport))?;
            }
            if !is_only_modern {
                return Ok(execution);
            }
        }
        match case.era {
            Some(Era::Handshake) => Err(Halt::Skip(vec![SkipReason::NoHandshake])),
            None => self.execute(&Case { in_both_eras: true, ..case.clone() }),
        }
    }

    fn is_known_as_only_modern(&self, transport: Transport) -> bool {
        let known = |capability: String| self.measurements.known(self.corpus, &capability);
        let lacks_handshake = matches!(known(handshake(transport)), Some(Measurement::Lacking(_)));
        lacks_handshake && matches!(known(modern(transport)), Some(Measurement::Found))
    }

    fn execute(&mut self, case: &Case) -> Result<Execution, Halt> {
        let mut record = self.source.obtain(case)?;
        let mut revisions = judge::revisions_spoken(&record.evidence);
        if revisions.0.is_empty() && !case.revision_bound.is_empty() && case.goal.is_none() {
            for (_, server) in case.mocked_servers() {
                revisions.0.extend(self.usual_revision(server.transport)?);
            }
        }
        let assessment = self.source.judge(case, &mut record, &revisions);
        Ok(Execution { record, assessment, revisions, in_both_eras: case.in_both_eras })
    }

    /// The one that the host speaks with a well-behaved server.
    fn usual_revision(&mut self, transport: Transport) -> Result<Option<&'static str>, Halt> {
        for capability in [handshake(transport), modern(transport)] {
            if self.has(&capability)? {
                return Ok(self.probe_of(&capability)?.and_then(|result| result.revision));
            }
        }
        Ok(None)
    }

    /// The first thing that the case builds on and did not show, and that fails with a well-behaved server too.
    fn failed_precondition(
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

    fn has(&mut self, capability: &str) -> Result<bool, Halt> {
        Ok(matches!(self.measure(capability)?, Some(Measurement::Found)))
    }

    /// Nothing, if no probe measures it.
    fn measure(&mut self, capability: &str) -> Result<Option<&'a Measurement>, Halt> {
        match self.probe_of(capability)?.and_then(|result| result.measurements.get(capability)) {
            Some(Measurement::Broken(verdict)) => Err(verdict.clone().into()),
            measurement => Ok(measurement),
        }
    }

    fn probe_of(&mut self, capability: &str) -> Result<Option<&'a ProbeResult>, Verdict> {
        let probes = self.corpus.probes().map_err(|error| Verdict::Error(error.to_string()))?;
        probes.place_of(capability).map(|place| self.run_probe(place)).transpose()
    }

    /// `place` is the probe's among those of the corpus.
    pub fn run_probe(&mut self, place: usize) -> Result<&'a ProbeResult, Verdict> {
        let probes = self.corpus.probes().map_err(|error| Verdict::Error(error.to_string()))?;
        Ok(self.measurements.slot(probes, place).get_or_init(|| self.probe_result(&probes.all[place])))
    }

    fn probe_result(&mut self, probe: &Case) -> ProbeResult {
        let reasons = reasons_to_skip(probe, self.host, self.corpus);
        let decided = if reasons.is_empty() { self.try_to_decide(probe) } else { Err(Halt::Skip(reasons)) };
        let Judged { assessment, revision, transcript, steps_run, .. } = match decided {
            Ok(judged) => judged,
            Err(Halt::Verdict(verdict)) => verdict.into(),
            Err(Halt::Skip(reasons)) => {
                let builds_on_a_lack = reasons.iter().any(|reason| matches!(reason, SkipReason::Capability { .. }));
                let lacking = builds_on_a_lack.then(|| Measurement::Lacking(plan::in_words(&reasons)));
                return ProbeResult::all(probe, &lacking.unwrap_or(Measurement::Blocked(reasons)));
            }
        };
        let measured = |name: &String| (name.clone(), measurement(probe, name, &assessment, steps_run));
        ProbeResult { measurements: probe.measures.iter().map(measured).collect(), revision, transcript }
    }
}

fn handshake(transport: Transport) -> String {
    format!("mcp.handshake-{transport}")
}

fn modern(transport: Transport) -> String {
    format!("mcp.modern-{transport}")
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

fn own_checks_held(verdict: &Verdict) -> bool {
    match verdict {
        Verdict::Failed(failures) => failures.iter().all(|failure| failure.kind == FailureKind::Always),
        verdict => matches!(verdict, Verdict::Held(_)),
    }
}

/// The precondition takes the place of the case's own failures. Rules that hold in every case stay broken.
fn blame_precondition(case: &Case, failure: Failure, assessment: &mut Assessment) {
    assessment.leave_untested(case, Why::NotReached, &format!("it builds on `{}`, which fails", failure.rule));
    let mut failures = vec![failure];
    if let Verdict::Failed(own) = &assessment.verdict {
        failures.extend(own.iter().filter(|failure| failure.kind == FailureKind::Always).cloned());
    }
    assessment.untested.retain(|untested| failures.iter().all(|failure| failure.rule != untested.rule));
    assessment.verdict = Verdict::Failed(failures);
}
