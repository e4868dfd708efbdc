//! A stdio server's process, from finding its command to ending its whole process group.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::transport::async_rw::AsyncRwTransport;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::process::{ChildStderr, Command};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::codec::{FramedRead, FramedWrite};
use tokio_util::io::{InspectReader, StreamReader};
use tokio_util::sync::DropGuard;

use super::channel::{Channel, FramedChannel, MAX_MESSAGE_BYTES, RmcpChannel, until_error};
use super::content_length::ContentLength;
use super::repair;
use crate::failure::Failure;
use crate::lifetime;
use crate::spec::{Framing, Stdio};

/// How long a server has to exit after the end of its input, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(2);
/// The grace for a server that never wrote to stdout, and so has no request of ours to finish.
const SILENT_GRACE: Duration = Duration::from_millis(250);
/// How long a server that closed its output has to finish saying why.
const STDERR_WAIT: Duration = Duration::from_millis(200);
const STDERR_TAIL_BYTES: usize = 2048;

/// A running server. Dropping it, after its channel, starts an orderly stop that the host waits for at exit.
#[derive(Debug)]
pub(crate) struct Child {
    spoke: Arc<AtomicBool>,
    stderr: watch::Receiver<Vec<u8>>,
    stop: DropGuard,
    stopped: JoinHandle<()>,
}

impl Child {
    pub(crate) fn spawn(spec: &Stdio, framing: Framing) -> Result<(Self, Box<dyn Channel>), Failure> {
        if !spec.cwd.is_dir() {
            return Err(Failure::Spawn(format!("the working directory {} does not exist", spec.cwd.display())));
        }
        let program = find_command(spec).ok_or_else(|| Failure::CommandNotFound(spec.command.clone()))?;
        let mut process = Command::new(program)
            .args(&spec.args)
            .env_clear()
            .envs(&spec.env)
            .current_dir(&spec.cwd)
            .process_group(0)
            .stdin(process::Stdio::piped())
            .stdout(process::Stdio::piped())
            .stderr(process::Stdio::piped())
            .spawn()
            .map_err(|error| Failure::Spawn(format!("{}: {error}", spec.command)))?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (process.stdin.take(), process.stdout.take(), process.stderr.take())
        else {
            unreachable!("all three streams are piped");
        };

        let (tail_sender, tail) = watch::channel(Vec::new());
        tokio::spawn(drain(stderr, tail_sender));
        let spoke = Arc::new(AtomicBool::new(false));
        let stdout = InspectReader::new(stdout, {
            let spoke = spoke.clone();
            move |bytes| {
                spoke.fetch_or(!bytes.is_empty(), Ordering::Relaxed);
            }
        });
        let stop = tokio_util::sync::CancellationToken::new();
        let stopped = lifetime::spawn_to_completion({
            let (stop, spoke, tail) = (stop.clone(), spoke.clone(), tail.clone());
            async move {
                stop.cancelled().await;
                end_group(process, tail, if spoke.load(Ordering::Relaxed) { GRACE } else { SILENT_GRACE }).await;
            }
        });
        Ok((Self { spoke, stderr: tail, stop: stop.drop_guard(), stopped }, framed(stdout, stdin, framing)))
    }

    /// Whether it wrote anything at all to stdout.
    pub(crate) fn spoke(&self) -> bool {
        self.spoke.load(Ordering::Relaxed)
    }

    /// The end of its stderr, without the values of its environment that could be secrets.
    pub(crate) async fn stderr_tail(&mut self, spec: &Stdio) -> String {
        let _ = timeout(STDERR_WAIT, closed(&mut self.stderr)).await;
        let text = String::from_utf8_lossy(&self.stderr.borrow()).trim().to_owned();
        let values = spec.env.values().filter_map(|value| value.to_str());
        values
            .filter(|value| value.len() >= 8 && !value.starts_with('/'))
            .fold(text, |text, secret| text.replace(secret, "***"))
    }

    pub(crate) async fn stop(self) {
        drop(self.stop);
        let _ = self.stopped.await;
    }
}

fn framed(
    output: impl AsyncRead + Send + Unpin + 'static,
    input: impl AsyncWrite + Send + Unpin + 'static,
    framing: Framing,
) -> Box<dyn Channel> {
    match framing {
        Framing::Lines => {
            let output = StreamReader::new(FramedRead::new(output, repair::Lines::new(MAX_MESSAGE_BYTES)));
            let transport = AsyncRwTransport::new_client(output, input);
            Box::new(RmcpChannel { transport, failure: |_| Failure::Closed })
        }
        Framing::ContentLength => Box::new(FramedChannel::new(
            FramedWrite::new(input, ContentLength::default()),
            until_error(FramedRead::new(output, ContentLength::default())),
        )),
    }
}

