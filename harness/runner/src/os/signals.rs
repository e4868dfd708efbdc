//! Signals to the runner: Ctrl-C and its kin, and being paused.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};
use std::{io, thread};

use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tokio_util::sync::CancellationToken;

use crate::error::{Doing, Result};

const HEARTBEAT: Duration = Duration::from_millis(250);
/// A gap between two heartbeats that no load explains: the container was frozen, or the machine slept.
const FROZEN_AFTER: Duration = Duration::from_secs(3);

/// A token that is cancelled on SIGINT, SIGTERM or SIGHUP, which from now on no longer end this process.
/// Under `nohup`, SIGHUP stays ignored.
pub fn watch_for_interrupt() -> Result<CancellationToken> {
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup)).doing("watch for signals")?;
    let interrupted = CancellationToken::new();
    let to_cancel = interrupted.clone();
    let watch = move || signals.forever().for_each(|_| to_cancel.cancel());
    thread::Builder::new().spawn(watch).doing("start the thread that watches for signals")?;
    Ok(interrupted)
}

#[expect(unsafe_code, reason = "`sigaction` has no safe wrapper")]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeroes are a valid `sigaction`, and without a new action the call only reads the present one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Counts the times that this process was stopped and went on. Meanwhile its mocks answered no host.
pub struct PauseWatch {
    continued: Arc<AtomicBool>,
    /// The count, and when it was last brought up to date.
    state: Mutex<(u64, SystemTime)>,
}

impl PauseWatch {
    pub fn start() -> io::Result<Arc<Self>> {
        let watch = Arc::new(Self { continued: Arc::default(), state: Mutex::new((0, SystemTime::now())) });
        signal_hook::flag::register(SIGCONT, Arc::clone(&watch.continued))?;
        let watched = Arc::downgrade(&watch);
        thread::Builder::new().spawn(move || {
            while watched.upgrade().map(|watch| watch.pauses()).is_some() {
                thread::sleep(HEARTBEAT);
            }
        })?;
        Ok(watch)
    }

    pub fn pauses(&self) -> u64 {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let (count, last_seen) = &mut *state;
        // The wall clock, because the monotonic one stands still while the machine sleeps.
        let was_frozen = last_seen.elapsed().is_ok_and(|gap| gap > FROZEN_AFTER);
        *count += u64::from(self.continued.swap(false, Ordering::Relaxed) || was_frozen);
        *last_seen = SystemTime::now();
        *count
    }
}
