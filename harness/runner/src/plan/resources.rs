//! Mapping the model's `read` and `list` to one host's tools.

use hostcheck_mocks::Call;

use super::resolver::Resolver;
use super::skip::SkipReason;
use crate::parse::scenario::Setup;

/// Notes a reason to skip for each that the adapter has no tool for.
pub fn spell_out(calls: &mut [Call], setup: &Setup, resolver: &mut Resolver<'_>) {
    for call in calls {
        call.delegate.iter_mut().for_each(|delegated| spell_out(delegated, setup, resolver));
        let Some(server) = &call.server else { continue };
        match resolver.adapter.tools.resources.spell_out(call, setup.server_name(server)) {
            Ok(of_host) => *call = of_host,
            Err(key) => resolver.skip(SkipReason::AdapterLacks(key.to_owned())),
        }
    }
}