/// Looks where a shell in the child's directory and environment would.
fn find_command(spec: &Stdio) -> Option<PathBuf> {
    if spec.command.contains('/') {
        return Some(spec.cwd.join(&spec.command)).filter(|path| path.exists());
    }
    // A relative folder in `PATH` is relative to the child's directory, not to the host's.
    let folders = std::env::split_paths(spec.env.get(OsStr::new("PATH"))?);
    let mut candidates = folders.map(|folder| spec.cwd.join(folder).join(&spec.command));
    candidates.find_map(|candidate| which::which(candidate).ok())
}

async fn drain(mut stderr: ChildStderr, tail: watch::Sender<Vec<u8>>) {
    let mut chunk = vec![0; 8192];
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        tail.send_modify(|tail| {
            tail.extend_from_slice(&chunk[..length]);
            tail.drain(..tail.len().saturating_sub(STDERR_TAIL_BYTES));
        });
    }
}

async fn closed(stderr: &mut watch::Receiver<Vec<u8>>) {
    while stderr.changed().await.is_ok() {}
}

/// Waits, then sends SIGTERM, then SIGKILL. A launcher may exit before the server behind it, but the stderr pipe that
/// they share closes only when both are gone.
async fn end_group(mut leader: tokio::process::Child, mut stderr: watch::Receiver<Vec<u8>>, grace: Duration) {
    let Some(group) = leader.id().and_then(|id| Pid::from_raw(id.cast_signed())) else { return };
    for signal in [Signal::TERM, Signal::KILL] {
        let gone = async {
            closed(&mut stderr).await;
            leader.wait().await
        };
        if timeout(grace, gone).await.is_ok() {
            // Whatever is left of the group had let go of the pipe.
            let _ = kill_process_group(group, Signal::KILL);
            return;
        }
        let _ = kill_process_group(group, signal);
    }
    let _ = timeout(grace, leader.wait()).await;
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    /// The messages that a host reads when `bytes` arrive in pieces of the given sizes.
    fn read_in_pieces(bytes: &[u8], sizes: &[usize], framing: Framing) -> Vec<Value> {
        let mut rest = Bytes::copy_from_slice(bytes);
        let pieces: Vec<std::io::Result<Bytes>> = (sizes.iter().cycle())
            .map_while(|&size| (!rest.is_empty()).then(|| Ok(rest.split_to(size.min(rest.len())))))
            .collect();
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            let mut channel = framed(StreamReader::new(futures::stream::iter(pieces)), tokio::io::sink(), framing);
            let mut messages = Vec::new();
            while let Some(message) = channel.receive().await {
                messages.push(serde_json::to_value(message).unwrap());
            }
            messages
        })
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn both_framings_survive_any_chunking_and_noise(
            texts in prop::collection::vec("(\\PC|\n|Content-Length: 3\r\n\r\n){0,12}", 0..5),
            sizes in prop::collection::vec(1..40_usize, 1..6),
            noise in "([a-z ]{0,12}\r?\n){0,2}",
            line_end in "\r?\n",
            other_header in "(Content-Type: application/json\r\n)?",
        ) {
            let sent: Vec<_> =
                texts.iter().enumerate().map(|(id, text)| json!({ "jsonrpc": "2.0", "id": id, "result": { "text": text } })).collect();
            let bodies = || sent.iter().map(Value::to_string);
            let lines: String = bodies().map(|body| format!("{noise}{body}{line_end}")).collect();
            let frames: String =
                bodies().map(|body| format!("{noise}content-length: {}\r\n{other_header}{line_end}{body}", body.len())).collect();

            prop_assert_eq!(&read_in_pieces(lines.as_bytes(), &sizes, Framing::Lines), &sent);
            prop_assert_eq!(&read_in_pieces(frames.as_bytes(), &sizes, Framing::ContentLength), &sent);
        }
    }

    #[test]
    fn a_length_past_the_limit_ends_the_connection_at_once() {
        use tokio_util::codec::Decoder;
        assert!(ContentLength::default().decode(&mut "Content-Length: 99999999999\r\n".into()).is_err());
    }
}
