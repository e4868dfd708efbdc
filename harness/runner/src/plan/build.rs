//! Putting a plan together.

use std::time::Duration;

use indexmap::{IndexMap, IndexSet};

use super::action::{Action, Plan, PlannedStep, StepPrompt};
use super::bindings::{Bindings, PortUse};
use super::commands::Commands;
use super::config::Config;
use super::host::HostProfile;
use super::interfaces;
use super::resolver::{Locals, Resolver};
use super::skip::SkipReason;
use crate::parse::adapter::{InterfaceName, SettingName};
use crate::parse::placeholder::Placeholder;
use crate::parse::rulebook::Rulebook;
use crate::parse::scenario::{Case, Content, FileEntry, HostCommand, Intent, MockScript, Observation, Request, Step};

#[derive(Debug)]
pub enum NoPlan {
    Skip(Vec<SkipReason>),
    /// The scenario or the adapter asks for something impossible.
    Error(String),
}

/// The ports to bind before a case is planned.
pub fn ports_needed(case: &Case, host: &HostProfile) -> Vec<PortUse> {
    let mocked = case.setup.servers.iter().filter(|(_, server)| server.endpoint().is_none());
    let of_servers: Vec<String> = mocked.map(|(key, server)| server.endpoint_placeholder(key)).collect();
    let names = case.placeholders.iter().chain(&host.placeholders).chain(&of_servers);
    let ports: IndexSet<PortUse> = names.filter_map(|name| PortUse::of(Placeholder::named(name)?)).collect();
    ports.into_iter().collect()
}

/// The mocks whose usual port serves HTTPS: those that ask for it, and each authorization server of a portable case
/// if the host can be given our authority. A scenario that names a mock's port spells the scheme itself.
pub fn https_mocks(case: &Case, host: &HostProfile) -> Vec<String> {
    let is_trusted = case.dialect.is_none() && host.adapter.setting.contains_key(&SettingName::Authority);
    let names_port = |mock: &str| case.placeholders.contains(&format!("port.{mock}"));
    let mocks = case.mocks.iter().filter(|(name, MockScript { script, .. })| {
        script.tls().is_some() || (is_trusted && script.prefers_tls() && !names_port(name))
    });
    mocks.map(|(name, _)| name.clone()).collect()
}

/// Every reason why the host cannot run the case, as far as they are known without measuring it.
pub fn reasons_to_skip(case: &Case, host: &HostProfile, rulebook: &Rulebook) -> Vec<SkipReason> {
    let mut reasons = Vec::new();
    if let Some(needed) = case.os.filter(|os| os.to_string() != host.os) {
        reasons.push(SkipReason::Os { needed, actual: host.os.clone() });
    }
    let promises = case.needs.iter().filter(|feature| !rulebook.is_measured(feature));
    for name in promises.filter(|feature| !host.adapter.features.contains(feature)) {
        let meaning = rulebook.feature(name).unwrap_or_default().to_owned();
        reasons.push(SkipReason::Feature { name: name.clone(), meaning });
    }
    for rule in case.rules.iter().filter_map(|id| rulebook.rules.get(id)) {
        if let Some(since) = rule.since.clone().filter(|since| host.is_older_than(since)) {
            reasons.push(SkipReason::TooOld { rule: rule.id.clone(), since, version: host.shown_version().into() });
        }
    }
    let bindings = Bindings::sample(ports_needed(case, host), https_mocks(case, host));
    if let Err(NoPlan::Skip(of_adapter)) = plan(case, host, &bindings) {
        reasons.extend(of_adapter);
    }
    reasons
}

pub fn plan(case: &Case, host: &HostProfile, bindings: &Bindings) -> Result<Plan, NoPlan> {
    let mut resolver = Resolver::new(&host.adapter, bindings);
    let setup = resolver.filled(&case.setup);
    let mut scripts = IndexMap::new();
    for (name, mock) in &case.mocks {
        let filled = mock.filled(&mut |placeholder| resolver.value(placeholder));
        match filled.map(|script| if case.takes_documents { script.taking_client_documents() } else { script }) {
            Ok(script) if case.in_both_eras => drop(scripts.insert(name.clone(), script.in_both_eras())),
            Ok(script) => drop(scripts.insert(name.clone(), script)),
            Err(cause) => resolver.errors.push(format!("the script of the mock `{name}`: {cause}")),
        }
    }

    let (mut config, mut files) = (Config::new(resolver), Vec::new());
    if case.dialect.is_none() {
        if bindings.uses_tls() {
            config.trust_our_authority(case.mocks.values().any(|mock| mock.script.tls().is_some()));
        }
        let signed_in: Vec<_> = case.steps.iter().filter_map(signed_in_server).collect();
        config.add_servers(&setup, &case.steps.iter().flat_map(servers_given_later).collect::<Vec<_>>(), &signed_in);
        files.push(FileEntry::new(bindings.sandbox.below("project"), Content::Repository));
    }
    let reads_log = case.steps.iter().flat_map(|step| step.observation.nested_tables()).any(|(_, it)| it.log.is_some());
    let log = reads_log.then(|| config.keep_log());
    let interfaces = interfaces::choose(case, &host.adapter);
    for (_, interface) in host.adapter.interfaces().filter(|(name, _)| interfaces.contains(&Some(*name))) {
        config.merge_files(&interface.file, &Locals::new());
    }
    files.extend(config.files(&setup));
    files.extend(setup.files.iter().cloned());

    let resumes = case.steps.iter().any(|step| matches!(step.intent, Intent::Start(HostCommand::Resume(_), _)));
    let mut commands = Commands { config: &mut config, setup: &setup, resumes };
    let steps = case.steps.iter().zip(interfaces);
    let steps = steps.map(|(step, interface)| plan_step(step, interface, &mut commands)).collect();
    let goal = config.resolver.filled(&case.goal);
    finish(config.resolver)?;

    Ok(Plan {
        files,
        log,
        scripts,
        needs_authority: bindings.uses_tls() || case.placeholders.iter().any(|name| Placeholder::is_tls_file(name)),
        steps,
        goal,
        waiting: Duration::from_secs_f64(case.waits_s),
        deadline: deadline(case, host),
    })
}

