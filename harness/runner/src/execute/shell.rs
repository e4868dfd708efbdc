//! A shell in a case's sandbox, with its mocks running.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::Path;

use super::case::on_own_runtime;
use super::fixture::Fixture;
use super::host::Host;
use super::supervisor::Attachment;
use super::worker::Worker;
use super::workspace::Workspace;
use crate::error::{Doing, Error, Result};
use crate::evidence::Stop;
use crate::parse::scenario::Case;
use crate::plan::{Action, Launch, PlannedStep};
use crate::text::printable;

/// Starts `program` in place of the host. Returns when it has ended and the sandbox is gone.
pub fn shell(
    program: &Path,
    case: &Case,
    host: &Host,
    workspace: &Workspace,
    out: &mut (dyn Write + Send),
) -> Result<()> {
    let session = Worker::once(|worker| on_own_runtime(open(program, case, host, workspace, worker, out)))?;
    session.map_err(|stop| match stop {
        Stop::Skipped(reason) => Error::Input(format!("{} cannot run on {}: {reason}", case.id, host.profile.name)),
        Stop::Error(cause) => Error::Harness(cause),
        Stop::Fault(fault) => Error::Harness(fault.message),
        Stop::Interrupted | Stop::GoalMet => Error::Harness("interrupted".to_owned()),
    })
}

async fn open(
    program: &Path,
    case: &Case,
    host: &Host,
    workspace: &Workspace,
    worker: &mut Worker,
    out: &mut dyn Write,
) -> Result<(), Stop> {
    let (fixture, _) = Fixture::set_up(case, host, workspace, worker)?;
    let steps = &fixture.plan.steps;
    let first =
        steps.iter().find_map(|step| if let Action::Launch(launch) = &step.action { Some(launch) } else { None });
    let first = first.ok_or_else(|| Stop::Skipped("this scenario starts no host".to_owned()))?;
    let mut lines = vec![
        format!("{} on {}: {}", case.id, host.profile.name, case.title),
        format!(
            "The sandbox is {}. Its mocks run until you leave the shell.",
            fixture.bindings.sandbox.root().display()
        ),
    ];
    lines.extend((1..).zip(steps).map(|(number, step)| format!("  step {number}: {}", as_typed(step, first))));
    let _ = writeln!(out, "{}", printable(&host.secrets.mask(&lines.join("\n")))).and_then(|()| out.flush());

    let mut shell = Launch { program: program.to_owned(), args: Vec::new(), ..(**first).clone() };
    shell.env.extend(std::env::var("TERM").map(|kind| ("TERM".to_owned(), kind)));
    fixture.model.script(steps.iter().find_map(|step| step.calls.clone()).unwrap_or_default());

    let mut supervisor = worker.supervisor(&host.hostcheck)?;
    let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
    let ran = async {
        fixture.brief(&mut supervisor, host, workspace).await?;
        let streams = [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()];
        supervisor.launch(&shell, Attachment::CallersTerminal, streams).await.doing("start the shell")?;
        // Ctrl-C belongs to the shell, so the workspace's interrupt is not awaited.
        Ok(supervisor.next_ending().await.doing("wait for the shell")?)
    };
    let ran = ran.await;
    supervisor.clear().await;
    ran
}

/// The step as one would type it into a shell that has the folder and environment of `first`.
fn as_typed(step: &PlannedStep, first: &Launch) -> String {
    let launch = match &step.action {
        Action::Launch(launch) => launch,
        Action::Send(exchange) => {
            return format!("# {}", exchange.inputs.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "));
        }
        _ => return format!("# {}", step.name),
    };
    let quote = |text: &str| shlex::try_quote(text).unwrap_or_default().into_owned();
    let place = (launch.cwd != first.cwd).then(|| format!("cd {} && ", quote(&launch.cwd)));
    let input = launch.input.iter().map(|input| format!("printf %s {} | ", quote(input)));
    let changed = launch.env.iter().filter(|(name, value)| first.env.get(*name) != Some(value));
    let variables = changed.map(|(name, value)| format!("{name}={} ", quote(value)));
    place.into_iter().chain(input).chain(variables).chain([launch.command_line()]).collect()
}
