//! Telling that a host has settled: it shows nothing new, the mocks hear nothing, and it does not want a core.
//!
//! Only time in which the host is idle counts, so a busy machine makes a wait longer and never ends it early.

use std::time::Duration;

use tokio::time::Instant;

pub const SAMPLE_INTERVAL: Duration = Duration::from_millis(25);

/// For so many samples after it has redrawn its screen, a host counts as one that redraws on a timer.
const SAMPLES_BETWEEN_FRAMES: u32 = 40;

/// All that can change while a host works.
#[derive(Default, PartialEq)]
pub struct Activity {
    /// Its screen, or else how much it has printed.
    pub shown: String,
    pub events: usize,
}

#[derive(Default)]
pub struct Settling {
    seen: Activity,
    /// The first row that differed at the last change of what is shown.
    pub moving_row: Option<String>,
    last_sample: Option<Instant>,
    still_samples: u32,
    bytes_written: u64,
    /// How many more samples may pass before the host must redraw again.
    next_frame_within: u32,
    /// How long the host has been idle since anything changed.
    pub quiet: Duration,
    /// How long it has been idle in all.
    pub idle: Duration,
    idle_at_input: Duration,
}

impl Settling {
    /// The host has been given something to do.
    pub fn note_input(&mut self) {
        (self.quiet, self.idle_at_input) = (Duration::ZERO, self.idle);
    }

    pub fn idle_since_input(&self) -> Duration {
        self.idle - self.idle_at_input
    }

    /// `bytes_written` is all that the host has sent to its terminal, whether or not it changed anything.
    pub fn look(&mut self, activity: Activity, bytes_written: u64, is_busy: impl FnOnce() -> bool) {
        if activity != self.seen {
            let is_new = |row: &&str| !self.seen.shown.lines().any(|earlier| earlier == *row);
            self.moving_row = activity.shown.lines().find(is_new).map(|row| row.trim().to_owned());
            (self.seen, self.bytes_written, self.still_samples) = (activity, bytes_written, 0);
            self.quiet = Duration::ZERO;
        }
        if self.last_sample.is_none_or(|last| last.elapsed() >= SAMPLE_INTERVAL) {
            self.last_sample = Some(Instant::now());
            self.still_samples += 1;
            let has_redrawn = std::mem::replace(&mut self.bytes_written, bytes_written) != bytes_written;
            self.count(is_busy(), has_redrawn);
        }
    }

    /// Whether anything has changed lately.
    pub fn is_moving(&self) -> bool {
        self.still_samples < 2 * SAMPLES_BETWEEN_FRAMES
    }

    /// On a busy machine, an interface that redraws on a timer wants a core all the time. Each frame that shows nothing
    /// new then counts as a little rest, since the host had a core and had nothing to tell.
    fn count(&mut self, is_busy: bool, has_redrawn: bool) {
        self.next_frame_within =
            if has_redrawn { SAMPLES_BETWEEN_FRAMES } else { self.next_frame_within.saturating_sub(1) };
        let rest = match (is_busy, has_redrawn) {
            (false, _) => SAMPLE_INTERVAL,
            (true, true) => SAMPLE_INTERVAL / 2,
            (true, false) if self.next_frame_within > 0 => Duration::ZERO,
            // Even an idle host is busy now and then, so this sets back and does not restart.
            (true, false) => return self.quiet = self.quiet.saturating_sub(SAMPLE_INTERVAL / 2),
        };
        self.quiet += rest;
        self.idle += rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quiet_after(busy_of_ten: usize) -> Duration {
        let mut settling = Settling::default();
        (0..100).for_each(|sample| settling.count(sample % 10 < busy_of_ten, false));
        settling.quiet
    }

    #[test]
    fn a_host_that_mostly_works_never_settles_and_one_that_mostly_rests_does() {
        assert!(quiet_after(8) <= 2 * SAMPLE_INTERVAL);
        assert!(quiet_after(2) >= Duration::from_secs(1));
    }

    #[test]
    fn a_starved_host_that_only_redraws_settles() {
        let mut settling = Settling::default();
        (0..240).for_each(|sample| settling.count(true, sample % 10 == 0));
        assert_eq!(settling.quiet, Duration::from_millis(300));
    }

    #[test]
    fn anything_new_restarts_the_count() {
        let mut settling = Settling::default();
        settling.count(false, false);
        settling.look(Activity { events: 1, ..Activity::default() }, 0, || true);
        assert_eq!((settling.quiet, settling.idle), (Duration::ZERO, SAMPLE_INTERVAL));
    }
}
