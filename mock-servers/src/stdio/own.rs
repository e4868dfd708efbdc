//! A mock on this process's own stdio.

use std::io::{self, Read};
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::signal::unix::{self, SignalKind};
use tokio::sync::mpsc;
use tokio_util::io::StreamReader;

use super::input;
use crate::event::{Event, StopCause, Transport};
use crate::mcp::connection::Connection;
use crate::mcp::output::{Output, OutputReceiver};
use crate::mcp::server::McpServer;
use crate::relay::protocol::ProcessInfo;
use crate::signal::Signal;

/// After a signal, the time that the thread on stdin gets to pass on what the host wrote just before.
const LAST_READ: Duration = Duration::from_millis(20);

/// How a process that served its own stdio is to end.
#[derive(Debug)]
#[must_use = "call `finish`, so that the process ends as its host expects"]
pub struct StdioExit(End);

#[derive(Debug)]
enum End {
    Code(u8),
    Signal(Signal),
}

impl StdioExit {
    /// Ends the process by the signal that stopped the mock. Without one, returns the code to exit with.
    pub fn finish(self) -> ExitCode {
        match self.0 {
            End::Code(code) => code.into(),
            End::Signal(signal) => {
                let _ = signal_hook::low_level::emulate_default_handler(signal.number());
                ExitCode::FAILURE
            }
        }
    }
}

pub async fn serve(server: &Arc<McpServer>) -> io::Result<StdioExit> {
    let mut signals = catch_signals(&server.script.ignore_signals)?;
    let instance = server.instances.next();
    server.record(ProcessInfo::of_this_process().event(instance));
    let (connection, receiver) = Connection::open(server, Transport::Stdio, "", String::new());
    connection.start();
    let mut reading = pin!(async {
        let (busy, mut idle) = mpsc::channel(1);
        input::read(&connection, stdin(), busy).await;
        server.record(Event::Eof { instance });
        connection.session.input_closed.cancel();
        idle.recv().await;
        input::finish(&connection).await;
        std::future::pending().await
    });
    let mut writing = pin!(write(receiver));
    loop {
        tokio::select! {
            (cause, code) = &mut writing => {
                server.record(Event::Stop { instance, cause, code: Some(code.into()) });
                return Ok(StdioExit(End::Code(code)));
            }
            Some(signal) = signals.next() => {
                if server.script.ignore_signals.contains(&signal) {
                    server.record(signal.event(instance));
                    continue;
                }
                let _ = tokio::time::timeout(LAST_READ, reading).await;
                server.record(signal.event(instance));
                server.record(Event::Stop { instance, cause: StopCause::Signal, code: None });
                return Ok(StdioExit(End::Signal(signal)));
            }
            never = &mut reading => return never,
        }
    }
}

/// The signals that arrive from now on. A `HUP` that was ignored at the start, as under `nohup`, never ends the mock.
fn catch_signals(ignored_by_script: &[Signal]) -> io::Result<impl Stream<Item = Signal> + Unpin + use<>> {
    let mut caught = Vec::new();
    for signal in Signal::ALL {
        if signal == Signal::Hup && signal.is_ignored() && !ignored_by_script.contains(&signal) {
            continue;
        }
        let mut arrivals = unix::signal(SignalKind::from_raw(signal.number()))?;
        caught.push(stream::poll_fn(move |context| arrivals.poll_recv(context)).map(move |()| signal));
    }
    Ok(stream::select_all(caught))
}

/// Reads on a thread, which works for files and terminals too. Unlike tokio's stdin, it does not hold up the exit.
fn stdin() -> impl AsyncRead + Unpin {
    let (sender, mut chunks) = mpsc::channel(4);
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = io::stdin().read(&mut buffer) {
            if sender.blocking_send(io::Result::Ok(Bytes::copy_from_slice(&buffer[..length]))).is_err() {
                break;
            }
        }
    });
    StreamReader::new(stream::poll_fn(move |context| chunks.poll_recv(context)))
}

async fn write(mut receiver: OutputReceiver) -> (StopCause, u8) {
    let (mut stdout, mut stderr) = (tokio::io::stdout(), tokio::io::stderr());
    loop {
        // A failed write is ignored: the mock runs until its stdin closes, even if the host stops reading.
        let _ = match receiver.next().await {
            Some(Output::Bytes(bytes)) => stdout.write_all(&bytes).await.and(stdout.flush().await),
            Some(Output::Stderr(bytes, written)) => {
                let result = stderr.write_all(&bytes).await.and(stderr.flush().await);
                let _ = written.send(());
                result
            }
            Some(Output::Drop) => {
                std::fs::File::create("/dev/null").and_then(|null| Ok(rustix::stdio::dup2_stdout(null)?))
            }
            Some(Output::Hang | Output::Http(_)) => Ok(()),
            Some(Output::Exit(code)) => return (StopCause::Script, code),
            Some(Output::Close) | None => return (StopCause::Eof, 0),
        };
    }
}
