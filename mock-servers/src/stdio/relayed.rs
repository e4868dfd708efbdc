//! A mock on the stdio of a process that a host started through a link.

use std::collections::{BTreeSet, VecDeque};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::pin::pin;
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use rustix::fs::FileType;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};

use super::input;
use crate::event::{Event, StopCause, Transport};
use crate::mcp::connection::Connection;
use crate::mcp::output::{Output, OutputReceiver};
use crate::mcp::server::McpServer;
use crate::relay::protocol::{Instruction, Report};
use crate::relay::{Control, Process};
use crate::tasks::Stream;
use crate::util::lock;

/// `launchers` holds the process ids of the launchers whose child has yet to come.
pub async fn serve(server: Arc<McpServer>, process: Process, launchers: Arc<Mutex<BTreeSet<u32>>>) {
    let Process { info, stdin, stdout, control } = process;
    if server.script.launcher && !lock(&launchers).remove(&info.parent) {
        drop((stdin, stdout));
        lock(&launchers).insert(info.pid);
        server.record(Event::Launcher { pid: info.pid });
        control.instruct(Instruction::Launch, &[]).await;
        while let Some(report) = control.report().await {
            if let Report::Signal(signal) = report {
                control.instruct(Instruction::Die(signal), &[]).await;
            }
        }
        return;
    }

    let instance = server.instances.next();
    server.record(info.event(instance));
    let (connection, receiver) = Connection::open(&server, Transport::Stdio, "", String::new());
    connection.start();
    let child = RelayedChild {
        server: &server,
        instance,
        control,
        stderr_writes: Mutex::default(),
        instructed_end: Mutex::default(),
    };
    let (cause, code) = {
        let mut reading =
            pin!(input::read(&connection, open(stdin, |fd| server.tasks.watch(fd)), mpsc::channel(1).0).fuse());
        let mut writing = pin!(child.write(receiver, open(stdout, |fd| server.tasks.adopt(fd))).fuse());
        let mut watching = pin!(child.watch());
        loop {
            // Stdin goes first, so that what a host wrote before it killed the process is recorded before the death.
            tokio::select! {
                biased;
                () = &mut reading => {
                    server.record(Event::Eof { instance });
                    connection.session.input_closed.cancel();
                    let closing = connection.clone();
                    connection.run_eagerly(async move { input::finish(&closing).await });
                }
                () = &mut writing => {}
                end = &mut watching => {
                    tokio::task::unconstrained(reading).now_or_never();
                    break end;
                }
            }
        }
    };
    connection.session.input_closed.cancel();
    server.record(Event::Stop { instance, cause, code });
}

trait Pipe: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Pipe for T {}

/// Hosts give pipes or sockets. A person at a shell may give a file or a terminal, which must stay blocking.
fn open(fd: OwnedFd, adopt: impl FnOnce(OwnedFd) -> io::Result<Stream>) -> Box<dyn Pipe> {
    let kind = rustix::fs::fstat(&fd).map(|stat| FileType::from_raw_mode(stat.st_mode));
    if !matches!(kind, Ok(FileType::Fifo | FileType::Socket)) {
        return Box::new(tokio::fs::File::from_std(File::from(fd)));
    }
    Box::new(adopt(fd).expect("the runtime takes a pipe"))
}

type End = (StopCause, Option<i32>);

/// The mock's view of a process that it serves.
struct RelayedChild<'a> {
    server: &'a McpServer,
    instance: u32,
    control: Control,
    stderr_writes: Mutex<VecDeque<oneshot::Sender<()>>>,
    /// How the process was first told to end.
    instructed_end: Mutex<Option<End>>,
}

impl RelayedChild<'_> {
    async fn write(&self, mut receiver: OutputReceiver, mut stdout: Box<dyn Pipe>) {
        let (cause, code) = loop {
            match receiver.next().await {
                // A failed write is ignored: the mock runs until its stdin closes, even if the host stops reading.
                Some(Output::Bytes(bytes)) => drop(stdout.write_all(&bytes).await.and(stdout.flush().await)),
                Some(Output::Stderr(bytes, written)) => {
                    lock(&self.stderr_writes).push_back(written);
                    self.control.instruct(Instruction::Stderr(bytes.len()), &bytes).await;
                }
                Some(Output::Drop) => {
                    stdout = Box::new(tokio::io::empty());
                    self.control.instruct(Instruction::CloseStdout, &[]).await;
                }
                Some(Output::Hang | Output::Http(_)) => {}
                Some(Output::Exit(code)) => break (StopCause::Script, code),
                Some(Output::Close) | None => break (StopCause::Eof, 0),
            }
        };
        drop(stdout);
        self.end(Instruction::Exit(code), (cause, Some(code.into()))).await;
    }

    async fn end(&self, instruction: Instruction, end: End) {
        lock(&self.instructed_end).get_or_insert(end);
        self.control.instruct(instruction, &[]).await;
    }

    /// Follows the process's reports until it is gone.
    async fn watch(&self) -> End {
        let mut end = None;
        while let Some(report) = self.control.report().await {
            match report {
                Report::Signal(signal) => {
                    self.server.record(signal.event(self.instance));
                    if !self.server.script.ignore_signals.contains(&signal) {
                        self.end(Instruction::Die(signal), (StopCause::Signal, None)).await;
                    }
                }
                Report::StderrWritten => drop(lock(&self.stderr_writes).pop_front()),
                Report::Leaving => end = *lock(&self.instructed_end),
            }
        }
        end.unwrap_or((StopCause::Killed, None))
    }
}
