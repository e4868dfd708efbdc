//! The mock's end of a relay.

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::Path;

use futures::StreamExt;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;
use tokio::sync::Mutex;
use tokio_util::codec::{FramedRead, LinesCodec};

use super::protocol::{self, Instruction, ProcessInfo, Report};
use super::socket;
use crate::tasks::{Stream, TaskGroup};
use crate::util::MAX_MESSAGE;

/// A process that was started through a link.
pub struct Process {
    pub info: ProcessInfo,
    pub stdin: OwnedFd,
    pub stdout: OwnedFd,
    pub control: Control,
}

pub struct Control {
    instructions: Mutex<Stream>,
    reports: Mutex<FramedRead<Stream, LinesCodec>>,
}

impl Control {
    pub async fn instruct(&self, instruction: Instruction, payload: &[u8]) {
        // If the process is gone, `report` returns `None`.
        let _ = self.instructions.lock().await.write_all(&[&protocol::line(&instruction), payload].concat()).await;
    }

    /// The next report, or `None` once the process is gone.
    pub async fn report(&self) -> Option<Report> {
        self.read().await
    }

    async fn read<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(&self.reports.lock().await.next().await?.ok()?).ok()
    }
}

/// Listens beside `link`, and serves each process that is started through it.
pub fn listen<F>(
    tasks: &TaskGroup,
    link: &Path,
    serve: impl Fn(Process) -> F + Clone + Send + 'static,
) -> io::Result<()>
where
    F: Future<Output = ()> + Send + 'static,
{
    let listener = socket::bind(link)?;
    tasks.accept(listener.into(), move |stream| {
        let serve = serve.clone();
        async move {
            if let Some(process) = receive_process(stream).await {
                serve(process).await;
            }
        }
    })
}

async fn receive_process(stream: Stream) -> Option<Process> {
    let [stdin, stdout] = stream.read_with(receive_descriptors).await.ok()?.try_into().ok()?;
    let reports = FramedRead::new(stream.clone(), LinesCodec::new_with_max_length(MAX_MESSAGE));
    let control = Control { instructions: stream.into(), reports: reports.into() };
    Some(Process { info: control.read().await?, stdin, stdout, control })
}

fn receive_descriptors(socket: BorrowedFd) -> io::Result<Vec<OwnedFd>> {
    #[cfg(target_os = "linux")]
    let flags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = RecvFlags::empty();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut ancillary = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut ancillary, flags)?;
    let rights = ancillary.drain().filter_map(|message| match message {
        RecvAncillaryMessage::ScmRights(descriptors) => Some(descriptors),
        _ => None,
    });
    let descriptors: Vec<OwnedFd> = rights.flatten().collect();
    // A host that the runner starts later must not inherit them, or the pipes would never close.
    #[cfg(not(target_os = "linux"))]
    descriptors.iter().try_for_each(|fd| rustix::io::fcntl_setfd(fd, rustix::io::FdFlags::CLOEXEC))?;
    Ok(descriptors)
}
