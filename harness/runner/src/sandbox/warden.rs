//! The process that starts a case's hosts and outlives them.
//!
//! It serves one case at a time and adopts all orphans, so it knows exactly which processes belong to the case. It ends
//! them all when it is told to, and when its socket closes because the runner died.

use std::collections::BTreeMap;
use std::io::{self, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use rustix::io::{Errno, FdFlags, fcntl_setfd};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};
use serde::{Deserialize, Serialize};
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};

use super::{Ending, isolation, reaper};

/// The hidden subcommand that calls [`serve`].
pub const COMMAND: &str = "internal-warden";

/// Sent as its length, with any file descriptors, and then as JSON.
#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    PrivateEtc(PathBuf),
    /// Comes with the standard input, output and error.
    Start {
        program: PathBuf,
        args: Vec<String>,
        env: BTreeMap<String, String>,
        cwd: PathBuf,
        seat: Seat,
    },
    /// Ends every process of the case.
    Clear,
}

/// A process's relation to terminals.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Seat {
    /// None at all, and a process group of its own.
    Detached,
    /// Its standard input is its controlling terminal.
    OwnTerminal,
    /// The caller's, for `hostcheck shell`.
    Shared,
}

/// Sent as a line of JSON.
#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    /// With the process id after `Start`.
    Done(i32),
    Refused {
        errno: Option<i32>,
        message: String,
    },
    Ended(i32, Ending),
}

/// Serves the runner on standard input, which is a socket.
pub fn serve() -> io::Result<()> {
    reaper::adopt_orphans();
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut groups = Vec::new();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let served = runtime.block_on(answer_requests(&socket, &mut groups));
    clear(&mut groups);
    served
}

fn clear(groups: &mut Vec<Pid>) {
    for group in groups.drain(..) {
        let _ = kill_process_group(group, Signal::KILL);
    }
    reaper::end_descendants();
}

async fn answer_requests(socket: &UnixStream, groups: &mut Vec<Pid>) -> io::Result<()> {
    // Only to learn when a request has come; the socket itself stays blocking.
    let watched = pipe::Receiver::from_owned_fd_unchecked(socket.try_clone()?.into())?;
    let mut child_ended = signal(SignalKind::child())?;
    // Only the runner decides when a case ends; these would leave its processes behind.
    let _ignored = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal);
    let reply = |reply: Reply| (&*socket).write_all(format!("{}\n", serde_json::to_string(&reply)?).as_bytes());
    loop {
        tokio::select! {
            _ = child_ended.recv() => {
                while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
                    let by_signal = || Ending::Signal(status.terminating_signal().unwrap_or_default());
                    if groups.contains(&pid) {
                        reply(Reply::Ended(pid.as_raw_pid(), status.exit_status().map_or_else(by_signal, Ending::Code)))?;
                        // An empty group's id may be given to a stranger.
                        groups.retain(|group| *group != pid);
                    }
                }
            }
            readable = watched.readable() => {
                let (request, streams) = match readable.and_then(|()| watched.try_io(|| receive(socket))) {
                    Ok(Some(received)) => received,
                    Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => continue,
                    closed => return closed.map(drop),
                };
                let refused = |cause: io::Error| Reply::Refused { errno: cause.raw_os_error(), message: cause.to_string() };
                reply(carry_out(request, streams, groups).map_or_else(refused, Reply::Done))?;
            }
        }
    }
}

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

fn carry_out(request: Request, streams: Vec<OwnedFd>, groups: &mut Vec<Pid>) -> io::Result<i32> {
    let (program, args, env, cwd, seat) = match request {
        Request::PrivateEtc(own) => return isolation::mount_private_etc(&own).map(|()| 0),
        Request::Clear => {
            clear(groups);
            return Ok(0);
        }
        Request::Start { program, args, env, cwd, seat } => (program, args, env, cwd, seat),
    };
    let [stdin, stdout, stderr] = <[OwnedFd; 3]>::try_from(streams).map_err(|_| Errno::MFILE)?;
    let mut command = Command::new(program);
    command.args(args).env_clear().envs(env).current_dir(cwd).stdin(stdin).stdout(stdout).stderr(stderr);
    if seat != Seat::Shared {
        // Out of reach of the caller's terminal, and of a signal to the runner's process group.
        let _ = rustix::process::setsid();
    }
    match seat {
        Seat::Detached => drop(command.process_group(0)),
        Seat::OwnTerminal => take_terminal(&mut command),
        Seat::Shared => {}
    }
    let pid = Pid::from_child(&command.spawn()?);
    groups.push(pid);
    Ok(pid.as_raw_pid())
}

#[expect(unsafe_code, reason = "the terminal can only be taken between fork and exec")]
fn take_terminal(command: &mut Command) {
    let take = || {
        rustix::process::setsid()?;
        Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
    };
    // SAFETY: the closure makes two system calls and neither allocates nor locks.
    unsafe { command.pre_exec(take) };
}
