//! The process that a host starts.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::thread;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use signal_hook::iterator::Signals;

use super::protocol::{self, Instruction, ProcessInfo, Report};
use super::socket;
use crate::signal::Signal;

/// As many links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// Acts as a stdio server, if this process was started through a link that a mock serves.
pub fn run_if_linked() -> Option<ExitCode> {
    let mut link = started_as()?;
    for _ in 0..MAX_LINKS {
        let target = link.read_link().ok()?;
        if socket::path(&link).exists() {
            return Some(relay(&link).unwrap_or_else(|error| {
                let _ = writeln!(io::stderr(), "{}: cannot reach the mock: {error}", link.display());
                ExitCode::FAILURE
            }));
        }
        link = link.parent()?.join(target);
    }
    None
}

/// The path that was executed. `argv[0]` lacks the folder after a `PATH` lookup, and a host may set it to anything.
#[cfg(target_os = "linux")]
fn started_as() -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    Some(std::ffi::OsStr::from_bytes(rustix::param::linux_execfn().to_bytes()).into())
}

#[cfg(not(target_os = "linux"))]
fn started_as() -> Option<PathBuf> {
    let name = PathBuf::from(std::env::args_os().next()?);
    if name.components().count() > 1 {
        return Some(name);
    }
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(&name)).find(|path| path.is_file())
}

fn relay(link: &Path) -> io::Result<ExitCode> {
    let mut signals = Signals::new(Signal::ALL.map(Signal::number))?;
    let info = protocol::line(&ProcessInfo::of_this_process());
    let socket = Arc::new(socket::connect(link)?);
    hand_over_stdio(&socket)?;
    (&*socket).write_all(&info)?;

    let reporter = socket.clone();
    thread::spawn(move || {
        for number in &mut signals {
            let caught = Signal::ALL.into_iter().filter(|signal| signal.number() == number);
            caught.for_each(|signal| report(&reporter, Report::Signal(signal)));
        }
    });

    let mut instructions = BufReader::new(&*socket);
    loop {
        let mut line = String::new();
        // The run is over when the socket closes, however it closes.
        if instructions.read_line(&mut line).unwrap_or(0) == 0 {
            return Ok(ExitCode::FAILURE);
        }
        match serde_json::from_str(&line)? {
            Instruction::Stderr(length) => {
                let mut bytes = vec![0; length];
                instructions.read_exact(&mut bytes)?;
                let reporter = socket.clone();
                // The write may block for ever, and instructions must still be followed.
                thread::spawn(move || {
                    let _ = io::stderr().write_all(&bytes);
                    report(&reporter, Report::StderrWritten);
                });
            }
            Instruction::CloseStdout => rustix::stdio::dup2_stdout(File::create("/dev/null")?)?,
            Instruction::Launch => {
                let mut server = Command::new(link).args(std::env::args_os().skip(1)).spawn()?;
                thread::spawn(move || std::process::exit(server.wait().ok().and_then(|s| s.code()).unwrap_or(1)));
            }
            Instruction::Exit(code) => {
                report(&socket, Report::Leaving);
                return Ok(code.into());
            }
            Instruction::Die(signal) => {
                report(&socket, Report::Leaving);
                signal_hook::low_level::emulate_default_handler(signal.number())?;
            }
        }
    }
}

fn hand_over_stdio(socket: &UnixStream) -> io::Result<()> {
    let (stdin, stdout) = (io::stdin(), io::stdout());
    let descriptors = [stdin.as_fd(), stdout.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    ancillary.push(SendAncillaryMessage::ScmRights(&descriptors));
    rustix::net::sendmsg(socket, &[IoSlice::new(b"\n")], &mut ancillary, SendFlags::empty())?;
    Ok(())
}

fn report(mut socket: &UnixStream, report: Report) {
    // If the mock is gone, the main thread is about to find out.
    let _ = socket.write_all(&protocol::line(&report));
}
