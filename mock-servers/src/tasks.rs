//! The tasks and sockets of one server, which end together and can be waited on together.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::util::lock;

/// Bytes that were read pass through at most this many tasks on their way to the journal.
const QUIET_ROUNDS: u32 = 3;
/// Keeps `settle` finite when a peer never stops writing.
const MAX_ROUNDS: u32 = 10_000;

#[derive(Clone, Default)]
pub struct TaskGroup(Arc<Inner>);

#[derive(Default)]
struct Inner {
    ended: CancellationToken,
    watched: Mutex<Vec<Weak<Watched>>>,
    reads: AtomicU64,
}

struct Watched {
    fd: AsyncFd<OwnedFd>,
    /// A descriptor at its end always polls as readable, so `settle` must skip it.
    finished: AtomicBool,
}

impl TaskGroup {
    /// Ends every task of the group when dropped.
    pub fn guard(&self) -> DropGuard {
        self.0.ended.clone().drop_guard()
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.0.ended.clone().run_until_cancelled_owned(task));
    }

    /// Makes a socket or pipe asynchronous, and counts its unread bytes against `settle`.
    pub fn watch(&self, fd: impl Into<OwnedFd>) -> io::Result<Stream> {
        let stream = self.adopt(fd)?;
        let mut watched = lock(&self.0.watched);
        watched.retain(|watched| watched.strong_count() > 0);
        watched.push(Arc::downgrade(&stream.watched));
        Ok(stream)
    }

    /// Makes a socket or pipe asynchronous, for writing only.
    pub fn adopt(&self, fd: impl Into<OwnedFd>) -> io::Result<Stream> {
        #[allow(deprecated, reason = "its successor is unsafe, and an owned descriptor meets that contract")]
        let fd = AsyncFd::new(fd.into())?;
        rustix::io::ioctl_fionbio(&fd, true)?;
        Ok(Stream { watched: Arc::new(Watched { fd, finished: AtomicBool::new(false) }), group: self.clone() })
    }

    /// Serves each connection to a listening socket in a task of its own.
    pub fn accept<F>(&self, listener: OwnedFd, serve: impl Fn(Stream) -> F + Send + 'static) -> io::Result<()>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let listener = self.watch(listener)?;
        let group = self.clone();
        self.spawn(async move {
            loop {
                match listener.read_with(accept).await.and_then(|fd| group.watch(fd)) {
                    Ok(stream) => group.spawn(serve(stream)),
                    // Most likely out of descriptors. No event tells when one is free again, so retry.
                    Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
                }
            }
        });
        Ok(())
    }

    /// Returns once the kernel holds nothing unread for this group, and its tasks have dealt with what they read.
    pub async fn settle(&self) {
        let group = self.clone();
        // Spawned, so that each yield lets the readers run first. The future in `block_on` would be polled before them.
        let settled = tokio::spawn(async move {
            let mut quiet = 0;
            for _ in 0..MAX_ROUNDS {
                let reads = group.0.reads.load(Relaxed);
                tokio::task::yield_now().await;
                quiet = if group.has_unread() || reads != group.0.reads.load(Relaxed) { 0 } else { quiet + 1 };
                if quiet == QUIET_ROUNDS {
                    break;
                }
            }
        });
        let _ = settled.await;
    }

    fn has_unread(&self) -> bool {
        let watched: Vec<_> = lock(&self.0.watched).iter().filter_map(Weak::upgrade).collect();
        let open = watched.iter().filter(|watched| !watched.finished.load(Relaxed));
        let mut fds: Vec<_> = open.map(|watched| PollFd::new(&watched.fd, PollFlags::IN)).collect();
        rustix::event::poll(&mut fds, Some(&Timespec::default())) != Ok(0)
    }
}

fn accept(listener: BorrowedFd) -> io::Result<OwnedFd> {
    #[cfg(target_os = "linux")]
    let fd = rustix::net::accept_with(listener, rustix::net::SocketFlags::CLOEXEC)?;
    #[cfg(not(target_os = "linux"))]
    let fd = rustix::net::accept(listener)
        .and_then(|fd| rustix::io::fcntl_setfd(&fd, rustix::io::FdFlags::CLOEXEC).map(|()| fd))?;
    Ok(fd)
}

/// A socket or pipe. Clones share it.
#[derive(Clone)]
pub struct Stream {
    watched: Arc<Watched>,
    group: TaskGroup,
}

impl Stream {
    /// Runs a system call once there is something to read.
    pub async fn read_with<T>(&self, mut call: impl FnMut(BorrowedFd) -> io::Result<T>) -> io::Result<T> {
        let result = self.watched.fd.async_io(Interest::READABLE, |fd| call(fd.as_fd())).await;
        self.group.0.reads.fetch_add(1, Relaxed);
        result
    }
}

impl AsFd for Stream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.watched.fd.as_fd()
    }
}

impl AsyncRead for Stream {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        // Read first and wait only if that fails, since the runtime's record of readiness may lag behind the kernel.
        // Otherwise a process's death could be recorded before the last bytes that were sent to it.
        let mut readiness = None::<tokio::io::unix::AsyncFdReadyGuard<OwnedFd>>;
        let room = buffer.remaining().min(64 << 10);
        loop {
            match rustix::io::read(&self.watched.fd, buffer.initialize_unfilled_to(room)) {
                Err(rustix::io::Errno::AGAIN) => {
                    if let Some(mut stale) = readiness {
                        stale.clear_ready();
                    }
                    readiness = Some(ready!(self.watched.fd.poll_read_ready(context))?);
                }
                result => {
                    self.group.0.reads.fetch_add(1, Relaxed);
                    self.watched.finished.store(matches!(result, Ok(0) | Err(_)), Relaxed);
                    buffer.advance(result?);
                    return Poll::Ready(Ok(()));
                }
            }
        }
    }
}

impl AsyncWrite for Stream {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        loop {
            let mut readiness = ready!(self.watched.fd.poll_write_ready(context))?;
            if let Ok(result) = readiness.try_io(|fd| Ok(rustix::io::write(fd, bytes)?)) {
                return Poll::Ready(result);
            }
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(rustix::net::shutdown(&self.watched.fd, rustix::net::Shutdown::Write)?))
    }
}
