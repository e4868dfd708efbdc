//! Pauses that keep the host from reopening, in a tight loop, a stream that keeps ending.

use std::time::Duration;

use tokio::time::Instant;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A stream that lasted this long was sound, and the pauses start again from the first.
const SOUND_AFTER: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub(crate) struct Backoff {
    /// When the last pause ended, and how long it was.
    last: Option<(Instant, Duration)>,
}

impl Backoff {
    /// How long to wait before opening the stream again.
    pub(crate) fn next_pause(&mut self) -> Duration {
        let pause = match self.last {
            Some((opened, pause)) if opened.elapsed() < SOUND_AFTER => (pause * 2).min(LONGEST_PAUSE),
            _ => FIRST_PAUSE,
        };
        self.last = Some((Instant::now() + pause, pause));
        pause
    }
}
