//! The runner's end of the socket to a supervisor.

use std::collections::HashMap;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Interest, Lines};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

use super::protocol::{Assignment, Attachment, COMMAND, Ending, Reply, Request};
use crate::os::{self, CaseProcesses};
use crate::plan::Launch;

/// Killing takes moments; this is for a supervisor that its host has disabled.
const CLEARING_LIMIT: Duration = Duration::from_secs(20);

/// A supervisor between two cases.
pub struct IdleSupervisor {
    // Closed first, which tells the process to go.
    socket: std::os::unix::net::UnixStream,
    process: WaitedOnDrop,
}

struct WaitedOnDrop(Child);

impl Drop for WaitedOnDrop {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

impl IdleSupervisor {
    fn start(hostcheck: &Path) -> io::Result<Self> {
        let (socket, theirs) = std::os::unix::net::UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        let backend = std::env::var_os(os::BACKEND_VARIABLE).map(|choice| (os::BACKEND_VARIABLE, choice));
        let mut command = Command::new(hostcheck);
        command.arg(COMMAND).env_clear().envs(backend);
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { socket, process: WaitedOnDrop(command.spawn()?) })
    }
}

pub struct Supervisor {
    replies: Lines<BufReader<OwnedReadHalf>>,
    requests: OwnedWriteHalf,
    process: WaitedOnDrop,
    endings: HashMap<i32, Ending>,
    sandbox: PathBuf,
    /// A request was given up half-way, so no other can follow it.
    is_mid_request: bool,
    /// It has a private `/etc`, which no other case may see.
    has_mounted: bool,
}

impl Supervisor {
    /// The idle one, or else a new one.
    pub fn new(idle: Option<IdleSupervisor>, hostcheck: &Path) -> io::Result<Self> {
        let IdleSupervisor { socket, process } = idle.map_or_else(|| IdleSupervisor::start(hostcheck), Ok)?;
        let (replies, requests) = UnixStream::from_std(socket)?.into_split();
        Ok(Self {
            replies: BufReader::new(replies).lines(),
            requests,
            process,
            endings: HashMap::new(),
            sandbox: PathBuf::new(),
            is_mid_request: false,
            has_mounted: false,
        })
    }

    pub fn pid(&self) -> i32 {
        self.process.0.id() as i32
    }

    /// `to_remove` is the folder that it removes if the runner dies during this case.
    pub async fn begin(&mut self, sandbox: &Path, to_remove: Option<PathBuf>) -> io::Result<()> {
        self.sandbox = sandbox.to_owned();
        self.send(&Request::Begin(Assignment { sandbox: sandbox.to_owned(), to_remove }), &[]).await
    }

    pub async fn mount_private_etc(&mut self, own: PathBuf) -> io::Result<()> {
        self.has_mounted = true;
        self.ask(&Request::PrivateEtc(own), &[]).await.map(drop)
    }

    /// Returns the process id.
    pub async fn launch(
        &mut self,
        launch: &Launch,
        attachment: Attachment,
        streams: [BorrowedFd<'_>; 3],
    ) -> io::Result<i32> {
        let Launch { program, args, env, cwd, limits, .. } = launch.clone();
        match self.ask(&Request::Start { program, args, env, cwd, attachment, limits }, &streams).await? {
            Reply::Started(pid) => Ok(pid),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }

    async fn send(&mut self, request: &Request, streams: &[BorrowedFd<'_>]) -> io::Result<()> {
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
        self.requests.write_all(&body).await
    }

    async fn ask(&mut self, request: &Request, streams: &[BorrowedFd<'_>]) -> io::Result<Reply> {
        self.is_mid_request = true;
        self.send(request, streams).await?;
        let mut reply = self.next_reply().await?;
        while matches!(reply, Reply::Ended(..)) {
            reply = self.next_reply().await?;
        }
        self.is_mid_request = false;
        match reply {
            Reply::Refused { errno: Some(errno), .. } => Err(io::Error::from_raw_os_error(errno)),
            Reply::Refused { message, .. } => Err(io::Error::other(message)),
            reply => Ok(reply),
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

    /// Returns when a launched process has ended, and fails when the supervisor is gone. Safe to cancel.
    pub async fn next_ending(&mut self) -> io::Result<()> {
        self.next_reply().await.map(drop)
    }

    pub fn ending(&self, pid: i32) -> Option<Ending> {
        self.endings.get(&pid).copied()
    }

    /// Ends every process of the case. Returns their names, and the supervisor if it can serve another case.
    pub async fn clear(mut self) -> (Vec<String>, Option<IdleSupervisor>) {
        let _ = kill_process(Pid::from_child(&self.process.0), Signal::CONT);
        if !self.is_mid_request
            && let Ok(Ok(Reply::Cleared(names))) =
                tokio::time::timeout(CLEARING_LIMIT, self.ask(&Request::Clear, &[])).await
        {
            return (names, self.into_idle());
        }
        // It cannot be asked, or a host has killed it, so its processes are looked for from here.
        let names = os::end_marked_processes(&CaseProcesses { supervisor: self.pid(), sandbox: &self.sandbox });
        let _ = self.process.0.kill();
        (names, None)
    }

    fn into_idle(self) -> Option<IdleSupervisor> {
        let socket = self.replies.into_inner().into_inner().reunite(self.requests).ok()?.into_std().ok()?;
        Some(IdleSupervisor { socket, process: self.process }).filter(|_| !self.has_mounted)
    }
}
