//! What deciding a case starts from, and what it ends in.

use crate::corpus::Corpus;
use crate::evidence::CaseRecord;
use crate::judge::{Assessment, Revisions, Transcript, Verdict};
use crate::parse::scenario::Case;
use crate::plan::{self, HostProfile, SkipReason};
use crate::run::halves::runnable_part;
use crate::run::measurements::Measurements;

/// Where evidence comes from: a host, or a folder.
pub trait EvidenceSource {
    /// The error is the verdict on a case that has no evidence.
    fn obtain(&mut self, case: &Case) -> Result<CaseRecord, Verdict>;

    /// Leaves the record fit to be shown.
    fn judge(&mut self, case: &Case, record: &mut CaseRecord, revisions: &Revisions) -> Assessment;

    /// Whether the execution in the handshake era can be left out. `is_known` says that it would be in vain.
    fn skips_handshake_era(&self, case: &Case, is_known: bool) -> bool;
}

/// What is left of a trial once its evidence has been judged and let go.
pub struct Judged {
    pub assessment: Assessment,
    pub revision: Option<&'static str>,
    pub transcript: Transcript,
    pub duration_ms: u64,
    pub kept: Option<String>,
    pub(super) steps_run: usize,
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
pub(super) enum Halt {
    Skip(Vec<SkipReason>),
    Verdict(Verdict),
}

impl From<Verdict> for Halt {
    fn from(verdict: Verdict) -> Self {
        Self::Verdict(verdict)
    }
}

/// One execution, judged.
pub(super) struct Execution {
    pub record: CaseRecord,
    pub assessment: Assessment,
    pub revisions: Revisions,
    pub in_both_eras: bool,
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
