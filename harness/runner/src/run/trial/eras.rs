//! Executing a case in the era that the host speaks: with a handshake, or without.

use super::decider::{Decider, EvidenceSource, Execution, Halt};
use crate::judge;
use crate::parse::config_kind::Transport;
use crate::parse::scenario::{Case, Era};
use crate::plan::SkipReason;
use crate::run::measurements::Measurement;

impl<Source: EvidenceSource> Decider<'_, Source> {
    /// Most hosts open with a handshake, so that is tried first, and the probes run only when a host did not.
    pub(super) fn execute_in_its_era(&mut self, case: &Case) -> Result<Execution, Halt> {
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

    /// The one that the host speaks with a well-behaved server.
    pub(super) fn usual_revision(&mut self, transport: Transport) -> Result<Option<&'static str>, Halt> {
        for capability in [handshake(transport), modern(transport)] {
            if self.has(&capability)? {
                return Ok(self.probe_of(&capability)?.and_then(|result| result.revision));
            }
        }
        Ok(None)
    }
}

pub(super) fn handshake(transport: Transport) -> String {
    format!("mcp.handshake-{transport}")
}

pub(super) fn modern(transport: Transport) -> String {
    format!("mcp.modern-{transport}")
}