/// Each request to a running host takes keys and time to settle, so it adds a tenth of the adapter's patience.
fn deadline(case: &Case, host: &HostProfile) -> Duration {
    let requests = case.steps.iter().filter(|step| matches!(step.intent, Intent::Request(_))).count();
    let patience_s = f64::from(host.adapter.patience_s()) * (1.0 + requests as f64 / 10.0);
    Duration::from_secs_f64(case.waiting_s() + patience_s)
}

/// What each step looks at, with these bindings' values in it.
pub fn observations(case: &Case, host: &HostProfile, bindings: &Bindings) -> Result<Vec<Observation>, NoPlan> {
    let mut resolver = Resolver::new(&host.adapter, bindings);
    let observations = case.steps.iter().map(|step| resolver.filled(&step.observation)).collect();
    finish(resolver).map(|()| observations)
}

/// What a control waits for, with these bindings' values in it.
pub fn goal(case: &Case, host: &HostProfile, bindings: &Bindings) -> Result<Observation, NoPlan> {
    let mut resolver = Resolver::new(&host.adapter, bindings);
    let goal = resolver.filled(&case.goal).unwrap_or_default();
    finish(resolver).map(|()| goal)
}

fn signed_in_server(step: &Step) -> Option<&str> {
    match &step.intent {
        Intent::Start(HostCommand::Login(key), _) | Intent::Request(Request::Login(key)) => Some(key),
        _ => None,
    }
}

/// The servers that a step hands to the host, and that are therefore in no file.
fn servers_given_later(step: &Step) -> Vec<&str> {
    match &step.intent {
        Intent::Start(HostCommand::Add(key), _) => vec![key],
        Intent::Start(HostCommand::Open(opening), _) => opening.servers.iter().map(String::as_str).collect(),
        _ => Vec::new(),
    }
}

fn plan_step(step: &Step, interface: Option<InterfaceName>, commands: &mut Commands<'_, '_>) -> PlannedStep {
    let resolver = &mut commands.config.resolver;
    if !resolver.adapter.model && step.observation.nested_tables().any(|(_, table)| table.needs_model()) {
        resolver.skip(SkipReason::NoModel);
    }
    let (intent, mut calls) = (resolver.filled(&step.intent), resolver.filled(&step.calls));
    calls.iter_mut().for_each(|calls| super::resources::spell_out(calls, commands.setup, resolver));
    let observation = resolver.filled(&step.observation);
    if calls.iter().flatten().any(|call| call.delegate.is_some()) {
        resolver.require(resolver.adapter.tools.delegate.as_ref(), "tools.delegate");
    }
    let prompt = prompt_of(&intent);
    // Where there is no action, a reason to skip has been noted, and the plan is dropped.
    let action = commands.action(intent, calls.as_deref().unwrap_or_default(), interface).unwrap_or(Action::Wait);
    PlannedStep { action, name: step.intent.name(), session: step.session.clone(), calls, prompt, observation }
}

fn prompt_of(intent: &Intent) -> StepPrompt {
    match intent {
        Intent::Start(HostCommand::Turn(prompt) | HostCommand::Resume(prompt), _)
        | Intent::Request(Request::Turn(prompt))
            // A host replaces a slash command with other text, and what a step captured is not filled in yet.
            if !prompt.starts_with('/') && !prompt.contains("{{") => StepPrompt::Known(prompt.clone()),
        Intent::Input(_) => StepPrompt::Possible,
        Intent::Start(..) | Intent::Request(Request::Turn(_) | Request::UsePrompt(_)) => {
            StepPrompt::Unknown
        }
        _ => StepPrompt::Unchanged,
    }
}

fn finish(resolver: Resolver<'_>) -> Result<(), NoPlan> {
    if !resolver.skips.is_empty() {
        return Err(NoPlan::Skip(resolver.skips));
    }
    resolver.errors.into_iter().next().map_or(Ok(()), |cause| Err(NoPlan::Error(cause)))
}
