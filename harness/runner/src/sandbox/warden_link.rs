//! The runner's end of the socket to a [warden](super::warden).

use std::collections::HashMap;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Interest, Lines};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

use super::warden::{COMMAND, Reply, Request, Seat};
use crate::adapter::Launch;

/// Killing takes moments; this is for a warden that its host has disabled.
const DISMISSAL_LIMIT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Code(i32),
    Signal(i32),
}

impl Ending {
    /// As a shell reports it.
    pub fn status(self) -> u64 {
        match self {
            Self::Code(code) => code as u64,
            Self::Signal(number) => 128 + number as u64,
        }
    }
}

/// A warden between two cases. Starting one for each would be a sixth of a run's work.
pub struct IdleWarden {
    // Closed first, which tells the process to go.
    socket: std::os::unix::net::UnixStream,
    process: Awaited,
}

struct Awaited(Child);

impl Drop for Awaited {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

impl IdleWarden {
    fn start(hostcheck: &Path) -> io::Result<Self> {
        let (socket, theirs) = std::os::unix::net::UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        let mut command = Command::new(hostcheck);
        command.arg(COMMAND).env_clear().stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { socket, process: Awaited(command.spawn()?) })
    }
}

pub struct Warden {
    replies: Lines<BufReader<OwnedReadHalf>>,
    requests: OwnedWriteHalf,
    process: Awaited,
    endings: HashMap<i32, Ending>,
    /// A request was given up half-way, or has changed the warden for good.
    is_spent: bool,
}

impl Warden {
    /// The idle one, or else a new one.
    pub fn engage(idle: Option<IdleWarden>, hostcheck: &Path) -> io::Result<Self> {
        let IdleWarden { socket, process } = idle.map_or_else(|| IdleWarden::start(hostcheck), Ok)?;
        let (replies, requests) = UnixStream::from_std(socket)?.into_split();
        let replies = BufReader::new(replies).lines();
        Ok(Self { replies, requests, process, endings: HashMap::new(), is_spent: false })
    }

    pub async fn mount_private_etc(&mut self, own: PathBuf) -> io::Result<()> {
        let mounted = self.ask(&Request::PrivateEtc(own), &[]).await;
        self.is_spent = true;
        mounted.map(drop)
    }

    /// Returns the process id.
    pub async fn launch(&mut self, launch: &Launch, seat: Seat, streams: [BorrowedFd<'_>; 3]) -> io::Result<i32> {
        let Launch { program, args, env, cwd, .. } = launch.clone();
        self.ask(&Request::Start { program, args, env, cwd, seat }, &streams).await
    }

    async fn ask(&mut self, request: &Request, streams: &[BorrowedFd<'_>]) -> io::Result<i32> {
        let was_spent = std::mem::replace(&mut self.is_spent, true);
        let body = serde_json::to_vec(request)?;
        let length = (body.len() as u32).to_le_bytes();
        let socket = self.requests.as_ref();
        let send_length = || {
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
            let mut attached = SendAncillaryBuffer::new(&mut space);
            if !streams.is_empty() {
                attached.push(SendAncillaryMessage::ScmRights(streams));
            }
            Ok(sendmsg(socket, &[IoSlice::new(&length)], &mut attached, SendFlags::empty())?)
        };
        socket.async_io(Interest::WRITABLE, send_length).await?;
        self.requests.write_all(&body).await?;
        loop {
            match self.next_reply().await? {
                Reply::Done(pid) => {
                    self.is_spent = was_spent;
                    return Ok(pid);
                }
                Reply::Refused { errno: Some(errno), .. } => return Err(io::Error::from_raw_os_error(errno)),
                Reply::Refused { message, .. } => return Err(io::Error::other(message)),
                Reply::Ended(..) => {}
            }
        }
    }

    async fn next_reply(&mut self) -> io::Result<Reply> {
        let line = self.replies.next_line().await?.ok_or(io::ErrorKind::UnexpectedEof)?;
        let reply = serde_json::from_str(&line)?;
        if let Reply::Ended(pid, ending) = reply {
            self.endings.insert(pid, ending);
        }
        Ok(reply)
    }

    /// Returns when a launched process has ended, and fails when the warden is gone. Safe to cancel.
    pub async fn next_ending(&mut self) -> io::Result<()> {
        self.next_reply().await.map(drop)
    }

    pub fn ending(&self, pid: i32) -> Option<Ending> {
        self.endings.get(&pid).copied()
    }

    /// Returns when every process of the case is gone, with the warden if it can serve another.
    pub async fn dismiss(mut self) -> Option<IdleWarden> {
        let _ = kill_process(Pid::from_child(&self.process.0), Signal::CONT);
        let cleared = async {
            if !self.is_spent && self.ask(&Request::Clear, &[]).await.is_ok() {
                return true;
            }
            let _ = self.requests.shutdown().await;
            while self.next_reply().await.is_ok() {}
            false
        };
        if tokio::time::timeout(DISMISSAL_LIMIT, cleared).await != Ok(true) {
            let _ = self.process.0.kill();
            return None;
        }
        let socket = self.replies.into_inner().into_inner().reunite(self.requests).ok()?.into_std().ok()?;
        Some(IdleWarden { socket, process: self.process })
    }
}
