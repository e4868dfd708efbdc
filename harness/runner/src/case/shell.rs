//! A shell in a case's sandbox, with its mocks running.

use std::io::{self, Write};
use std::os::fd::AsFd;

use tokio::signal::unix::{SignalKind, signal};

use super::{Stage, on_own_runtime};
use crate::adapter::{Action, Launch};
use crate::error::{Doing, Error, Result};
use crate::halt::Halt;
use crate::host::Host;
use crate::sandbox::warden::Seat;
use crate::scenario::Case;
use crate::text::printable;

/// The launch as one would type it.
pub fn command_line(launch: &Launch) -> String {
    let program = launch.program.to_string_lossy();
    shlex::try_join([&*program].into_iter().chain(launch.args.iter().map(String::as_str))).unwrap_or_default()
}

/// Returns when the shell has ended and the sandbox is gone.
pub fn shell(case: &Case, host: &Host, out: &mut dyn Write) -> Result<()> {
    let session = on_own_runtime(async {
        let stage = Stage::prepare(case, host)?;
        let launches = || {
            stage.plan.actions.iter().filter_map(|action| match action {
                Action::Launch(launch) => Some(launch),
                _ => None,
            })
        };
        let mut shell = launches().next().ok_or_else(|| Halt::Skip("this scenario starts no host".into()))?.clone();
        let _ = describe(&stage, &shell, out);
        shell.program = std::env::var_os("SHELL").unwrap_or_else(|| "/bin/sh".into()).into();
        shell.args.clear();
        shell.env.extend(std::env::var("TERM").map(|kind| ("TERM".to_owned(), kind)));
        stage.model.script(stage.scenario.step.iter().find_map(|step| step.calls()).unwrap_or_default().to_vec());

        // Ctrl-C belongs to the shell.
        let _ignored = signal(SignalKind::interrupt());
        let mut warden = stage.engage_warden(None)?;
        let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
        let ran = async {
            stage.cover_etc(&mut warden).await?;
            let streams = [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()];
            warden.launch(&shell, Seat::Shared, streams).await.doing("start the shell")?;
            Ok(warden.next_ending().await.doing("wait for the shell")?)
        };
        let ran = ran.await;
        warden.dismiss().await;
        ran
    });
    session.map_err(|halt| match halt {
        Halt::Skip(reason) => Error::Input(format!("{} cannot run on {}: {reason}", case.id, host.name)),
        other => Error::Harness(other.to_string()),
    })
}

fn describe(stage: &Stage<'_>, first: &Launch, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}", printable(&format!("{} on {}: {}", stage.case.id, stage.host.name, stage.case.title)))?;
    writeln!(out, "The sandbox is {}. Its mocks run until you leave the shell.", stage.layout().root().display())?;
    for (index, (step, action)) in stage.scenario.step.iter().zip(&stage.plan.actions).enumerate() {
        let line = match action {
            Action::Launch(launch) => {
                let quote = |text: &str| shlex::try_quote(text).unwrap_or_default().into_owned();
                let place =
                    (launch.cwd != first.cwd).then(|| format!("cd {} && ", quote(&launch.cwd.to_string_lossy())));
                let input = launch.input.iter().map(|input| format!("printf %s {} | ", quote(input)));
                let changed = launch.env.iter().filter(|(name, value)| first.env.get(*name) != Some(value));
                let variables = changed.map(|(name, value)| format!("{name}={} ", quote(value)));
                place.into_iter().chain(input).chain(variables).chain([command_line(launch)]).collect()
            }
            Action::Type(line) => format!("# type: {line}"),
            Action::Own => format!("# {}", step.intent().map(|intent| intent.name()).unwrap_or_default()),
        };
        writeln!(out, "  step {}: {}", index + 1, printable(&line))?;
    }
    out.flush()
}
