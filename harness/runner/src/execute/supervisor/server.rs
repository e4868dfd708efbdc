//! The supervisor's own process.

use std::io::{self, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::{Errno, FdFlags, fcntl_setfd};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};

use super::protocol::{Assignment, Attachment, COMMAND, Ending, Reply, Request};
use crate::execute::scratch;
use crate::os::{self, CaseProcesses};

/// The case that the supervisor serves.
#[derive(Default)]
struct State {
    assignment: Option<Assignment>,
    /// The started processes that have not ended. Each leads a process group.
    running: Vec<Pid>,
}

/// Does the work of one of the hidden subcommands that the runner starts, if this is one.
pub fn run_internal_command(subcommand: &str) -> Option<io::Result<()>> {
    if subcommand == COMMAND { Some(serve()) } else { os::run_probe(subcommand) }
}

/// Serves the runner on standard input, which is a socket.
fn serve() -> io::Result<()> {
    os::backend().adopt_orphans();
    // The caller's would change the modes of the files that a host writes.
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut state = State::default();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let served = runtime.block_on(answer_requests(&socket, &mut state));

    let abandoned = state.assignment.as_ref().and_then(|assignment| assignment.to_remove.clone());
    state.clear();
    if let Some(sandbox) = abandoned {
        scratch::remove(&sandbox);
        // The run's folder goes with its last sandbox.
        let _ = sandbox.parent().map(std::fs::remove_dir);
    }
    served
}

async fn answer_requests(socket: &UnixStream, state: &mut State) -> io::Result<()> {
    // Only to learn when a request has come; the socket itself stays blocking.
    let watched = pipe::Receiver::from_owned_fd_unchecked(socket.try_clone()?.into())?;
    let mut child_ended = signal(SignalKind::child())?;
    // Only the runner decides when a case ends; these would leave its processes behind.
    let _ignored = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal);
    let send = |reply: Reply| (&*socket).write_all(format!("{}\n", serde_json::to_string(&reply)?).as_bytes());
    loop {
        tokio::select! {
            _ = child_ended.recv() => state.reap().into_iter().try_for_each(send)?,
            readable = watched.readable() => {
                let (request, streams) = match readable.and_then(|()| watched.try_io(|| receive(socket))) {
                    Ok(Some(received)) => received,
                    Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => continue,
                    closed => return closed.map(drop),
                };
                let refused = |cause: io::Error| Reply::Refused { errno: cause.raw_os_error(), message: cause.to_string() };
                state.carry_out(request, streams).unwrap_or_else(|cause| Some(refused(cause))).map_or(Ok(()), send)?;
            }
        }
    }
}

/// The next request with its file descriptors, or nothing once the socket is closed.
fn receive(mut socket: &UnixStream) -> io::Result<Option<(Request, Vec<OwnedFd>)>> {
    let mut length = [0; 4];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    if recvmsg(socket, &mut [IoSliceMut::new(&mut length)], &mut attached, RecvFlags::DONTWAIT)?.bytes == 0 {
        return Ok(None);
    }
    let mut streams = Vec::new();
    for message in attached.drain() {
        if let RecvAncillaryMessage::ScmRights(descriptors) = message {
            streams.extend(descriptors);
        }
    }
    streams.iter().try_for_each(|stream| fcntl_setfd(stream, FdFlags::CLOEXEC))?;
    let mut body = vec![0; u32::from_le_bytes(length) as usize];
    socket.read_exact(&mut body)?;
    Ok(Some((serde_json::from_slice(&body)?, streams)))
}

impl State {
    fn carry_out(&mut self, request: Request, streams: Vec<OwnedFd>) -> io::Result<Option<Reply>> {
        Ok(Some(match request {
            Request::Begin(assignment) => {
                self.assignment = Some(assignment);
                return Ok(None);
            }
            Request::PrivateEtc(own) => os::backend().mount_private_etc(&own).map(|()| Reply::Mounted)?,
            Request::Start { program, args, env, cwd, attachment, limits } => {
                let [stdin, stdout, stderr] = <[OwnedFd; 3]>::try_from(streams).map_err(|_| Errno::MFILE)?;
                let mut command = Command::new(program);
                command.args(args).env_clear().envs(env).current_dir(cwd).stdin(stdin).stdout(stdout).stderr(stderr);
                if let Some(limits) = limits {
                    os::limit(&mut command, limits.file_size, limits.open_files);
                }
                Reply::Started(self.start(command, attachment)?.as_raw_pid())
            }
            Request::Clear => Reply::Cleared(self.clear()),
        }))
    }

    fn start(&mut self, mut command: Command, attachment: Attachment) -> io::Result<Pid> {
        if attachment != Attachment::CallersTerminal {
            // Out of reach of the caller's terminal, and of a signal to the runner's process group.
            let _ = rustix::process::setsid();
        }
        match attachment {
            Attachment::Detached => drop(command.process_group(0)),
            Attachment::OwnTerminal => os::take_terminal(&mut command),
            Attachment::CallersTerminal => {}
        }
        let pid = Pid::from_child(&command.spawn()?);
        self.running.push(pid);
        Ok(pid)
    }

    /// Collects the children that have ended, and reports those that it started itself.
    fn reap(&mut self) -> Vec<Reply> {
        let mut replies = Vec::new();
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
            // Forgotten at once, since the id of an empty group may be given to a stranger.
            if self.running.extract_if(.., |started| *started == pid).count() > 0 {
                let by_signal = || Ending::Signal(status.terminating_signal().unwrap_or_default());
                replies.push(Reply::Ended(pid.as_raw_pid(), status.exit_status().map_or_else(by_signal, Ending::Code)));
            }
        }
        replies
    }

    /// Ends every process of the case, and returns their names.
    fn clear(&mut self) -> Vec<String> {
        // Stopped and not yet killed, so that they start no more and can still be found by descent.
        for group in self.running.drain(..) {
            let _ = kill_process_group(group, Signal::STOP);
        }
        let Some(Assignment { sandbox, .. }) = self.assignment.take() else { return Vec::new() };
        os::backend().end_processes(&CaseProcesses { supervisor: std::process::id() as i32, sandbox: &sandbox })
    }
}
