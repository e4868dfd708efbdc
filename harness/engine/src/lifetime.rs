//! The life of the host process: its runtime, its signals, and the cleanup that must finish before it exits.

use std::io;
use std::process::ExitCode;
use std::sync::LazyLock;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::terminal::Interrupts;

static EXITING: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);
static CLEANUP: LazyLock<Tasks> = LazyLock::new(Tasks::default);

/// Runs `host` until it returns or a signal ends it, then stops every server that it started.
pub fn run(host: impl Future<Output = ExitCode>) -> ExitCode {
    let outcome = tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
        let code = runtime.block_on(async {
            let code = until_signalled(host).await;
            EXITING.cancel();
            CLEANUP.finished().await;
            code
        });
        // A name lookup or a wait for a lock may still sit on a blocking thread.
        runtime.shutdown_background();
        code
    });
    outcome.unwrap_or_else(|error| {
        eprintln!("the engine could not start: {error}");
        ExitCode::FAILURE
    })
}

async fn until_signalled(host: impl Future<Output = ExitCode>) -> io::Result<ExitCode> {
    let mut hangup = signal(SignalKind::hangup())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut host = Box::pin(host);
    let kind = loop {
        tokio::select! {
            code = &mut host => return Ok(code),
            _ = hangup.recv() => break SignalKind::hangup(),
            _ = terminate.recv() => break SignalKind::terminate(),
            _ = interrupt.recv() => if !Interrupts::deliver() {
                break SignalKind::interrupt();
            },
        }
    };
    Ok(as_a_shell_reports(kind))
}

fn as_a_shell_reports(signal: SignalKind) -> ExitCode {
    ExitCode::from(128 + signal.as_raw_value() as u8)
}

/// A token that is cancelled, at the latest, when the host exits.
pub(crate) fn stop_token() -> CancellationToken {
    EXITING.child_token()
}

/// Spawns a task that the host waits for before it exits.
pub(crate) fn spawn_to_completion<T: Send + 'static>(task: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
    CLEANUP.spawn(task)
}

/// Spawned tasks whose common end can be awaited.
#[derive(Debug, Clone, Default)]
pub(crate) struct Tasks(watch::Sender<()>);

impl Tasks {
    pub(crate) fn spawn<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        let running = self.0.subscribe();
        tokio::spawn(async move {
            let _running = running;
            task.await
        })
    }

    pub(crate) async fn finished(&self) {
        self.0.closed().await;
    }
}
