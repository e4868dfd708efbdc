//! A running host: its input, and its output as plain text.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anstream::adapter::StripBytes;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use rustix::termios::Winsize;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::{Notify, mpsc};

use super::supervisor::{Attachment, Supervisor};
use crate::disk::MIB;
use crate::evidence::Printed;
use crate::os;
use crate::plan::Launch;

/// For each stream. Hosts echo tool results of several MiB, some of them twice.
pub const MAX_OUTPUT_BYTES: u64 = 32 * MIB;
/// Wide, so that a printed URL stays on one line.
const TERMINAL: Winsize = Winsize { ws_row: 50, ws_col: 1000, ws_xpixel: 0, ws_ypixel: 0 };
const END_OF_INPUT: &str = "\u{4}";

pub struct Process {
    pub pid: i32,
    /// Output alone on a terminal; otherwise output and error.
    streams: Vec<Arc<Stream>>,
    input: Option<mpsc::UnboundedSender<String>>,
    terminal: bool,
}

impl Process {
    /// `activity` is notified of new output.
    pub async fn start(supervisor: &mut Supervisor, launch: &Launch, activity: &Arc<Notify>) -> io::Result<Self> {
        let (pid, input, outputs) = if launch.terminal {
            let (ours, theirs) = os::open_terminal(TERMINAL)?;
            let pid = supervisor.launch(launch, Attachment::OwnTerminal, [theirs.as_fd(); 3]).await?;
            (pid, ours.try_clone()?, vec![ours])
        } else {
            let ((stdin, input), (output, stdout), (errors, stderr)) = (io::pipe()?, io::pipe()?, io::pipe()?);
            let pid = supervisor
                .launch(launch, Attachment::Detached, [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()])
                .await?;
            (pid, input.into(), vec![output.into(), errors.into()])
        };
        let streams = outputs.into_iter().map(|output| Stream::capture(output, launch.terminal, activity));
        let streams = streams.collect::<io::Result<_>>()?;
        Ok(Self { pid, streams, input: Some(feed(input)?), terminal: launch.terminal })
    }

    /// Never waits, since the host may never read.
    pub fn send(&self, text: &str) {
        if let Some(input) = &self.input {
            let _ = input.send(text.to_owned());
        }
    }

    pub fn type_line(&self, line: &str) {
        self.send(&format!("{line}{}", if self.terminal { '\r' } else { '\n' }));
    }

    pub fn close_input(&mut self) {
        if self.terminal {
            self.send(END_OF_INPUT);
        }
        self.input = None;
    }

    pub fn signal(&self, signal: Signal) {
        let _ = Pid::from_raw(self.pid).map(|pid| kill_process(pid, signal));
    }

    /// Also kills the real program, if this one is only its launcher.
    pub fn kill_group(&self) {
        let _ = Pid::from_raw(self.pid).map(|group| kill_process_group(group, Signal::KILL));
    }

    /// Moves all that it has written by now into `printed`.
    pub fn hand_over(&self, printed: &mut Printed) {
        for (stream, bytes) in self.streams.iter().zip([&mut printed.stdout, &mut printed.stderr]) {
            bytes.0.append(&mut stream.drained().text);
        }
    }

    /// It reads nothing more, because what it read here would wake nobody who waits for output.
    pub fn has_flooded(&self) -> bool {
        self.streams.iter().any(|stream| stream.so_far().is_full())
    }
}

fn non_blocking(descriptor: OwnedFd) -> io::Result<OwnedFd> {
    rustix::io::ioctl_fionbio(&descriptor, true)?;
    Ok(descriptor)
}

fn feed(input: OwnedFd) -> io::Result<mpsc::UnboundedSender<String>> {
    let mut input = pipe::Sender::from_owned_fd_unchecked(non_blocking(input)?)?;
    let (sender, mut texts) = mpsc::unbounded_channel::<String>();
    tokio::spawn(async move {
        while let Some(text) = texts.recv().await {
            input.write_all(text.as_bytes()).await?;
        }
        io::Result::Ok(())
    });
    Ok(sender)
}

struct Stream {
    descriptor: pipe::Receiver,
    terminal: bool,
    captured: Mutex<Captured>,
}

#[derive(Default)]
struct Captured {
    /// What has not been handed over yet.
    text: Vec<u8>,
    escapes: StripBytes,
    bytes_read: u64,
    ended: bool,
}

impl Captured {
    fn is_full(&self) -> bool {
        self.bytes_read > MAX_OUTPUT_BYTES
    }
}

impl Stream {
    fn capture(descriptor: OwnedFd, terminal: bool, activity: &Arc<Notify>) -> io::Result<Arc<Self>> {
        let descriptor = pipe::Receiver::from_owned_fd_unchecked(non_blocking(descriptor)?)?;
        let stream = Arc::new(Self { descriptor, terminal, captured: Mutex::default() });
        let (reader, activity) = (Arc::clone(&stream), Arc::clone(activity));
        tokio::spawn(async move {
            let read_to_end = || if reader.drained().ended { Ok(()) } else { Err(io::ErrorKind::WouldBlock.into()) };
            while reader.descriptor.readable().await.is_ok() {
                activity.notify_one();
                if reader.descriptor.try_io(read_to_end).is_ok() {
                    break;
                }
            }
        });
        Ok(stream)
    }

    fn so_far(&self) -> MutexGuard<'_, Captured> {
        self.captured.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes in all that has been written so far, so that a verdict never waits on the reading task.
    fn drained(&self) -> MutexGuard<'_, Captured> {
        let mut guard = self.so_far();
        let captured = &mut *guard;
        let mut buffer = [0; 16 * 1024];
        while !captured.ended {
            match rustix::io::read(&self.descriptor, &mut buffer) {
                Err(Errno::AGAIN) => break,
                Err(Errno::INTR) => {}
                // A terminal reports its end as an error.
                Ok(0) | Err(_) => captured.ended = true,
                Ok(count) => {
                    for plain in captured.escapes.strip_next(&buffer[..count]) {
                        captured.text.extend(plain.iter().filter(|byte| !(self.terminal && **byte == b'\r')));
                    }
                    captured.bytes_read += count as u64;
                    captured.ended = captured.is_full();
                }
            }
        }
        guard
    }
}
