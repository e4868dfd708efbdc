//! Trying an adapter, one thing after another.

use std::path::{Path, PathBuf};

use super::{dialects, hosts, probe};
use crate::corpus::{Bundle, Corpus};
use crate::error::Result;
use crate::execute::{Host, Workspace};
use crate::exit::Exit;
use crate::judge::{self, Verdict};
use crate::parse::adapter::{Adapter, CommandName};
use crate::results::{GivenFile, Moment};

const STARTS: &str = "starts";
const CALL: &str = "turn.calls = [{ mock = 'probe', tool = 'echo' }]";

/// What `check_adapter` reports as it goes.
pub enum CheckupEvent<'a> {
    Note(&'a str),
    Found { name: &'a str, version: &'a str, program: &'a Path },
    Works(&'a str),
    Skipped { name: &'a str, reason: &'a str },
    Fails { name: &'a str, cause: &'a str, advice: &'a str, files: &'a [GivenFile], timeline: &'a [Moment] },
}

struct Checkup {
    name: &'static str,
    /// What to change when it fails.
    advice: &'static str,
    transport: &'static str,
    step: String,
    /// A skip only means fewer scenarios.
    optional: bool,
}

/// Stops at the first thing that does not work.
pub fn check_adapter(
    bundle: &Bundle,
    given_as: &str,
    bin: Option<&Path>,
    scenarios: &[PathBuf],
    report: &mut dyn FnMut(CheckupEvent<'_>),
) -> Result<Exit> {
    let corpus = Corpus::open(bundle, scenarios)?;
    let mut adapters = hosts::load_adapters(&[given_as.to_owned()], bundle, &corpus)?;
    dialects::check(&corpus, &adapters, &[])?;
    let mut host = hosts::locate(adapters.remove(0), bin, bundle)?;
    let workspace = Workspace::enter(std::slice::from_ref(&host), &[])?;
    let warning = probe::learn_version(&mut host, &workspace)?;
    workspace.notes().iter().chain(&warning).for_each(|note| report(CheckupEvent::Note(note)));
    report(CheckupEvent::Found {
        name: &host.profile.name,
        version: host.profile.shown_version(),
        program: &host.program,
    });
    for checkup in checkups(&host.profile.adapter) {
        match checkup.try_on(&host, &workspace, report)? {
            Exit::AsExpected => {}
            exit => return Ok(exit),
        }
    }
    Ok(Exit::AsExpected)
}

fn checkups(adapter: &Adapter) -> Vec<Checkup> {
    let stage =
        |name, step: &str, advice| Checkup { name, advice, transport: "stdio", step: step.into(), optional: false };
    let calls = format!("{CALL}\nexpect.mock.probe.called = ['echo']");
    let cannot_call = !adapter.model && !adapter.command.contains_key(&CommandName::Call);
    vec![
        stage(
            STARTS,
            "turn = {}\nexpect.exit = { max = 125 }",
            "Check `bin`, `args` and `version.args`. The host gets an empty environment and PATH=/usr/bin:/bin: name an \
             interpreter such as node in `programs`, and variables in `env` or `pass_env`.",
        ),
        stage(
            "reads our config",
            "turn = {}\nexpect.mock.probe.started = true",
            "The host did not start the server. If it stopped early, mend `command.turn` (or `command.connect`), or give \
             it what it asks for in `env` or `file`. Otherwise compare the file above with one that works, and mend \
             `scope.user` and `server.stdio`. A host that starts no servers in an untrusted folder needs `setting.trust`.",
        ),
        stage(
            "reaches a mock",
            "turn = {}\nexpect.mock.probe.listed = true",
            "The host started the server and did not list its tools. If it does not wait for servers, add its switch for \
             that to `env` or `command.turn`. The server speaks one JSON message a line.",
        ),
        Checkup {
            optional: !adapter.model,
            ..stage(
                "reaches the model",
                "turn = {}\nexpect.model.offered = 'probe/echo'",
                "If there is a `model_request` above, the model was reached but not offered the tool: turn off the host's \
                 tool search or deferral, often with a key in `server.stdio`. If there is none, point the host at \
                 {{model}} with a dummy key, in `env` or `file`; most OpenAI-style hosts want {{model}}/v1. For a client with no model loop, remove `model` and give `command.connect`.",
            )
        },
        Checkup {
            optional: cannot_call,
            ..stage(
                "calls a tool",
                &calls,
                "The call did not arrive. Most hosts refuse MCP tools in a headless run unless they are approved \
                 beforehand: say how in `setting.approve`. Without a model, check `command.call`.",
            )
        },
        Checkup {
            transport: "http",
            optional: true,
            ..stage(
                "reaches a mock over HTTP",
                "turn = {}\nexpect.mock.probe.listed = true",
                "Compare the entry in the file above with one that works, and mend `server.http`.",
            )
        },
    ]
}

impl Checkup {
    fn try_on(&self, host: &Host, workspace: &Workspace, report: &mut dyn FnMut(CheckupEvent<'_>)) -> Result<Exit> {
        let Self { name, advice, transport, step, optional } = self;
        let case = if *name == STARTS && host.profile.adapter.version.args.is_some() {
            probe::version_case()?
        } else {
            let server = format!("[mock.probe]\ntools = ['echo']\n[server.probe]\ntransport = '{transport}'");
            probe::case(name, &format!("{server}\n[[step]]\n{step}\n"))?
        };
        let (verdict, evidence) = probe::try_case(&case, host, workspace)?;
        let cause = match verdict {
            Verdict::Interrupted => return Ok(Exit::HarnessFault),
            Verdict::Held(_) => {
                report(CheckupEvent::Works(name));
                return Ok(Exit::AsExpected);
            }
            Verdict::Skipped(reason) if *optional => {
                report(CheckupEvent::Skipped { name, reason: &reason });
                return Ok(Exit::AsExpected);
            }
            Verdict::Skipped(cause) | Verdict::Error(cause) | Verdict::MustRunAgain(cause) => cause,
            Verdict::Failed(mut failures) => failures.remove(0).message,
        };
        let transcript = judge::transcript(&case, &evidence);
        report(CheckupEvent::Fails {
            name,
            cause: &cause,
            advice,
            files: &transcript.files,
            timeline: &transcript.timeline,
        });
        Ok(Exit::Unexpected)
    }
}
