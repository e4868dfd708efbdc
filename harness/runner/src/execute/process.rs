//! A running host: its input, and its output as plain text.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anstream::adapter::StripBytes;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::{Notify, mpsc};

use super::emulator::Emulator;
use super::supervisor::{Attachment, Supervisor};
use crate::disk::MIB;
use crate::evidence::{Printed, Screen};
use crate::os;
use crate::parse::input::Input;
use crate::parse::key::Key;
use crate::parse::terminal::Size;
use crate::plan::Launch;

/// For each stream. Hosts echo tool results of several MiB, some of them twice.
pub const MAX_OUTPUT_BYTES: u64 = 32 * MIB;
const END_OF_INPUT: &str = "\u{4}";

pub struct Process {
    pub pid: i32,
    /// Output alone on a terminal; otherwise output and error.
    streams: Vec<Arc<Stream>>,
    input: Option<mpsc::UnboundedSender<String>>,
}

impl Process {
    /// `activity` is notified of new output.
    pub async fn start(supervisor: &mut Supervisor, launch: &Launch, activity: &Arc<Notify>) -> io::Result<Self> {
        let (pid, input, outputs) = if let Some(size) = launch.terminal {
            let (ours, theirs) = os::open_terminal(window(size))?;
            let pid = supervisor.launch(launch, Attachment::OwnTerminal, [theirs.as_fd(); 3]).await?;
            (pid, ours.try_clone()?, vec![ours])
        } else {
            let ((stdin, input), (output, stdout), (errors, stderr)) = (io::pipe()?, io::pipe()?, io::pipe()?);
            let pid = supervisor
                .launch(launch, Attachment::Detached, [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()])
                .await?;
            (pid, input.into(), vec![output.into(), errors.into()])
        };
        let input = feed(input)?;
        let reader = || match launch.terminal {
            Some(size) => Reader::Terminal(Box::new(Emulator::new(size)), input.clone()),
            None => Reader::Pipe(Vec::new(), StripBytes::new()),
        };
        let streams = outputs.into_iter().map(|output| Stream::capture(output, reader(), activity));
        let streams = streams.collect::<io::Result<_>>()?;
        Ok(Self { pid, streams, input: Some(input) })
    }

    fn on_terminal<T>(&self, ask: impl FnOnce(&mut Emulator) -> T) -> Option<T> {
        match &mut self.streams[0].so_far().reader {
            Reader::Terminal(emulator, _) => Some(ask(emulator)),
            Reader::Pipe(..) => None,
        }
    }

    pub fn screen(&self) -> Option<Screen> {
        self.on_terminal(|emulator| emulator.screen().clone())
    }

    /// To its standard output, with all escape sequences.
    pub fn bytes_written(&self) -> u64 {
        self.streams[0].so_far().bytes_read
    }

    pub fn mark(&self) {
        self.on_terminal(Emulator::mark);
    }

    /// The system tells the host with SIGWINCH. It fails for a host on pipes.
    pub fn resize(&self, size: Size) -> io::Result<()> {
        // The emulator comes first, so that it has the new size when the host redraws.
        self.on_terminal(|emulator| emulator.resize(size));
        Ok(tcsetwinsize(&self.streams[0].descriptor, window(size))?)
    }

    /// Whether it has switched its terminal from lines to single keys, as a full-screen interface does.
    pub fn reads_keys(&self) -> bool {
        tcgetattr(&self.streams[0].descriptor).is_ok_and(|modes| !modes.local_modes.contains(LocalModes::ICANON))
    }

    /// Never waits, since the host may never read.
    pub fn send(&self, text: &str) {
        if let Some(input) = self.input.as_ref().filter(|_| !text.is_empty()) {
            let _ = input.send(text.to_owned());
        }
    }

    /// Sends the text, paste or keys of an input.
    pub fn enter(&self, input: &Input) {
        let on_pipe = |key: &Key| key.sequence(false).replace('\r', "\n");
        let key = |key: &Key| self.on_terminal(|emulator| emulator.key(key)).unwrap_or_else(|| on_pipe(key));
        match input {
            Input::Text(text) => self.send(text),
            Input::Paste(text) => self.send(&self.on_terminal(|emulator| emulator.paste(text)).unwrap_or(text.clone())),
            Input::Press(keys) => self.send(&keys.iter().map(key).collect::<String>()),
            Input::Line(_) | Input::PressUntil(..) | Input::Shows(_) | Input::Pause(_) => {}
        }
    }

    pub fn close_input(&mut self) {
        if self.on_terminal(|_| ()).is_some() {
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
            match &mut stream.drained().reader {
                Reader::Pipe(text, _) => bytes.0.append(text),
                Reader::Terminal(emulator, _) => emulator.hand_over(&mut bytes.0),
            }
        }
    }

    /// It reads nothing more, because what it read here would wake nobody who waits for output.
    pub fn has_flooded(&self) -> bool {
        self.streams.iter().any(|stream| stream.so_far().is_full())
    }
}

fn window(size: Size) -> Winsize {
    Winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: 0, ws_ypixel: 0 }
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
    captured: Mutex<Captured>,
}

/// What turns a stream's bytes into text.
enum Reader {
    /// With the text that has not been handed over yet.
    Pipe(Vec<u8>, StripBytes),
    /// With the host's input, which takes the answers to its queries.
    Terminal(Box<Emulator>, mpsc::UnboundedSender<String>),
}

impl Reader {
    fn read(&mut self, bytes: &[u8]) {
        match self {
            Self::Pipe(text, escapes) => escapes.strip_next(bytes).for_each(|plain| text.extend(plain)),
            Self::Terminal(emulator, input) => drop(input.send(emulator.feed(bytes))),
        }
    }
}

struct Captured {
    reader: Reader,
    bytes_read: u64,
    ended: bool,
}

impl Captured {
    fn is_full(&self) -> bool {
        self.bytes_read > MAX_OUTPUT_BYTES
    }
}

impl Stream {
    fn capture(descriptor: OwnedFd, reader: Reader, activity: &Arc<Notify>) -> io::Result<Arc<Self>> {
        let descriptor = pipe::Receiver::from_owned_fd_unchecked(non_blocking(descriptor)?)?;
        let captured = Mutex::new(Captured { reader, bytes_read: 0, ended: false });
        let stream = Arc::new(Self { descriptor, captured });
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
                    captured.reader.read(&buffer[..count]);
                    captured.bytes_read += count as u64;
                    captured.ended = captured.is_full();
                }
            }
        }
        guard
    }
}
